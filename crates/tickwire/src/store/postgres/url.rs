//! What `--postgres` says of where Postgres is and how far to trust it. No message repeats the URL, which may hold a password.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::Config;
use tokio_postgres::config::{SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::pool::describe;
use crate::store::{Result, StoreError};
use crate::transport::tls::{cryptography, read_pem};

const FORM: &str = "--postgres must be like postgres://USER:PASSWORD@HOST/DATABASE?sslmode=require";

pub(super) fn parse(url: &str) -> Result<(Config, MakeRustlsConnect)> {
    let invalid = |fault: &str| StoreError(format!("{FORM}: {fault}"));
    let url = url.trim();
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(invalid("it starts with something else"));
    }
    if url.matches('@').count() > 1 {
        return Err(invalid("write an @ in the user or the password as %40"));
    }
    let host = url.find('@').unwrap_or(0);
    let (start, query) =
        url[host..].find('?').map_or((url, ""), |mark| (&url[..host + mark], &url[host + mark + 1..]));

    // The library knows neither the modes that verify nor the files.
    let ([mut mode, mut authority, mut chain, mut key], mut others) = ([None, None, None, None], Vec::new());
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) = parameter.split_once('=').unwrap_or_default();
        let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        match name {
            "sslmode" => mode = value,
            "sslrootcert" => authority = value,
            "sslcert" => chain = value,
            "sslkey" => key = value,
            _ => others.push(parameter),
        }
    }
    let mut config: Config =
        format!("{start}?{}", others.join("&")).parse().map_err(|error| invalid(&describe(&error)))?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(invalid("it names no host"));
    }
    let (mode, checks_name) = match mode.as_deref() {
        None if authority.is_some() => (SslMode::Require, true),
        Some("disable") => (SslMode::Disable, false),
        None | Some("allow" | "prefer") => (SslMode::Prefer, false),
        Some("verify-ca") => (SslMode::Require, false),
        Some("require" | "verify-full") => (SslMode::Require, true),
        Some(_) => return Err(invalid("sslmode must be disable, prefer, require, verify-ca or verify-full")),
    };
    config.ssl_mode(mode).target_session_attrs(TargetSessionAttrs::ReadWrite);

    let provider = Arc::new(cryptography());
    let trust = (mode == SslMode::Require).then(|| Trust::new(authority.as_deref(), checks_name, &provider));
    let verifier = Arc::new(Verifier { trust: trust.transpose()?, provider: provider.clone() });
    let unusable = |error: rustls::Error| StoreError(format!("--postgres cannot use TLS: {error}"));
    let tls = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(unusable)?;
    let tls = tls.dangerous().with_custom_certificate_verifier(verifier);
    let mut tls = match (chain, key) {
        (None, None) => tls.with_no_client_auth(),
        (Some(chain), Some(key)) => {
            let chain = read_pem("sslcert", chain.as_ref(), "a certificate chain")
                .map_err(|error| StoreError(error.0))?;
            let key =
                read_pem::<PrivateKeyDer<'static>>("sslkey", key.as_ref(), "an unencrypted private key");
            tls.with_client_auth_cert(chain, key.map_err(|error| StoreError(error.0))?.remove(0))
                .map_err(unusable)?
        }
        _ => return Err(invalid("sslcert and sslkey go together; give both")),
    };
    tls.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok((config, MakeRustlsConnect::new(tls)))
}

#[derive(Debug)]
struct Trust {
    authorities: Arc<WebPkiServerVerifier>,
    /// Those of `sslrootcert`. A server that shows one of these very certificates needs no authority.
    pinned: Vec<CertificateDer<'static>>,
    checks_name: bool,
}

impl Trust {
    fn new(file: Option<&str>, checks_name: bool, provider: &Arc<CryptoProvider>) -> Result<Self> {
        let file = file.filter(|&file| file != "system");
        let pinned = file
            .map(|file| read_pem("sslrootcert", file.as_ref(), "a certificate"))
            .transpose()
            .map_err(|error| StoreError(error.0))?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            pinned.clone().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs),
        );
        let authorities =
            WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone()).build();
        let none = |_| {
            StoreError("--postgres has no authority to trust; add sslrootcert=FILE to the URL".to_owned())
        };
        // Anyone can get a certificate from a public authority, so with those the name is always checked.
        let checks_name = checks_name || pinned.is_none();
        Ok(Self { authorities: authorities.map_err(none)?, pinned: pinned.unwrap_or_default(), checks_name })
    }
}

#[derive(Debug)]
struct Verifier {
    /// `None` where the URL would also settle for no TLS at all.
    trust: Option<Trust>,
    provider: Arc<CryptoProvider>,
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let Some(trust) = self.trust.as_ref().filter(|trust| !trust.pinned.contains(certificate)) else {
            return Ok(ServerCertVerified::assertion());
        };
        // The name is checked last, after the chain.
        match trust.authorities.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if !trust.checks_name => Ok(ServerCertVerified::assertion()),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
