//! A game's pages.

use std::hash::BuildHasher;
use std::path::PathBuf;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use rustc_hash::FxBuildHasher;

use super::{ServerError, origin};

/// Files to serve over HTTP. The path `/balls` gives the file `balls`, `balls.html` or
/// `balls/index.html`.
pub struct Site(Source);

enum Source {
    Embedded(&'static [(&'static str, &'static [u8])]),
    Directory(PathBuf),
}

impl Site {
    /// Files built into the binary, each with its path, such as `balls/index.html`.
    pub fn embedded(files: &'static [(&'static str, &'static [u8])]) -> Self {
        Self(Source::Embedded(files))
    }

    /// Files read at each request, so that an edit shows on reload. Hidden files are not served.
    pub fn directory(path: impl Into<PathBuf>) -> Self {
        Self(Source::Directory(path.into()))
    }

    pub(super) fn check(&self) -> Result<(), ServerError> {
        match &self.0 {
            Source::Directory(path) if !path.is_dir() => Err(ServerError(format!(
                "there is no directory {} to serve pages from; check --site",
                path.display()
            ))),
            _ => Ok(()),
        }
    }

    async fn read(&self, name: &str) -> Option<Bytes> {
        match &self.0 {
            Source::Embedded(files) => {
                files.iter().find(|file| file.0 == name).map(|file| Bytes::from_static(file.1))
            }
            Source::Directory(root) => {
                let plain =
                    |part: &str| !part.is_empty() && !part.starts_with('.') && !part.contains(['\\', ':']);
                let path = name.split('/').all(plain).then(|| root.join(name))?;
                tokio::task::spawn_blocking(|| std::fs::read(path)).await.ok()?.ok().map(Bytes::from)
            }
        }
    }

    pub(super) async fn respond(&self, path: &str, request: &HeaderMap) -> Response {
        let path = percent_decode_str(path).decode_utf8_lossy();
        let path = path.trim_matches('/');
        let index = if path.is_empty() { "index.html".to_owned() } else { format!("{path}/index.html") };
        for name in [path.to_owned(), format!("{path}.html"), index] {
            if let Some(content) = self.read(&name).await {
                return file(&name, content, request);
            }
        }
        (StatusCode::NOT_FOUND, "not found\n").into_response()
    }
}

impl From<&'static [(&'static str, &'static [u8])]> for Site {
    fn from(files: &'static [(&'static str, &'static [u8])]) -> Self {
        Self::embedded(files)
    }
}

/// Browsers check back each time, so a deploy shows at once and an unchanged file costs no download.
fn file(name: &str, content: Bytes, request: &HeaderMap) -> Response {
    let tag = format!("\"{:x}\"", FxBuildHasher.hash_one(&content));
    let unchanged = origin::values(request, "if-none-match").any(|held| held.trim_start_matches("W/") == tag);
    let caching = [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "no-cache")];
    if unchanged {
        return (StatusCode::NOT_MODIFIED, caching).into_response();
    }
    let kind = mime_guess::from_path(name).first_or_octet_stream();
    let charset = if kind.type_() == "text" { "; charset=utf-8" } else { "" };
    let kind = [
        (header::CONTENT_TYPE, format!("{kind}{charset}")),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
    ];
    (caching, kind, content).into_response()
}
