//! Passes the messages between one connection of the interface and its server, and tells the desk what they mean.

mod approvals;
mod threads;
mod turns;

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;
use tokio::sync::mpsc;

use self::approvals::Approvals;
use self::threads::Threads;
use self::turns::Turns;
use super::feed::Feed;
use super::items::text;
use super::link::{Link, Received, is_own};
use super::{Input, Shared};
use crate::agent::terminal::Order;
use crate::base::phrase::phrase;
use crate::model::event::Obstacle;

pub struct Relay {
    shared: Arc<Shared>,
    link: Link,
    inbox: mpsc::UnboundedSender<Input>,
    inputs: mpsc::UnboundedReceiver<Input>,
    /// The requests to the server whose answers matter to us, by id.
    awaited: HashMap<Value, Awaited>,
    /// For each open dialog, its id and the result that someone away from the desk gives it.
    answers: FuturesUnordered<BoxFuture<'static, (Value, Option<Value>)>>,
    threads: Threads,
    turns: Turns,
    approvals: Approvals,
    feed: Feed,
}

enum Awaited {
    /// A thread is opened by this method, with these parameters.
    Thread(String, Value),
    Turn,
    Hooks,
    Account,
}

impl Relay {
    pub fn new(shared: Arc<Shared>, link: Link) -> Self {
        let (inbox, inputs) = mpsc::unbounded_channel();
        let (awaited, answers, turns, approvals, feed) = Default::default();
        let threads = Threads::new(&shared.args);
        Self { shared, link, inbox, inputs, awaited, answers, threads, turns, approvals, feed }
    }

    pub async fn run(mut self) {
        let exited = self.shared.exited.clone();
        exited.run_until_cancelled(self.relay()).await;
        self.inputs.close();
        self.decline_waiting_offers();
        // The hooks that wait for an answer would keep the server from ending.
        self.approvals.withdraw_all(&self.shared.desk);
        self.link.close().await;
    }

    fn decline_waiting_offers(&mut self) {
        while let Ok(input) = self.inputs.try_recv() {
            if let Input::Order(Order::Offer(_)) = input {
                self.shared.desk.declined(Obstacle::Starting);
            }
        }
    }

    async fn relay(&mut self) {
        loop {
            tokio::select! {
                received = self.link.receive() => match received {
                    Received::Interface(message) => self.heard_interface(message).await,
                    Received::Server(message) => self.heard_server(message).await,
                    Received::InterfaceLeft => return,
                    Received::ServerEnded => return self.report_end_of_server().await,
                },
                Some(input) = self.inputs.recv() => match input {
                    Input::Order(Order::Offer(offer)) => self.offer(offer),
                    Input::Order(Order::Cancel) => self.cancel().await,
                    Input::Confirm { call, turn, answer } => self.confirm(call, turn, answer).await,
                },
                Some((request, note)) = self.turns.held.next() => self.release(request, note).await,
                Some((id, result)) = self.answers.next() => self.answered_elsewhere(id, result).await,
            }
        }
    }

    async fn heard_interface(&mut self, mut message: Value) {
        let (id, method) = (message["id"].clone(), text(&message["method"]).to_owned());
        let awaited = match &*method {
            "" => return self.answered_at_the_desk(message).await,
            "turn/start" if self.is_prompt(&message["params"]).await => return self.hold(message, None),
            "thread/start" | "thread/resume" | "thread/fork" => {
                self.configure(&method, &mut message["params"]).await;
                Some(Awaited::Thread(method, message["params"].clone()))
            }
            "hooks/list" => Some(Awaited::Hooks),
            "account/read" if !self.shared.settings.may_need_sign_in => Some(Awaited::Account),
            _ => {
                self.threads.notice_choices(&method, &message["params"]);
                None
            }
        };
        self.awaited.extend(awaited.map(|awaited| (id, awaited)));
        self.link.tell_server(&message).await;
    }

    async fn heard_server(&mut self, mut message: Value) {
        match (message["method"].as_str(), &message["id"]) {
            (Some(method), Value::Null) => self.notified(method, &message["params"]).await,
            (Some(_), _) if self.was_just_confirmed(&message).await => return,
            (Some(_), _) => self.asked(&mut message).await,
            (None, id) => {
                let is_own = is_own(id);
                match self.awaited.remove(id) {
                    Some(Awaited::Turn) => self.acknowledged(&message),
                    Some(Awaited::Thread(method, params)) => self.loaded(&mut message, &method, &params).await,
                    _ if !message["result"].is_object() => {}
                    Some(Awaited::Hooks) => _ = self.take_own_hook(&mut message["result"]),
                    Some(Awaited::Account) => message["result"]["requiresOpenaiAuth"] = false.into(),
                    None => {}
                }
                if is_own {
                    return;
                }
            }
        }
        self.link.tell_interface(&message).await;
    }

    async fn notified(&mut self, method: &str, params: &Value) {
        if method == "serverRequest/resolved" {
            return self.withdraw(&params["requestId"]).await;
        }
        let Some(thread) = params["threadId"].as_str().filter(|id| self.threads.is_followed(id)) else { return };
        let is_subagent = self.threads.current() != Some(thread);
        match method {
            "turn/started" => self.turn_started(thread, &params["turn"]).await,
            "turn/completed" => {
                self.close_own_dialogs(&params["turn"]["id"]).await;
                self.turn_completed(thread, &params["turn"]);
            }
            "thread/closed" if is_subagent => self.turn_completed(thread, &Value::Null),
            "item/started" if !is_subagent && params["item"]["type"] == "userMessage" => self.heard(&params["item"]),
            _ => {
                let Some(mut update) = self.feed.update(method, params, is_subagent) else { return };
                self.shared.settings.name_as_listed(&mut update);
                self.shared.desk.update(update);
            }
        }
    }

    async fn report_end_of_server(&mut self) {
        let cause = phrase!(
            codex_server_ended,
            "`codex app-server` has ended.{last_words}",
            last_words = self.link.last_words().await
        );
        if self.is_busy() { self.shared.desk.failed(cause) } else { self.shared.desk.notice(cause) }
    }
}
