//! The transport to a local server: one JSON-RPC message on each line of its stdin and stdout.

use std::collections::VecDeque;
use std::io;

use futures_util::StreamExt;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{Empty, empty};
use tokio::process::{ChildStdin, ChildStdout};

use crate::base::limits::LINE_BYTES;
use crate::mcp::wire::incoming::{from_server, typed};
use crate::process::Mask;
use crate::rpc::lines::LineReader;

pub struct StdioTransport {
    stdin: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    stdout: LineReader<ChildStdout>,
    unread: VecDeque<ServerJsonRpcMessage>,
    mask: Mask,
}

impl StdioTransport {
    pub fn new(stdin: ChildStdin, stdout: ChildStdout, mask: Mask) -> Self {
        Self {
            stdin: AsyncRwTransport::new(empty(), stdin),
            stdout: LineReader::new(stdout, LINE_BYTES),
            unread: VecDeque::new(),
            mask,
        }
    }
}

impl Transport<RoleClient> for StdioTransport {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.stdin.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.unread.is_empty() {
            // A line that is too long ends the connection. If it were skipped, its caller would wait for ever.
            let line = self.stdout.next().await?.ok()?;
            self.unread.extend(from_server(&line, &self.mask).filter_map(typed));
        }
        self.unread.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stdin.close().await
    }
}
