//! MCP as lines of JSON.

use axum::body::Bytes;
use futures_util::TryStreamExt;
use rmcp::service::ServiceRole;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;

use crate::base::limits::LINE_BYTES;
use crate::base::text::mend_surrogates;

/// `rmcp` drops a line with a bad byte or half a surrogate pair, and its sender would wait for ever.
/// Each line that is read passes through `prepare` before `rmcp` gets it.
pub fn lines<Role: ServiceRole>(
    read: impl AsyncRead + Send + Unpin + 'static,
    write: impl AsyncWrite + Send + Unpin + 'static,
    prepare: fn(String) -> String,
) -> impl Transport<Role, Error = std::io::Error> {
    let lines = FramedRead::new(read, AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LINE_BYTES));
    let mended =
        lines.map_ok(move |line| Bytes::from(prepare(mend_surrogates(&String::from_utf8_lossy(&line)).into()) + "\n"));
    AsyncRwTransport::new(StreamReader::new(mended.map_err(std::io::Error::other)), write)
        .with_max_line_length(LINE_BYTES)
}
