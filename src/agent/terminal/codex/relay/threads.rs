//! Which thread is the conversation, and what each thread is opened with.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::Relay;
use crate::agent::terminal::codex::arguments::Arguments;
use crate::agent::terminal::codex::items::{self, list, text};
use crate::base::limits::MIB;
use crate::base::phrase::phrase;
use crate::model::event::{Obstacle, stop};

/// The server of an agent that was stopped takes a moment to end.
const UNLOCK_TRIES: usize = 10;
const UNLOCK_PAUSE: Duration = Duration::from_millis(200);
const PAGE_TURNS: usize = 25;
/// Of a longer past, only the latest turns are reported.
const HISTORY_BYTES: usize = 16 * MIB;

pub struct Threads {
    current: Option<String>,
    /// The threads that the interface has opened, with their folders. Any other thread is a subagent's. A temporary
    /// one, as for a title or for `/side`, has `None`.
    opened: HashMap<String, Option<Folders>>,
    /// What the arguments say of permissions, until the user chooses others.
    permissions: Map<String, Value>,
    /// Whether the user has just been asked to trust the folder.
    has_new_trust: bool,
    /// Our entry in the server's list of hooks, once that has been read.
    hook: Option<Option<Value>>,
}

struct Folders {
    cwd: String,
    roots: Value,
}

impl Threads {
    pub fn new(args: &Arguments) -> Self {
        let permissions = args.permissions.clone();
        Self { current: None, opened: HashMap::new(), permissions, has_new_trust: false, hook: None }
    }

    pub fn current(&self) -> Option<&str> {
        self.current.as_deref()
    }

    /// Whether this is the conversation or a subagent.
    pub fn is_followed(&self, id: &str) -> bool {
        self.current().is_some_and(|current| current == id || !self.opened.contains_key(id))
    }

    pub fn notice_choices(&mut self, method: &str, params: &Value) {
        let names = ["approvalPolicy", "sandboxPolicy", "permissions"];
        if method == "thread/settings/update" && names.iter().any(|name| !params[name].is_null()) {
            self.permissions.clear();
        }
        let is_trust = |edit: &Value| text(&edit["keyPath"]).ends_with(".trust_level");
        self.has_new_trust |= self.opened.is_empty() && list(&params["edits"]).any(is_trust);
    }

    /// The folders of the conversation's workspace, as the server has chosen them.
    pub fn roots(&self) -> impl Iterator<Item = &Value> {
        self.current().and_then(|id| self.opened.get(id)?.as_ref()).into_iter().flat_map(|it| list(&it.roots))
    }
}

impl Relay {
    /// Completes the parameters with which the interface opens a thread.
    pub(super) async fn configure(&mut self, method: &str, params: &mut Value) {
        if !params.is_object() {
            return;
        }
        if method == "thread/start" && params["ephemeral"] == true {
            params["config"] = self.shared.settings.config_without_tools(&params["config"]);
            return;
        }
        let known = match self.shared.settings.has_servers() {
            true => self.link.call("config/read", json!({"cwd": params["cwd"]})).await.unwrap_or_default(),
            false => Value::Null,
        };
        let hook = self.own_hook().await;
        params["config"] =
            self.shared.settings.config(&params["config"], &known["config"]["mcp_servers"], hook.as_ref());

        // A remote interface still asks for the sandbox of a folder that isn't trusted. The server knows better.
        let is_stale = std::mem::take(&mut self.threads.has_new_trust) && !self.shared.args.names_sandbox;
        let chosen = &self.threads.permissions;
        if is_stale || chosen.contains_key("sandbox") || chosen.contains_key("permissions") {
            (params["sandbox"], params["permissions"]) = (Value::Null, Value::Null);
        }
        chosen.iter().for_each(|(name, value)| params[name] = value.clone());
    }

    async fn own_hook(&mut self) -> Option<Value> {
        if self.threads.hook.is_none() {
            let mut hooks =
                self.link.call("hooks/list", json!({"cwds": [self.shared.args.cwd.to_string_lossy()]})).await;
            self.threads.hook = Some(hooks.as_mut().ok().and_then(|hooks| self.take_own_hook(hooks)));
        }
        self.threads.hook.clone().flatten()
    }

    /// Removes our hook from the server's list. The interface would ask the user to trust it, and write that down.
    pub(super) fn take_own_hook(&self, listed: &mut Value) -> Option<Value> {
        let folders = listed.get_mut("data")?.as_array_mut()?.iter_mut();
        let lists = folders.filter_map(|folder| folder.get_mut("hooks")?.as_array_mut());
        let is_own =
            |hook: &mut Value| hook["source"] == "sessionFlags" && hook["command"] == *self.shared.hook_command;
        lists.flat_map(|hooks| hooks.extract_if(.., is_own)).last()
    }

    pub(super) async fn loaded(&mut self, response: &mut Value, method: &str, params: &Value) {
        if method == "thread/resume"
            && text(&response["error"]["message"]).contains("has an active writer")
            && let Some(result) = self.take_over(params).await
        {
            *response = json!({"id": response["id"], "result": result});
        }
        let (result, thread) = (&response["result"], &response["result"]["thread"]);
        let Some(id) = thread["id"].as_str().filter(|_| thread["parentThreadId"].is_null()) else { return };
        let folders = Folders { cwd: text(&result["cwd"]).into(), roots: result["runtimeWorkspaceRoots"].clone() };
        let is_lasting = thread["ephemeral"] != true;
        self.threads.opened.insert(id.into(), is_lasting.then_some(folders));
        // The model can have the interface open a thread in the background, with one of the interface's own tools.
        if is_lasting && !self.feed.items().any(|item| item["type"] == "dynamicToolCall") {
            self.show(id, method == "thread/start").await;
        }
    }

    /// Resumes a thread that another program has locked. If that is the agent of its session, opening the session
    /// stops it. Otherwise the interface says that the conversation is open in another app.
    async fn take_over(&mut self, params: &Value) -> Option<Value> {
        let id = text(&params["threadId"]);
        let read = self.link.call("thread/read", json!({"threadId": id})).await.ok()?;
        let thread = Some(&read["thread"]).filter(|thread| thread["parentThreadId"].is_null())?;
        self.announce(id, params["cwd"].as_str().unwrap_or(text(&thread["cwd"])), false).await;
        self.shared.desk.settled().await;
        for _ in 0..UNLOCK_TRIES {
            match self.link.call("thread/resume", params.clone()).await {
                Ok(result) => return Some(result),
                Err(_) => tokio::time::sleep(UNLOCK_PAUSE).await,
            }
        }
        None
    }

    /// Whether `turn/start` is for the conversation. The user may have gone back to a thread that was still open.
    pub(super) async fn is_prompt(&mut self, params: &Value) -> bool {
        let id = text(&params["threadId"]);
        if params["turnTrigger"] == "user" {
            self.show(id, false).await;
        }
        self.threads.current() == Some(id) && list(&params["input"]).next().is_some()
    }

    async fn show(&mut self, id: &str, is_new: bool) {
        let Some(Some(Folders { cwd, .. })) = self.threads.opened.get(id) else { return };
        if self.threads.current() == Some(id) {
            return;
        }
        self.announce(id, &cwd.clone(), is_new).await;
        self.threads.current = Some(id.into());
        *self.shared.front.lock() = Some(self.inbox.clone());
        if self.threads.hook == Some(None) {
            let message = phrase!(
                codex_hook_off,
                "Codex isn't running Longleash's hook, so your rules apply only to what it asks about."
            );
            self.shared.desk.notice(message);
        }
    }

    /// Moves the desk to the thread's session. No prompt is taken until the interface shows the thread.
    async fn announce(&mut self, id: &str, cwd: &str, is_new: bool) {
        let history = if is_new { None } else { Some(self.history(id).await) };
        self.leave_conversation().await;
        (self.threads.current, *self.shared.front.lock()) = (None, None);
        self.decline_waiting_offers();
        let desk = &self.shared.desk;
        desk.set_obstacle(Some(Obstacle::Starting));
        // A turn is still open if the interface has left it running, or has lost its connection.
        desk.ended(stop::CANCELLED);
        desk.opened(id, Some(cwd), history);
    }

    async fn history(&mut self, id: &str) -> Vec<Value> {
        let (mut turns, mut bytes, mut cursor) = (Vec::new(), 0, Value::Null);
        while bytes < HISTORY_BYTES {
            let params = json!({"threadId": id, "cursor": cursor, "limit": PAGE_TURNS, "sortDirection": "desc", "itemsView": "full"});
            // Codex refuses to list a thread in which nothing was said yet.
            let Ok(page) = self.link.call("thread/turns/list", params).await else { break };
            for turn in list(&page["data"]) {
                let updates: Vec<_> = list(&turn["items"]).filter_map(items::past).collect();
                bytes += updates.iter().map(|update| update.to_string().len()).sum::<usize>();
                turns.push(updates);
            }
            if page["nextCursor"].is_null() || page["nextCursor"] == cursor {
                break;
            }
            cursor = page["nextCursor"].clone();
        }
        turns.into_iter().rev().flatten().collect()
    }
}
