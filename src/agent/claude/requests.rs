//! Handles the daemon's ACP messages.

use serde_json::{Value, json};

use super::child::ClaudeProcess;
use super::tasks::Tasks;
use super::{ClaudeBridge, PendingControl, history, saved};
use crate::agent::claude_tasks::STOP_TASK;
use crate::agent::fork::{FORK, LAST_KEPT};
use crate::agent::steering::STEER;
use crate::rpc::wire::{Incoming, RequestError};

impl ClaudeBridge {
    pub(super) fn on_acp_message(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Request { id, method, params } => {
                let params = serde_json::from_str(params.get()).unwrap_or_default();
                if let Err(error) = self.request(id.clone(), &method, &params) {
                    self.peer.respond(&id, Err(error));
                }
            }
            Incoming::Notification { method, .. } if method == "session/cancel" => self.cancel_turn(),
            Incoming::Response(response) => self.answered(response),
            _ => {}
        }
    }

    fn request(&mut self, request: Value, method: &str, params: &Value) -> Result<(), RequestError> {
        let missing = |name: &str| RequestError::invalid_params(format!("`{name}` is missing"));
        let text = |name: &str| params[name].as_str().map(str::to_owned).ok_or_else(|| missing(name));
        let sets_model = params["prompt"][0]["text"].as_str().is_some_and(|it| it.starts_with("/model "));
        match (method, self.claude.is_some()) {
            ("initialize", _) => self.peer.respond(&request, Ok(hello(params))),
            ("session/list", _) => self.peer.respond(&request, Ok(json!({"sessions": saved::list()}))),
            ("session/load", true) if params["sessionId"] == self.session => {
                self.peer.respond(&request, Ok(json!({"configOptions": self.options()})));
            }
            // One process of Claude Code holds one conversation, and the daemon asks for no more.
            ("session/new" | "session/resume" | "session/load" | FORK, false) => {
                let resumes = matches!(method, "session/resume" | "session/load");
                self.session = if resumes { text("sessionId")? } else { uuid::Uuid::new_v4().to_string() };
                if resumes {
                    self.translator.tasks = Tasks::saved(&self.session);
                }
                let mut flags = vec![format!("{}={}", if resumes { "--resume" } else { "--session-id" }, self.session)];
                self.original = (method == FORK).then(|| text("sessionId")).transpose()?;
                if method == FORK {
                    flags.extend([format!("--resume={}", text("sessionId")?), "--fork-session".into()]);
                    let last = params.pointer(LAST_KEPT).and_then(Value::as_str);
                    flags.extend(last.map(|frame| format!("--resume-session-at={frame}")));
                }
                let started = ClaudeProcess::start(&self.command, &text("cwd")?, &flags, &params["mcpServers"]);
                let failed = |error| RequestError::internal(format!("Claude Code didn't start: {error:#}"));
                self.claude = Some(started.map_err(failed)?);
                self.control(json!({"subtype": "initialize"}), PendingControl::Open { request });
            }
            ("session/set_config_option", true) => {
                let (id, value) = (text("configId")?, text("value")?);
                let control = match id.as_str() {
                    "mode" => json!({"subtype": "set_permission_mode", "mode": value}),
                    "model" => json!({"subtype": "set_model", "model": value}),
                    _ => return Err(RequestError::invalid_params(format!("There is no option {id:?}"))),
                };
                self.control(control, PendingControl::Choose { request, id, value });
            }
            // Claude Code wouldn't report the new model to us, so the next run would go back to the old one.
            ("session/prompt", true) if sets_model => {
                let advice = "Choose the model in the session's options, or by `/set model NAME`.";
                return Err(RequestError::invalid_params(advice));
            }
            ("session/prompt", true) if self.turn.is_none() => self.begin_turn(request, &params["prompt"]),
            (STEER, true) => {
                let outcome =
                    if !sets_model && self.join_turn(&params["prompt"]) { "injected" } else { "promptRequired" };
                self.peer.respond(&request, Ok(json!({"outcome": outcome})));
            }
            (STOP_TASK, true) => {
                let stop = json!({"subtype": "stop_task", "task_id": text("asyncTaskId")?});
                self.control(stop, PendingControl::StopTask { request });
            }
            (
                "session/new"
                | "session/resume"
                | "session/load"
                | FORK
                | "session/set_config_option"
                | "session/prompt",
                _,
            ) => {
                return Err(RequestError::invalid_params("This agent holds one session, and one turn at a time"));
            }
            _ => return Err(RequestError::method_not_found()),
        }
        Ok(())
    }

    /// Sends the history that must come before the response to a load. It may be longer than the queue to the daemon.
    pub(super) async fn replay_if_asked(&self, incoming: &Incoming) {
        let (Incoming::Request { method, params, .. }, Some(sender)) = (incoming, self.peer.sender()) else { return };
        if method != "session/load" {
            return;
        }
        let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
        let session = params["sessionId"].as_str().unwrap_or_default();
        let file = saved::transcript_of(session).or_else(|| saved::transcript_of(self.original.as_ref()?));
        for update in file.map(|file| history(&file)).unwrap_or_default() {
            sender.notify("session/update", json!({"sessionId": session, "update": update})).await;
        }
        sender.wait_for_room().await;
    }
}

fn hello(client: &Value) -> Value {
    let login =
        json!({"id": "claude-login", "name": "Sign in to Claude Code", "type": "terminal", "args": ["auth", "login"]});
    let has_terminal = client["clientCapabilities"]["auth"]["terminal"] == true;
    json!({
        "protocolVersion": 1,
        "agentInfo": {"name": "longleash-claude", "title": "Longleash's bridge to Claude Code", "version": crate::base::VERSION},
        "agentCapabilities": {
            "loadSession": true,
            "sessionCapabilities": {"resume": {}, "fork": {}, "list": {}},
            "promptCapabilities": {"image": true, "embeddedContext": true},
            "mcpCapabilities": {"http": true},
        },
        "_meta": {"steering": {"supported": true}, "longleash": {"stopsTasks": true}},
        "authMethods": Vec::from_iter(has_terminal.then_some(login)),
    })
}
