//! One connection to a server, from its start to its sleep or crash.

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{ClientCapabilities, LoggingLevel, ProtocolVersion, ServerPeerInfo};
use rmcp::service::RunningService;
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::process::{LAST_WORDS, Local};
use super::router::{StandIn, Switchboard};
use super::server::Epoch;
use super::subscriptions::Following;
use super::tools::Tools;
use super::upstream::Upstream;
use crate::process::Mask;

/// What a caller can do, which is all that we claim to a server.
#[derive(Clone)]
pub struct Profile {
    pub version: ProtocolVersion,
    pub capabilities: ClientCapabilities,
}

impl Profile {
    pub fn is_new(&self) -> bool {
        !self.version.has_initialize()
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self { version: ProtocolVersion::V_2025_11_25, capabilities: ClientCapabilities::default() }
    }
}

/// Once it has ended, it is still good for what it knew: listing a sleeping server's tools doesn't wake it.
pub struct Link {
    pub(super) peer: Peer<RoleClient>,
    pub info: Arc<ServerPeerInfo>,
    pub(super) profile: Profile,
    pub(super) board: Arc<Switchboard>,
    pub(super) epoch: Epoch,
    pub mask: Mask,
    pub(super) ended: CancellationToken,
    /// How its process ended.
    pub(super) ending: SetOnce<String>,
    last_used: Mutex<Instant>,
    /// What an old server was last told.
    pub(super) log_level: Mutex<Option<LoggingLevel>>,
    pub(super) following: tokio::sync::Mutex<Following>,
    /// As last listed, however long ago.
    pub(super) tools: Mutex<Option<Arc<Tools>>>,
}

impl Link {
    /// After the handshake.
    pub(super) fn start(
        upstream: &Arc<Upstream>,
        service: RunningService<RoleClient, StandIn>,
        local: Option<Local>,
        profile: Profile,
        epoch: Epoch,
        mask: Mask,
    ) -> Arc<Self> {
        let link = Arc::new(Self {
            peer: service.peer().clone(),
            info: service.peer_info().expect("a handshake has ended"),
            profile,
            board: service.service().1.clone(),
            epoch,
            mask,
            ended: upstream.ended.child_token(),
            ending: SetOnce::new(),
            last_used: Instant::now().into(),
            log_level: None.into(),
            following: Default::default(),
            tools: None.into(),
        });
        upstream.server.means.tasks.spawn(link.clone().keep(upstream.clone(), service, local));
        link
    }

    async fn keep(
        self: Arc<Self>,
        upstream: Arc<Upstream>,
        service: RunningService<RoleClient, StandIn>,
        mut local: Option<Local>,
    ) {
        let (running, started, stop) = (upstream.server.running.token(), Instant::now(), service.cancellation_token());
        let mut closed = std::pin::pin!(futures_util::future::maybe_done(service.waiting()));
        let exited = async {
            let Some(local) = &mut local else { return std::future::pending().await };
            let _ = local.child.wait().await;
            // Its last answer may be unread, and what it started may hold its stdout open.
            sleep(LAST_WORDS).await;
        };
        let has_crashed = tokio::select! {
            () = &mut closed => true,
            () = exited => true,
            () = self.until_idle(&upstream) => false,
            () = self.ended.cancelled() => false,
            () = self.epoch.over.cancelled() => false,
        };
        self.ended.cancel();
        stop.cancel();
        let ending = match &mut local {
            Some(local) if has_crashed => local.ending().await,
            _ => String::new(),
        };
        let _ = self.ending.set(ending);
        let _ = timeout(LAST_WORDS, closed).await;
        if let Some(local) = &mut local {
            // One that ends by itself when its stdin closes gets to tidy up.
            let _ = timeout(LAST_WORDS, local.child.wait()).await;
            local.family.end().await;
        }
        drop(running);
        if has_crashed || self.epoch.over.is_cancelled() {
            upstream.revive(self.profile.clone(), started);
        }
    }

    async fn until_idle(&self, upstream: &Upstream) {
        loop {
            let idle = upstream.server.idle();
            let left = idle.saturating_sub(self.last_used.lock().elapsed());
            if left.is_zero() && !self.board.is_busy() && upstream.watched().is_empty() {
                return;
            }
            sleep(if left.is_zero() { idle } else { left }).await;
        }
    }

    pub(super) fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    pub fn is_new(&self) -> bool {
        !self.info.protocol_version.has_initialize()
    }

    pub(super) fn is_up(&self) -> bool {
        !self.ended.is_cancelled() && !self.epoch.over.is_cancelled() && !self.peer.is_transport_closed()
    }

    /// An old server hears only once what its client can do.
    pub(super) fn was_told_of(&self, capabilities: &ClientCapabilities) -> bool {
        fn covers(told: &Value, wanted: &Value) -> bool {
            let mut wanted = wanted.as_object().into_iter().flatten();
            !told.is_null() && wanted.all(|(name, wanted)| covers(&told[name], wanted))
        }
        let told = &self.profile.capabilities;
        self.is_new() || told == capabilities || covers(&json!(told), &json!(capabilities))
    }
}
