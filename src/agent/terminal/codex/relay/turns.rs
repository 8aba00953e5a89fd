//! Prompts from either side, and the start and the end of the conversation's turns.

use std::collections::HashMap;
use std::path::Path;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};

use super::{Awaited, Relay};
use crate::agent::quota::codex_limit;
use crate::agent::terminal::Offer;
use crate::agent::terminal::codex::items::{prompt_text, text};
use crate::agent::terminal::codex::link::own_id;
use crate::base::phrase::{Phrase, phrase};
use crate::base::random;
use crate::model::event::stop;

const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

#[derive(Default)]
pub struct Turns {
    /// The `turn/start` requests that wait for a checkpoint, each with the note that it must then carry.
    pub held: FuturesOrdered<BoxFuture<'static, (Value, Option<String>)>>,
    /// The id of the running turn.
    running: Option<Value>,
    /// Whether the server has accepted a prompt, and has yet to say that its turn has started.
    is_starting: bool,
    /// The running turn of each subagent, by its thread.
    subagents: HashMap<String, Value>,
    /// The conversation's last turn that has completed, which says how the session's turn ends.
    completed: Option<Value>,
    /// The texts of the prompts that the desk knows of, until Codex repeats them.
    announced: Vec<String>,
    /// Whether the turn was cancelled before it had started.
    is_cancelled: bool,
}

impl Turns {
    pub fn running(&self) -> Option<&Value> {
        self.running.as_ref()
    }
}

impl Relay {
    /// In mid-turn, Codex adds the prompt of a `turn/start` to the running turn.
    pub(super) fn offer(&mut self, offer: Offer) {
        if let Some(obstacle) = self.shared.desk.console.read(|screen| self.shared.obstacle(screen)) {
            return self.shared.desk.declined(obstacle);
        }
        let params = json!({"threadId": self.threads.current(), "input": input(&offer)});
        self.hold(json!({"id": own_id(), "method": "turn/start", "params": params}), Some(&offer.id));
    }

    pub(super) fn hold(&mut self, request: Value, offer: Option<&str>) {
        let prompt = prompt_text(&request["params"]["input"]);
        let note = self.shared.desk.prompted(&prompt, offer);
        self.turns.announced.push(prompt);
        self.turns.held.push_back(note.map(|note| (request, note)).boxed());
    }

    pub(super) async fn release(&mut self, mut request: Value, note: Option<String>) {
        let params = &mut request["params"];
        if let Some(note) = note {
            // Codex leaves out a context that is the same as the last of its name.
            let name = format!("longleash_{}", random::chars(6));
            params["additionalContext"][name] = json!({"kind": "application", "value": note});
        }
        if !self.shared.args.more_folders.is_empty() && params["runtimeWorkspaceRoots"].is_null() {
            let more = self.shared.args.more_folders.iter().map(|folder| folder.to_string_lossy().into());
            params["runtimeWorkspaceRoots"] = self.threads.roots().cloned().chain(more).collect();
        }
        if params["threadId"].as_str() == self.threads.current() {
            self.awaited.insert(request["id"].clone(), Awaited::Turn);
        }
        self.link.tell_server(&request).await;
    }

    /// The server has answered `turn/start`.
    pub(super) fn acknowledged(&mut self, response: &Value) {
        let has_completed = |turn: &Value| turn["id"] == response["result"]["turn"]["id"];
        match response["error"]["message"].as_str() {
            None if self.turns.completed.as_ref().is_some_and(has_completed) => {}
            None => self.turns.is_starting = self.turns.running.is_none(),
            Some(cause) if self.is_busy() => {
                self.shared.desk.notice(phrase!(codex_refused_prompt, "Codex didn't take the prompt: {cause}", cause))
            }
            Some(_) => self.turns.completed = Some(json!({"status": "failed", "error": response["error"]})),
        }
        self.end_if_idle();
    }

    /// The model has been given a prompt. One that was typed in mid-turn is reported only now, because until now the
    /// interface could take it back.
    pub(super) fn heard(&mut self, message: &Value) {
        let prompt = prompt_text(&message["content"]);
        match self.turns.announced.iter().position(|it| *it == prompt) {
            Some(index) => _ = self.turns.announced.remove(index),
            None => drop(self.shared.desk.prompted(&prompt, None)),
        }
    }

    pub(super) async fn turn_started(&mut self, thread: &str, turn: &Value) {
        if self.threads.current() != Some(thread) {
            self.turns.subagents.insert(thread.into(), turn["id"].clone());
            return;
        }
        (self.turns.running, self.turns.is_starting) = (Some(turn["id"].clone()), false);
        if std::mem::take(&mut self.turns.is_cancelled) {
            self.cancel().await;
        }
    }

    pub(super) fn turn_completed(&mut self, thread: &str, turn: &Value) {
        if self.threads.current() == Some(thread) {
            (self.turns.running, self.turns.is_starting, self.turns.completed) = (None, false, Some(turn.clone()));
        }
        self.turns.subagents.remove(thread);
        self.end_if_idle();
    }

    /// The session's turn lasts until the subagents have finished too, or their approvals would end with it. It also
    /// takes in Codex's next turn, if a prompt that was meant to join has come too late.
    fn end_if_idle(&mut self) {
        if self.is_busy() {
            return;
        }
        self.feed.end_turn();
        let turn = std::mem::take(&mut self.turns).completed.unwrap_or_default();
        if let Some(limit) = codex_limit(&turn["error"]) {
            self.shared.desk.out_of_quota(limit);
        }
        match text(&turn["status"]) {
            "failed" => self.shared.desk.failed(Phrase::verbatim(text(&turn["error"]["message"]))),
            "interrupted" => self.shared.desk.ended(stop::CANCELLED),
            _ => self.shared.desk.ended(stop::END_TURN),
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        self.turns.running.is_some() || !self.turns.subagents.is_empty() || self.is_about_to_start()
    }

    fn is_about_to_start(&self) -> bool {
        let is_sent = self.awaited.values().any(|it| matches!(it, Awaited::Turn));
        !self.turns.held.is_empty() || is_sent || self.turns.is_starting
    }

    pub(super) async fn cancel(&mut self) {
        self.turns.is_cancelled = self.is_about_to_start();
        let own = self.threads.current().zip(self.turns.running.as_ref());
        for (thread, turn) in
            self.turns.subagents.iter().map(|(thread, turn)| (&**thread, turn)).chain(own).collect::<Vec<_>>()
        {
            let params = json!({"threadId": thread, "turnId": turn});
            self.link.tell_server(&json!({"id": own_id(), "method": "turn/interrupt", "params": params})).await;
        }
        if self.turns.running.is_none() {
            self.turns.completed = Some(json!({"status": "interrupted"}));
            self.end_if_idle();
        }
    }

    /// What the thread still does is then only for the terminal to show.
    pub(super) async fn leave_conversation(&mut self) {
        while let Some((request, note)) = self.turns.held.next().await {
            self.release(request, note).await;
        }
        self.awaited.retain(|_, it| !matches!(it, Awaited::Turn));
        self.approvals.leave_to_the_desk(&self.shared.desk);
        (self.turns, self.feed) = Default::default();
    }
}

/// Codex takes an image as such, and any other file by its path.
fn input(offer: &Offer) -> Value {
    let is_image = |path: &&Path| mime_guess::from_path(path).first_raw().is_some_and(|kind| IMAGES.contains(&kind));
    let (images, files): (Vec<_>, Vec<_>) = offer.files.iter().map(AsRef::as_ref).partition(is_image);
    let lines = files.iter().map(|path| format!("\nAttached file: {}", path.display()));
    let prompt = offer.text.clone() + &lines.collect::<String>();
    let prompt = (!prompt.is_empty()).then(|| json!({"type": "text", "text": prompt}));
    images.iter().map(|path| json!({"type": "localImage", "path": path.to_string_lossy()})).chain(prompt).collect()
}
