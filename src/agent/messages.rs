//! Turns an agent's ACP messages into reports to the session.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::claude_messages::SDK_MESSAGE;
use super::driver::Driver;
use super::options::Options;
use super::quota::codex_limit;
use super::qwen::QwenRequest;
use super::tools::ClientTools;
use super::{AUTH_REQUIRED, RunReport, RunSpec};
use crate::base::limits::{LINE_BYTES, MIB};
use crate::base::phrase::{Phrase, phrase};
use crate::base::text::clip;
use crate::model::event::{Notice, NoticeCode, PermissionOption, stop};
use crate::model::question::Question;
use crate::model::update::{ToolCall, Update};
use crate::process::StderrTail;
use crate::rpc::wire::{Incoming, RequestError, Response, RpcError};

/// Updates that describe the current state. They count even when they arrive during a replay of the history.
const NOT_HISTORY: [&str; 3] = ["current_mode_update", "config_option_update", "available_commands_update"];

impl Driver<'_> {
    /// Handles one message. A response that belongs to no command is returned to the caller.
    pub(super) fn receive(&mut self, incoming: Incoming) -> Option<Response> {
        if !matches!(&incoming, Incoming::Request { .. })
            && !matches!(&incoming, Incoming::Notification { method, .. } if method == "session/update")
        {
            self.release_early();
        }
        match incoming {
            Incoming::Response(response) => return self.on_response(response),
            Incoming::Notification { method, params } => match method.as_str() {
                "session/update" => self.on_update(&params),
                SDK_MESSAGE => self.on_claude_message(&params),
                "$/cancel_request" => {
                    let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
                    self.report_activity(RunReport::Withdrawn { request: params["requestId"].clone() });
                }
                _ => {}
            },
            Incoming::Request { id, method, params } if method == "session/request_permission" => {
                self.on_permission_request(id, &params)
            }
            Incoming::Request { id, method, params } if method == "elicitation/create" => {
                self.on_elicitation(id, &params)
            }
            Incoming::Request { id, method, params } => match &mut self.tools {
                Some(tools) => {
                    let effects = tools.serve(id, &method, params.get());
                    self.apply_effects(effects);
                }
                None => self.process.peer.respond(&id, Err(RequestError::method_not_found())),
            },
            Incoming::Noise(noise) => self.report_noise(&noise),
            Incoming::TooLong => {
                let message = phrase!(
                    line_skipped,
                    "The agent wrote a line of more than {mib} MiB, which was skipped.",
                    mib = LINE_BYTES / MIB
                );
                self.channels.report(RunReport::Lost(NoticeCode::LimitReached.saying(message)));
            }
        }
        None
    }

    fn on_response(&mut self, response: Response) -> Option<Response> {
        let response = self.on_turn_response(response)?;
        if let Some((id, value)) = self.choosing.remove(&response.id) {
            let answer = response.outcome.map_err(Phrase::of);
            let confirmed = answer.and_then(|answer| self.options.confirm(&id, &value, &answer));
            self.channels.report(RunReport::Options(self.options.list.clone()));
            self.channels.report(match confirmed {
                Ok(()) => RunReport::Chosen { id, value },
                Err(cause) => RunReport::Notice(option_failed(&id, &value, &cause)),
            });
        } else {
            return Some(response);
        }
        None
    }

    pub(super) fn end_turn(&mut self, outcome: Result<Value, RpcError>) {
        self.turn = None;
        if let Some(limit) = outcome.as_ref().err().and_then(|error| codex_limit(error.data())) {
            self.channels.report(RunReport::OutOfQuota(limit));
        }
        self.tools.iter_mut().for_each(ClientTools::between_turns);
        if self.has_busy_subagents() {
            self.channels.report(RunReport::WorkGoesOn);
        }
        let stderr = self.process.stderr.text();
        let fork_point = outcome.as_ref().ok().and_then(|result| self.fork_point(result));
        self.channels.report(match outcome {
            Ok(result) => {
                let stop_reason = clip(result["stopReason"].as_str().unwrap_or(stop::END_TURN), 100);
                RunReport::TurnEnded { stop_reason, stderr, fork_point }
            }
            Err(error) if error.code() == Some(AUTH_REQUIRED) => {
                RunReport::TurnFailed(signed_out(self.spec, &error.to_string(), &stderr))
            }
            Err(error) => RunReport::TurnFailed(NoticeCode::TurnFailed.saying(phrase!(
                agent_failed_with_stderr,
                "The agent failed: {error}{stderr}",
                error = Phrase::of(error),
                stderr = StderrTail::quote(&stderr)
            ))),
        });
        self.after_turn();
    }

    fn on_update(&mut self, params: &RawValue) {
        let masked = self.channels.mask.json(params.get());
        let Ok(mut update) = Update::within(&masked) else {
            return self.report_noise(&clip(params.get(), 500));
        };
        if let Some(count) = self.replayed.as_mut().filter(|_| !NOT_HISTORY.contains(&update.kind())) {
            *count += 1;
            if self.replay.is_none() {
                return;
            }
        }
        if self.take_subagent_update(&update, params) {
            return;
        }
        if matches!(update.kind(), "current_mode_update" | "config_option_update") {
            self.options_changed(&update);
        }
        self.forks.learn(&update);
        let call = update.tool_call().inspect(|call| self.claude.learn(call));
        let released = call.map(|call| self.early.learn(&call)).unwrap_or_default();
        // Restores a chunk's unmasked text. It is masked later as part of its stream, which must see a secret's start
        // to recognise the rest.
        if masked != params.get()
            && let Ok(mut sent) = Update::within(params.get())
            && let (Some((_, text)), Some((_, sent))) = (update.chunk_mut(), sent.chunk_mut())
        {
            std::mem::swap(text, sent);
        }
        [RunReport::Update(update)].into_iter().chain(released).for_each(|report| self.report_activity(report));
    }

    pub(super) fn release_early(&mut self) {
        self.early.release().into_iter().for_each(|report| self.report_activity(report));
    }

    fn options_changed(&mut self, update: &Update) {
        let mode = |options: &Options| options.mode().map(|mode| (mode.id.clone(), mode.value.clone()));
        let before = mode(&self.options);
        self.options.learn_config_options(update.field("configOptions"));
        // ACP's schema names the field `currentModeId`, and the example in its specification `modeId`.
        if let (Some((id, _)), Some(value)) =
            (&before, update.field("currentModeId").as_str().or(update.field("modeId").as_str()))
        {
            self.options.set(id, value);
        }
        if self.pending_start_method.is_none() {
            self.channels.report(RunReport::Options(self.options.list.clone()));
        }
        // A mode change during a turn counts as the user's choice: they leave plan mode by answering an approval.
        if let Some((id, value)) = mode(&self.options).filter(|now| self.turn.is_some() && before.as_ref() != Some(now))
        {
            self.channels.report(RunReport::Chosen { id, value });
        }
    }

    fn on_permission_request(&mut self, request: Value, params: &RawValue) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            tool_call: Option<ToolCall>,
            options: Vec<PermissionOption>,
        }
        match serde_json::from_str(&self.channels.mask.json(params.get())) {
            Ok(Params { tool_call, options }) => {
                let call = self.claude.marked(tool_call.unwrap_or_default());
                if let Some((asked, question)) = QwenRequest::parse(&call, &options) {
                    self.qwen_requests.insert(request.clone(), asked);
                    let call = call.field("toolCallId").clone();
                    return self.report_activity(RunReport::Questioned { request, call, question });
                }
                let asked = self.early.hold(RunReport::Asked { request, call, options });
                asked.into_iter().for_each(|report| self.report_activity(report));
            }
            Err(error) => {
                self.refuse_malformed(&request, phrase!(for_a_permission, "for a permission"), &error.to_string())
            }
        }
    }

    fn on_elicitation(&mut self, request: Value, params: &RawValue) {
        let params: Value = serde_json::from_str(&self.channels.mask.json(params.get())).unwrap_or_default();
        match Question::parse(&params) {
            Ok(question) => {
                self.report_activity(RunReport::Questioned { request, call: params["toolCallId"].clone(), question })
            }
            Err(cause) => self.refuse_malformed(&request, phrase!(a_question, "a question"), &cause),
        }
    }

    fn refuse_malformed(&mut self, request: &Value, what: Phrase, cause: &str) {
        let cause = clip(cause, 500);
        self.process.peer.respond(request, Err(RequestError::invalid_params(format!("Invalid params: {cause}"))));
        let message = phrase!(
            malformed_request,
            "The agent asked {what} in a form that is not ACP, and was refused: {cause}",
            what,
            cause
        );
        self.channels.report(RunReport::Notice(NoticeCode::StdoutNoise.saying(message)));
    }

    fn report_noise(&mut self, noise: &str) {
        if !std::mem::replace(&mut self.noise_reported, true) {
            let message = phrase!(
                stdout_noise,
                "The agent wrote something other than ACP to its stdout, which was skipped:\n{noise}",
                noise
            );
            self.channels.report(RunReport::Notice(NoticeCode::StdoutNoise.saying(message)));
        }
    }
}

pub fn signed_out(spec: &RunSpec, error: &str, stderr: &str) -> Notice {
    NoticeCode::AuthRequired.saying(phrase!(
        agent_signed_out,
        "Agent \"{agent}\" needs a sign-in. On {computer}, run `longleash agent login {agent}`, then send the prompt \
         again. It said: {error}{stderr}",
        agent = spec.agent,
        computer = crate::platform::computer_name(),
        error,
        stderr = StderrTail::quote(stderr)
    ))
}

pub fn option_failed(id: &str, value: &str, cause: &Phrase) -> Notice {
    NoticeCode::OptionFailed.saying(phrase!(
        option_not_set,
        "Can't set {id} to \"{value}\": {cause}.",
        id,
        value,
        cause
    ))
}
