//! A local server's stdio.

use std::collections::VecDeque;
use std::io;

use futures_util::StreamExt;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{Empty, empty};
use tokio::process::{ChildStdin, ChildStdout};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use crate::base::limits::LINE_BYTES;
use crate::mcp::wire::incoming::{from_server, typed};
use crate::process::Mask;

pub struct Pipes {
    stdin: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    stdout: FramedRead<ChildStdout, AnyDelimiterCodec>,
    unread: VecDeque<ServerJsonRpcMessage>,
    mask: Mask,
}

impl Pipes {
    pub fn new(stdin: ChildStdin, stdout: ChildStdout, mask: Mask) -> Self {
        let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LINE_BYTES);
        Self {
            stdin: AsyncRwTransport::new(empty(), stdin),
            stdout: FramedRead::new(stdout, lines),
            unread: VecDeque::new(),
            mask,
        }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.stdin.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.unread.is_empty() {
            let line = self.stdout.next().await?.ok()?;
            self.unread.extend(from_server(&line, &self.mask).filter_map(typed));
        }
        self.unread.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stdin.close().await
    }
}
