//! One request's way to a server and back, in any pairing of eras.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rmcp::model::{
    ClientRequest, DEFAULT_MRTR_MAX_ROUNDS, GetMeta, InputResponses, JsonObject, LoggingLevel, ServerNotification,
    object,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Line;
use super::connection::Profile;
use super::error::Setback;
use super::flight::{Flight, as_sent};
use super::questions::{Parked, Question, as_input, as_request, ask_client, cant_ask, is_within, round_of};
use super::results::wants_input;
use super::router::Heard;
use super::upstream::Upstream;
use crate::base::refusal::Fault;
use crate::config::{Action, ServerSettings};
use crate::mcp::wire::verbatim::amend;
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::policy::tools::{Traits, judge};

/// The name of an old server's question among `inputRequests`.
const QUESTION: &str = "question";
/// Before a round that a server asked for with no question.
const PAUSE: Duration = Duration::from_millis(250);

/// A client's request, with all that is known of who sent it.
pub struct Exchange<'a> {
    pub line: &'a Line,
    pub settings: Arc<ServerSettings>,
    pub upstream: &'a Arc<Upstream>,
    pub log_level: Option<LoggingLevel>,
    pub profile: Profile,
    pub context: &'a RequestContext<RoleServer>,
    /// Reports of our own that went before the server's, whose numbers must be higher.
    pub reports: f64,
}

enum Outcome {
    Answered(JsonObject),
    Asked(Box<(Flight, Question)>),
}

impl<'a> Exchange<'a> {
    /// The id of the caller's session, if the caller is a session's agent.
    pub fn session(&self) -> Option<&'a str> {
        self.line.caller.borrower.as_deref().map(|borrower| borrower.session.as_str())
    }

    /// A turn in `plan` or `dontAsk` mode denies what would otherwise run or ask.
    pub fn denial_by_mode(&self, call: &ToolCall, verdict: &Verdict) -> Option<Verdict> {
        let mode = *self.line.caller.borrower.as_ref()?.mode.lock();
        mode?.denial(call, verdict)
    }

    pub fn denies(&self, tool: &str) -> bool {
        judge(&self.settings, tool, Traits::default()).action == Action::Deny
    }

    /// What a request that names an earlier round comes back to.
    pub fn unpark(&self, request: &mut ClientRequest) -> Result<Option<Parked>, ErrorData> {
        let state = round_of(request).and_then(|(_, state)| state.take());
        state.map(|state| self.line.parking.take(request, &state)).transpose()
    }

    pub async fn relay(&self, request: ClientRequest, parked: Option<Parked>) -> Result<JsonObject, Setback> {
        // A client that cancels gets no answer, so this error goes nowhere.
        let relayed = self.context.ct.run_until_cancelled(self.rounds(request, parked)).await;
        relayed.unwrap_or_else(|| Err(ErrorData::internal_error("The call was cancelled.", None).into()))
    }

    async fn rounds(&self, mut request: ClientRequest, mut parked: Option<Parked>) -> Result<JsonObject, Setback> {
        for _ in 0..DEFAULT_MRTR_MAX_ROUNDS {
            let outcome = match parked.take() {
                Some(Parked::Flight(waiting)) => {
                    let (flight, question) = *waiting;
                    match round_of(&mut request).and_then(|(answers, _)| answers.take()?.remove(QUESTION)) {
                        Some(answer) => {
                            let _ = question.reply.send(Ok(answer));
                            self.wait(flight).await?
                        }
                        None => Outcome::Asked((flight, question).into()),
                    }
                }
                Some(Parked::Round(theirs)) => {
                    round_of(&mut request).into_iter().for_each(|(_, state)| state.clone_from(&theirs));
                    self.wait(self.send(request.clone()).await?).await?
                }
                None => self.wait(self.send(request.clone()).await?).await?,
            };
            let (mut asks, waits) = match outcome {
                Outcome::Answered(mut asks) if wants_input(&asks) => {
                    let theirs = asks.shift_remove("requestState").and_then(|state| Some(state.as_str()?.to_owned()));
                    (asks, Parked::Round(theirs))
                }
                Outcome::Answered(result) => return Ok(result),
                Outcome::Asked(waiting) => {
                    let inputs = json!({QUESTION: as_input(&waiting.1.request)});
                    (object(json!({"resultType": "input_required", "inputRequests": inputs})), Parked::Flight(waiting))
                }
            };
            if self.profile.is_new() {
                let state = self.line.parking.park(&request, waits, self.upstream.server.epoch().over)?;
                asks.insert("requestState".into(), state.into());
                return Ok(asks);
            }
            let answers = self.collect_answers(asks).await?;
            round_of(&mut request).into_iter().for_each(|(slot, _)| slot.clone_from(&answers));
            parked = Some(waits);
        }
        Err(Fault::new(format!("it still had questions after {DEFAULT_MRTR_MAX_ROUNDS} rounds"), "Call again.").into())
    }

    /// From an old client.
    async fn collect_answers(&self, asks: JsonObject) -> Result<Option<InputResponses>, ErrorData> {
        let mut answers = InputResponses::new();
        for (name, input) in asks.get("inputRequests").and_then(Value::as_object).cloned().unwrap_or_default() {
            let request = as_request(input)
                .ok_or_else(|| ErrorData::internal_error("The server's question is of no known kind.", None))?;
            answers.insert(name, ask_client(&self.context.peer, request).await?);
        }
        if answers.is_empty() {
            sleep(PAUSE).await;
        }
        Ok((!answers.is_empty()).then_some(answers))
    }

    async fn send(&self, mut request: ClientRequest) -> Result<Flight, Setback> {
        let link = self.upstream.awake(&self.profile).await?;
        let meta = request.get_meta_mut();
        meta.clone_from(&self.context.meta);
        meta.retain(|name, _| !name.starts_with("io.modelcontextprotocol/"));
        if link.is_new() {
            meta.set_client_capabilities(self.profile.capabilities.clone());
            self.log_level.into_iter().for_each(|level| meta.set_log_level(level));
        } else if let Some(level) = self.log_level {
            link.log_from(level).await;
        }
        let caller = round_of(&mut request).map(|_| self.line.caller.id.clone());
        link.send(request, caller).await
    }

    async fn wait(&self, mut flight: Flight) -> Result<Outcome, Setback> {
        let mut asking = FuturesUnordered::new();
        let answer = loop {
            tokio::select! {
                biased;
                Some(heard) = flight.heard.recv() => match heard {
                    Heard::Notification(notification) => self.tell(notification).await,
                    Heard::Question(question) if !is_within(&question.request, &self.profile.capabilities) => {
                        _ = question.reply.send(Err(cant_ask(&question.request)));
                    }
                    Heard::Question(question) if self.profile.is_new() => return Ok(Outcome::Asked((flight, question).into())),
                    Heard::Question(question) => asking.push(question.put_to(&self.context.peer)),
                },
                Some(()) = asking.next() => {}
                answer = flight.pending.answer() => break answer,
            }
        };
        flight.heard.close();
        while let Ok(Heard::Notification(notification)) = flight.heard.try_recv() {
            self.tell(notification).await;
        }
        match answer {
            Ok(result) => as_sent(result).map(Outcome::Answered),
            Err(error) => Err(flight.link.explain(error).await),
        }
    }

    async fn tell(&self, mut notification: ServerNotification) {
        match (&mut notification, self.context.meta.get_progress_token()) {
            (ServerNotification::ProgressNotification(report), Some(token)) => {
                report.params.progress_token = token.clone();
                amend(notification.get_meta_mut(), |report| {
                    report.insert("progressToken".into(), json!(token));
                    for (name, count) in report.iter_mut().filter(|_| self.reports > 0.0) {
                        if let ("progress" | "total", Some(own)) = (name.as_str(), count.as_f64()) {
                            *count = json!(own + self.reports);
                        }
                    }
                });
            }
            (ServerNotification::LoggingMessageNotification(log), _)
                if self.log_level.map_or(!self.profile.is_new(), |least| is_at_least(log.params.level, least)) => {}
            _ => return,
        }
        let _ = self.context.peer.send_notification(notification).await;
    }
}

pub fn is_at_least(level: LoggingLevel, least: LoggingLevel) -> bool {
    level as u8 >= least as u8
}
