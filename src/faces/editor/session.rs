//! One session that is open in the editor: the editor's orders go to the daemon, and the log comes back as updates.

use std::future::pending;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::sleep_until;

use super::approvals::Offered;
use super::output::Outputs;
use super::prompts::Sent;
use super::{Editor, updates};
use crate::config::Action;
use crate::faces::client::{Follower, Heard, segment};
use crate::faces::http::editor::ServerList;
use crate::faces::http::sessions::OptionChoice;
use crate::model::event::{Event, Fact, NoticeCode, Seq, SessionOption, Status, stop};
use crate::rpc::wire::RequestError;

pub enum Order {
    Open {
        request: Value,
        servers: ServerList,
        replays: bool,
    },
    Prompt {
        request: Value,
        blocks: Value,
    },
    /// One prompt's request, or else whatever is going on.
    Cancel {
        request: Option<Value>,
    },
    /// With no `option`, the mode.
    Choose {
        request: Value,
        option: Option<String>,
        value: String,
    },
    /// The editor's response to a request of ours, which may be another thread's.
    Answered {
        request: Value,
        result: Value,
    },
}

/// A request to choose an option, until the agent has taken the value.
struct Choosing {
    request: Value,
    option: String,
    wants_list: bool,
}

pub struct Thread {
    pub(super) editor: Editor,
    pub(super) id: String,
    pub(super) servers: ServerList,
    /// As the editor knows them.
    pub(super) options: Vec<SessionOption>,
    pub(super) sent: Vec<Sent>,
    pub(super) offered: Vec<Offered>,
    pub(super) outputs: Outputs,
    choosing: Vec<Choosing>,
    /// The tool calls of this turn that the editor shows as unfinished.
    open_calls: Vec<String>,
    orders: mpsc::UnboundedReceiver<Order>,
    /// None until the session is known to exist.
    events: Option<Follower>,
    /// A replay has shown the log up to here.
    shown: Seq,
}

impl Thread {
    pub(super) fn new(editor: Editor, id: String) -> Self {
        let (mailbox, orders) = mpsc::unbounded_channel();
        editor.threads.lock().insert(id.clone(), mailbox);
        let (servers, options, sent, offered, outputs, choosing, open_calls) = Default::default();
        Self {
            editor,
            id,
            servers,
            options,
            sent,
            offered,
            outputs,
            choosing,
            open_calls,
            orders,
            events: None,
            shown: 0,
        }
    }

    pub(super) fn follow(&mut self, after: Seq) {
        self.shown = after;
        self.events.get_or_insert_with(|| self.editor.daemon.follow(&self.id, after));
    }

    pub(super) async fn run(mut self) {
        let failure = loop {
            let events =
                async { if let Some(events) = &mut self.events { events.hear().await } else { pending().await } };
            let due = self.outputs.due();
            let output_is_due = async { if let Some(due) = due { sleep_until(due).await } else { pending().await } };
            let heard = tokio::select! {
                order = self.orders.recv() => match order {
                    Some(order) => Err(order),
                    None => return,
                },
                heard = events => Ok(heard),
                () = output_is_due => {
                    self.show_waiting_output().await;
                    continue;
                }
            };
            match heard {
                Err(order) => self.obey(order).await,
                Ok(Ok(Heard::Event(event))) => self.learn(*event).await,
                Ok(Ok(Heard::Reconnected)) => drop(self.hand_servers().await),
                // A daemon that was shut down stays so. One that died in our turn has yet to say what became of it.
                Ok(Ok(Heard::Nothing)) if self.sent.is_empty() && self.choosing.is_empty() => {}
                Ok(Ok(Heard::Nothing)) => match self.editor.daemon.get::<Value>(&self.path("")).await {
                    Ok(_) => {}
                    Err(error) => self.fail_all(&error.into()).await,
                },
                Ok(Err(error)) => break RequestError::from(error),
            }
        };
        self.withdraw(|_| true).await;
        self.fail_all(&failure).await;
        self.orders.close();
        while let Some(order) = self.orders.recv().await {
            if let Order::Open { request, .. } | Order::Prompt { request, .. } | Order::Choose { request, .. } = order {
                self.editor.connection.respond(&request, Err(failure.clone())).await;
            }
        }
    }

    async fn obey(&mut self, order: Order) {
        let (outcome, request) = match order {
            Order::Cancel { request } => return self.cancel(request).await,
            Order::Answered { request, result } => return self.answered(&request, &result).await,
            Order::Open { request, servers, replays } => (self.open(&request, servers, replays).await, request),
            // After a load that failed, nothing would ever answer it.
            Order::Prompt { request, .. } | Order::Choose { request, .. } if self.events.is_none() => {
                (Err(anyhow::Error::from(crate::session::no_such_session(&self.id)).into()), request)
            }
            Order::Prompt { request, blocks } => (self.prompt(request.clone(), blocks).await, request),
            Order::Choose { request, option, value } => (self.choose(request.clone(), option, value).await, request),
        };
        if let Err(failure) = outcome {
            self.editor.connection.respond(&request, Err(failure)).await;
        }
    }

    async fn choose(&mut self, request: Value, option: Option<String>, value: String) -> Result<(), RequestError> {
        let (wants_list, mode) =
            (option.is_some(), self.options.iter().find(|it| it.is_mode()).map(|it| it.id.clone()));
        let id = option.or(mode).ok_or(RequestError::invalid_params("This agent has no modes."))?;
        self.editor.daemon.post::<()>(&self.path("/options"), &OptionChoice { id: id.clone(), value }).await?;
        self.choosing.push(Choosing { request, option: id, wants_list });
        Ok(())
    }

    async fn learn(&mut self, event: Event) {
        if event.seq > self.shown && !self.is_told_otherwise(&event.fact) {
            for update in updates::of(&event, self.editor.takes_notices, &mut self.outputs) {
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
                return self.withdraw(|offered| offered.is(&approval_id)).await;
            }
            Fact::OptionChosen { option_id, .. } => (self.choosing.iter().position(|it| it.option == option_id), None),
            Fact::Notice(notice) if notice.code == NoticeCode::OptionFailed => (Some(0), Some(notice.message)),
            Fact::Status { status: Status::Failed | Status::Asleep } => {
                return self.fail_choices(&RequestError::internal("The agent ended before it answered.")).await;
            }
            _ => return,
        };
        if let Some(at) = chosen.filter(|at| *at < self.choosing.len()) {
            let Choosing { request, wants_list, .. } = self.choosing.remove(at);
            let result =
                if wants_list { json!({"configOptions": updates::config_options(&self.options)}) } else { json!({}) };
            self.editor
                .connection
                .respond(&request, refusal.map_or(Ok(result), |it| Err(RequestError::internal(it))))
                .await;
        }
    }

    /// An agent that is cut off never finishes its calls, and an editor would show them as running for ever.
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
            Fact::TurnEnded { stop_reason, .. } => {
                self.show_waiting_output().await;
                // After a turn that ended well, one may be at work in the background.
                for id in std::mem::take(&mut self.open_calls).into_iter().filter(|_| stop_reason != stop::END_TURN) {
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
    fn is_told_otherwise(&self, fact: &Fact) -> bool {
        use NoticeCode::{AgentExited, AuthRequired, OptionFailed, StartFailed, TurnFailed};
        let is_own_turn = self.sent.iter().any(|sent| sent.progress.is_running());
        match fact {
            Fact::TurnStarted { prompt_id, .. } => {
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
