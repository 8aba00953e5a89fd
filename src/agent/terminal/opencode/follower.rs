//! Follows the conversation that the interface shows, and tells the desk what happens in it.

use std::collections::{HashMap, VecDeque};

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::link::{Plugins, receive};
use super::offers::{Delivery, obstacle_named};
use super::requests::Request;
use super::transcript::{self, Transcript};
use super::turn::{Ending, Turn};
use crate::agent::terminal::{Desk, Order};
use crate::base::phrase::{Phrase, phrase};
use crate::model::event::Obstacle;
use crate::rpc::wire::Incoming;

/// What to do with an answer from the desk, now that it has come.
type Continuation = Box<dyn FnOnce(&mut Follower) + Send>;

pub struct Follower {
    pub(super) desk: Desk,
    pub(super) plugins: Plugins,
    /// The conversation's id and folder. It is still followed from the home screen, until another is opened.
    pub(super) conversation: Option<(String, String)>,
    pub(super) turn: Turn,
    pub(super) transcript: Transcript,
    pub(super) delivery: Option<Delivery>,
    /// The open approvals and questions, of any conversation.
    pub(super) requests: Vec<Request>,
    /// The calls that a person has allowed in our own dialog, which need not be asked about again.
    pub(super) confirmed: Vec<Value>,
    is_at_home: bool,
    /// The session that started each subagent's session.
    parents: HashMap<String, String>,
    waiting: FuturesUnordered<BoxFuture<'static, Continuation>>,
    /// What the interface's plugin said while we waited for its answer to a call.
    postponed: VecDeque<Incoming>,
}

impl Follower {
    pub fn new(desk: Desk, plugins: Plugins) -> Self {
        Self {
            desk,
            plugins,
            conversation: None,
            turn: Turn::default(),
            transcript: Transcript::default(),
            delivery: None,
            requests: Vec::new(),
            confirmed: Vec::new(),
            is_at_home: true,
            parents: HashMap::new(),
            waiting: FuturesUnordered::new(),
            postponed: VecDeque::new(),
        }
    }

    pub async fn run(mut self, mut orders: mpsc::UnboundedReceiver<Order>) {
        loop {
            while let Some(message) = self.postponed.pop_front() {
                self.on_message(message).await;
            }
            tokio::select! {
                biased;
                Some(continuation) = self.waiting.next() => continuation(&mut self),
                Some(message) = receive(&mut self.plugins.tui) => self.on_message(message).await,
                Some(message) = receive(&mut self.plugins.server) => self.on_message(message).await,
                order = orders.recv() => match order {
                    Some(Order::Offer(offer)) => self.deliver(offer).await,
                    Some(Order::Cancel) => self.cancel(),
                    None => return,
                },
            }
        }
    }

    /// Goes on with `then` once the desk has answered. Events are followed meanwhile.
    pub(super) fn after<T: Send + 'static>(
        &mut self,
        answer: impl Future<Output = T> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.waiting.push(answer.map(|answer| Box::new(|this: &mut Self| then(this, answer)) as Continuation).boxed());
    }

    /// Calls the interface's plugin, and gives `None` if that fails. The server's events wait meanwhile.
    pub(super) async fn call(&mut self, method: &str, params: Value) -> Option<Value> {
        let id = self.plugins.tui.request(method, &params);
        loop {
            match receive(&mut self.plugins.tui).await? {
                Incoming::Response(response) if response.id == id => return response.outcome.ok(),
                other => self.postponed.push_back(other),
            }
        }
    }

    pub(super) fn is_conversation(&self, session: &str) -> bool {
        self.conversation.as_ref().is_some_and(|(id, _)| id == session)
    }

    /// Whether the session is the conversation, or that of one of its subagents.
    pub(super) fn follows(&self, session: &str) -> bool {
        let lineage = std::iter::successors(Some(session), |it| self.parents.get(*it).map(String::as_str));
        lineage.take(self.parents.len() + 1).any(|it| self.is_conversation(it))
    }

    async fn on_message(&mut self, message: Incoming) {
        let (id, method, params) = match message {
            Incoming::Request { id, method, params } => (id, method, params),
            Incoming::Notification { method, params } => (Value::Null, method, params),
            _ => return,
        };
        let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
        let session = params["sessionID"].as_str().unwrap_or_default();
        // A prompt at the home screen makes a conversation, and may come before the screen shows that.
        if self.is_at_home && matches!(&*method, "prompt" | "refused") || method == "view" && !session.is_empty() {
            self.open(session).await;
        }
        match &*method {
            "view" => {
                self.is_at_home = session.is_empty();
                let unknown = (!self.is_at_home && !self.follows(session)).then_some(Obstacle::Starting);
                self.desk.set_obstacle(unknown.or(obstacle_named(&params["obstacle"])));
            }
            "prompt" => self.on_prompt(id, session, &params),
            "refused" if self.is_conversation(session) => self.on_refused(&params["cause"]),
            "screen" => self.screen(id, params),
            "permission.asked" | "question.asked" => self.on_asked(params),
            "permission.replied" => self.on_answered(&params["requestID"], params["reply"] != "reject"),
            "question.replied" | "question.rejected" => {
                self.on_answered(&params["requestID"], method == "question.replied");
            }
            "confirmed" => self.on_answered(&params["id"], params["allowed"] == true),
            "session.created" => self.note_parent(&params["info"]["id"], &params["info"]["parentID"]),
            "session.deleted" if self.is_conversation(session) => {
                // Its later events are not followed, so nothing else would end its turn.
                self.withdraw_requests();
                (self.conversation, self.turn) = (None, Turn::default());
                self.desk.ended("cancelled");
            }
            "message.part.updated" if params["part"]["type"] == "tool" => self.on_tool(&params["part"]),
            _ if self.is_conversation(session) => self.on_event(&method, &params),
            _ => {}
        }
    }

    /// Moves to a session, unless it is a subagent's, or does not exist, as the placeholder of `--continue` does not.
    async fn open(&mut self, session: &str) {
        if self.is_conversation(session) || self.parents.contains_key(session) {
            return;
        }
        let params = json!({"sessionID": session});
        let Some(info) = self.call("session", params.clone()).await else { return };
        if info["parentID"].is_string() {
            return self.note_parent(&info["id"], &info["parentID"]);
        }
        self.withdraw_requests();
        (self.turn, self.transcript) = Default::default();
        self.call("history", params).await;
        let mut history = Vec::new();
        for message in std::mem::take(&mut self.postponed) {
            match message {
                Incoming::Notification { method, params } if method == "past" => {
                    let message: Value = serde_json::from_str(params.get()).unwrap_or_default();
                    // OpenCode keeps the messages that its `/undo` has taken back until the next prompt.
                    if info["revert"]["messageID"]
                        .as_str()
                        .is_none_or(|undone| message["info"]["id"].as_str() < Some(undone))
                    {
                        history.extend(self.transcript.replay(&message));
                    }
                }
                other => self.postponed.push_back(other),
            }
        }
        let folder = info["directory"].as_str();
        self.desk.opened(session, folder, (!history.is_empty()).then_some(history));
        self.conversation = Some((session.into(), folder.unwrap_or_default().into()));
        self.raise_requests();
    }

    fn note_parent(&mut self, child: &Value, parent: &Value) {
        self.parents.extend(child.as_str().zip(parent.as_str()).map(|(child, parent)| (child.into(), parent.into())));
    }

    /// A subagent's calls are shown like the agent's own, since they may need approval and undo must know its edits.
    fn on_tool(&mut self, part: &Value) {
        if part["tool"] == "task" {
            // A subagent from before this run can be given more work.
            self.note_parent(&part["state"]["metadata"]["sessionId"], &part["sessionID"]);
        }
        let update = self.transcript.tool(part);
        if matches!(part["state"]["status"].as_str(), Some("completed" | "error")) {
            self.on_call_ended(&part["callID"]);
        }
        if let Some(update) = update.filter(|_| part["sessionID"].as_str().is_some_and(|it| self.follows(it))) {
            self.desk.update(update);
        }
    }

    /// An event of the conversation itself.
    fn on_event(&mut self, event: &str, params: &Value) {
        let (mut update, mut ending) = (None, None);
        let (part, status) = (&params["part"], &params["status"]);
        match event {
            "message.part.delta" => update = self.transcript.delta(params),
            // Only the agent's parts have a time.
            "message.part.updated" if part["time"].is_object() => update = self.transcript.text(part),
            "message.updated" if params["info"]["role"] == "assistant" => {
                // A conversation that was opened in mid-turn has not said that it is busy.
                self.turn.is_busy |= params["info"]["time"]["completed"].is_null();
                ending = self.turn.on_message(&params["info"]);
            }
            "todo.updated" => update = Some(transcript::plan(&params["todos"])),
            "session.error" => self.turn.on_error(&params["error"]),
            "session.status" if status["type"] == "idle" => ending = self.turn.on_idle(),
            "session.status" => {
                self.turn.on_busy();
                if std::mem::take(&mut self.turn.is_unwanted) {
                    self.cancel();
                } else if let Some(cause) = status["message"].as_str().filter(|_| status["attempt"] == 1) {
                    self.desk.notice(phrase!(opencode_retries, "OpenCode is trying again: {cause}", cause));
                }
            }
            _ => {}
        }
        update.into_iter().for_each(|update| self.desk.update(update));
        match ending {
            Some(Ending::Stopped(reason)) => self.desk.ended(reason),
            Some(Ending::Failed(cause)) => self.desk.failed(Phrase::verbatim(cause)),
            None => {}
        }
    }

    fn cancel(&mut self) {
        let Some((id, folder)) = &self.conversation else { return };
        if self.turn.is_busy {
            self.turn.on_abort();
            self.plugins.tui.notify("abort", &json!({"sessionID": id, "directory": folder}));
        } else if self.turn.is_starting {
            self.turn.is_unwanted = true;
        } else {
            self.desk.ended("cancelled");
        }
    }
}
