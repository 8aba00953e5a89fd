//! The two ends of a relay: the interface's WebSocket, and the `codex app-server` that we start for it.

use std::collections::VecDeque;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use aws_lc_rs::constant_time::verify_slices_are_equal;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::http::StatusCode;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::base::limits::LINE_BYTES;
use crate::base::phrase::Phrase;
use crate::base::random;
use crate::process::{self, Family, Ledger, NoLedger, StderrTail, StdioProcess, Trace};
use crate::rpc::lines::LineReader;

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const CALL_TIME: Duration = Duration::from_secs(60);
/// How long the server has to save its threads and end its commands.
const EXIT_TIME: Duration = Duration::from_secs(2);

pub type Socket = WebSocketStream<TcpStream>;

/// Takes a connection only if it bears `token`.
pub async fn admit(stream: TcpStream, token: &str) -> Option<Socket> {
    stream.set_nodelay(true).ok()?;
    let limits = WebSocketConfig::default().max_message_size(Some(LINE_BYTES)).max_frame_size(Some(LINE_BYTES));
    let handshake = tokio_tungstenite::accept_hdr_async_with_config(stream, Bearer(token), Some(limits));
    timeout(HANDSHAKE_TIME, handshake).await.ok()?.ok()
}

struct Bearer<'a>(&'a str);

impl Callback for Bearer<'_> {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let given = request.headers().get("authorization").and_then(|it| it.as_bytes().strip_prefix(b"Bearer "));
        verify_slices_are_equal(given.unwrap_or_default(), self.0.as_bytes()).map(|()| response).map_err(|_| {
            let mut refusal = ErrorResponse::new(None);
            *refusal.status_mut() = StatusCode::UNAUTHORIZED;
            refusal
        })
    }
}

pub enum Received {
    Interface(Value),
    Server(Value),
    InterfaceLeft,
    ServerEnded,
}

pub struct Link {
    socket: Socket,
    stdin: ChildStdin,
    stdout: LineReader<ChildStdout>,
    /// What the server said while [`Self::call`] waited for its answer.
    backlog: VecDeque<Value>,
    child: Child,
    family: Family,
    stderr: StderrTail,
}

impl Link {
    /// The server listens nowhere, and ends when its stdin does, so it can't outlive us.
    pub async fn open(socket: Socket, server: Command) -> anyhow::Result<Self> {
        let ledger: Arc<dyn Ledger> = Arc::new(NoLedger);
        let StdioProcess { child, stdin, stdout, stderr, family } =
            process::start(server, &ledger, &random::id(), Trace::default()).await?;
        let stdout = LineReader::new(stdout, LINE_BYTES);
        Ok(Self { socket, stdin, stdout, backlog: VecDeque::new(), child, family, stderr })
    }

    /// The next message from either end. Cancel-safe.
    pub async fn receive(&mut self) -> Received {
        if let Some(message) = self.backlog.pop_front() {
            return Received::Server(message);
        }
        loop {
            tokio::select! {
                message = next_message(&mut self.stdout) => return message.map_or(Received::ServerEnded, Received::Server),
                frame = self.socket.next() => match frame {
                    Some(Ok(Message::Text(text))) => if let Some(message) = parse(text.as_bytes()) {
                        return Received::Interface(message);
                    },
                    Some(Ok(_)) => {}
                    _ => return Received::InterfaceLeft,
                },
            }
        }
    }

    /// An end that has gone is noticed by [`Self::receive`], so sending doesn't fail.
    pub async fn tell_server(&mut self, message: &Value) {
        let _ = self.stdin.write_all(format!("{message}\n").as_bytes()).await;
    }

    pub async fn tell_interface(&mut self, message: &Value) {
        let _ = self.socket.send(Message::text(message.to_string())).await;
    }

    /// Asks the server something for ourselves. Nothing is relayed until it has answered.
    pub async fn call(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        let id = own_id();
        self.tell_server(&json!({"id": id, "method": method, "params": params})).await;
        let answer = async {
            while let Some(mut message) = next_message(&mut self.stdout).await {
                match message["error"]["message"].as_str() {
                    _ if message["id"] != id => self.backlog.push_back(message),
                    Some(error) => bail!("{error}"),
                    None => return Ok(message["result"].take()),
                }
            }
            bail!("Codex's server has ended")
        };
        timeout(CALL_TIME, answer).await.with_context(|| format!("Codex didn't answer `{method}`"))?
    }

    pub async fn last_words(&mut self) -> Phrase {
        StderrTail::quote(&self.stderr.last_text().await)
    }

    pub async fn close(self) {
        let Self { socket, stdin, mut stdout, mut child, mut family, .. } = self;
        drop((socket, stdin));
        let drain = async { while stdout.next().await.is_some() {} };
        if timeout(EXIT_TIME, async { tokio::join!(child.wait(), drain) }).await.is_err() {
            family.end().await;
        }
    }
}

async fn next_message(lines: &mut LineReader<ChildStdout>) -> Option<Value> {
    loop {
        if let Some(message) = lines.next().await?.ok().and_then(|line| parse(&line)) {
            return Some(message);
        }
    }
}

fn parse(text: &[u8]) -> Option<Value> {
    serde_json::from_slice(text).ok().filter(Value::is_object)
}

const OWN: &str = "longleash-";

/// An id for a request of ours, to either end.
pub fn own_id() -> Value {
    format!("{OWN}{}", random::id()).into()
}

pub fn is_own(id: &Value) -> bool {
    id.as_str().is_some_and(|id| id.starts_with(OWN))
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;
    use tokio_tungstenite::tungstenite::client::IntoClientRequest;

    use super::*;

    #[tokio::test]
    async fn only_the_token_is_admitted() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        for (header, expected) in [(None, false), (Some("Bearer wrong!"), false), (Some("Bearer secret"), true)] {
            let mut request = format!("ws://{address}").into_client_request().unwrap();
            header.into_iter().for_each(|it| _ = request.headers_mut().insert("authorization", it.parse().unwrap()));
            let client = tokio_tungstenite::client_async(request, TcpStream::connect(address).await.unwrap());
            let (client, admitted) = tokio::join!(client, admit(listener.accept().await.unwrap().0, "secret"));
            assert_eq!((client.is_ok(), admitted.is_some()), (expected, expected));
        }
    }
}
