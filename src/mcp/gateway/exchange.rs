//! Relaying one request to a server and its result back, with the progress, logs and questions in between. The client
//! and the server may each be of either era.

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
use tokio_util::sync::CancellationToken;

use super::connection::SentRequest;
use super::error::UpstreamError;
use super::notifications::is_at_least;
use super::parking::{ParkedCall, round_fields};
use super::profile::ClientProfile;
use super::questions::{ServerQuestion, as_input, as_request, ask_client, is_supported, unsupported};
use super::results::requires_input;
use super::router::SideMessage;
use super::token::TokenState;
use super::upstream::Upstream;
use crate::access::TokenSession;
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::config::{Action, ServerSettings};
use crate::mcp::wire::verbatim::amend;
use crate::model::event::Leash;
use crate::policy::tool_rules::BRIDGE;
use crate::policy::tools::{ToolTraits, judge};

/// The key in a request's `_meta` under which the bridge is told the caller's session.
pub const SESSION_KEY: &str = "longleash/session";
/// The key of an old server's question in the `inputRequests` for a new client.
const QUESTION: &str = "question";
/// The delay before calling again when a server's `input_required` result holds no question.
const EMPTY_ROUND_DELAY: Duration = Duration::from_millis(250);

/// The context of one request from a client: who sent it, and where it goes.
pub struct Exchange<'a> {
    pub token: &'a TokenState,
    /// The session that held the token when the request came.
    pub token_session: Option<Arc<TokenSession>>,
    pub upstream: &'a Arc<Upstream>,
    pub settings: Arc<ServerSettings>,
    pub profile: ClientProfile,
    pub log_level: Option<LoggingLevel>,
    pub context: &'a RequestContext<RoleServer>,
    /// Cancelled when the client drops its connection.
    pub disconnected: &'a CancellationToken,
    /// How many progress reports the gate sent. It is added to the server's figures, since progress must only rise.
    pub progress_offset: f64,
}

enum RoundOutcome {
    Result(JsonObject),
    /// An old server has a question for a new client, which can be asked only by ending the client's request.
    Question(Box<(SentRequest, ServerQuestion)>),
}

impl Exchange<'_> {
    /// The id of the caller's session, if the caller is a session's agent.
    pub fn session(&self) -> Option<&str> {
        self.token_session.as_deref().map(|token_session| token_session.session.as_str())
    }

    /// The folder of the caller's session. It is `None` for a shared server, which belongs to no session.
    pub fn folder(&self) -> Option<&str> {
        self.token_session.as_deref().filter(|_| !self.settings.shared).map(|it| it.cwd.as_str())
    }

    pub fn is_fenced(&self) -> bool {
        self.token_session.as_ref().is_some_and(|it| it.leash == Leash::Long)
    }

    pub fn is_denied_by_name(&self, tool: &str) -> bool {
        judge(&self.settings, tool, ToolTraits::default()).action == Action::Deny
    }

    /// Sends the request, or continues the `parked` call, and returns the result for the client.
    pub async fn relay(&self, request: ClientRequest, parked: Option<ParkedCall>) -> Result<JsonObject, UpstreamError> {
        let relayed = self.context.ct.run_until_cancelled(self.rounds(request, parked)).await;
        // A cancelled request gets no response, so no client sees this error.
        relayed.unwrap_or_else(|| Err(ErrorData::internal_error("The call was cancelled.", None).into()))
    }

    /// A new client calls again itself after each `input_required`. For an old client, the gateway runs those rounds.
    async fn rounds(
        &self,
        mut request: ClientRequest,
        mut parked: Option<ParkedCall>,
    ) -> Result<JsonObject, UpstreamError> {
        for _ in 0..DEFAULT_MRTR_MAX_ROUNDS {
            let (mut input_required, next) = match self.round(&mut request, parked.take()).await? {
                RoundOutcome::Result(mut result) if requires_input(&result) => {
                    let state = result.shift_remove("requestState").and_then(|state| Some(state.as_str()?.to_owned()));
                    (result, ParkedCall::NewServer(state))
                }
                RoundOutcome::Result(result) => return Ok(result),
                RoundOutcome::Question(waiting) => {
                    let inputs = json!({QUESTION: as_input(&waiting.1.request)});
                    let result = object(json!({"resultType": "input_required", "inputRequests": inputs}));
                    (result, ParkedCall::OldServer(waiting))
                }
            };
            if self.profile.is_new() {
                let state = self.token.parked.park(&request, next, self.upstream.server.epoch().ended)?;
                input_required.insert("requestState".into(), state.into());
                return Ok(input_required);
            }
            let answers = self.ask_old_client(input_required).await?;
            round_fields(&mut request).into_iter().for_each(|(slot, _)| slot.clone_from(&answers));
            parked = Some(next);
        }
        Err(Fault::new(
            phrase!(
                too_many_rounds,
                "it still had questions after {default_mrtr_max_rounds} rounds",
                default_mrtr_max_rounds = DEFAULT_MRTR_MAX_ROUNDS
            ),
            phrase!(call_again, "Call again."),
        )
        .into())
    }

    async fn round(
        &self,
        request: &mut ClientRequest,
        parked: Option<ParkedCall>,
    ) -> Result<RoundOutcome, UpstreamError> {
        match parked {
            Some(ParkedCall::OldServer(waiting)) => {
                let answer = round_fields(request).and_then(|(answers, _)| answers.take()?.remove(QUESTION));
                let Some(answer) = answer else { return Ok(RoundOutcome::Question(waiting)) };
                let (sent, question) = *waiting;
                let _ = question.reply.send(Ok(answer));
                return self.wait(sent).await;
            }
            Some(ParkedCall::NewServer(state)) => {
                round_fields(request).into_iter().for_each(|(_, slot)| slot.clone_from(&state));
            }
            None => {}
        }
        self.wait(self.send(request.clone()).await?).await
    }

    async fn ask_old_client(&self, input_required: JsonObject) -> Result<Option<InputResponses>, ErrorData> {
        let mut answers = InputResponses::new();
        for (key, input) in input_required.get("inputRequests").and_then(Value::as_object).cloned().unwrap_or_default()
        {
            let request = as_request(input)
                .ok_or_else(|| ErrorData::internal_error("The server's question is of no known kind.", None))?;
            answers.insert(key, ask_client(&self.context.peer, request).await?);
        }
        if answers.is_empty() {
            sleep(EMPTY_ROUND_DELAY).await;
        }
        Ok((!answers.is_empty()).then_some(answers))
    }

    async fn send(&self, mut request: ClientRequest) -> Result<SentRequest, UpstreamError> {
        let connection = self.upstream.connect(&self.profile).await?;
        // The request was judged for one folder, so its relative paths must not be resolved in another.
        if connection.folder.as_deref() != self.folder() {
            return Err(Fault::new(
                phrase!(terminal_moved, "the terminal has moved to another folder since this call"),
                phrase!(call_again, "Call again."),
            )
            .into());
        }
        let meta = request.get_meta_mut();
        meta.clone_from(&self.context.meta);
        meta.retain(|name, _| !name.starts_with("io.modelcontextprotocol/"));
        // A listed bridge runs outside any fence, and may be shared or remote. It must still know whom it serves.
        let is_bridge = connection.info.server_info.as_ref().is_some_and(|it| it.name == BRIDGE);
        if let Some(session) = self.session().filter(|_| is_bridge || self.settings.is_bridge()) {
            meta.insert(SESSION_KEY.into(), session.into());
        }
        if connection.is_new() {
            meta.set_client_capabilities(self.profile.capabilities.clone());
            self.log_level.into_iter().for_each(|level| meta.set_log_level(level));
        } else if let Some(level) = self.log_level {
            connection.set_log_level(level).await;
        }
        let token_id = round_fields(&mut request).map(|_| self.token.caller.id.clone());
        connection.send(request, token_id).await
    }

    /// Waits for the server's response, and meanwhile passes its notifications and questions on to the client.
    async fn wait(&self, mut sent: SentRequest) -> Result<RoundOutcome, UpstreamError> {
        let mut asking = FuturesUnordered::new();
        let response = loop {
            tokio::select! {
                biased;
                Some(message) = sent.side_messages.recv() => match message {
                    SideMessage::Notification(notification) => self.notify_client(notification).await,
                    SideMessage::Question(question) if !is_supported(&question.request, &self.profile.capabilities) => {
                        _ = question.reply.send(Err(unsupported(&question.request)));
                    }
                    SideMessage::Question(question) if self.profile.is_new() => {
                        return Ok(RoundOutcome::Question((sent, question).into()));
                    }
                    SideMessage::Question(question) => asking.push(question.forward_to(&self.context.peer)),
                },
                Some(()) = asking.next() => {}
                response = sent.response.wait() => break response,
            }
        };
        // Notifications that the server sent before its response must reach the client before it too.
        sent.side_messages.close();
        while let Ok(SideMessage::Notification(notification)) = sent.side_messages.try_recv() {
            self.notify_client(notification).await;
        }
        sent.connection.result_of(response).await.map(RoundOutcome::Result)
    }

    /// Forwards progress under the client's own progress token, and logs at the level that the client asked for.
    async fn notify_client(&self, mut notification: ServerNotification) {
        // An old client gets all logs until it sets a level. A new client gets none unless its request names a level.
        let wants_log = |level| self.log_level.map_or(!self.profile.is_new(), |least| is_at_least(level, least));
        match (&mut notification, self.context.meta.get_progress_token()) {
            (ServerNotification::ProgressNotification(report), Some(token)) => {
                report.params.progress_token = token.clone();
                amend(notification.get_meta_mut(), |report| {
                    report.insert("progressToken".into(), json!(token));
                    for (name, count) in report.iter_mut().filter(|_| self.progress_offset > 0.0) {
                        if let ("progress" | "total", Some(own)) = (name.as_str(), count.as_f64()) {
                            *count = json!(own + self.progress_offset);
                        }
                    }
                });
            }
            (ServerNotification::LoggingMessageNotification(log), _) if wants_log(log.params.level) => {}
            _ => return,
        }
        let _ = self.context.peer.send_notification(notification).await;
    }
}
