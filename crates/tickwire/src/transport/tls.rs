//! The certificate for HTTPS.

use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::error::ServerError;
use crate::options::Options;

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but needs only a C compiler to build")]
pub(crate) fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// `None` for plain HTTP.
pub(crate) fn acceptor(options: &Options) -> Result<Option<TlsAcceptor>, ServerError> {
    let (chain, key) = match (&options.tls_cert, &options.tls_key) {
        (Some(chain), Some(key)) => (chain, key),
        (None, None) => return Ok(None),
        _ => return Err(ServerError("--tls-cert and --tls-key go together; give both".into())),
    };
    let chain = read_pem::<CertificateDer<'static>>("--tls-cert", chain, "a certificate chain")?;
    let key = read_pem::<PrivateKeyDer<'static>>("--tls-key", key, "an unencrypted private key")?.remove(0);
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(cryptography()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| {
            let cure = "give a chain that starts with the server's own certificate, and that one's key";
            ServerError(format!("cannot use --tls-cert with --tls-key: {error}; {cure}"))
        })?;
    Ok(Some(TlsAcceptor::from(Arc::new(config))))
}

/// Gives at least one.
pub(crate) fn read_pem<T: PemObject>(option: &str, path: &Path, what: &str) -> Result<Vec<T>, ServerError> {
    let unusable = |cause: String| ServerError(format!("{option} {}: {cause}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| unusable(error.to_string()))?;
    // The parser skips a section that follows a byte order mark, and joined files may have several.
    let text = String::from_utf8_lossy(&bytes).replace('\u{feff}', "");
    // Its errors quote the file, which may be a private key.
    let items: Vec<T> = T::pem_slice_iter(text.as_bytes()).collect::<Result<_, _>>().unwrap_or_default();
    if items.is_empty() {
        return Err(unusable(format!("it is not {what} in PEM form, as UTF-8 text with its line breaks")));
    }
    Ok(items)
}
