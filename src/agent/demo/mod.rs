//! The built-in agent: a real ACP agent on stdio, with a script in place of a model.

mod tour;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::steering::STEER;
use super::{allow_or_deny, text_content};
use crate::base::random;
use crate::rpc::peer::Peer;
use crate::rpc::wire::{Incoming, RequestError, Response};

const ASK: &str = "ask";
const PLAN: &str = "plan";

/// Why the script stopped early.
enum Interruption {
    Cancelled,
    HungUp,
}

/// What came of a tool call.
#[derive(Clone, Copy, PartialEq)]
enum CallOutcome {
    Denied,
    Failed,
    Done,
}

enum ScriptInput {
    Prompt { id: Value, text: String },
    Response(Response),
}

/// The agent's state. It holds one session, as the daemon opens no more in one process.
struct Demo {
    peer: Peer,
    session: String,
    cwd: PathBuf,
    plans_only: bool,
    has_toured: bool,
    in_korean: bool,
    /// While a turn runs, whether a message has joined it that is still to be answered.
    was_steered: Option<bool>,
}

pub async fn run() {
    let peer = Peer::new(tokio::io::stdin(), tokio::io::stdout());
    let (session, cwd) = Default::default();
    let mut demo =
        Demo { peer, session, cwd, plans_only: false, has_toured: false, in_korean: false, was_steered: None };
    loop {
        let (id, text) = match demo.next_input().await {
            Ok(ScriptInput::Prompt { id, text }) => (id, text),
            Ok(ScriptInput::Response(_)) | Err(Interruption::Cancelled) => continue,
            Err(Interruption::HungUp) => return,
        };
        let stop_reason = match demo.take_turn(&text).await {
            Ok(()) => "end_turn",
            Err(Interruption::Cancelled) => "cancelled",
            Err(Interruption::HungUp) => return,
        };
        demo.peer.respond(&id, Ok(json!({"stopReason": stop_reason})));
    }
}

impl Demo {
    async fn take_turn(&mut self, prompt: &str) -> Result<(), Interruption> {
        self.was_steered = Some(false);
        let mut outcome = self.answer(prompt).await;
        while outcome.is_ok() && self.was_steered.replace(false) == Some(true) {
            outcome = self.answer_steer().await;
        }
        self.was_steered = None;
        outcome
    }

    /// Answers the requests that don't involve the script, and returns the next prompt or response.
    async fn next_input(&mut self) -> Result<ScriptInput, Interruption> {
        loop {
            match self.peer.take() {
                None if self.peer.read().await => {}
                None => return Err(Interruption::HungUp),
                Some(Incoming::Notification { method, .. }) if method == "session/cancel" => {
                    return Err(Interruption::Cancelled);
                }
                Some(Incoming::Response(response)) => return Ok(ScriptInput::Response(response)),
                Some(Incoming::Request { id, method, params }) => {
                    let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
                    if method == "session/prompt" {
                        let blocks = params["prompt"].as_array().into_iter().flatten();
                        let text = blocks.filter_map(|block| block["text"].as_str()).collect();
                        return Ok(ScriptInput::Prompt { id, text });
                    }
                    let outcome = self.serve(&method, &params);
                    self.peer.respond(&id, outcome);
                }
                Some(_) => {}
            }
        }
    }

    fn serve(&mut self, method: &str, params: &Value) -> Result<Value, RequestError> {
        match method {
            "initialize" => Ok(json!({
                "protocolVersion": 1,
                "agentCapabilities": {"sessionCapabilities": {"resume": {}}},
                "_meta": {"steering": {"supported": true}},
                "agentInfo": {"name": "longleash-demo", "title": "Demo (no model)", "version": crate::base::VERSION},
            })),
            "session/new" | "session/resume" => {
                self.cwd = params["cwd"].as_str().ok_or(RequestError::invalid_params("`cwd` is missing"))?.into();
                self.session = params["sessionId"].as_str().map_or_else(random::id, str::to_owned);
                self.plans_only = false;
                Ok(json!({"sessionId": self.session, "modes": {"currentModeId": ASK, "availableModes": [
                    {"id": ASK, "name": "Ask first", "description": "Asks before each edit and command"},
                    {"id": PLAN, "name": "Plan only", "description": "Changes nothing"},
                ]}}))
            }
            STEER => {
                self.was_steered = self.was_steered.map(|_| true);
                Ok(json!({"outcome": if self.was_steered.is_some() { "injected" } else { "promptRequired" }}))
            }
            "session/set_mode" if params["modeId"] == ASK || params["modeId"] == PLAN => {
                self.plans_only = params["modeId"] == PLAN;
                Ok(json!({}))
            }
            "session/set_mode" => Err(RequestError::invalid_params("No such mode")),
            _ => Err(RequestError::method_not_found()),
        }
    }

    /// Reads input during a turn until the response to `request`, if one is given, or an interruption.
    async fn wait_for_response(&mut self, request: Option<&Value>) -> Result<Value, Interruption> {
        loop {
            match self.next_input().await? {
                ScriptInput::Response(response) if Some(&response.id) == request => {
                    return Ok(response.outcome.unwrap_or_default());
                }
                ScriptInput::Response(_) => {}
                ScriptInput::Prompt { id, .. } => {
                    self.peer.respond(&id, Err(RequestError::invalid_params("A turn is running")))
                }
            }
        }
    }

    fn update(&mut self, update: &Value) {
        self.peer.notify("session/update", &json!({"sessionId": self.session, "update": update}));
    }

    /// Streams text at about a model's pace.
    async fn stream(&mut self, kind: &str, text: &str) -> Result<(), Interruption> {
        for word in text.split_inclusive(' ') {
            self.update(&json!({"sessionUpdate": kind, "content": {"type": "text", "text": word}}));
            if let Ok(Err(interruption)) =
                tokio::time::timeout(Duration::from_millis(15), self.wait_for_response(None)).await
            {
                return Err(interruption);
            }
        }
        Ok(())
    }

    /// Announces a tool call, asks, and does `work` only if allowed.
    async fn act(
        &mut self,
        mut call: Value,
        work: impl FnOnce() -> std::io::Result<Option<String>>,
    ) -> Result<CallOutcome, Interruption> {
        let id = random::id();
        call["toolCallId"] = id.as_str().into();
        let question = json!({"sessionId": self.session, "toolCall": call, "options": allow_or_deny()});
        call["sessionUpdate"] = "tool_call".into();
        self.update(&call);
        let request = self.peer.request("session/request_permission", &question);
        let allowed = self.wait_for_response(Some(&request)).await?["outcome"]["optionId"] == "allow";
        let (outcome, output) = match allowed.then(work) {
            Some(Ok(output)) => (CallOutcome::Done, output),
            Some(Err(error)) => (CallOutcome::Failed, Some(error.to_string())),
            None => (CallOutcome::Denied, None),
        };
        self.update(&json!({
            "sessionUpdate": "tool_call_update",
            "toolCallId": id,
            "status": if outcome == CallOutcome::Done { "completed" } else { "failed" },
            "content": output.map(|text| [text_content(&text)]),
        }));
        Ok(outcome)
    }
}
