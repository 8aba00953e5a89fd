//! The connections to a server that one token uses, or that all tokens use if the server is `shared`. A connection is
//! opened at first use, and again after it has ended.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::{Peer, RoleServer};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::connection::ServerConnection;
use super::error::UpstreamError;
use super::handshake::Handshake;
use super::profile::ClientProfile;
use super::server::{ServerConnector, ServerState};
use super::subscriptions::WatchedResources;
use super::supervisor::Supervisor;
use crate::base::phrase::{Phrase, phrase};
use crate::base::random;
use crate::base::refusal::Fault;
use crate::config::ServerSettings;

/// The least time between two starts of a server that is restarted for its subscribers.
const RESTART_INTERVAL: Duration = Duration::from_secs(5);

type ConnectResult = Result<Arc<ServerConnection>, UpstreamError>;

pub struct Upstream {
    pub(super) id: Arc<str>,
    pub(super) server: Arc<ServerState>,
    /// The session's folder, if this upstream serves one session.
    folder: Mutex<Option<String>>,
    is_shared: bool,
    /// Oldest first. There are several only if the clients differ in era or capabilities.
    connections: Mutex<Vec<Arc<ServerConnection>>>,
    /// Locked while a connection is opened. It keeps the last failure, which is shared with callers that were waiting.
    opening: tokio::sync::Mutex<Option<(Instant, UpstreamError)>>,
    watched: WatchedResources,
    /// The old client that connected last. It gets the questions that the server asks outside any call.
    pub(super) old_client: watch::Sender<Option<Peer<RoleServer>>>,
    ended: CancellationToken,
}

/// While this exists, the gateway stays subscribed to these resources and keeps their server running.
pub struct ResourceWatch {
    upstream: Arc<Upstream>,
    uris: Vec<String>,
}

impl Drop for ResourceWatch {
    fn drop(&mut self) {
        let upstream = self.upstream.clone();
        upstream.watched.remove(&self.uris);
        tokio::spawn(async move {
            for connection in upstream.connections() {
                let _ = upstream.watched.apply_to(&connection).await;
            }
        });
    }
}

impl Upstream {
    pub(super) fn new(
        server: Arc<ServerState>,
        folder: Option<String>,
        is_shared: bool,
        ended: CancellationToken,
    ) -> Arc<Self> {
        let (id, (connections, opening, watched, old_client)) = (random::id().into(), Default::default());
        Arc::new(Self {
            id,
            server,
            folder: folder.into(),
            is_shared,
            connections,
            opening,
            watched,
            old_client,
            ended,
        })
    }

    /// An upstream that shares nothing with the gateway's clients, for the doctor.
    pub fn standalone(
        connector: &ServerConnector,
        name: &str,
        settings: Arc<ServerSettings>,
        folder: Option<String>,
        ended: CancellationToken,
    ) -> Arc<Self> {
        let folder = folder.filter(|_| !settings.shared);
        Self::new(ServerState::new(name, settings, connector), folder, true, ended)
    }

    fn folder(&self) -> Option<String> {
        self.folder.lock().clone()
    }

    /// A connection for another folder finishes its requests, gets no more, and is closed once it is idle.
    pub(super) fn move_to(&self, folder: &str) {
        if self.folder.lock().replace(folder.into()).is_some_and(|previous| previous != folder)
            && let Some(connection) = self.connections().pop()
        {
            self.server.announce_lists(&self.id, &connection.info.capabilities);
        }
    }

    pub(super) fn connections(&self) -> Vec<Arc<ServerConnection>> {
        self.connections.lock().clone()
    }

    /// The connection that serves a client with this profile, or that last did. It may have ended.
    pub(super) fn last_connection(&self, profile: &ClientProfile) -> Option<Arc<ServerConnection>> {
        let (epoch, folder) = (self.server.epoch(), self.folder());
        // A remote server gets a connection for each era. A local one doesn't: a second process would split its state.
        let is_any_era = epoch.settings.url.is_none() || epoch.only_new.is_some();
        let serves = |connection: &&Arc<ServerConnection>| {
            !connection.epoch.ended.is_cancelled()
                && connection.folder == folder
                && (is_any_era || connection.is_new() == profile.is_new())
                && (self.is_shared || connection.was_told_of(&profile.capabilities))
        };
        self.connections.lock().iter().filter(serves).max_by_key(|connection| connection.is_up()).cloned()
    }

    /// Like [`Self::connect`], but an ended connection will do. For callers that only read what the server reported.
    pub async fn last_or_connect(self: &Arc<Self>, profile: &ClientProfile) -> ConnectResult {
        match self.last_connection(profile) {
            Some(connection) => Ok(connection),
            None => self.connect(profile).await,
        }
    }

    /// Returns a live connection for a client with this profile, and opens one if there is none.
    pub(super) async fn connect(self: &Arc<Self>, profile: &ClientProfile) -> ConnectResult {
        if let Some(connection) = self.last_connection(profile).filter(|connection| connection.is_up()) {
            connection.mark_used();
            return Ok(connection);
        }
        // In its own task, a slow start continues after the client has timed out, and then serves the client's retry.
        let opening = self.server.connector.tasks.spawn(self.clone().open(profile.clone()));
        opening.await.unwrap_or_else(|error| {
            Err(Fault::new(Phrase::of(error), phrase!(our_bug, "This is a bug in Longleash.")).into())
        })
    }

    /// The future is boxed because it is recursive: `supervise` calls `connect` again.
    fn open(self: Arc<Self>, mut profile: ClientProfile) -> BoxFuture<'static, ConnectResult> {
        Box::pin(async move {
            let (waiting_since, mut last_failure) = (Instant::now(), self.opening.lock().await);
            if let Some((_, error)) = last_failure.as_ref().filter(|(at, _)| *at > waiting_since) {
                return Err(error.clone());
            }
            if self.ended.is_cancelled() {
                return Err(Fault::new(
                    phrase!(token_ended, "its token has ended, or the daemon is stopping"),
                    phrase!(connect_again, "Connect again."),
                )
                .into());
            }
            let previous = self.last_connection(&profile);
            if let Some(connection) = previous.as_ref().filter(|connection| connection.is_up()) {
                return Ok(connection.clone());
            }
            // One client's roots must not decide what a shared server does for the others.
            profile.capabilities.roots.take_if(|_| self.is_shared);
            let folder = self.folder();
            let handshake = Handshake {
                server: &self.server,
                profile: &profile,
                folder: folder.as_deref(),
                upstream_id: &self.id,
                old_client: (!self.is_shared).then(|| self.old_client.subscribe()),
                ended: &self.ended,
            };
            let supervisor = handshake.run().await.map_err(UpstreamError::Failed);
            let supervisor = supervisor.inspect_err(|error| *last_failure = Some((Instant::now(), error.clone())))?;
            let connection = supervisor.connection.clone();
            self.server.connector.tasks.spawn(self.clone().supervise(supervisor));
            if previous.is_some() {
                connection.router.invalidate_lists("");
            }
            self.connections.lock().retain(|connection| connection.is_up());
            self.connections.lock().push(connection.clone());
            let _ = self.watched.apply_to(&connection).await;
            Ok(connection)
        })
    }

    /// Runs a connection to its end, and restarts the server for any subscribers: they make no call that would.
    async fn supervise(self: Arc<Self>, supervisor: Supervisor) {
        let (started, profile) = (Instant::now(), supervisor.connection.profile.clone());
        let folder = supervisor.connection.folder.clone();
        if !supervisor.run(|| !self.watched.is_empty() && folder == self.folder()).await {
            return;
        }
        // This task is not tracked, so that the daemon's shutdown doesn't wait for its delays.
        tokio::spawn(async move {
            let mut delay = RESTART_INTERVAL;
            sleep_until(started + delay).await;
            while !self.ended.is_cancelled() && !self.watched.is_empty() && self.connect(&profile).await.is_err() {
                delay = (delay * 2).min(Duration::from_mins(10));
                sleep(delay).await;
            }
        });
    }

    pub(super) async fn watch(
        self: &Arc<Self>,
        profile: &ClientProfile,
        uris: Vec<String>,
    ) -> Result<ResourceWatch, UpstreamError> {
        self.watched.add(&uris);
        let watch = ResourceWatch { upstream: self.clone(), uris };
        let connection =
            if watch.uris.is_empty() { self.last_or_connect(profile).await? } else { self.connect(profile).await? };
        self.watched.apply_to(&connection).await?;
        Ok(watch)
    }
}
