//! Delivering the notifications that belong to no call, such as list changes and resource updates, to clients.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{GetMeta, LoggingLevel, ServerNotification};
use rmcp::{Peer, RoleServer};
use tokio::sync::broadcast::{self, error::RecvError};

use super::server::Broadcast;
use super::token::TokenState;
use super::upstream::ResourceWatch;

/// What an old client has asked for with `logging/setLevel` and `resources/subscribe`.
#[derive(Default)]
pub struct NotificationFilter {
    pub log_level: Option<LoggingLevel>,
    /// By URI.
    pub resources: HashMap<String, ResourceWatch>,
}

impl NotificationFilter {
    fn allows(&self, notification: &ServerNotification) -> bool {
        match notification {
            ServerNotification::ResourceUpdatedNotification(update) => self.resources.contains_key(&update.params.uri),
            ServerNotification::LoggingMessageNotification(log) => {
                self.log_level.is_none_or(|least| is_at_least(log.params.level, least))
            }
            _ => true,
        }
    }
}

pub fn is_at_least(level: LoggingLevel, least: LoggingLevel) -> bool {
    level as u8 >= least as u8
}

/// Receives those of a server's notifications that are meant for one token.
pub struct NotificationReceiver {
    all: broadcast::Receiver<Broadcast>,
    upstreams: [Arc<str>; 2],
}

impl NotificationReceiver {
    pub fn new(token: &TokenState) -> Self {
        let upstreams = [token.own.id.clone(), token.shared.id.clone()];
        Self { all: token.own.server.notifications.subscribe(), upstreams }
    }

    pub async fn next(&mut self) -> Option<ServerNotification> {
        loop {
            match self.all.recv().await {
                Ok(mut sent) if sent.upstream.as_ref().is_none_or(|id| self.upstreams.contains(id)) => {
                    // This id names the gateway's subscription at the server, and means nothing to the client.
                    sent.notification.get_meta_mut().shift_remove("io.modelcontextprotocol/subscriptionId");
                    return Some(sent.notification);
                }
                Ok(_) | Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return None,
            }
        }
    }

    /// Sends an old client every notification that its filter allows.
    pub async fn forward_to(mut self, client: Peer<RoleServer>, filter: Arc<Mutex<NotificationFilter>>) {
        while let Some(notification) = self.next().await {
            if filter.lock().allows(&notification) {
                let _ = client.send_notification(notification).await;
            }
        }
    }
}
