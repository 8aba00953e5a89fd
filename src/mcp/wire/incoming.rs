//! Reading what an MCP server sends, on either transport. Every message has the server's keys masked here.

use std::sync::LazyLock;

use regex::bytes::Regex;
use rmcp::model::{CustomResult, RequestId, ServerJsonRpcMessage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::verbatim::{OPAQUE, seal_message};
use crate::process::Mask;
use crate::rpc::wire::{self, INTERNAL_ERROR, Incoming, Response};

/// Finds the id of a response that is not valid JSON, such as one with Python's `NaN`. The gateway's ids are numbers.
static RESPONSE_ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*\{\s*"jsonrpc"\s*:\s*"2.0"\s*,\s*"id"\s*:\s*([0-9]{1,15})\s*,\s*"(result|error)""#)
        .expect("it is valid")
});

/// The messages in a line, an HTTP body or an event, each masked and sealed. A response that can't be parsed becomes an
/// error response, because `rmcp` would drop it and leave its caller waiting.
pub fn from_server(bytes: &[u8], mask: &Mask) -> impl Iterator<Item = Value> {
    let mut found = Vec::new();
    wire::decode(bytes, &mut found);
    let as_object =
        |params: &RawValue| serde_json::from_str(params.get()).ok().filter(Value::is_object).unwrap_or(json!({}));
    let messages = found.into_iter().filter_map(move |message| {
        Some(match message {
            Incoming::Request { id, method, params } => {
                json!({"jsonrpc": "2.0", "id": id, "method": method, "params": as_object(&params)})
            }
            Incoming::Notification { method, params } => wire::notification(&method, &as_object(&params)),
            Incoming::Response(Response { id, outcome: Ok(result) }) => wire::reply(&id, &result),
            Incoming::Response(Response { id, outcome: Err(error) }) => match error.well_formed() {
                Some(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
                None => wire::refusal(&id, INTERNAL_ERROR, &mask.text(&error.to_string())),
            },
            Incoming::Noise(_) | Incoming::TooLong => {
                let id = serde_json::from_slice(&RESPONSE_ID.captures(bytes)?[1]).ok()?;
                wire::refusal(&id, INTERNAL_ERROR, "The server's answer is not valid JSON.")
            }
        })
    });
    messages.map(|message| seal_message(masked(message, mask)))
}

fn masked(message: Value, mask: &Mask) -> Value {
    let Some(mut masked) = mask.value(&message) else { return message };
    // No client sees the server's `requestState`, and the server must get it back unchanged.
    if let Some(state) = masked.pointer_mut("/result/requestState") {
        state.clone_from(&message["result"]["requestState"]);
    }
    masked
}

/// Converts a message from [`from_server`] to `rmcp`'s type.
pub fn typed(mut message: Value) -> Option<ServerJsonRpcMessage> {
    // `rmcp` would first try to parse a sealed result as each of its other kinds of result, which is slow.
    if message["result"].get(OPAQUE).is_some() {
        let id = RequestId::deserialize(&message["id"]).ok()?;
        return Some(ServerJsonRpcMessage::response(CustomResult(message["result"].take()).into(), id));
    }
    // Serde reads an integer past 64 bits into an untagged type from text, but not from a `Value`.
    serde_json::from_str(&message.to_string()).ok()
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
            let answer = match super::from_server(line.as_bytes(), &Default::default()).find_map(super::typed).unwrap()
            {
                JsonRpcMessage::Response(answer) => (answer.id.to_string(), true),
                JsonRpcMessage::Error(answer) => (answer.id.unwrap().to_string(), false),
                other => panic!("{other:?}"),
            };
            assert_eq!(answer, ("7".into(), is_result), "{line}");
        }
    }
}
