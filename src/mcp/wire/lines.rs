//! MCP's stdio transport, for serving a client: one JSON-RPC message on each line.

use axum::body::Bytes;
use futures_util::TryStreamExt;
use rmcp::service::ServiceRole;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::io::StreamReader;

use crate::base::limits::LINE_BYTES;
use crate::base::text::mend_surrogates;
use crate::rpc::lines::LineReader;

/// Invalid UTF-8 and unpaired surrogates are replaced, because `rmcp` would drop such a line and its sender would wait
/// for ever. Each line then passes through `prepare`. A line that is too long ends the connection.
pub fn lines<Role: ServiceRole>(
    read: impl AsyncRead + Send + Unpin + 'static,
    write: impl AsyncWrite + Send + Unpin + 'static,
    prepare: fn(String) -> String,
) -> impl Transport<Role, Error = std::io::Error> {
    let mended = LineReader::new(read, LINE_BYTES)
        .map_ok(move |line| Bytes::from(prepare(mend_surrogates(&String::from_utf8_lossy(&line)).into()) + "\n"));
    AsyncRwTransport::new(StreamReader::new(mended.map_err(std::io::Error::other)), write)
        .with_max_line_length(LINE_BYTES)
}
