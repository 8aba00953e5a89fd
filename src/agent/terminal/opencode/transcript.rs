//! Turns the parts of OpenCode's messages into ACP updates, live or from the past.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::calls;

#[derive(Default)]
pub struct Transcript {
    /// The texts being written, by their part's id: the kind of their chunks, and how many bytes have been sent.
    texts: HashMap<String, (&'static str, usize)>,
    /// The unfinished tool calls, by their id.
    calls: HashMap<String, Call>,
}

struct Call {
    tool: String,
    described: Value,
    /// The last update that was sent, without its `sessionUpdate`.
    sent: Option<Value>,
}

impl Transcript {
    /// Takes in a call that is about to run, and returns it as an ACP tool call.
    pub fn begin_call(&mut self, id: &str, tool: &str, input: &Value, old: Option<&Value>) -> Value {
        let described = calls::describe(id, tool, input, old);
        let sent = self.calls.remove(id).and_then(|call| call.sent);
        self.calls.insert(id.into(), Call { tool: tool.into(), described: described.clone(), sent });
        described
    }

    /// An unfinished call's tool, and the call.
    pub fn call(&self, id: &Value) -> Option<(&str, &Value)> {
        self.calls.get(id.as_str()?).map(|call| (call.tool.as_str(), &call.described))
    }

    /// The update for a changed tool part. There is none until its input is whole, or when old output is pruned.
    pub fn tool(&mut self, part: &Value) -> Option<Value> {
        let (id, state) = (part["callID"].as_str()?, &part["state"]);
        if !self.calls.contains_key(id) {
            (state["status"] != "pending" && state["time"]["compacted"].is_null()).then_some(())?;
            self.begin_call(id, part["tool"].as_str()?, &state["input"], None);
        }
        let call = self.calls.get_mut(id)?;
        let now = calls::with_state(call.described.clone(), state);
        let mut update = match call.sent.replace(now.clone()) {
            None => json!({"sessionUpdate": "tool_call"}),
            Some(sent) if sent == now => return None,
            Some(_) => json!({"sessionUpdate": "tool_call_update"}),
        };
        if now["status"] != "in_progress" {
            self.calls.remove(id);
        }
        update.as_object_mut()?.extend(now.as_object()?.clone());
        Some(update)
    }

    /// The update for a changed part of an answer or a thought: the text that no delta has brought.
    pub fn text(&mut self, part: &Value) -> Option<Value> {
        let (id, text) = (part["id"].as_str()?, part["text"].as_str().filter(|_| is_said(part))?);
        let kind = if part["type"] == "reasoning" { "agent_thought_chunk" } else { "agent_message_chunk" };
        let sent = self.texts.remove(id).map_or(0, |(_, sent)| sent);
        if part["time"]["end"].is_null() {
            self.texts.insert(id.into(), (kind, sent.max(text.len())));
        }
        chunk(kind, id, text.get(sent..)?)
    }

    pub fn delta(&mut self, delta: &Value) -> Option<Value> {
        let (id, text) = (delta["partID"].as_str()?, delta["delta"].as_str()?);
        let (kind, sent) = self.texts.get_mut(id)?;
        *sent += text.len();
        chunk(kind, id, text)
    }

    /// The updates for a whole message from the past.
    pub fn replay(&mut self, message: &Value) -> Vec<Value> {
        if message["info"]["role"] == "user" {
            let id = message["info"]["id"].as_str().unwrap_or_default();
            return Vec::from_iter(
                prompt_in(&message["parts"]).and_then(|text| chunk("user_message_chunk", id, &text)),
            );
        }
        let parts = message["parts"].as_array().into_iter().flatten();
        let update = |part: &Value| match part["type"] == "tool" {
            true => self.tool(part),
            false => self.text(part),
        };
        parts.filter_map(update).collect()
    }
}

/// What the user wrote in a message with these parts, or `None` if OpenCode made the message itself.
pub fn prompt_in(parts: &Value) -> Option<String> {
    let texts = parts.as_array()?.iter().filter(|part| is_said(part));
    let texts = Vec::from_iter(texts.filter_map(|part| part["text"].as_str().or(part["prompt"].as_str())));
    (!texts.is_empty()).then(|| texts.join("\n"))
}

pub fn plan(todos: &Value) -> Value {
    let todos = todos.as_array().into_iter().flatten().filter(|todo| todo["status"] != "cancelled");
    let entry = |it: &Value| json!({"content": it["content"], "status": it["status"], "priority": it["priority"]});
    json!({"sessionUpdate": "plan", "entries": Vec::from_iter(todos.map(entry))})
}

/// Whether OpenCode's own interface would show the part, as opposed to context for the model alone.
fn is_said(part: &Value) -> bool {
    part["synthetic"] != true && part["ignored"] != true
}

fn chunk(kind: &str, id: &str, text: &str) -> Option<Value> {
    (!text.is_empty())
        .then(|| json!({"sessionUpdate": kind, "messageId": id, "content": {"type": "text", "text": text}}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streamed_text_is_sent_once() {
        let mut transcript = Transcript::default();
        let updates = [
            transcript.text(&json!({"id": "p", "type": "reasoning", "text": ""})),
            transcript.delta(&json!({"partID": "p", "delta": "생각"})),
            transcript.text(&json!({"id": "p", "type": "reasoning", "text": "생각 중", "time": {"end": 1}})),
        ];
        assert_eq!(
            updates,
            [None, chunk("agent_thought_chunk", "p", "생각"), chunk("agent_thought_chunk", "p", " 중")]
        );
    }

    #[test]
    fn a_past_prompt_is_replayed_without_its_hidden_context() {
        let parts = json!([{"text": "A note", "synthetic": true}, {"text": "Hello"}, {"type": "file"}]);
        let replay =
            |parts| Transcript::default().replay(&json!({"info": {"id": "m", "role": "user"}, "parts": parts}));
        assert_eq!(replay(parts), [chunk("user_message_chunk", "m", "Hello").unwrap()]);
        assert!(replay(json!([{"type": "compaction"}])).is_empty());
    }
}
