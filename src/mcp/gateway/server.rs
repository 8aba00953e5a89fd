//! What all callers of one server have in common.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use rmcp::model::{ServerNotification, ToolListChangedNotification};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::cache::Cache;
use crate::config::ServerSettings;
use crate::mcp::remote::Dialer;
use crate::process::Launcher;
use crate::session::agents::Agents;
use crate::store::Store;

/// A listener that falls further behind misses some.
const NOTICES: usize = 64;

/// What it takes to start or dial a server.
#[derive(Clone)]
pub struct Means {
    pub agents: Agents,
    pub dialer: Arc<Dialer>,
    /// Where accepted tools are recorded. A command that runs with no daemon has no store.
    pub store: Option<Store>,
    pub(super) tasks: TaskTracker,
}

impl Means {
    pub fn new(agents: Agents, dialer: Arc<Dialer>, store: Option<Store>) -> Self {
        Self { agents, dialer, store, tasks: TaskTracker::new() }
    }

    pub fn launcher(&self) -> &Launcher {
        &self.agents.launcher
    }

    /// Waits for the links that were told to end.
    pub async fn close(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// What a server says outside any call.
#[derive(Clone)]
pub struct Notice {
    /// The id of the upstream whose callers it is for. None is everyone.
    pub from: Option<Arc<str>>,
    pub notification: ServerNotification,
}

pub struct Server {
    pub name: String,
    pub means: Means,
    epoch: Mutex<Epoch>,
    pub notices: broadcast::Sender<Notice>,
    /// The lists whose `cacheScope` is public.
    pub public: Cache,
    /// Holds a token for each live link.
    pub running: TaskTracker,
    /// By the pattern of tools that each is for, and its size.
    budgets: Mutex<HashMap<(String, NonZeroU32), DefaultDirectRateLimiter>>,
}

/// The time in which a server is reached in one way.
#[derive(Clone)]
pub struct Epoch {
    pub settings: Arc<ServerSettings>,
    sign_ins: u64,
    /// Set once it has turned down the other era.
    pub only_new: Option<bool>,
    pub over: CancellationToken,
}

impl Server {
    pub fn new(name: &str, settings: Arc<ServerSettings>, means: &Means) -> Arc<Self> {
        let epoch =
            Epoch { settings, sign_ins: means.dialer.generation(name), only_new: None, over: Default::default() };
        Arc::new(Self {
            name: name.into(),
            means: means.clone(),
            epoch: epoch.into(),
            notices: broadcast::Sender::new(NOTICES),
            public: Cache::default(),
            running: TaskTracker::new(),
            budgets: Mutex::default(),
        })
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch.lock().clone()
    }

    pub fn speaks_only(&self, is_new: Option<bool>) {
        self.epoch.lock().only_new = is_new;
    }

    /// A change of the rules alone restarts nothing.
    pub fn adopt(&self, settings: Arc<ServerSettings>) {
        let (mut epoch, sign_ins) = (self.epoch.lock(), self.means.dialer.generation(&self.name));
        if Arc::ptr_eq(&epoch.settings, &settings) && epoch.sign_ins == sign_ins {
            return;
        }
        let old = std::mem::replace(&mut epoch.settings, settings.clone());
        let is_over = epoch.sign_ins != sign_ins || !old.is_reached_like(&settings);
        if is_over {
            epoch.over.cancel();
            *epoch = Epoch { settings: settings.clone(), sign_ins, only_new: None, over: Default::default() };
            self.public.clear();
        }
        if is_over || old.tools != settings.tools {
            self.announce_tools();
        }
    }

    pub fn announce_tools(&self) {
        let _ = self.notices.send(Notice { from: None, notification: ToolListChangedNotification::default().into() });
    }

    pub fn idle(&self) -> Duration {
        let own = self.epoch.lock().settings.idle_seconds;
        own.map_or_else(|| self.means.agents.limits().idle, |seconds| Duration::from_secs(seconds.get().into()))
    }

    /// Counts a call. The error is the limit that it would pass.
    pub fn count(&self, settings: &ServerSettings, tool: &str) -> Result<(), NonZeroU32> {
        let of_tool = settings.tool_calls_per_minute.iter().filter(|(pattern, _)| pattern.matches(tool));
        let of_tool = of_tool.map(|(pattern, limit)| (pattern.as_str(), *limit));
        // The server's comes last, so that one tool past its limit doesn't use up the others' calls.
        of_tool.chain(settings.calls_per_minute.map(|limit| ("", limit))).try_for_each(|(pattern, limit)| {
            let mut budgets = self.budgets.lock();
            let budget = budgets.entry((pattern.into(), limit));
            budget.or_insert_with(|| RateLimiter::direct(Quota::per_minute(limit))).check().map_err(|_| limit)
        })
    }
}
