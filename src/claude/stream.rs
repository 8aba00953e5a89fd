//! Claude Code's messages as ACP updates, and ACP's prompt blocks as its.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::calls;

#[derive(Default)]
pub struct Stream {
    /// The id of the message whose text came in pieces, and so must not be said again whole.
    streamed: Value,
    /// The unfinished calls that show a diff.
    edits: HashSet<Value>,
    is_signed_out: bool,
    /// The tokens of its last request to the model, which are what its context holds.
    context_used: Option<u64>,
}

impl Stream {
    pub fn updates(&mut self, frame: &Value) -> Vec<Value> {
        // A subagent's words are its tool call's result. Its own calls are shown, since they may need approval.
        let is_main = frame["parent_tool_use_id"].is_null();
        let (event, message) = (&frame["event"], &frame["message"]);
        let blocks = message["content"].as_array().into_iter().flatten();
        match frame["type"].as_str().unwrap_or_default() {
            "stream_event" if is_main => {
                if event["type"] == "message_start" {
                    self.streamed = event["message"]["id"].clone();
                }
                words(&event["delta"], &self.streamed).into_iter().collect()
            }
            "assistant" => {
                self.is_signed_out |= frame["error"] == "authentication_failed";
                let tokens = message["usage"].as_object().filter(|_| is_main).into_iter().flatten();
                let used: u64 = tokens
                    .filter(|(name, _)| name.ends_with("_tokens"))
                    .filter_map(|(_, count)| count.as_u64())
                    .fold(0, u64::saturating_add);
                self.context_used = Some(used).filter(|used| *used > 0).or(self.context_used);
                // An error's text comes again with the result.
                let speaks = is_main && message["id"] != self.streamed && frame["error"].is_null();
                let mut updates = Vec::new();
                for block in blocks {
                    if block["type"] == "tool_use" {
                        let call = calls::announce(block);
                        self.edits.extend((call["content"][0]["type"] == "diff").then(|| block["id"].clone()));
                        updates.extend([call].into_iter().chain(calls::plan(block)));
                    }
                    updates.extend(words(block, &message["id"]).filter(|_| speaks));
                }
                updates
            }
            "conversation_reset" => {
                words(&json!({"text": "The conversation was cleared."}), &frame["uuid"]).into_iter().collect()
            }
            "system" if frame["subtype"] == "compact_boundary" => {
                words(&json!({"text": "The conversation was compacted."}), &frame["uuid"]).into_iter().collect()
            }
            "user" => blocks
                .filter(|block| block["type"] == "tool_result")
                .map(|result| calls::finish(result, self.edits.remove(&result["tool_use_id"])))
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn usage(&self, result: &Value) -> Option<Value> {
        let size =
            result["modelUsage"].as_object()?.values().filter_map(|model| model["contextWindow"].as_u64()).max()?;
        let cost = result["total_cost_usd"].as_f64().map(|amount| json!({"amount": amount, "currency": "USD"}));
        Some(json!({"sessionUpdate": "usage_update", "used": self.context_used?, "size": size, "cost": cost}))
    }

    /// Whether the turn that is ending failed for want of a login.
    pub fn take_signed_out(&mut self) -> bool {
        std::mem::take(&mut self.is_signed_out)
    }
}

/// The chunk for a block of text or thinking, or for a piece of one.
fn words(block: &Value, message_id: &Value) -> Option<Value> {
    let (kind, text) = match (block["text"].as_str(), block["thinking"].as_str()) {
        (Some(text), _) => ("agent_message_chunk", text),
        (_, thought) => ("agent_thought_chunk", thought?),
    };
    (!text.is_empty())
        .then(|| json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}, "messageId": message_id}))
}

/// The ids of the prompts that a frame answers. Older releases give none.
pub fn stamps(frame: &Value) -> impl Iterator<Item = &str> {
    frame["user_message_uuids"]
        .as_array()
        .into_iter()
        .flatten()
        .chain([&frame["user_message_uuid"]])
        .filter_map(Value::as_str)
}

pub fn prompt_block(block: &Value) -> Value {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let text = match block["type"].as_str().unwrap_or_default() {
        "image" => {
            return json!({"type": "image", "source": {"type": "base64", "media_type": block["mimeType"], "data": block["data"]}});
        }
        "resource_link" => format!("[{}]({})", text(&block["name"]), text(&block["uri"])),
        "resource" => format!("{}:\n{}", text(&block["resource"]["uri"]), text(&block["resource"]["text"])),
        _ => text(&block["text"]),
    };
    json!({"type": "text", "text": text})
}
