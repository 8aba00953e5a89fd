//! One request's way to a server and back, in any pairing of eras.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rmcp::ErrorData;
use rmcp::model::{
    ClientRequest, ClientResult, CustomResult, DEFAULT_MRTR_MAX_ROUNDS, GetMeta, InputRequiredResult, InputResponses,
    LoggingLevel, ServerNotification, ServerRequest, ServerResult,
};
use serde_json::json;
use tokio::time::sleep;

use super::Line;
use super::asker::Asker;
use super::flight::Flight;
use super::questions::{Parked, Question, as_input, as_request, ask_client, cant_ask, is_within, round_of};
use super::setback::Setback;
use super::switchboard::Heard;
use super::upstream::Upstream;
use crate::config::{Action, ServerSettings};
use crate::policy::tools::{Traits, judge};
use crate::refusal::Fault;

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
    pub asker: Arc<Asker>,
    /// Reports of our own that went before the server's, whose numbers must be higher.
    pub reports: f64,
}

#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
enum Outcome {
    Answered(ServerResult),
    Asked(Box<(Flight, Question)>),
}

impl Exchange<'_> {
    pub fn denies(&self, tool: &str) -> bool {
        judge(&self.settings, tool, Traits::default()).action == Action::Deny
    }

    /// What a request that names an earlier round comes back to.
    pub fn unpark(&self, request: &mut ClientRequest) -> Result<Option<Parked>, ErrorData> {
        let state = round_of(request).and_then(|(_, state)| state.take());
        state.map(|state| self.line.parking.take(request, &state)).transpose()
    }

    pub async fn relay(&self, request: ClientRequest, parked: Option<Parked>) -> Result<ServerResult, Setback> {
        // A client that cancels gets no answer, so this error goes nowhere.
        let relayed = self.asker.cancelled.run_until_cancelled(pin!(self.rounds(request, parked))).await;
        relayed.unwrap_or_else(|| Err(ErrorData::internal_error("The call was cancelled.", None).into()))
    }

    async fn rounds(&self, mut request: ClientRequest, mut parked: Option<Parked>) -> Result<ServerResult, Setback> {
        for _ in 0..DEFAULT_MRTR_MAX_ROUNDS {
            let outcome = match parked.take() {
                Some(Parked::Flight(waiting)) => {
                    let (flight, question) = *waiting;
                    match round_of(&mut request).and_then(|(answers, _)| answers.take()?.remove(QUESTION)) {
                        Some(answer) => {
                            let _ = question.reply.send(Ok(ClientResult::CustomResult(CustomResult(answer))));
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
                Outcome::Answered(ServerResult::InputRequiredResult(mut asks)) => {
                    let theirs = asks.request_state.take();
                    (asks, Parked::Round(theirs))
                }
                Outcome::Answered(result) => return Ok(result),
                Outcome::Asked(waiting) => {
                    let input = as_input(waiting.1.request.clone()).map(|input| (QUESTION.into(), input));
                    (InputRequiredResult::from_input_requests(input.into_iter().collect()), Parked::Flight(waiting))
                }
            };
            if self.asker.profile.is_new() {
                asks.request_state =
                    Some(self.line.parking.park(&request, waits, self.upstream.server.epoch().over)?);
                return Ok(asks.into());
            }
            let answers = Box::pin(self.collect_answers(asks)).await?;
            round_of(&mut request).into_iter().for_each(|(slot, _)| slot.clone_from(&answers));
            parked = Some(waits);
        }
        Err(Fault::new(format!("it still had questions after {DEFAULT_MRTR_MAX_ROUNDS} rounds"), "Call again.").into())
    }

    /// From an old client.
    async fn collect_answers(&self, asks: InputRequiredResult) -> Result<Option<InputResponses>, ErrorData> {
        let mut answers = InputResponses::new();
        for (name, input) in asks.input_requests.unwrap_or_default() {
            let request = as_request(input)
                .ok_or_else(|| ErrorData::internal_error("The server's question is of no known kind.", None))?;
            answers.insert(name, json!(ask_client(self.asker.peer().await, request).await?));
        }
        if answers.is_empty() {
            sleep(PAUSE).await;
        }
        Ok((!answers.is_empty()).then_some(answers))
    }

    async fn send(&self, mut request: ClientRequest) -> Result<Flight, Setback> {
        let link = self.upstream.awake(&self.asker.profile).await?;
        let meta = request.get_meta_mut();
        meta.clone_from(&self.asker.meta);
        meta.retain(|name, _| !name.starts_with("io.modelcontextprotocol/"));
        if link.is_new() {
            meta.set_client_capabilities(self.asker.profile.capabilities.clone());
            self.log_level.into_iter().for_each(|level| meta.set_log_level(level));
        } else if let Some(level) = self.log_level {
            Box::pin(link.log_from(level)).await;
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
                    Heard::Notification(notification) => Box::pin(self.tell(*notification)).await,
                    Heard::Question(question) if !self.can_ask(&question.request) => {
                        _ = question.reply.send(Err(cant_ask(&question.request)));
                    }
                    Heard::Question(question) if self.asker.profile.is_new() => return Ok(Outcome::Asked((flight, *question).into())),
                    Heard::Question(question) => asking.push(Box::pin(question.put_to(self.asker.peer().await))),
                },
                Some(()) = asking.next() => {}
                answer = flight.pending.answer() => break answer,
            }
        };
        flight.heard.close();
        while let Ok(Heard::Notification(notification)) = flight.heard.try_recv() {
            Box::pin(self.tell(*notification)).await;
        }
        match answer {
            // An error often quotes the request that failed, key and all.
            Ok(ServerResult::CallToolResult(result)) if result.is_error == Some(true) => {
                let masked =
                    flight.link.mask.value(&json!(result)).and_then(|masked| serde_json::from_value(masked).ok());
                Ok(Outcome::Answered(ServerResult::CallToolResult(masked.unwrap_or(result))))
            }
            Ok(result) => Ok(Outcome::Answered(result)),
            Err(error) => Err(Box::pin(flight.link.explain(error)).await),
        }
    }

    /// One that `rmcp` has no type for can't be put into a result.
    fn can_ask(&self, request: &ServerRequest) -> bool {
        is_within(request, &self.asker.profile.capabilities)
            && !(self.asker.profile.is_new() && matches!(request, ServerRequest::CustomRequest(_)))
    }

    async fn tell(&self, mut notification: ServerNotification) {
        match (&mut notification, self.asker.meta.get_progress_token()) {
            (ServerNotification::ProgressNotification(report), Some(token)) => {
                report.params.progress_token = token;
                report.params.progress += self.reports;
                report.params.total = report.params.total.map(|total| total + self.reports);
            }
            (ServerNotification::LoggingMessageNotification(log), _)
                if self
                    .log_level
                    .map_or(!self.asker.profile.is_new(), |least| is_at_least(log.params.level, least)) => {}
            _ => return,
        }
        let _ = self.asker.peer().await.send_notification(notification).await;
    }
}

pub fn is_at_least(level: LoggingLevel, least: LoggingLevel) -> bool {
    level as u8 >= least as u8
}
