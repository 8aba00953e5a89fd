//! Turns a session's commands into ACP messages to the agent.

use serde_json::{Value, json};
use tokio::time::Instant;

use super::driver::{Driver, StopCause};
use super::tools::{ClientTools, ToolEffect};
use super::{RunCommand, RunReport};
use crate::base::phrase::{Phrase, phrase};
use crate::model::event::{NoticeCode, Prompt, text_block};
use crate::rpc::wire::without_nulls;

impl Driver<'_> {
    pub(super) async fn handle_command(&mut self, command: RunCommand) -> Result<(), StopCause> {
        let peer = &mut self.process.peer;
        match command {
            RunCommand::Stop => return Err(StopCause::Stopped),
            RunCommand::Prompt(prompt) => self.prompt(&prompt),
            RunCommand::Steer(prompt) => self.steer(prompt),
            RunCommand::StopTask { id } => self.stop_task(&id).await,
            RunCommand::Cancel => self.cancel(),
            RunCommand::Answer { request, option, allowed } => {
                self.activity.answered(&request, allowed.is_none(), Instant::now());
                self.steering.answered(allowed.is_none());
                if let Some(effects) = self.tools.as_mut().and_then(|tools| tools.answered(&request, allowed)) {
                    self.apply_effects(effects);
                } else {
                    peer.respond(&request, Ok(permission_result(option.as_deref())));
                }
            }
            RunCommand::Respond { request, mut result } => {
                self.activity.answered(&request, false, Instant::now());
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
            RunCommand::Desk(_) => {}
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
                ToolEffect::Report(report) => self.report_activity(report),
            }
        }
    }

    fn prompt(&mut self, prompt: &Prompt) {
        self.activity.prompted().into_iter().for_each(|report| self.channels.report(report));
        match self.blocks_of(prompt) {
            Ok(blocks) => {
                self.reset_for_turn();
                self.steering.prompted();
                let params = json!({"sessionId": self.session, "prompt": blocks});
                self.turn = Some(self.process.peer.request("session/prompt", &params));
            }
            Err(cause) => self.channels.report(RunReport::TurnFailed(NoticeCode::TurnFailed.saying(cause))),
        }
    }

    /// The prompt's content with its attachments and its page's context, or why the agent can't be sent it.
    pub(super) fn blocks_of(&self, prompt: &Prompt) -> Result<Vec<Value>, Phrase> {
        let context = prompt.context.as_ref().map(|it| text_block(&it.for_agent()));
        let attached = self.spec.attachments.blocks(&prompt.attachments, &self.capabilities.prompt_capabilities)?;
        let blocks = [prompt.blocks(), attached, Vec::from_iter(context)].concat();
        let is_refused = |kind: &&str| match *kind {
            "image" => !self.capabilities.prompt_capabilities.image,
            "audio" => !self.capabilities.prompt_capabilities.audio,
            "resource" => !self.capabilities.prompt_capabilities.embedded_context,
            _ => false,
        };
        match blocks.iter().filter_map(|block| block["type"].as_str()).find(is_refused) {
            Some(kind) => Err(phrase!(
                content_not_taken,
                "Agent \"{agent}\" takes no {kind} in a prompt. Send it again without.",
                agent = self.spec.agent,
                kind
            )),
            None => Ok(blocks),
        }
    }

    /// Resets what is counted or allowed for one turn.
    pub(super) fn reset_for_turn(&mut self) {
        self.forks.turn_began();
        self.process.stderr.clear();
        self.process.peer.bytes_read = 0;
        self.tools.iter_mut().for_each(ClientTools::between_turns);
    }
}

/// The result of `session/request_permission`. With no option, the request was cancelled.
pub fn permission_result(option: Option<&str>) -> Value {
    without_nulls(json!({"outcome": {"outcome": option.map_or("cancelled", |_| "selected"), "optionId": option}}))
}
