//! One session, through the API.

use serde_json::{Value, json};

use super::{Computer, text, until};

/// A prompt for `script_agent.py`.
pub fn script(steps: Value) -> String {
    format!("SCRIPT{steps}")
}

/// What the step `count` says.
pub fn counted(numbers: usize) -> String {
    (0..numbers).map(|number| format!("{number} ")).collect()
}

pub fn shell(command: &str) -> Value {
    json!({"kind": "execute", "title": command, "rawInput": {"command": command}})
}

/// An update with a chunk of a command's output, as Codex streams it.
pub fn printed(call: &str, data: &str) -> Value {
    let meta = json!({"terminal_output_delta": {"data": data, "terminal_id": call}});
    json!({"sessionUpdate": "tool_call_update", "toolCallId": call, "_meta": meta})
}

/// A step that leaves a subagent at work after the turn. Once `gate` is open, that takes `step` and finishes.
pub fn background(gate: &std::path::Path, step: Value) -> Value {
    let call = |kind, status| json!(["update", {"sessionUpdate": kind, "toolCallId": "bg", "title": "Subagent", "status": status}]);
    json!(["after", call("tool_call", "in_progress"), ["until", gate], step, call("tool_call_update", "completed")])
}

/// The agent's answers in these events, joined.
pub fn said(events: &[Value]) -> String {
    let chunks = events.iter().map(|event| &event["update"]).filter(|it| it["sessionUpdate"] == "agent_message_chunk");
    chunks.filter_map(|chunk| chunk["content"]["text"].as_str()).collect()
}

pub struct Session<'a> {
    pub computer: &'a Computer,
    pub id: String,
}

impl Session<'_> {
    pub fn path(&self, rest: &str) -> String {
        format!("/v1/sessions/{}{rest}", self.id)
    }

    pub fn state(&self) -> Value {
        self.computer.api().get(&self.path(""))
    }

    /// Gives the prompt's id.
    pub fn post(&self, body: Value) -> String {
        text(&self.computer.api().expect(202, "POST", &self.path("/prompts"), &body)["id"]).to_owned()
    }

    pub fn prompt(&self, steps: Value) -> String {
        self.post(json!({"text": script(steps)}))
    }

    /// Runs a whole turn, and gives its stop reason.
    pub fn turn(&self, steps: Value) -> String {
        self.ended(&self.prompt(steps))
    }

    pub fn act(&self, action: &str) {
        self.computer.api().expect(202, "POST", &self.path(&format!("/{action}")), &Value::Null);
    }

    pub fn ended(&self, prompt: &str) -> String {
        let mut events = self.computer.api().stream("after=0");
        let end = events.find(|it| it["type"] == "turn_ended" && it["session"] == self.id && it["promptId"] == prompt);
        text(&end.unwrap()["stopReason"]).to_owned()
    }

    #[track_caller]
    pub fn reaches(&self, status: &str) {
        until(status, || (self.state()["status"] == status).then_some(()));
    }

    pub fn events(&self) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        loop {
            let after = events.last().map_or(0.into(), |event| event["seq"].clone());
            let mut page = self.computer.api().get(&self.path(&format!("/events?after={after}")));
            match page["events"].as_array_mut().unwrap() {
                page if page.is_empty() => return events,
                page => events.append(page),
            }
        }
    }

    pub fn events_of(&self, kind: &str) -> Vec<Value> {
        self.events().into_iter().filter(|event| event["type"] == kind).collect()
    }

    pub fn said(&self) -> String {
        said(&self.events())
    }

    #[track_caller]
    pub fn says(&self, all: &str) {
        until(all, || (self.said() == all).then_some(()));
    }

    /// Waits for a notice, and gives its message.
    #[track_caller]
    pub fn notice(&self, code: &str) -> String {
        let notice = until(code, || self.events_of("notice").into_iter().find(|notice| notice["code"] == code));
        text(&notice["message"]).to_owned()
    }

    /// Each queued prompt's id, and whether it is held.
    pub fn queue(&self) -> Vec<(String, bool)> {
        let state = self.state();
        state["queue"].as_array().unwrap().iter().map(|it| (text(&it["id"]).to_owned(), it["held"] == true)).collect()
    }
}
