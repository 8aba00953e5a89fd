//! Handles the frames of Claude Code's stream-json output.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{ClaudeBridge, ClaudeTurn, PendingControl, stream};
use crate::agent::AUTH_REQUIRED;
use crate::agent::claude_messages::cause_of_failure;
use crate::rpc::wire::{INTERNAL_ERROR, RequestError};

impl ClaudeBridge {
    pub(super) fn on_frame(&mut self, frame: &Value) {
        self.follow_turn(frame);
        match frame["type"].as_str().unwrap_or_default() {
            "control_response" => self.on_control_response(&frame["response"]),
            "control_request" => self.on_control_request(&frame["request_id"], &frame["request"]),
            "control_cancel_request" => {
                for (id, _) in self.asking.extract_if(|_, (theirs, _)| *theirs == frame["request_id"]) {
                    self.peer.notify("$/cancel_request", &json!({"requestId": id}));
                }
            }
            "command_lifecycle" => self.on_lifecycle(frame),
            "system" => self.system(frame),
            "conversation_reset" | "rate_limit_event" | "auth_status" => {
                self.pass_on(frame);
                self.show(frame);
            }
            "result" if frame["is_error"] == true && self.controls.values().any(PendingControl::is_open) => {
                self.on_claude_gone(&format!("said {}", frame["errors"])).unwrap_or(())
            }
            "result" => {
                self.show(frame);
                self.translator.usage(frame).iter().for_each(|update| self.update(update));
                // The daemon learns from a failure whether a usage limit has been reached.
                if frame["is_error"] == true {
                    self.pass_on(frame);
                }
                self.on_result(frame);
            }
            _ => self.show(frame),
        }
    }

    fn show(&mut self, frame: &Value) {
        self.translator.updates(frame).iter().for_each(|update| self.update(update));
    }

    fn system(&mut self, frame: &Value) {
        match frame["subtype"].as_str().unwrap_or_default() {
            _ if stream::answer_in(frame).is_some() => self.show(frame),
            "commands_changed" => self.offer_commands(&frame["commands"]),
            // These come many times a second, and say only that work goes on.
            "thinking_tokens" | "task_progress" | "hook_progress" => {}
            _ => self.pass_on(frame),
        }
        for failure in load_failures(frame) {
            if self.reported_failures.insert(failure.clone()) {
                self.pass_on(&json!({"type": "system", "subtype": "informational", "content": failure}));
            }
        }
        if let Some(mode) = frame["permissionMode"].as_str().filter(|mode| *mode != self.mode) {
            self.mode = mode.to_owned();
            self.update(&json!({"sessionUpdate": "current_mode_update", "currentModeId": mode}));
        }
    }

    fn offer_commands(&mut self, commands: &Value) {
        let command = |it: &Value| json!({"name": it["name"], "description": it["description"], "input": it["argumentHint"].as_str().map(|hint| json!({"hint": hint}))});
        let commands: Vec<_> = commands.as_array().into_iter().flatten().map(command).collect();
        self.update(&json!({"sessionUpdate": "available_commands_update", "availableCommands": commands}));
    }

    fn on_control_response(&mut self, response: &Value) {
        let Some(pending) = response["request_id"].as_str().and_then(|id| self.controls.remove(id)) else { return };
        let answer = &response["response"];
        match pending {
            PendingControl::Open { request }
            | PendingControl::Choose { request, .. }
            | PendingControl::StopTask { request }
                if response["subtype"] != "success" =>
            {
                let cause = response["error"].as_str().unwrap_or("Claude Code refused");
                self.peer.respond(&request, Err(RequestError::internal(cause)));
            }
            PendingControl::Open { request } => {
                let model = |it: &Value| json!({"value": it["value"], "name": it["displayName"], "description": it["description"]});
                self.models = answer["models"].as_array().into_iter().flatten().map(model).collect();
                self.peer.respond(&request, Ok(json!({"sessionId": self.session, "configOptions": self.options()})));
                self.offer_commands(&answer["commands"]);
            }
            PendingControl::Choose { request, id, value } => {
                *(if id == "mode" { &mut self.mode } else { &mut self.model }) = value;
                self.peer.respond(&request, Ok(json!({"configOptions": self.options()})));
            }
            PendingControl::StopTask { request } => self.peer.respond(&request, Ok(json!({"stopped": true}))),
            PendingControl::Nothing => {}
        }
    }

    pub(super) fn end_turn(&mut self, result: &Value) {
        let is_signed_out = self.translator.take_signed_out();
        let meta = json!({"longleash": {"lastFrame": self.translator.last_frame.take()}});
        let Some(ClaudeTurn { request, is_cancelled, .. }) = self.turn.take() else { return };
        let stop_reason = match (result["subtype"].as_str(), result["stop_reason"].as_str()) {
            _ if is_cancelled
                || result["terminal_reason"].as_str().is_some_and(|reason| reason.starts_with("aborted")) =>
            {
                "cancelled"
            }
            (Some("error_max_turns"), _) => "max_turn_requests",
            (_, Some(reason @ ("max_tokens" | "refusal"))) => reason,
            _ if result["is_error"] == true => {
                let code = if is_signed_out { AUTH_REQUIRED } else { INTERNAL_ERROR };
                return self.peer.respond(&request, Err(RequestError::new(code, cause_of_failure(result))));
            }
            _ => "end_turn",
        };
        self.peer.respond(&request, Ok(json!({"stopReason": stop_reason, "_meta": meta})));
    }

    /// Handles Claude Code's exit. While a session opens, exiting is how it refuses, as for an unknown session id.
    pub(super) fn on_claude_gone(&mut self, cause: &str) -> Result<()> {
        self.claude = None;
        let opening = self.controls.drain().map(|(_, pending)| pending).find(PendingControl::is_open);
        let Some(PendingControl::Open { request }) = opening else { bail!("Claude Code {cause}.") };
        self.peer.respond(&request, Err(RequestError::internal(format!("Claude Code {cause}"))));
        Ok(())
    }
}

/// A sentence for each MCP server and plugin that an `init` frame lists as not loaded.
fn load_failures(init: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let servers = init["mcp_servers"].as_array().into_iter().flatten().filter(|server| server["status"] == "failed");
    let servers = servers.map(|it| format!("Claude Code couldn't connect to the MCP server {}.", text(&it["name"])));
    let plugins = init["plugin_errors"].as_array().into_iter().flatten();
    let plugins = plugins.map(|it| format!("The plugin {} didn't load: {}", text(&it["plugin"]), text(&it["message"])));
    servers.chain(plugins).collect()
}
