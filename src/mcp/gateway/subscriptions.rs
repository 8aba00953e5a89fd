//! Hearing of changes from a server of either era, and telling a client of either.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    GetMeta, ServerNotification, SubscribeRequest, SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequest,
    UnsubscribeRequestParams,
};
use rmcp::service::Subscription;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::Line;
use super::connection::{Link, Profile};
use super::error::Setback;
use super::server::Notice;
use super::upstream::Upstream;

const ACKNOWLEDGED_WITHIN: Duration = Duration::from_secs(5);
const LISTEN_AGAIN: Duration = Duration::from_secs(1);

/// What a link has asked its server to tell it.
#[derive(Default)]
pub struct Following {
    resources: BTreeSet<String>,
    /// With a new server.
    listening: Option<AbortOnDropHandle<()>>,
}

/// While it lasts, the server is subscribed to for these resources, and kept awake.
pub struct Watch {
    upstream: Arc<Upstream>,
    resources: Vec<String>,
}

impl Upstream {
    pub(super) async fn watch(self: &Arc<Self>, profile: &Profile, resources: Vec<String>) -> Result<Watch, Setback> {
        resources.iter().for_each(|uri| *self.subscribers.lock().entry(uri.clone()).or_default() += 1);
        let watch = Watch { upstream: self.clone(), resources };
        let link = if watch.resources.is_empty() { self.any(profile).await? } else { self.awake(profile).await? };
        link.follow(self).await?;
        Ok(watch)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let (upstream, mut subscribers) = (self.upstream.clone(), self.upstream.subscribers.lock());
        self.resources.iter().for_each(|uri| _ = subscribers.entry(uri.clone()).and_modify(|count| *count -= 1));
        subscribers.retain(|_, count| *count > 0);
        tokio::spawn(async move {
            for link in upstream.links() {
                let _ = link.follow(&upstream).await;
            }
        });
    }
}

impl Link {
    /// Brings its subscriptions into line with what is watched.
    pub(super) async fn follow(self: &Arc<Self>, upstream: &Upstream) -> Result<(), Setback> {
        let mut following = self.following.lock().await;
        let wanted = upstream.watched();
        if !self.is_up() {
            return Ok(());
        }
        if !self.is_new() {
            for uri in &following.resources - &wanted {
                following.resources.remove(&uri);
                let _ = self.fetch(UnsubscribeRequest::new(UnsubscribeRequestParams::new(uri)).into()).await;
            }
            let mut outcome = Ok(());
            for uri in &wanted - &following.resources {
                match self.fetch(SubscribeRequest::new(SubscribeRequestParams::new(&uri)).into()).await {
                    Ok(_) => _ = following.resources.insert(uri),
                    Err(setback) => outcome = Err(setback),
                }
            }
            return outcome;
        }
        let mut filter =
            SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().resources_list_changed().build();
        filter.resource_subscriptions = (!wanted.is_empty()).then(|| wanted.iter().cloned().collect());
        let filter = filter.supported_by(&self.info.capabilities);
        if filter != SubscriptionFilter::new() && (following.listening.is_none() || following.resources != wanted) {
            // The last one ends only once this one has begun, so that nothing falls between them.
            let (link, first) = (self.clone(), self.listen(&filter).await);
            let listening = async move { _ = link.ended.run_until_cancelled(link.keep_listening(first, filter)).await };
            *following =
                Following { resources: wanted, listening: Some(AbortOnDropHandle::new(tokio::spawn(listening))) };
        }
        Ok(())
    }

    async fn listen(&self, filter: &SubscriptionFilter) -> Option<Subscription> {
        timeout(ACKNOWLEDGED_WITHIN, self.peer.listen(filter.clone())).await.ok()?.ok()
    }

    /// The switchboard takes the notices. This only sees to it that there is a stream for them.
    async fn keep_listening(&self, mut stream: Option<Subscription>, filter: SubscriptionFilter) {
        let mut wait = LISTEN_AGAIN;
        loop {
            if let Some(mut stream) = stream {
                while let Ok(Some(_)) = stream.next().await {}
            }
            sleep(wait).await;
            wait = (wait * 2).min(Duration::from_mins(1));
            stream = self.listen(&filter).await;
            if stream.is_some() {
                self.board.drop_lists("");
            }
        }
    }
}

/// The notices that are for one token.
pub struct Notices {
    all: broadcast::Receiver<Notice>,
    upstreams: [Arc<str>; 2],
}

impl Notices {
    pub fn of(line: &Line) -> Self {
        Self { all: line.own.server.notices.subscribe(), upstreams: [line.own.id.clone(), line.shared.id.clone()] }
    }

    pub async fn next(&mut self) -> Option<ServerNotification> {
        loop {
            match self.all.recv().await {
                Ok(Notice { from, mut notification }) if from.as_ref().is_none_or(|id| self.upstreams.contains(id)) => {
                    notification.get_meta_mut().shift_remove("io.modelcontextprotocol/subscriptionId");
                    return Some(notification);
                }
                Ok(_) | Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return None,
            }
        }
    }
}
