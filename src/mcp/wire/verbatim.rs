//! Getting a message through `rmcp` unchanged.
//!
//! `rmcp` reads each message into its own types, which drop unknown fields and refuse unknown values. Only `_meta` is
//! kept whole. So where a message enters the gateway, its payload (`result` or `params`) is sealed: written as one
//! string in `_meta`, beside the little that `rmcp` needs to route it. Where it leaves, the payload is unsealed again.
//!
//! A client's requests are never sealed or unsealed, so a server gets only the arguments that the gate has judged.

#![expect(deprecated, reason = "logs are relayed for those who still use them")]

use std::borrow::Cow;

use rmcp::model::{JsonObject, LoggingLevel};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

const SEALED: &str = "longleash/verbatim";
/// A placeholder field for a result whose content `rmcp` doesn't read. Without it, `rmcp` would see an empty result.
pub(super) const OPAQUE: &str = "longleash/opaque";

/// Hides `payload` in the `_meta` of `view`, which is what `rmcp` will read in its place.
pub fn seal(mut payload: JsonObject, mut view: Value) -> Value {
    let meta = payload.shift_remove("_meta").filter(Value::is_object);
    view["_meta"] = meta.unwrap_or_else(|| json!({}));
    view["_meta"][SEALED] = Value::Object(payload).to_string().into();
    view
}

/// The payload that is sealed in `view`, with the view's current `_meta`. A value that is not sealed is returned as is.
pub fn unseal(mut view: Value) -> Value {
    let Some(meta) = view.get_mut("_meta").and_then(Value::as_object_mut) else { return view };
    let Some(mut payload) = meta.shift_remove(SEALED).as_ref().and_then(payload_in) else { return view };
    if !meta.is_empty() {
        payload.insert("_meta".into(), std::mem::take(meta).into());
    }
    payload.into()
}

/// Changes the payload that is sealed in `meta`.
pub fn amend(meta: &mut JsonObject, change: impl FnOnce(&mut JsonObject)) {
    if let Some(mut payload) = meta.get(SEALED).and_then(payload_in) {
        change(&mut payload);
        meta.insert(SEALED.into(), Value::Object(payload).to_string().into());
    }
}

fn payload_in(sealed: &Value) -> Option<JsonObject> {
    serde_json::from_str(sealed.as_str()?).ok()
}

/// Seals the payload of a whole JSON-RPC message.
pub fn seal_message(mut message: Value) -> Value {
    if let Some(Value::Object(result)) = message.get_mut("result") {
        let view = view_of_result(result);
        message["result"] = seal(std::mem::take(result), view);
    } else if let Some(Value::Object(params)) = message.get_mut("params") {
        let mut view = Value::Object(params.clone());
        // A log of a level that MCP lacks, such as "warn", is filtered as if it were "info".
        if params.get("level").is_some_and(|level| LoggingLevel::deserialize(level).is_err()) {
            view["level"] = "info".into();
        }
        message["params"] = seal(std::mem::take(params), view);
    }
    message
}

/// What `rmcp` needs of a result: all of a handshake, and the tools' schemas for its `Mcp-Param-*` headers.
fn view_of_result(result: &JsonObject) -> Value {
    if result.contains_key("protocolVersion") || result.contains_key("supportedVersions") {
        return result.clone().into();
    }
    let Some(Value::Array(tools)) = result.get("tools") else { return json!({OPAQUE: true}) };
    let readable = tools.iter().filter(|tool| tool["name"].is_string() && tool["inputSchema"].is_object());
    let schemas = readable.map(|tool| json!({"name": tool["name"], "inputSchema": tool["inputSchema"]}));
    json!({"tools": Vec::from_iter(schemas)})
}

/// Seals a client's message if it is the answer to a server's question.
pub fn seal_answer(message: String) -> String {
    #[derive(Deserialize)]
    struct Answer {
        #[serde(rename = "result")]
        _result: IgnoredAny,
    }
    let answer = serde_json::from_str::<Answer>(&message).and_then(|_| serde_json::from_str::<Value>(&message));
    match answer {
        Ok(answer) if answer["result"].is_object() => seal_message(answer).to_string(),
        _ => message,
    }
}

/// Unseals the one message in what `rmcp` writes for a client: a line, a JSON body or a server-sent event.
pub fn unseal_written(written: &[u8]) -> Cow<'_, [u8]> {
    let unsealed = || {
        memchr::memmem::find(written, SEALED.as_bytes())?;
        let (before, rest) = written.split_at(memchr::memchr(b'{', written)?);
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<Value>();
        let mut message = values.next()?.ok()?;
        let part = if message.get("result").is_some() { "result" } else { "params" };
        let payload = message.get_mut(part)?;
        *payload = unseal(payload.take());
        Some([before, message.to_string().as_bytes(), &rest[values.byte_offset()..]].concat())
    };
    unsealed().map_or(written.into(), Cow::Owned)
}
