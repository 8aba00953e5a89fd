//! ACP in both directions: our commands become its messages, and its messages our reports.

use std::collections::HashMap;

use agent_client_protocol_schema::v1::PromptCapabilities;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::early::Early;
use super::handshake::Waking;
use super::link::Link;
use super::options::Options;
use super::process::Process;
use super::tools::{Outcome, Tools};
use super::wire::{AUTH_REQUIRED, INVALID_PARAMS, Incoming, METHOD_NOT_FOUND, Response, SESSION_CHANGED};
use super::{Command, Report, Spec};
use crate::event::{Notice, NoticeCode, Opened, PermissionOption, Prompt, stop};
use crate::limits::{LINE_BYTES, MIB};
use crate::question::Question;
use crate::text::clip;
use crate::update::{ToolCall, Update};

/// The updates that tell how things stand now, and so are no part of a replayed history.
const NOT_HISTORY: [&str; 3] = ["current_mode_update", "config_option_update", "available_commands_update"];

/// Why we no longer talk to the agent.
#[derive(PartialEq)]
pub enum End {
    Stopped,
    Gone,
    Deaf,
    /// This and the next two end only a start.
    Silent,
    Refused(String),
    SignedOut(String),
}

pub struct Driver<'a> {
    pub(super) spec: &'a Spec,
    pub process: Process,
    pub(super) link: &'a mut Link,
    /// The step of the start that the agent owes us. `None` once it is ready.
    pub unanswered: Option<&'static str>,
    pub(super) session: String,
    pub(super) accepts: PromptCapabilities,
    pub(super) options: Options,
    /// While the agent replays its history, how many updates of it have come.
    pub(super) replayed: Option<usize>,
    /// The id of the `session/prompt` that is open.
    turn: Option<Value>,
    /// The option and value of each open request to choose one.
    choosing: HashMap<Value, (String, String)>,
    pub(super) tools: Option<Tools>,
    early: Early,
    noise_reported: bool,
}

impl<'a> Driver<'a> {
    pub fn new(spec: &'a Spec, process: Process, tools: Option<Tools>, link: &'a mut Link) -> Self {
        Self {
            spec,
            process,
            link,
            unanswered: Some("initialize"),
            session: String::new(),
            accepts: PromptCapabilities::default(),
            options: Options::default(),
            replayed: None,
            turn: None,
            choosing: HashMap::new(),
            tools,
            early: Early::default(),
            noise_reported: false,
        }
    }

    pub async fn run(&mut self, waking: &mut Waking) -> End {
        let running = async {
            let info = tokio::time::timeout(self.spec.patience, self.open(waking)).await.or(Err(End::Silent))??;
            self.process.family.note_founders().await;
            self.unanswered = None;
            for command in std::mem::take(&mut self.link.deferred) {
                self.obey(command).await?;
            }
            self.link.report(Report::Ready(info));
            loop {
                self.next_response().await?;
            }
        };
        let Err(end): Result<std::convert::Infallible, End> = running.await;
        end
    }

    /// Relays both ways until a response comes that belongs to no command.
    pub(super) async fn next_response(&mut self) -> Result<Response, End> {
        loop {
            while let Some(incoming) = self.process.peer.take() {
                if let Some(response) = self.receive(incoming) {
                    return Ok(response);
                }
            }
            if !self.process.peer.is_heard() {
                return Err(End::Deaf);
            }
            self.link.flush().await;
            tokio::select! {
                biased;
                command = self.link.commands.recv() => self.obey(command.unwrap_or(Command::Stop)).await?,
                more = self.process.peer.read() => if !more { return Err(End::Gone) },
                Some(()) = self.early.expired() => self.release_early(),
                Some(outcome) = async { self.tools.as_mut()?.outcomes.recv().await } => self.pass_on([outcome]),
            }
        }
    }

    /// Reports what the agent still says, to the end of its stdout.
    pub async fn drain(&mut self) {
        loop {
            while let Some(incoming) = self.process.peer.take() {
                self.receive(incoming);
            }
            self.link.flush().await;
            if !self.process.peer.read().await {
                return;
            }
        }
    }

    async fn obey(&mut self, command: Command) -> Result<(), End> {
        let peer = &mut self.process.peer;
        match command {
            Command::Stop => return Err(End::Stopped),
            Command::Prompt(prompt) => self.prompt(&prompt),
            Command::Cancel => {
                self.tools.iter_mut().for_each(Tools::cancel);
                peer.notify("session/cancel", &json!({"sessionId": self.session}));
            }
            Command::Answer { request, option, allowed } => {
                match (self.tools.as_mut().and_then(|tools| tools.answered(&request, allowed)), option) {
                    (Some(outcomes), _) => self.pass_on(outcomes),
                    (None, Some(option)) => {
                        peer.reply(&request, &json!({"outcome": {"outcome": "selected", "optionId": option}}))
                    }
                    (None, None) => peer.reply(&request, &json!({"outcome": {"outcome": "cancelled"}})),
                }
            }
            Command::Respond { request, result } => peer.reply_off_record(&request, &result),
            Command::Choose { .. } if self.unanswered.is_some() => self.link.deferred.push(command),
            Command::Choose { id, value } => {
                let (method, params) = self.options.request(&self.session, &id, &value);
                self.choosing.insert(peer.request(method, &params), (id, value));
            }
            Command::Survey if self.unanswered.is_some() => {}
            Command::Survey => {
                let survey = self.process.family.survey().await;
                self.link.report(Report::Surveyed(survey));
            }
        }
        Ok(())
    }

    fn pass_on(&mut self, outcomes: impl IntoIterator<Item = Outcome>) {
        for outcome in outcomes {
            match outcome {
                Outcome::Reply(id, Ok(result)) => self.process.peer.reply(&id, &result),
                Outcome::Reply(id, Err((code, message))) => self.process.peer.refuse(&id, code, &message),
                Outcome::Report(report) => self.link.report(report),
            }
        }
    }

    fn prompt(&mut self, prompt: &Prompt) {
        let blocks = match self.spec.attachments.blocks(&prompt.attachments, &self.accepts) {
            Ok(attached) => [prompt.blocks(), attached].concat(),
            Err(cause) => return self.link.report(Report::TurnFailed(NoticeCode::TurnFailed.saying(cause))),
        };
        let is_refused = |kind: &&str| match *kind {
            "image" => !self.accepts.image,
            "audio" => !self.accepts.audio,
            "resource" => !self.accepts.embedded_context,
            _ => false,
        };
        if let Some(kind) = blocks.iter().filter_map(|block| block["type"].as_str()).find(is_refused) {
            let message = format!("Agent \"{}\" takes no {kind} in a prompt. Send it again without.", self.spec.agent);
            return self.link.report(Report::TurnFailed(NoticeCode::TurnFailed.saying(message)));
        }
        self.process.stderr.forget();
        self.tools.iter_mut().for_each(Tools::between_turns);
        self.turn =
            Some(self.process.peer.request("session/prompt", &json!({"sessionId": self.session, "prompt": blocks})));
    }

    /// Gives back a response that belongs to no command.
    fn receive(&mut self, incoming: Incoming) -> Option<Response> {
        if !matches!(&incoming, Incoming::Request { .. })
            && !matches!(&incoming, Incoming::Notification { method, .. } if method == "session/update")
        {
            self.release_early();
        }
        match incoming {
            Incoming::Response(response) => return self.responded(response),
            Incoming::Notification { method, params } => match method.as_str() {
                "session/update" => self.updated(&params),
                SESSION_CHANGED if self.unanswered.is_none() => {
                    let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
                    params["sessionId"].as_str()?.clone_into(&mut self.session);
                    self.link.report(Report::Ready(self.run_info(Opened::New)));
                }
                "$/cancel_request" => {
                    let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
                    self.link.report(Report::Withdrawn { request: params["requestId"].clone() });
                }
                _ => {}
            },
            Incoming::Request { id, method, params } if method == "session/request_permission" => {
                self.asked(id, &params)
            }
            Incoming::Request { id, method, params } if method == "elicitation/create" => self.questioned(id, &params),
            Incoming::Request { id, method, params } => match &mut self.tools {
                Some(tools) => {
                    let outcomes = tools.serve(id, &method, params.get());
                    self.pass_on(outcomes);
                }
                None => self.process.peer.refuse(&id, METHOD_NOT_FOUND, "Method not found"),
            },
            Incoming::Noise(noise) => self.noisy(&noise),
            Incoming::TooLong => {
                let message =
                    format!("The agent wrote a line of more than {} MiB, which was skipped.", LINE_BYTES / MIB);
                self.link.report(Report::Lost(NoticeCode::LimitReached.saying(message)));
            }
        }
        None
    }

    fn responded(&mut self, response: Response) -> Option<Response> {
        if self.turn.take_if(|turn| *turn == response.id).is_some() {
            self.tools.iter_mut().for_each(Tools::between_turns);
            let stderr = self.process.stderr.quote();
            self.link.report(match response.outcome {
                Ok(result) => {
                    let stop_reason = clip(result["stopReason"].as_str().unwrap_or(stop::END_TURN), 100);
                    Report::TurnEnded { stop_reason, stderr }
                }
                Err(error) if error.code() == Some(AUTH_REQUIRED) => {
                    Report::TurnFailed(signed_out(self.spec, &error.to_string(), &stderr))
                }
                Err(error) => {
                    Report::TurnFailed(NoticeCode::TurnFailed.saying(format!("The agent failed: {error}{stderr}")))
                }
            });
        } else if let Some((id, value)) = self.choosing.remove(&response.id) {
            let answer = response.outcome.map_err(|error| error.to_string());
            let confirmed = answer.and_then(|answer| self.options.confirm(&id, &value, &answer));
            self.link.report(Report::Options(self.options.list.clone()));
            self.link.report(match confirmed {
                Ok(()) => Report::Chosen { id, value },
                Err(cause) => Report::Notice(option_failed(&id, &value, &cause)),
            });
        } else {
            return Some(response);
        }
        None
    }

    fn updated(&mut self, params: &RawValue) {
        #[derive(Deserialize)]
        struct Params<'a> {
            #[serde(borrow)]
            update: &'a RawValue,
        }
        let Ok(update) = serde_json::from_str(params.get())
            .and_then(|Params { update }| Update::parse(&self.link.mask.json(update.get())))
        else {
            return self.noisy(&clip(params.get(), 500));
        };
        if let Some(count) = self.replayed.as_mut().filter(|_| !NOT_HISTORY.contains(&update.kind())) {
            *count += 1;
            if !self.spec.memory.adopting {
                return;
            }
        }
        if matches!(update.kind(), "current_mode_update" | "config_option_update") {
            self.options_changed(&update);
        }
        let overtakers = update.tool_call().map(|call| self.early.learn(&call)).unwrap_or_default();
        [Report::Update(update)].into_iter().chain(overtakers).for_each(|report| self.link.report(report));
    }

    fn release_early(&mut self) {
        self.early.release().into_iter().for_each(|report| self.link.report(report));
    }

    fn options_changed(&mut self, update: &Update) {
        let mode = |options: &Options| options.mode().map(|mode| (mode.id.clone(), mode.value.clone()));
        let before = mode(&self.options);
        self.options.learn(update.field("configOptions"), &Value::Null);
        // The schema says the first, and the spec's own example the second.
        if let (Some((id, _)), Some(value)) =
            (&before, update.field("currentModeId").as_str().or(update.field("modeId").as_str()))
        {
            self.options.set(id, value);
        }
        if self.unanswered.is_none() {
            self.link.report(Report::Options(self.options.list.clone()));
        }
        // Leaving plan mode is the user's choice too, made through an approval.
        if let Some((id, value)) = mode(&self.options).filter(|now| self.turn.is_some() && before.as_ref() != Some(now))
        {
            self.link.report(Report::Chosen { id, value });
        }
    }

    fn asked(&mut self, request: Value, params: &RawValue) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            tool_call: Option<ToolCall>,
            options: Vec<PermissionOption>,
        }
        match serde_json::from_str(&self.link.mask.json(params.get())) {
            Ok(Params { tool_call, options }) => {
                let asked = self.early.hold(Report::Asked { request, call: tool_call.unwrap_or_default(), options });
                asked.into_iter().for_each(|report| self.link.report(report));
            }
            Err(error) => self.refuse_malformed(&request, "for a permission", &error.to_string()),
        }
    }

    fn questioned(&mut self, request: Value, params: &RawValue) {
        let params: Value = serde_json::from_str(&self.link.mask.json(params.get())).unwrap_or_default();
        match Question::parse(&params) {
            Ok(question) => {
                self.link.report(Report::Questioned { request, call: params["toolCallId"].clone(), question })
            }
            Err(cause) => self.refuse_malformed(&request, "a question", &cause),
        }
    }

    fn refuse_malformed(&mut self, request: &Value, what: &str, cause: &str) {
        let cause = clip(cause, 500);
        self.process.peer.refuse(request, INVALID_PARAMS, &format!("Invalid params: {cause}"));
        let message = format!("The agent asked {what} in a form that is not ACP, and was refused: {cause}");
        self.link.report(Report::Notice(NoticeCode::StdoutNoise.saying(message)));
    }

    fn noisy(&mut self, noise: &str) {
        if !std::mem::replace(&mut self.noise_reported, true) {
            let message =
                format!("The agent wrote something other than ACP to its stdout, which was skipped:\n{noise}");
            self.link.report(Report::Notice(NoticeCode::StdoutNoise.saying(message)));
        }
    }
}

pub fn signed_out(spec: &Spec, error: &str, stderr: &str) -> Notice {
    NoticeCode::AuthRequired.saying(format!(
        "Agent \"{0}\" needs a sign-in. On {1}, run `longleash agent login {0}`, then send the prompt again. It said: {error}{stderr}",
        spec.agent,
        crate::platform::computer_name()
    ))
}

pub fn option_failed(id: &str, value: &str, cause: &str) -> Notice {
    NoticeCode::OptionFailed.saying(format!("Can't set {id} to \"{value}\": {cause}."))
}
