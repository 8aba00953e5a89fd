//! Preparing a server's result for a client. It is changed only where the client's revision of MCP requires that.

use rmcp::ErrorData;
use rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::profile::ClientProfile;
use crate::mcp::wire::verbatim::seal;

#[derive(Clone, Copy, PartialEq)]
pub enum ResultKind {
    ToolCall,
    Prompt,
    Resource,
    Completion,
    /// A list, with the name of the field that holds its items.
    List(&'static str),
}

impl ResultKind {
    /// The smallest value that `rmcp` accepts as a result of this kind.
    fn empty(self) -> Value {
        match self {
            Self::ToolCall => json!({"content": []}),
            Self::Prompt => json!({"messages": []}),
            Self::Resource => json!({"contents": []}),
            Self::Completion => json!({"completion": {"values": []}}),
            Self::List(items) => json!({items: []}),
        }
    }
}

pub fn requires_input(result: &JsonObject) -> bool {
    result.get("resultType").is_some_and(|kind| kind == "input_required")
}

/// Returns an empty result of `rmcp`'s type `T`, in which the real result is sealed.
pub fn for_client<T: DeserializeOwned>(
    mut result: JsonObject,
    kind: ResultKind,
    client: &ClientProfile,
) -> Result<T, ErrorData> {
    if !requires_input(&result) {
        if kind == ResultKind::ToolCall && result.get("content").is_none_or(Value::is_null) {
            result.insert("content".into(), json!([]));
        }
        if client.is_new() { fit_to_new(&mut result, kind) } else { fit_to_old(&mut result, kind) }
    }
    serde_json::from_value(seal(result, kind.empty()))
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

fn fit_to_new(result: &mut JsonObject, kind: ResultKind) {
    result.entry("resultType").or_insert("complete".into());
    if matches!(kind, ResultKind::Resource | ResultKind::List(_)) {
        result.entry("ttlMs").or_insert(0.into());
        result.entry("cacheScope").or_insert("private".into());
    }
}

/// The old revisions have no cache hints, and allow only an object as structured output. Any other output becomes text.
fn fit_to_old(result: &mut JsonObject, kind: ResultKind) {
    result.retain(|name, value| name != "resultType" || value != "complete");
    if matches!(kind, ResultKind::Resource | ResultKind::List(_)) {
        result.retain(|name, _| name != "ttlMs" && name != "cacheScope");
    }
    if let (ResultKind::List("tools"), Some(Value::Array(tools))) = (kind, result.get_mut("tools")) {
        for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
            tool.retain(|name, schema| name != "outputSchema" || schema["type"] == "object");
        }
    }
    if kind == ResultKind::ToolCall
        && result.get("structuredContent").is_some_and(|output| !output.is_object())
        && let Some(output) = result.shift_remove("structuredContent").filter(|output| !output.is_null())
        && let Some(Value::Array(content)) = result.get_mut("content")
    {
        let first = content.first().and_then(|block| serde_json::from_str::<Value>(block["text"].as_str()?).ok());
        if first.as_ref() != Some(&output) {
            content.insert(0, json!({"type": "text", "text": output.to_string()}));
        }
    }
}
