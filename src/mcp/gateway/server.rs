//! The state that all callers of one server share: its settings, rate limits, notifications and public lists.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ServerCapabilities, ServerNotification,
    ToolListChangedNotification,
};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::cache::ListCache;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::config::ServerSettings;
use crate::mcp::remote::Dialer;
use crate::session::agents::Agents;
use crate::store::Store;

/// A client that falls further behind than this misses some notifications.
const NOTIFICATION_BUFFER: usize = 64;

/// What is needed to start a local server or to connect to a remote one.
#[derive(Clone)]
pub struct ServerConnector {
    pub agents: Agents,
    pub dialer: Arc<Dialer>,
    /// Where accepted tools are recorded. A command that runs with no daemon has no store.
    pub store: Option<Store>,
    /// The tasks that open and supervise connections.
    pub(super) tasks: TaskTracker,
}

impl ServerConnector {
    pub fn new(agents: Agents, dialer: Arc<Dialer>, store: Option<Store>) -> Self {
        Self { agents, dialer, store, tasks: TaskTracker::new() }
    }

    /// The current settings of the server `name`.
    pub(super) fn settings(&self, name: &str) -> Result<Arc<ServerSettings>, Refusal> {
        let config = &self.agents.config;
        config.current().mcp.get(name).cloned().ok_or_else(|| {
            let broken = config
                .error()
                .map(|error| phrase!(settings_not_in_force, "The latest settings are not in force: {error}", error));
            let fix = broken.unwrap_or_else(|| phrase!(list_servers, "`longleash mcp list` lists them."));
            Code::NotFound.because(phrase!(no_such_server, "There is no MCP server {name:?}. {fix}", name, fix))
        })
    }

    /// Waits until all connections have closed. The caller must have told them to end.
    pub async fn close(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// A notification that belongs to no call.
#[derive(Clone)]
pub struct Broadcast {
    /// The id of the upstream whose clients get the notification, or `None` for all clients of the server.
    pub upstream: Option<Arc<str>>,
    pub notification: ServerNotification,
}

pub struct ServerState {
    pub name: String,
    pub connector: ServerConnector,
    epoch: Mutex<Epoch>,
    pub notifications: broadcast::Sender<Broadcast>,
    /// The lists whose `cacheScope` is public.
    pub public_lists: ListCache,
    /// Counts the live connections.
    pub running: TaskTracker,
    /// By tool pattern and calls per minute. The limit for the whole server has an empty pattern.
    rate_limiters: Mutex<HashMap<(String, NonZeroU32), DefaultDirectRateLimiter>>,
}

/// A period during which a server is reached in the same way. It ends when a setting such as the command or the URL
/// changes, or when the user signs in or out. Its connections, approvals and parked calls end with it.
#[derive(Clone)]
pub struct Epoch {
    pub settings: Arc<ServerSettings>,
    sign_ins: u64,
    /// Set once the server has rejected one era: true if it speaks only the new one, false if only the old one.
    pub only_new: Option<bool>,
    pub ended: CancellationToken,
}

impl ServerState {
    pub fn new(name: &str, settings: Arc<ServerSettings>, connector: &ServerConnector) -> Arc<Self> {
        let epoch =
            Epoch { settings, sign_ins: connector.dialer.generation(name), only_new: None, ended: Default::default() };
        Arc::new(Self {
            name: name.into(),
            connector: connector.clone(),
            epoch: epoch.into(),
            notifications: broadcast::Sender::new(NOTIFICATION_BUFFER),
            public_lists: ListCache::default(),
            running: TaskTracker::new(),
            rate_limiters: Mutex::default(),
        })
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch.lock().clone()
    }

    pub fn remember_era(&self, is_new: bool) {
        self.epoch.lock().only_new = Some(is_new);
    }

    /// Starts a new epoch if the server is reached differently. A change of the rules alone restarts nothing.
    pub fn apply_settings(&self, settings: Arc<ServerSettings>) {
        let (mut epoch, sign_ins) = (self.epoch.lock(), self.connector.dialer.generation(&self.name));
        if Arc::ptr_eq(&epoch.settings, &settings) && epoch.sign_ins == sign_ins {
            return;
        }
        let old = std::mem::replace(&mut epoch.settings, settings.clone());
        let is_over = epoch.sign_ins != sign_ins || !old.is_reached_like(&settings);
        if is_over {
            epoch.sign_ins = sign_ins;
            self.renew(&mut epoch);
        }
        if is_over || old.tools != settings.tools {
            self.announce_tools();
        }
    }

    pub fn reconnect(&self) {
        self.renew(&mut self.epoch.lock());
        self.announce_tools();
    }

    fn renew(&self, epoch: &mut Epoch) {
        std::mem::take(&mut epoch.ended).cancel();
        epoch.only_new = None;
        self.public_lists.invalidate("");
    }

    pub fn announce_tools(&self) {
        let notification = ToolListChangedNotification::default().into();
        let _ = self.notifications.send(Broadcast { upstream: None, notification });
    }

    /// Tells one upstream's clients to fetch their lists again. A list that was declared as fixed is left out.
    pub fn announce_lists(&self, upstream: &Arc<str>, known: &ServerCapabilities) {
        let prompts = known.prompts.as_ref().filter(|it| it.list_changed == Some(true));
        let resources = known.resources.as_ref().filter(|it| it.list_changed == Some(true));
        let notifications = [
            known.tools.as_ref().map(|_| ToolListChangedNotification::default().into()),
            prompts.map(|_| PromptListChangedNotification::default().into()),
            resources.map(|_| ResourceListChangedNotification::default().into()),
        ];
        for notification in notifications.into_iter().flatten() {
            let _ = self.notifications.send(Broadcast { upstream: Some(upstream.clone()), notification });
        }
    }

    pub fn idle_timeout(&self) -> Duration {
        let own = self.epoch.lock().settings.idle_seconds;
        own.map_or_else(|| self.connector.agents.limits().idle, |seconds| Duration::from_secs(seconds.get().into()))
    }

    /// Counts a call against the rate limits. The error is the limit that the call would exceed.
    pub fn count_call(&self, settings: &ServerSettings, tool: &str) -> Result<(), NonZeroU32> {
        let of_tool = settings.tool_calls_per_minute.iter().filter(|(pattern, _)| pattern.matches(tool));
        let of_tool = of_tool.map(|(pattern, limit)| (pattern.as_str(), *limit));
        // The server's limit is checked last, so that a tool that is over its own limit doesn't use up the server's.
        of_tool.chain(settings.calls_per_minute.map(|limit| ("", limit))).try_for_each(|(pattern, limit)| {
            let mut rate_limiters = self.rate_limiters.lock();
            let limiter = rate_limiters.entry((pattern.into(), limit));
            limiter.or_insert_with(|| RateLimiter::direct(Quota::per_minute(limit))).check().map_err(|_| limit)
        })
    }
}
