//! An answer's body that tells of each piece that its reader takes, so that a slow download is told from a stalled one.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use axum::body::{Body, Bytes};
use hyper::body::{Body as HttpBody, Frame, SizeHint};
use tokio::sync::Notify;

/// A file in memory comes as one frame, so frames are cut to this.
const PIECE: usize = 64 << 10;

pub(super) struct WatchedBody {
    body: Body,
    /// What is left of the last frame.
    rest: Bytes,
    progress: Arc<Notify>,
}

impl WatchedBody {
    pub fn new(body: Body, progress: Arc<Notify>) -> Self {
        Self { body, rest: Bytes::new(), progress }
    }
}

impl HttpBody for WatchedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        if self.rest.is_empty() {
            match ready!(Pin::new(&mut self.body).poll_frame(context)?).map(Frame::into_data) {
                Some(Ok(data)) => self.rest = data,
                Some(Err(trailers)) => return Poll::Ready(Some(Ok(trailers))),
                None => return Poll::Ready(None),
            }
        }
        self.progress.notify_one();
        let length = self.rest.len().min(PIECE);
        Poll::Ready(Some(Ok(Frame::data(self.rest.split_to(length)))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let (coming, rest, mut hint) = (self.body.size_hint(), self.rest.len() as u64, SizeHint::new());
        hint.set_lower(coming.lower() + rest);
        coming.upper().into_iter().for_each(|upper| hint.set_upper(upper + rest));
        hint
    }
}
