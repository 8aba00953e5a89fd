//! Turns the notifications of a running turn into ACP updates.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::items::{self, chunk, list, text};
use crate::base::limits::MIB;

#[derive(Default)]
pub struct Feed {
    /// The items that have started and not ended, by id.
    running: HashMap<String, Running>,
}

struct Running {
    item: Value,
    /// The start of the text that was sent in pieces. Codex repeats it when the item ends.
    streamed: String,
}

impl Feed {
    pub fn running(&self, id: &Value) -> Option<&Value> {
        self.running.get(text(id)).map(|it| &it.item)
    }

    pub fn items(&self) -> impl Iterator<Item = &Value> {
        self.running.values().map(|it| &it.item)
    }

    /// Forgets the texts that were cut off. A command may run on after its turn.
    pub fn end_turn(&mut self) {
        self.running.retain(|_, it| items::call(&it.item).is_some());
    }

    /// Of a subagent only the tool calls are shown, as its words are meant for its parent.
    pub fn update(&mut self, method: &str, params: &Value, is_subagent: bool) -> Option<Value> {
        let (id, delta) = (&params["itemId"], text(&params["delta"]));
        if !delta.is_empty()
            && let Some(running) = self.running.get_mut(text(id)).filter(|it| it.streamed.len() < MIB)
        {
            running.streamed.push_str(delta);
        }
        match method {
            "item/started" => self.started(&params["item"]),
            "item/completed" => self.completed(&params["item"], is_subagent),
            "item/commandExecution/outputDelta" => {
                Some(json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "_meta": items::output(delta)}))
            }
            _ if is_subagent => None,
            "item/agentMessage/delta" | "item/plan/delta" => Some(chunk("agent_message_chunk", id, delta)),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                Some(chunk("agent_thought_chunk", id, delta))
            }
            "item/reasoning/summaryPartAdded" if params["summaryIndex"] != 0 => {
                Some(chunk("agent_thought_chunk", id, "\n\n"))
            }
            "turn/plan/updated" => Some(plan(&params["plan"])),
            "thread/tokenUsage/updated" => {
                let usage = &params["tokenUsage"];
                let (used, size) = (usage["last"]["totalTokens"].as_u64()?, usage["modelContextWindow"].as_u64()?);
                Some(json!({"sessionUpdate": "usage_update", "used": used, "size": size}))
            }
            "thread/name/updated" => {
                Some(json!({"sessionUpdate": "session_info_update", "title": params["threadName"].as_str()?}))
            }
            _ => None,
        }
    }

    fn started(&mut self, item: &Value) -> Option<Value> {
        self.running.insert(text(&item["id"]).into(), Running { item: item.clone(), streamed: String::new() });
        let mut update = items::call(item)?;
        update["sessionUpdate"] = "tool_call".into();
        update["status"] = "in_progress".into();
        Some(update)
    }

    fn completed(&mut self, item: &Value, is_subagent: bool) -> Option<Value> {
        let streamed = self.running.remove(text(&item["id"])).map(|it| it.streamed);
        let kind = if streamed.is_some() { "tool_call_update" } else { "tool_call" };
        let streamed = streamed.unwrap_or_default();
        // Past this length we no longer know where the streamed output ended.
        let streamed = item["aggregatedOutput"].as_str().filter(|_| streamed.len() >= MIB).unwrap_or(&streamed);
        let speech = items::speech(item).filter(|_| streamed.is_empty() && !is_subagent);
        speech.or_else(|| items::finished_call(item, kind, streamed))
    }
}

fn plan(steps: &Value) -> Value {
    let entries = list(steps).map(|step| {
        let status = if step["status"] == "inProgress" { "in_progress" } else { text(&step["status"]) };
        json!({"content": step["step"], "status": status, "priority": "medium"})
    });
    json!({"sessionUpdate": "plan", "entries": Value::from_iter(entries)})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_sent_once_whether_or_not_it_was_streamed() {
        for (pieces, expected) in [(&["He", "llo"][..], &["He", "llo"][..]), (&[], &["Hello"])] {
            let item = |text| json!({"item": {"type": "agentMessage", "id": "m", "text": text}});
            let deltas = pieces.iter().map(|it| ("item/agentMessage/delta", json!({"itemId": "m", "delta": it})));
            let notes =
                [("item/started", item(""))].into_iter().chain(deltas).chain([("item/completed", item("Hello"))]);
            let mut feed = Feed::default();
            let updates = notes.filter_map(|(method, params)| feed.update(method, &params, false));
            assert_eq!(updates.map(|mut it| it["content"]["text"].take()).collect::<Vec<_>>(), expected);
        }
    }
}
