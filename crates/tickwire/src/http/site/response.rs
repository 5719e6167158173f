//! Sends one file through `tower-http`, which picks its encoding and answers ranges and conditions.

use std::future::{Ready, ready};
use std::io::{self, Cursor, ErrorKind};
use std::path::PathBuf;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Request, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use tokio::io::{AsyncRead, AsyncSeek, ReadBuf};
use tower_http::services::fs::{self, ServeDir};

use super::file::{Content, File};
use super::format::{Encoding, Format};
use super::gzip::{GzipCache, Original};

/// How long a visitor waits for a smaller copy before being sent the file as it is.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) async fn send(
    name: &str,
    file: File,
    gzip: &GzipCache,
    mut request: HeaderMap,
) -> io::Result<Response> {
    let format = Format::of(name);
    let input = match format.encoding() {
        // A range is of the file's own bytes.
        None if !format.is_packed() && !request.contains_key(header::RANGE) => Some(Original::Plain),
        // Browsers take Brotli only over HTTPS and from localhost.
        Some(Encoding::Brotli) => Some(Original::Brotli),
        _ => None,
    };
    let backend =
        Encodings { file, stored: format.encoding(), copy: input.map(|input| (gzip.clone(), input)) };
    // Files have digests in place of dates, so only the conditions on tags apply.
    request.remove(header::IF_MODIFIED_SINCE);
    request.remove(header::IF_UNMODIFIED_SINCE);
    let mut response = serve(backend.clone(), request.clone()).await?;
    // `tower-http` ignores `If-Range`, and a resumed download would then join two versions of a file.
    if request.get(header::IF_RANGE).is_some_and(|held| Some(held) != response.headers().get(header::ETAG)) {
        request.remove(header::RANGE);
        response = serve(backend, request).await?;
    }

    let has_content = matches!(response.status(), StatusCode::OK | StatusCode::PARTIAL_CONTENT);
    let headers = response.headers_mut();
    headers.remove(header::LAST_MODIFIED);
    if let Some(stored) = format.encoding().filter(|_| has_content) {
        headers.entry(header::CONTENT_ENCODING).or_insert(HeaderValue::from_static(stored.name()));
    }
    let content_type = has_content.then(|| [(header::CONTENT_TYPE, format.content_type())]);
    let always = [
        // Browsers check back each time, so a deploy shows at once and an unchanged file costs no download.
        (header::CACHE_CONTROL, "no-cache"),
        (header::VARY, "accept-encoding"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((always, content_type, response).into_response())
}

async fn serve(backend: Encodings, headers: HeaderMap) -> io::Result<Response> {
    let mut request = Request::new(());
    (*request.uri_mut(), *request.headers_mut()) = (Uri::from_static("/file"), headers);
    let files = ServeDir::with_backend("", backend).precompressed_gzip().precompressed_br();
    Ok(files.ignore_multi_range_requests(true).try_call(request).await?.map(Body::new))
}

/// Shows one file to `tower-http` as `file`, and its encodings as `file.gz` and `file.br`.
#[derive(Clone)]
struct Encodings {
    file: File,
    stored: Option<Encoding>,
    copy: Option<(GzipCache, Original)>,
}

impl Encodings {
    async fn get(self, wanted: Option<Encoding>) -> Option<File> {
        if wanted.is_none() || wanted == self.stored {
            return Some(self.file);
        }
        let (gzip, input) = self.copy.filter(|_| wanted == Some(Encoding::Gzip))?;
        let copy = gzip.copy(&self.file, input);
        match input {
            Original::Plain => tokio::time::timeout(PATIENCE, copy).await.ok()?,
            // The file as it is would be of no use to this visitor.
            Original::Brotli => copy.await,
        }
    }
}

impl fs::Backend for Encodings {
    type File = OpenFile;
    type Metadata = FileFacts;
    type OpenFuture = Pin<Box<dyn Future<Output = io::Result<OpenFile>> + Send>>;
    type MetadataFuture = Ready<io::Result<FileFacts>>;

    fn open(&self, path: PathBuf) -> Self::OpenFuture {
        let file = self.clone().get(Encoding::split(&path.to_string_lossy()).map(|(_, wanted)| wanted));
        Box::pin(async move {
            let file = file.await.ok_or(ErrorKind::NotFound)?;
            let reader: Box<dyn Reader> = match file.content() {
                Content::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
                Content::Disk(path) => Box::new(tokio::fs::File::open(path).await?),
            };
            Ok(OpenFile { reader, metadata: FileFacts::of(&file) })
        })
    }

    /// A GET asks this only to learn that `file` is no directory.
    fn metadata(&self, _: PathBuf) -> Self::MetadataFuture {
        ready(Ok(FileFacts::of(&self.file)))
    }
}

#[derive(Clone, Copy)]
struct FileFacts {
    length: u64,
    digest: u64,
}

impl FileFacts {
    fn of(file: &File) -> Self {
        Self { length: file.length(), digest: file.digest().number() }
    }
}

impl fs::Metadata for FileFacts {
    fn is_dir(&self) -> bool {
        false
    }

    /// `tower-http` makes its tag from this. Embedded files have no time, and images often give all files one.
    fn modified(&self) -> io::Result<SystemTime> {
        Ok(SystemTime::UNIX_EPOCH + Duration::from_nanos(self.digest))
    }

    fn len(&self) -> u64 {
        self.length
    }
}

trait Reader: AsyncRead + AsyncSeek + Unpin + Send + Sync {}
impl<T: AsyncRead + AsyncSeek + Unpin + Send + Sync> Reader for T {}

struct OpenFile {
    reader: Box<dyn Reader>,
    metadata: FileFacts,
}

impl fs::File for OpenFile {
    type Metadata = FileFacts;
    type MetadataFuture<'a> = Ready<io::Result<FileFacts>>;

    fn metadata(&self) -> Self::MetadataFuture<'_> {
        ready(Ok(self.metadata))
    }
}

impl AsyncRead for OpenFile {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.reader).poll_read(context, buffer)
    }
}

impl AsyncSeek for OpenFile {
    fn start_seek(mut self: Pin<&mut Self>, position: io::SeekFrom) -> io::Result<()> {
        Pin::new(&mut self.reader).start_seek(position)
    }

    fn poll_complete(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<u64>> {
        Pin::new(&mut self.reader).poll_complete(context)
    }
}
