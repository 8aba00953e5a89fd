//! Splits a program's output into lines of bounded length.
//!
//! The codecs of `tokio-util` don't fit: their stream ends at a line that is too long, they search byte by byte, and
//! their buffer stays as large as the longest line was.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use futures_util::Stream;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// Takes the place of a line as soon as that line exceeds the limit. The rest of the line is skipped.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a line is too long")]
pub struct LineTooLong;

/// A cancel-safe stream of lines, each without its `\n`. The last line needs no `\n`. A read error ends the stream.
pub struct LineReader<R> {
    input: BufReader<R>,
    max_bytes: usize,
    /// The start of a line whose end has not arrived. `None` while a line that is too long is being skipped.
    partial: Option<Vec<u8>>,
    /// Lines that the stream has read and not yet yielded.
    ready: VecDeque<Result<Vec<u8>, LineTooLong>>,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(input: R, max_bytes: usize) -> Self {
        let input = BufReader::with_capacity(64 << 10, input);
        Self { input, max_bytes, partial: Some(Vec::new()), ready: VecDeque::new() }
    }

    /// Reads once, and passes each line that this completes to `on_line`. Unlike the stream, this doesn't copy short
    /// lines. Returns the number of bytes read, or `None` once there are no more lines. Cancel-safe.
    pub async fn read_batch(&mut self, mut on_line: impl FnMut(Result<Cow<[u8]>, LineTooLong>)) -> Option<usize> {
        let bytes = self.input.fill_buf().await.unwrap_or_default();
        if bytes.is_empty() {
            let last = self.partial.take().filter(|line| !line.is_empty())?;
            on_line(Ok(last.into()));
            return Some(0);
        }
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
            let piece = &bytes[start..end];
            start = end + 1;
            if self.partial.take_if(|line| line.len() + piece.len() > self.max_bytes).is_some() {
                on_line(Err(LineTooLong));
            }
            let ends_line = end < bytes.len();
            match &mut self.partial {
                Some(line) if ends_line && line.is_empty() => on_line(Ok(piece.into())),
                Some(line) if ends_line => {
                    line.extend_from_slice(piece);
                    on_line(Ok(std::mem::take(line).into()));
                }
                Some(line) => line.extend_from_slice(piece),
                None => self.partial = ends_line.then(Vec::new),
            }
        }
        let length = bytes.len();
        self.input.consume(length);
        Some(length)
    }
}

impl<R: AsyncRead + Unpin> Stream for LineReader<R> {
    type Item = Result<Vec<u8>, LineTooLong>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Self::Item>> {
        while self.ready.is_empty() {
            let mut lines = VecDeque::new();
            if ready!(pin!(self.read_batch(|line| lines.push_back(line.map(Cow::into_owned)))).poll(cx)).is_none() {
                break;
            }
            self.ready = lines;
        }
        Poll::Ready(self.ready.pop_front())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, StreamExt};
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn lines_are_the_same_however_they_arrive_and_whenever_a_read_is_cancelled() {
        let input = b"four\n\nmuch too long\nlast";
        for size in 1..=input.len() {
            let (mut writer, reader) = tokio::io::duplex(input.len());
            let (mut reader, mut lines) = (LineReader::new(reader, 4), Vec::new());
            for piece in input.chunks(size) {
                writer.write_all(piece).await.unwrap();
                lines.extend(reader.next().now_or_never().flatten());
            }
            drop(writer);
            lines.extend(reader.collect::<Vec<_>>().await);
            assert_eq!(lines, [Ok(b"four".into()), Ok(vec![]), Err(LineTooLong), Ok(b"last".into())]);
        }
    }
}
