//! The dialogs that are open in the terminal and elsewhere together. The first answer wins.

use std::collections::HashMap;

use futures_util::FutureExt;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::Relay;
use crate::agent::terminal::Desk;
use crate::agent::terminal::codex::dialogs::{self, Dialog};
use crate::agent::terminal::codex::items::{list, text};
use crate::agent::terminal::codex::link::{is_own, own_id};
use crate::base::random;
use crate::base::text::shell_line;

#[derive(Default)]
pub struct Approvals {
    /// By the id of their requests.
    open: HashMap<Value, Open>,
    /// The calls that were allowed in a dialog of ours during this turn.
    confirmed: Vec<Value>,
}

struct Open {
    /// What the desk calls it. The server's own ids start at zero for each connection.
    name: String,
    request: Value,
    /// The hook that waits, if the dialog is ours and not the server's.
    hook: Option<oneshot::Sender<bool>>,
}

impl Approvals {
    pub fn leave_to_the_desk(&self, desk: &Desk) {
        self.open.values().for_each(|open| desk.answered(&open.name, None));
    }

    pub fn withdraw_all(&mut self, desk: &Desk) {
        self.leave_to_the_desk(desk);
        self.open.clear();
    }
}

impl Relay {
    /// The server asks the interface something.
    pub(super) async fn asked(&mut self, request: &mut Value) {
        let is_followed = request["params"]["threadId"].as_str().is_some_and(|id| self.threads.is_followed(id));
        // The server asks again when the interface returns to a thread.
        if !is_followed || self.approvals.open.contains_key(&request["id"]) {
            return;
        }
        let name = random::id();
        let Some(dialog) = dialogs::read(request, &self.feed, &name) else { return };
        if request["params"]["threadId"].as_str() != self.threads.current() {
            self.ask_for_subagent(&mut request["params"]).await;
        }
        self.share(dialog, Open { name, request: request.clone(), hook: None });
    }

    /// The interface closes an answered dialog only for the thread that it shows. So it is told that the conversation
    /// is the one that asks.
    async fn ask_for_subagent(&mut self, params: &mut Value) {
        params["threadId"] = self.threads.current().into();
        if let Some(reason) = params.get_mut("reason") {
            *reason = format!("A subagent asks. {}", text(reason)).trim_end().into();
        }
        if let Some(item) = self.feed.running(&params["itemId"]).filter(|item| item["type"] == "fileChange") {
            let mut started = params.clone();
            started["item"] = item.clone();
            self.link.tell_interface(&json!({"method": "item/started", "params": started})).await;
        }
    }

    fn share(&mut self, dialog: Dialog, open: Open) {
        let (desk, id, request) = (&self.shared.desk, open.request["id"].clone(), open.request.clone());
        let result = match dialog {
            Dialog::Approval(mut call) => {
                self.shared.settings.name_as_listed(&mut call);
                desk.ask(&open.name, call).map(move |answer| Some(dialogs::decision(&request, answer?))).boxed()
            }
            Dialog::Question(params) => desk
                .question(&open.name, params)
                .map(move |answer| Some(dialogs::filled_in(&request, &answer?)))
                .boxed(),
        };
        self.approvals.open.insert(id.clone(), open);
        self.answers.push(result.map(|result| (id, result)).boxed());
    }

    /// Opens Codex's dialog for a command, as its server would.
    pub(super) async fn confirm(&mut self, call: Value, turn: Value, hook: oneshot::Sender<bool>) {
        let edit = ["apply_patch"].into_iter().chain(list(&call["locations"]).map(|it| text(&it["path"])));
        let command = call["rawInput"]["command"].as_str().map_or_else(|| shell_line(edit), Into::into);
        let params = json!({
            "threadId": self.threads.current(), "turnId": turn,
            "itemId": call["toolCallId"], "startedAtMs": jiff::Timestamp::now().as_millisecond(),
            "command": shell_line(["bash", "-lc", &command]), "cwd": call["rawInput"]["cwd"],
            "reason": "One of your Longleash rules says to ask.", "availableDecisions": ["accept", "cancel"],
        });
        let request = json!({"id": own_id(), "method": dialogs::COMMAND, "params": params});
        self.link.tell_interface(&request).await;
        self.share(Dialog::Approval(call), Open { name: random::id(), request, hook: Some(hook) });
    }

    /// Allows a call that was just allowed in our own dialog, so that nobody is asked the same thing twice.
    pub(super) async fn was_just_confirmed(&mut self, request: &Value) -> bool {
        let confirmed = &mut self.approvals.confirmed;
        let index = confirmed.iter().position(|id| *id == request["params"]["itemId"]);
        let Some(index) = index.filter(|_| dialogs::asks_only_to_proceed(request)) else { return false };
        confirmed.remove(index);
        self.link.tell_server(&json!({"id": request["id"], "result": dialogs::decision(request, true)})).await;
        true
    }

    /// The interface answers a request.
    pub(super) async fn answered_at_the_desk(&mut self, response: Value) {
        if let Some(open) = self.approvals.open.remove(&response["id"]) {
            let result = response.get("result");
            self.shared.desk.answered(&open.name, result.map(dialogs::is_yes));
            if open.hook.is_some() {
                return self.conclude(open, result.unwrap_or(&Value::Null)).await;
            }
        }
        if !is_own(&response["id"]) {
            self.link.tell_server(&response).await;
        }
    }

    pub(super) async fn answered_elsewhere(&mut self, id: Value, result: Option<Value>) {
        let Some(result) = result else { return };
        match self.approvals.open.remove(&id) {
            Some(open) if open.hook.is_some() => self.conclude(open, &result).await,
            Some(open) => {
                self.link.tell_server(&json!({"id": id, "result": result})).await;
                self.close_dialog(&open.request).await;
            }
            None => {}
        }
    }

    /// Does for a dialog of ours what the server does for its own.
    async fn conclude(&mut self, Open { request, hook, .. }: Open, result: &Value) {
        let (params, is_allowed) = (&request["params"], dialogs::is_yes(result));
        self.approvals.confirmed.extend(is_allowed.then(|| params["itemId"].clone()));
        self.close_dialog(&request).await;
        if result["decision"] == "cancel" {
            self.cancel().await;
        }
        let _ = hook.map(|hook| hook.send(is_allowed));
    }

    pub(super) async fn withdraw(&mut self, id: &Value) {
        if let Some(open) = self.approvals.open.remove(id) {
            self.shared.desk.answered(&open.name, None);
            self.close_dialog(&open.request).await;
        }
    }

    /// The server says the same of its own requests, but for a subagent it names a thread that the interface ignores.
    async fn close_dialog(&mut self, request: &Value) {
        let resolved = json!({"threadId": request["params"]["threadId"], "requestId": request["id"]});
        self.link.tell_interface(&json!({"method": "serverRequest/resolved", "params": resolved})).await;
    }

    /// The server withdraws its own requests when a turn ends.
    pub(super) async fn close_own_dialogs(&mut self, turn: &Value) {
        let is_stale = |_: &Value, open: &mut Open| open.hook.is_some() && open.request["params"]["turnId"] == *turn;
        for (_, open) in self.approvals.open.extract_if(is_stale).collect::<Vec<_>>() {
            self.shared.desk.answered(&open.name, None);
            self.conclude(open, &Value::Null).await;
        }
        if self.turns.running() == Some(turn) {
            self.approvals.confirmed.clear();
        }
    }
}
