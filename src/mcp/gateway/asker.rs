//! The client's side of one request.

use std::sync::Arc;

use rmcp::model::{ClientCapabilities, ProtocolVersion, RequestMetaObject};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use tokio::sync::{Notify, SetOnce};
use tokio_util::sync::CancellationToken;

use super::link::Profile;

/// What `rmcp` knows of a request, in a form that a call can have before `rmcp` has seen it.
pub struct Asker {
    pub profile: Profile,
    pub meta: RequestMetaObject,
    pub cancelled: CancellationToken,
    peer: SetOnce<Peer<RoleServer>>,
    wants_peer: Notify,
}

impl Asker {
    pub fn new(
        version: ProtocolVersion,
        offered: ClientCapabilities,
        meta: RequestMetaObject,
        cancelled: CancellationToken,
    ) -> Arc<Self> {
        // Tasks and other extensions have methods that don't pass the gate, so they are not claimed.
        let mut capabilities = ClientCapabilities::default();
        (capabilities.roots, capabilities.sampling, capabilities.elicitation) =
            (offered.roots, offered.sampling, offered.elicitation);
        let profile = Profile { version, capabilities };
        Arc::new(Self { profile, meta, cancelled, peer: SetOnce::new(), wants_peer: Notify::new() })
    }

    pub fn of(context: &RequestContext<RoleServer>) -> Arc<Self> {
        let version = context.protocol_version().unwrap_or(Profile::default().version);
        let offered = context.client_capabilities().unwrap_or_default();
        let asker = Self::new(version, offered, context.meta.clone(), context.ct.clone());
        asker.connect(context.peer.clone());
        asker
    }

    /// The way to say anything but the answer. A call on the shortcut waits here until it is handed to `rmcp`.
    pub async fn peer(&self) -> &Peer<RoleServer> {
        self.wants_peer.notify_one();
        self.peer.wait().await
    }

    pub async fn until_peer_is_wanted(&self) {
        self.wants_peer.notified().await;
    }

    pub fn connect(&self, peer: Peer<RoleServer>) {
        let _ = self.peer.set(peer);
    }
}
