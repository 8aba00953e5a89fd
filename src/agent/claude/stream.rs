//! Translates Claude Code's messages into ACP updates, and ACP's prompt blocks into Claude Code's.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::calls;
use super::tasks::{Tasks, todo_plan};
use crate::model::event::text_block;

#[derive(Default)]
pub struct Translator {
    /// The id of the message whose text was streamed in chunks. Its complete copy must not be shown again.
    streamed: Value,
    /// The unfinished calls that show a diff.
    edits: HashSet<Value>,
    is_signed_out: bool,
    /// The token count of the last request to the model, which is how much of the context is in use.
    context_used: Option<u64>,
    /// Whether the turn has shown any text. If so, the text in its `result` frame is a repeat.
    has_answered: bool,
    /// The ids of the frames that held a slash command's output. A compaction sends the last of them again.
    command_outputs: HashSet<Value>,
    /// The id of the conversation's latest frame, if that is an answer of the model's. Claude Code can fork there.
    pub last_frame: Value,
    pub tasks: Tasks,
}

impl Translator {
    pub fn updates(&mut self, frame: &Value) -> Vec<Value> {
        let is_message = frame["type"] == "assistant" || frame["type"] == "user";
        if is_message && frame["parent_tool_use_id"].is_null() || answer_in(frame).is_some() {
            let is_answer = frame["type"] == "assistant" && frame["local_command_source"].is_null();
            self.last_frame = if is_answer { frame["uuid"].clone() } else { Value::Null };
        }
        let updates = self.translate(frame);
        self.has_answered |= updates.iter().any(|update| update["sessionUpdate"] == "agent_message_chunk");
        self.has_answered &= frame["type"] != "result";
        updates
    }

    fn translate(&mut self, frame: &Value) -> Vec<Value> {
        // A subagent's text is shown only as its tool call's result. Its calls are shown, as they may need approval.
        let is_main = frame["parent_tool_use_id"].is_null();
        let (event, message) = (&frame["event"], &frame["message"]);
        let blocks = message["content"].as_array().into_iter().flatten();
        match frame["type"].as_str().unwrap_or_default() {
            "stream_event" if is_main => {
                if event["type"] == "message_start" {
                    self.streamed = event["message"]["id"].clone();
                }
                text_chunk(&event["delta"], &self.streamed).into_iter().collect()
            }
            "assistant"
                if frame["local_command_source"].is_string() && !self.command_outputs.insert(frame["uuid"].clone()) =>
            {
                Vec::new()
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
                let shows_text = is_main && message["id"] != self.streamed && frame["error"].is_null();
                let mut updates = Vec::new();
                for block in blocks {
                    if block["type"] == "tool_use" {
                        let call = calls::announce(block);
                        self.edits.extend((call["content"][0]["type"] == "diff").then(|| block["id"].clone()));
                        self.tasks.call_began(block);
                        updates.extend([call].into_iter().chain(todo_plan(block)));
                    }
                    updates.extend(text_chunk(block, &message["id"]).filter(|_| shows_text));
                }
                updates
            }
            "conversation_reset" => {
                (self.tasks, self.has_answered) = (Tasks::default(), true);
                vec![self.tasks.plan()]
            }
            "system" => Vec::from_iter(text_chunk(&json!({"text": answer_in(frame)}), &frame["uuid"])),
            // Some slash commands give their output nowhere else.
            "result" if !self.has_answered && frame["is_error"] != true => {
                text_chunk(&json!({"text": frame["result"]}), &frame["uuid"]).into_iter().collect()
            }
            "user" => {
                let mut updates = Vec::new();
                for result in blocks.filter(|block| block["type"] == "tool_result") {
                    updates.push(calls::finish(result, self.edits.remove(&result["tool_use_id"])));
                    updates.extend(self.tasks.call_ended(result, &frame["tool_use_result"]));
                }
                updates
            }
            _ => Vec::new(),
        }
    }

    pub fn usage(&self, result: &Value) -> Option<Value> {
        let size =
            result["modelUsage"].as_object()?.values().filter_map(|model| model["contextWindow"].as_u64()).max()?;
        let cost = result["total_cost_usd"].as_f64().map(|amount| json!({"amount": amount, "currency": "USD"}));
        Some(json!({"sessionUpdate": "usage_update", "used": self.context_used?, "size": size, "cost": cost}))
    }

    /// Whether the turn that is ending failed because the user is not signed in.
    pub fn take_signed_out(&mut self) -> bool {
        std::mem::take(&mut self.is_signed_out)
    }
}

/// The text of a `system` frame that takes the place of the model's answer: what a slash command printed, or why a hook
/// stopped the turn.
pub fn answer_in(frame: &Value) -> Option<&str> {
    match frame["subtype"].as_str()? {
        "compact_boundary" => Some("The conversation was compacted."),
        "local_command_output" => frame["content"].as_str(),
        "informational" if frame["prevent_continuation"] == true => frame["content"].as_str(),
        _ => None,
    }
}

/// The chunk for a block of text or thinking, or for a piece of one.
pub fn text_chunk(block: &Value, message_id: &Value) -> Option<Value> {
    let (kind, text) = match (block["text"].as_str(), block["thinking"].as_str()) {
        (Some(text), _) => ("agent_message_chunk", text),
        (_, thought) => ("agent_thought_chunk", thought?),
    };
    (!text.is_empty()).then(|| json!({"sessionUpdate": kind, "content": text_block(text), "messageId": message_id}))
}

/// The ids of the prompts that a frame answers. Older releases give none.
pub fn prompt_ids(frame: &Value) -> impl Iterator<Item = &str> {
    let listed = frame["user_message_uuids"].as_array().into_iter().flatten();
    listed.chain([&frame["user_message_uuid"]]).filter_map(Value::as_str)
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
    text_block(&text)
}
