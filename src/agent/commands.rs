//! Turns a session's commands into ACP messages to the agent.

use serde_json::{Value, json};

use super::driver::{Driver, StopCause};
use super::tools::{ClientTools, ToolEffect};
use super::{RunCommand, RunReport};
use crate::model::event::{NoticeCode, Prompt, text_block};
use crate::rpc::wire::without_nulls;

impl Driver<'_> {
    pub(super) async fn handle_command(&mut self, command: RunCommand) -> Result<(), StopCause> {
        let peer = &mut self.process.peer;
        match command {
            RunCommand::Stop => return Err(StopCause::Stopped),
            RunCommand::Prompt(prompt) => self.prompt(&prompt),
            RunCommand::Steer(Prompt { prompt_id, .. }) => {
                self.channels.report(RunReport::Steered { prompt_id, has_joined: false })
            }
            RunCommand::StopTask { .. } => {}
            RunCommand::Cancel => {
                self.tools.iter_mut().for_each(ClientTools::cancel);
                peer.notify("session/cancel", &json!({"sessionId": self.session}));
            }
            RunCommand::Answer { request, option, allowed } => {
                if let Some(effects) = self.tools.as_mut().and_then(|tools| tools.answered(&request, allowed)) {
                    self.apply_effects(effects);
                } else {
                    peer.respond(&request, Ok(permission_result(option.as_deref())));
                }
            }
            RunCommand::Respond { request, mut result } => {
                if let Some(asked) = self.qwen_requests.remove(&request) {
                    result = asked.response(&result);
                }
                // The trace leaves out what the user typed into the form.
                let redacted = without_nulls(json!({"action": result["action"], "outcome": result["outcome"]}));
                peer.respond_redacted(&request, &result, &redacted);
            }
            RunCommand::Choose { .. } if self.pending_start_method.is_some() => self.channels.deferred.push(command),
            RunCommand::Choose { id, value } => {
                let (method, params) = self.options.request(&self.session, &id, &value);
                self.choosing.insert(peer.request(method, &params), (id, value));
            }
            RunCommand::Survey if self.pending_start_method.is_some() => {}
            RunCommand::Survey => {
                let survey = self.process.family.survey().await;
                self.channels.report(RunReport::Surveyed(survey));
            }
        }
        Ok(())
    }

    pub(super) fn apply_effects(&mut self, effects: impl IntoIterator<Item = ToolEffect>) {
        for effect in effects {
            match effect {
                ToolEffect::Reply(id, outcome) => self.process.peer.respond(&id, outcome),
                ToolEffect::Report(report) => self.channels.report(report),
            }
        }
    }

    fn prompt(&mut self, prompt: &Prompt) {
        let context = prompt.context.as_ref().map(|it| text_block(&it.for_agent()));
        let blocks = match self.spec.attachments.blocks(&prompt.attachments, &self.capabilities.prompt_capabilities) {
            Ok(attached) => [prompt.blocks(), attached, Vec::from_iter(context)].concat(),
            Err(cause) => return self.channels.report(RunReport::TurnFailed(NoticeCode::TurnFailed.saying(cause))),
        };
        let is_refused = |kind: &&str| match *kind {
            "image" => !self.capabilities.prompt_capabilities.image,
            "audio" => !self.capabilities.prompt_capabilities.audio,
            "resource" => !self.capabilities.prompt_capabilities.embedded_context,
            _ => false,
        };
        if let Some(kind) = blocks.iter().filter_map(|block| block["type"].as_str()).find(is_refused) {
            let message = format!("Agent \"{}\" takes no {kind} in a prompt. Send it again without.", self.spec.agent);
            return self.channels.report(RunReport::TurnFailed(NoticeCode::TurnFailed.saying(message)));
        }
        self.process.stderr.clear();
        self.process.peer.bytes_read = 0;
        self.tools.iter_mut().for_each(ClientTools::between_turns);
        self.turn =
            Some(self.process.peer.request("session/prompt", &json!({"sessionId": self.session, "prompt": blocks})));
    }
}

/// The result of `session/request_permission`. With no option, the request was cancelled.
pub fn permission_result(option: Option<&str>) -> Value {
    without_nulls(json!({"outcome": {"outcome": option.map_or("cancelled", |_| "selected"), "optionId": option}}))
}
