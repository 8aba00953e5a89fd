//! One session that is open in the editor. Its requests go to the daemon, and the log's events come back as updates.

use futures_util::future::OptionFuture;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::sleep_until;

use super::approvals::OfferedApproval;
use super::output::CallOutputs;
use super::prompts::SentPrompt;
use super::{Editor, updates};
use crate::config::Action;
use crate::faces::client::{Follower, FollowerUpdate, segment};
use crate::faces::http::editor::ServerList;
use crate::faces::http::sessions::OptionChoice;
use crate::model::event::{Event, Fact, NoticeCode, Seq, SessionOption, Status, stop};
use crate::rpc::wire::RequestError;

pub enum EditorMessage {
    /// A request, with its id.
    Request(Value, SessionRequest),
    /// Cancels the prompt with this request id. With none, cancels the editor's prompts, or else the running turn.
    Cancel(Option<Value>),
    /// The editor's response to one of our requests. Every open session gets it, and ignores an id that it didn't send.
    Response { id: Value, result: Value },
}

pub enum SessionRequest {
    Open { servers: ServerList, replays: bool },
    Prompt(Value),
    SetMode(String),
    SetOption { id: String, value: String },
}

/// The editor's request to set an option, which waits until the agent has accepted or refused the value.
struct PendingChoice {
    request: Value,
    option: String,
    wants_list: bool,
}

pub struct OpenSession {
    pub(super) editor: Editor,
    pub(super) id: String,
    pub(super) servers: ServerList,
    /// The options as they were last sent to the editor.
    pub(super) options: Vec<SessionOption>,
    pub(super) sent: Vec<SentPrompt>,
    pub(super) offered: Vec<OfferedApproval>,
    pub(super) outputs: CallOutputs,
    choosing: Vec<PendingChoice>,
    /// The tool calls of this turn that the editor shows as unfinished.
    open_calls: Vec<String>,
    messages: mpsc::UnboundedReceiver<EditorMessage>,
    /// `None` until the session is known to exist.
    events: Option<Follower>,
    /// Events up to this `seq` are not shown, because they predate the load or were part of its replay.
    shown: Seq,
}

impl OpenSession {
    pub(super) fn new(editor: Editor, id: String) -> Self {
        let (mailbox, messages) = mpsc::unbounded_channel();
        editor.sessions.lock().insert(id.clone(), mailbox);
        let (servers, options, sent, offered, outputs, choosing, open_calls, events, shown) = Default::default();
        Self { editor, id, servers, options, sent, offered, outputs, choosing, open_calls, messages, events, shown }
    }

    pub(super) fn follow(&mut self, after: Seq) {
        self.shown = after;
        self.events.get_or_insert_with(|| self.editor.daemon.follow(&self.id, after));
    }

    pub(super) async fn run(mut self) {
        let failure = loop {
            let due = self.outputs.due();
            let received = tokio::select! {
                message = self.messages.recv() => {
                    let Some(message) = message else { return };
                    self.on_editor_message(message).await;
                    continue;
                }
                Some(()) = OptionFuture::from(due.map(sleep_until)) => {
                    self.show_waiting_output().await;
                    continue;
                }
                Some(received) = OptionFuture::from(self.events.as_mut().map(Follower::next_update)) => received,
            };
            match received {
                Ok(FollowerUpdate::Event(event)) => self.on_event(*event).await,
                Ok(FollowerUpdate::Reconnected) => drop(self.resend_servers().await),
                // The daemon can't be reached. If the editor awaits a response, a request starts the daemon again so
                // that it reports the outcome. Otherwise a daemon that was shut down is left alone.
                Ok(FollowerUpdate::Unreachable) if self.sent.is_empty() && self.choosing.is_empty() => {}
                Ok(FollowerUpdate::Unreachable) => match self.editor.daemon.get::<Value>(&self.path("")).await {
                    Ok(_) => {}
                    Err(error) => self.fail_all(&error.into()).await,
                },
                Err(error) => break RequestError::from(error),
            }
        };
        self.withdraw(|_| true).await;
        self.fail_all(&failure).await;
        self.messages.close();
        while let Some(message) = self.messages.recv().await {
            if let EditorMessage::Request(id, _) = message {
                self.editor.connection.respond(&id, Err(failure.clone())).await;
            }
        }
    }

    async fn on_editor_message(&mut self, message: EditorMessage) {
        let (request, asked) = match message {
            EditorMessage::Cancel(request) => return self.cancel(request).await,
            EditorMessage::Response { id, result } => return self.answered(&id, &result).await,
            EditorMessage::Request(id, asked) => (id, asked),
        };
        let outcome = match asked {
            SessionRequest::Open { servers, replays } => self.open(&request, servers, replays).await,
            // After a failed load no events are followed, so the request would never get a response.
            _ if self.events.is_none() => Err(anyhow::Error::from(crate::session::no_such_session(&self.id)).into()),
            SessionRequest::Prompt(blocks) => self.prompt(request.clone(), blocks).await,
            SessionRequest::SetMode(value) => self.choose(request.clone(), None, value).await,
            SessionRequest::SetOption { id, value } => self.choose(request.clone(), Some(id), value).await,
        };
        if let Err(failure) = outcome {
            self.editor.connection.respond(&request, Err(failure)).await;
        }
    }

    /// Sets an option, or the mode if no option is named.
    async fn choose(&mut self, request: Value, option: Option<String>, value: String) -> Result<(), RequestError> {
        let wants_list = option.is_some();
        let mode = self.options.iter().find(|it| it.is_mode()).map(|it| it.id.clone());
        let id = option.or(mode).ok_or(RequestError::invalid_params("This agent has no modes."))?;
        self.editor.daemon.post::<()>(&self.path("/options"), &OptionChoice { id: id.clone(), value }).await?;
        self.choosing.push(PendingChoice { request, option: id, wants_list });
        Ok(())
    }

    async fn on_event(&mut self, event: Event) {
        if event.seq > self.shown && !self.editor_already_shows(&event.fact) {
            for update in updates::of(&event, self.editor.supports_notices, &mut self.outputs) {
                self.show(update).await;
            }
        }
        self.close_calls(&event.fact).await;
        self.settle(&event.fact).await;
        let (chosen, refusal) = match event.fact {
            Fact::Options { options } if event.seq > self.shown => {
                for update in updates::changed_options(&self.options, &options) {
                    self.show(update).await;
                }
                return self.options = options;
            }
            Fact::ApprovalRequested { verdict, .. } | Fact::ApprovalUpdated { verdict, .. }
                if verdict.action == Action::Ask =>
            {
                return self.offer_approvals().await;
            }
            Fact::ApprovalResolved { approval_id, .. } => {
                return self.withdraw(|offered| offered.approval == approval_id).await;
            }
            Fact::OptionChosen { option_id, .. } => (self.choosing.iter().position(|it| it.option == option_id), None),
            Fact::Notice(notice) if notice.code == NoticeCode::OptionFailed => {
                (Some(0), Some(notice.message.to_string()))
            }
            Fact::Status { status: Status::Failed | Status::Asleep } => {
                return self.fail_choices(&RequestError::internal("The agent ended before it answered.")).await;
            }
            _ => return,
        };
        if let Some(at) = chosen.filter(|at| *at < self.choosing.len()) {
            let PendingChoice { request, wants_list, .. } = self.choosing.remove(at);
            let result =
                if wants_list { json!({"configOptions": updates::config_options(&self.options)}) } else { json!({}) };
            let outcome = refusal.map(RequestError::internal).map_or(Ok(result), Err);
            self.editor.connection.respond(&request, outcome).await;
        }
    }

    /// Fails the unfinished tool calls of a turn that is cut short, which an editor would show as running for ever.
    pub(super) async fn close_calls(&mut self, fact: &Fact) {
        match fact {
            Fact::Update { update } => {
                let Some(call) = update.tool_call().filter(|it| update.kind() == "tool_call" || it.is_finished())
                else {
                    return;
                };
                self.open_calls.retain(|open| call.id() != Some(open));
                self.open_calls.extend(call.id().filter(|_| !call.is_finished()).map(Into::into));
            }
            // An unfinished call may go on in the background, and then belongs to a turn that the agent begins.
            Fact::TurnEnded { stop_reason, .. } if stop_reason == stop::END_TURN => self.show_waiting_output().await,
            Fact::TurnStarted { origin: None, .. } => self.open_calls.clear(),
            Fact::TurnEnded { .. } => {
                self.show_waiting_output().await;
                for id in std::mem::take(&mut self.open_calls) {
                    self.show(json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "failed"})).await;
                }
            }
            _ => {}
        }
    }

    async fn show_waiting_output(&mut self) {
        for update in updates::waiting_output(&mut self.outputs) {
            self.show(update).await;
        }
    }

    /// The editor shows its own prompts, and the errors that its own requests get.
    fn editor_already_shows(&self, fact: &Fact) -> bool {
        use NoticeCode::{AgentExited, AuthRequired, OptionFailed, StartFailed, TurnFailed};
        let is_own_turn = self.sent.iter().any(|sent| sent.progress.is_running());
        match fact {
            Fact::TurnStarted { prompt_id, .. } | Fact::PromptJoined { prompt_id, .. } => {
                self.sent.iter().any(|sent| sent.progress.prompt == *prompt_id && !sent.is_edited)
            }
            Fact::TurnEnded { .. } => is_own_turn,
            Fact::Notice(notice) => match notice.code {
                OptionFailed => !self.choosing.is_empty(),
                StartFailed => !self.sent.is_empty(),
                AgentExited | AuthRequired | TurnFailed => is_own_turn,
                _ => false,
            },
            _ => false,
        }
    }

    async fn fail_all(&mut self, failure: &RequestError) {
        for sent in std::mem::take(&mut self.sent) {
            self.editor.connection.respond(&sent.request, sent.unless_cancelled(Err(failure.clone()))).await;
        }
        self.fail_choices(failure).await;
    }

    async fn fail_choices(&mut self, failure: &RequestError) {
        for choosing in std::mem::take(&mut self.choosing) {
            self.editor.connection.respond(&choosing.request, Err(failure.clone())).await;
        }
    }

    pub(super) async fn show(&self, update: Value) {
        self.editor.connection.notify("session/update", json!({"sessionId": self.id, "update": update})).await;
    }

    pub(super) fn path(&self, rest: &str) -> String {
        format!("/v1/sessions/{}{rest}", segment(&self.id))
    }
}
