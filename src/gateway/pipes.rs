//! A local server's stdio. `rmcp` alone drops a line that it can't read, and its caller would wait for ever.

use std::collections::VecDeque;
use std::io;
use std::sync::LazyLock;

use futures_util::StreamExt;
use regex::bytes::Regex;
use rmcp::RoleClient;
use rmcp::model::{CallToolResult, ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{Empty, empty};
use tokio::process::{ChildStdin, ChildStdout};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use crate::agent::wire::{self, INTERNAL_ERROR, Incoming, Response};
use crate::limits::LINE_BYTES;

/// The id of what was meant as an answer, as with Python's `NaN` in it. Ours are numbers.
static ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*\{\s*"jsonrpc"\s*:\s*"2.0"\s*,\s*"id"\s*:\s*([0-9]{1,15})\s*,\s*"(result|error)""#)
        .expect("it is valid")
});

pub struct Pipes {
    stdin: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    stdout: FramedRead<ChildStdout, AnyDelimiterCodec>,
    unread: VecDeque<ServerJsonRpcMessage>,
}

impl Pipes {
    pub fn new(stdin: ChildStdin, stdout: ChildStdout) -> Self {
        let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LINE_BYTES);
        Self {
            stdin: AsyncRwTransport::new(empty(), stdin),
            stdout: FramedRead::new(stdout, lines),
            unread: VecDeque::new(),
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
            self.unread.extend(messages(&self.stdout.next().await?.ok()?));
        }
        self.unread.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stdin.close().await
    }
}

fn messages(line: &[u8]) -> impl Iterator<Item = ServerJsonRpcMessage> {
    let mut found = Vec::new();
    wire::decode(line, &mut found);
    let given =
        |params: &RawValue| serde_json::from_str(params.get()).ok().filter(Value::is_object).unwrap_or(json!({}));
    found.into_iter().filter_map(move |message| {
        let whole = match message {
            Incoming::Request { id, method, params } => {
                json!({"jsonrpc": "2.0", "id": id, "method": method, "params": given(&params)})
            }
            Incoming::Notification { method, params } => wire::notification(&method, &given(&params)),
            Incoming::Response(Response { id, outcome: Ok(result) }) => {
                // `rmcp` would first try fifteen other kinds on it, which takes longer than all the rest.
                if let Some(Ok(result)) = result["content"].is_array().then(|| CallToolResult::deserialize(&result)) {
                    return Some(ServerJsonRpcMessage::response(
                        ServerResult::CallToolResult(result),
                        RequestId::deserialize(id).ok()?,
                    ));
                }
                wire::reply(&id, &result)
            }
            Incoming::Response(Response { id, outcome: Err(error) }) => match error.well_formed() {
                Some(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
                None => wire::refusal(&id, INTERNAL_ERROR, &error.to_string()),
            },
            Incoming::Noise(_) | Incoming::TooLong => {
                let id = serde_json::from_slice(&ANSWER.captures(line)?[1]).ok()?;
                wire::refusal(&id, INTERNAL_ERROR, "The server's answer is not valid JSON.")
            }
        };
        serde_json::from_value(whole).ok()
    })
}

#[cfg(test)]
mod tests {
    use rmcp::model::JsonRpcMessage;

    #[test]
    fn every_answer_reaches_its_caller() {
        for (line, is_result) in [
            (r#"working...{"jsonrpc":"2.0","id":7,"result":{"content":[]}}"#, true),
            (r#"{"jsonrpc":"2.0","id":7,"result":{"content":[]},"error":null}"#, true),
            (r#"{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"\ud83d"}]}}"#, true),
            (r#"{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"hologram"}]}}"#, true),
            (r#"{"jsonrpc":"2.0","id":7,"error":"boom"}"#, false),
            (r#"{"jsonrpc":"2.0","id":7,"error":{"code":"E1","message":"boom"}}"#, false),
            (r#"{"jsonrpc": "2.0", "id": 7, "result": {"mean": NaN}}"#, false),
        ] {
            let answer = match super::messages(line.as_bytes()).next().unwrap() {
                JsonRpcMessage::Response(answer) => (answer.id.to_string(), true),
                JsonRpcMessage::Error(answer) => (answer.id.unwrap().to_string(), false),
                other => panic!("{other:?}"),
            };
            assert_eq!(answer, ("7".into(), is_result), "{line}");
        }
    }
}
