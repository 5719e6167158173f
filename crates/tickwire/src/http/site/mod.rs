//! A game's pages: which file a path means, and where that file comes from.

mod directory;
mod file;
mod format;
mod gzip;
mod response;
mod secrets;
mod source;

use std::io;
use std::path::PathBuf;

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use percent_encoding::percent_decode_str;
use tickwire_protocol::Schema;

use self::gzip::GzipCache;
use self::source::Source;
use crate::codegen::{self, Language};
use crate::error::ServerError;
use crate::options::Options;
use crate::store::SqliteStore;

const NOT_FOUND: &str = "404.html";

/// Files to serve over HTTP. The path `/balls` gives the file `balls` or `balls.html`, or else is sent on to
/// `/balls/`, which gives `balls/index.html`. A path with no file gives `404.html`, if there is one.
/// No site gives out the server's TLS key or configuration file, any server's database or recordings, a private key
/// in PEM form, a `.json` file that holds one, or a `.toml` file that sets an option which takes a password.
pub struct Site {
    source: Source,
    bindings: Option<PathBuf>,
    gzip: GzipCache,
}

impl Site {
    fn new(source: Source) -> Self {
        Self { source, bindings: None, gzip: GzipCache::default() }
    }

    /// Files built into the binary, each with its path, such as `balls/index.html`.
    pub fn embedded(files: &'static [(&'static str, &'static [u8])]) -> Self {
        Self::new(Source::embedded(files))
    }

    /// Files read at each request, so that an edit shows on reload. Hidden files other than `.well-known` are not
    /// served.
    pub fn directory(path: impl Into<PathBuf>) -> Self {
        Self::new(Source::directory(path.into()))
    }

    /// Files that `read` makes at each request. It gets the path as the visitor wrote it, and may block.
    /// The visitor is shown its errors.
    pub fn from_fn(read: impl Fn(&str) -> io::Result<Option<Vec<u8>>> + Send + Sync + 'static) -> Self {
        Self::new(Source::function(read))
    }

    /// Writes the games' TypeScript bindings to `directory` when the server starts, so that during
    /// development a page's types follow the Rust ones.
    #[must_use]
    pub fn with_bindings(self, directory: impl Into<PathBuf>) -> Self {
        Self { bindings: Some(directory.into()), ..self }
    }

    /// Keeps a server's own secrets from visitors, even if they lie among the pages.
    pub(crate) fn withholding(self, options: &Options, config_file: Option<PathBuf>) -> Self {
        let files = options.tls_key.clone().into_iter().chain(config_file).collect();
        Self { source: self.source.withholding(files, SqliteStore::files(&options.data)), ..self }
    }

    pub(crate) fn prepare<'a>(
        &self,
        games: impl Iterator<Item = (&'a str, &'a Schema)>,
    ) -> Result<(), ServerError> {
        if let Some(directory) = &self.bindings {
            codegen::write(Language::Typescript, games, directory)?;
        }
        match self.source.root() {
            Some(root) if !root.is_dir() => Err(ServerError(format!(
                "there is no directory {} to serve pages from; check --site",
                root.display()
            ))),
            _ => Ok(()),
        }
    }

    pub(super) async fn respond(&self, uri: &Uri, request: HeaderMap) -> Response {
        let answer = self.answer(uri, request).await;
        answer.unwrap_or_else(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response())
    }

    async fn answer(&self, uri: &Uri, request: HeaderMap) -> io::Result<Response> {
        let path = percent_decode_str(uri.path()).decode_utf8_lossy();
        let path = path.trim_matches('/');
        let index = if path.is_empty() { "index.html".to_owned() } else { format!("{path}/index.html") };
        let page = format!("{path}.html");
        let names_folder = uri.path().ends_with('/');
        for name in if names_folder { [&index, path, &page] } else { [path, &page, &index] } {
            let Some(file) = self.source.find(name).await? else { continue };
            if name == index && !names_folder {
                return Ok(to_folder(uri).into_response());
            }
            return response::send(name, file, &self.gzip, request).await;
        }
        Ok(match self.source.find(NOT_FOUND).await? {
            // The request's ranges and conditions were meant for another file.
            Some(page) => {
                let page = response::send(NOT_FOUND, page, &self.gzip, HeaderMap::new()).await?;
                (StatusCode::NOT_FOUND, page).into_response()
            }
            None => (StatusCode::NOT_FOUND, "not found\n").into_response(),
        })
    }
}

impl From<&'static [(&'static str, &'static [u8])]> for Site {
    fn from(files: &'static [(&'static str, &'static [u8])]) -> Self {
        Self::embedded(files)
    }
}

/// Adds the slash that a page's relative URLs need. The location is itself relative, so it cannot name another
/// host, and is right behind a proxy that strips a prefix.
fn to_folder(uri: &Uri) -> Redirect {
    let folder = uri.path().rsplit('/').next().unwrap_or_default();
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Redirect::temporary(&format!("./{folder}/{query}"))
}
