//! Subscribing to resource updates and list changes at a server of either era.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{
    SubscribeRequest, SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequest, UnsubscribeRequestParams,
};
use rmcp::service::Subscription;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::connection::{ActiveSubscriptions, ServerConnection};
use super::error::UpstreamError;

const ACKNOWLEDGE_TIMEOUT: Duration = Duration::from_secs(5);
const FIRST_RETRY_DELAY: Duration = Duration::from_secs(1);

/// How many clients are subscribed to each resource, by URI.
#[derive(Default)]
pub struct WatchedResources(Mutex<BTreeMap<String, usize>>);

impl WatchedResources {
    pub fn add(&self, uris: &[String]) {
        uris.iter().for_each(|uri| *self.0.lock().entry(uri.clone()).or_default() += 1);
    }

    pub fn remove(&self, uris: &[String]) {
        let mut counts = self.0.lock();
        uris.iter().for_each(|uri| _ = counts.entry(uri.clone()).and_modify(|count| *count -= 1));
        counts.retain(|_, count| *count > 0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Subscribes and unsubscribes at the server until the connection has exactly the watched resources.
    pub async fn apply_to(&self, connection: &Arc<ServerConnection>) -> Result<(), UpstreamError> {
        let mut active = connection.subscribed.lock().await;
        let wanted = BTreeSet::from_iter(self.0.lock().keys().cloned());
        if !connection.is_up() {
            return Ok(());
        }
        if !connection.is_new() {
            for uri in &active.resources - &wanted {
                active.resources.remove(&uri);
                let _ = connection.fetch(UnsubscribeRequest::new(UnsubscribeRequestParams::new(uri)).into()).await;
            }
            let mut outcome = Ok(());
            for uri in &wanted - &active.resources {
                match connection.fetch(SubscribeRequest::new(SubscribeRequestParams::new(&uri)).into()).await {
                    Ok(_) => _ = active.resources.insert(uri),
                    Err(error) => outcome = Err(error),
                }
            }
            return outcome;
        }
        let mut filter =
            SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().resources_list_changed().build();
        filter.resource_subscriptions = (!wanted.is_empty()).then(|| wanted.iter().cloned().collect());
        let filter = filter.supported_by(&connection.info.capabilities);
        if filter != SubscriptionFilter::new() && (active.listener.is_none() || active.resources != wanted) {
            // The new stream is opened before the previous one is closed, so that no notification is lost in between.
            let (stream, connection) = (listen(connection, &filter).await, connection.clone());
            let listener = tokio::spawn(async move {
                connection.ended.run_until_cancelled(keep_listening(&connection, stream, filter)).await;
            });
            *active = ActiveSubscriptions { resources: wanted, listener: Some(AbortOnDropHandle::new(listener)) };
        }
        Ok(())
    }
}

async fn listen(connection: &ServerConnection, filter: &SubscriptionFilter) -> Option<Subscription> {
    timeout(ACKNOWLEDGE_TIMEOUT, connection.peer.listen(filter.clone())).await.ok()?.ok()
}

/// Reopens the stream whenever it ends. The notifications on it are delivered by the router, not here.
async fn keep_listening(connection: &ServerConnection, mut stream: Option<Subscription>, filter: SubscriptionFilter) {
    let mut delay = FIRST_RETRY_DELAY;
    loop {
        if let Some(mut stream) = stream {
            while let Ok(Some(_)) = stream.next().await {}
        }
        sleep(delay).await;
        delay = (delay * 2).min(Duration::from_mins(1));
        stream = listen(connection, &filter).await;
        // A list may have changed while no stream was open.
        if stream.is_some() {
            connection.router.invalidate_lists("");
        }
    }
}
