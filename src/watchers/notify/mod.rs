//! Notifies a user who is away from the app, by Web Push or a webhook, of events that it reads from the log.

mod client;
mod encryption;
mod notification;
mod outbox;
mod pull_request;
mod push;
mod triggers;
mod webhook;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::http::StatusCode;
use client::DeliveryClient;
pub use client::Receipt;
use notification::Notification;
use outbox::{Delivery, Outbox};
use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockReadGuard, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use crate::base::daemon_log::log;
use crate::base::limits::AT_DESK;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::config::{Config, Home, Secrets};
use crate::model::event::Seq;
use crate::network::RemoteAccess;
use crate::store::subscriptions::{self, Subscription};
use crate::store::{self, MustSurvive, Store, approvals, sessions};

/// How long a device counts as viewing a session. A visible app reports its presence more often than this.
const PRESENCE_TTL: Duration = Duration::from_secs(15);
/// How long a new daemon waits to hear whether someone is at a terminal.
const DESK_GRACE: Duration = Duration::from_secs(5);
/// A wait after each event, so that the clients that stream it are served first.
const EVENT_DELAY: Duration = Duration::from_millis(50);
const PRESENCE_CHECK_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_SECONDS: [u64; 5] = [1, 5, 30, 120, 600];
/// The most deliveries that may be in progress or waiting. Further notifications are dropped.
const MAX_DELIVERIES: usize = 1000;
/// How long a stopping daemon waits for the messages that it is sending.
const LAST_SENDS: Duration = Duration::from_secs(2);

pub struct Notifier {
    config: Arc<Config>,
    store: Store,
    remote: Arc<RemoteAccess>,
    secrets: Secrets,
    key: push::VapidKey,
    client: DeliveryClient,
    /// For each device, the session that it is viewing and when that report expires.
    presence: Mutex<HashMap<String, (String, Instant)>>,
    /// For each session whose terminal has someone at it, when that report expires.
    desks: Mutex<HashMap<String, Instant>>,
    delivery_slots: Arc<Semaphore>,
    /// Read while a message is sent and until that is stored. A stopping daemon locks it for good.
    sending: RwLock<()>,
}

#[derive(Clone)]
pub enum Recipient {
    Device(String),
    Webhook,
}

impl Recipient {
    fn device(&self) -> Option<&str> {
        match self {
            Self::Device(id) => Some(id),
            Self::Webhook => None,
        }
    }
}

impl Notifier {
    /// Starts the task that notifies of the events after `seq`, and of earlier ones that the last daemon didn't get to.
    pub fn start(
        home: &Home,
        config: Arc<Config>,
        store: Store,
        remote: Arc<RemoteAccess>,
        secrets: Secrets,
        seq: Seq,
    ) -> Arc<Self> {
        let in_terminals =
            store.read_inline(sessions::awake).unwrap_or_default().into_iter().filter(|it| it.terminal.is_some());
        let desks = Mutex::new(in_terminals.map(|it| (it.id, Instant::now() + DESK_GRACE)).collect());
        let notifier = Arc::new(Self {
            config,
            store,
            remote,
            secrets,
            key: push::VapidKey::new(home.push_key()),
            client: DeliveryClient::default(),
            presence: Mutex::default(),
            desks,
            delivery_slots: Arc::new(Semaphore::new(MAX_DELIVERIES)),
            sending: RwLock::default(),
        });
        tokio::spawn(notifier.clone().follow(seq));
        notifier
    }

    pub fn public_key(&self) -> Result<String, Refusal> {
        self.key.public().map_err(|error| {
            Code::Unavailable.because(phrase!(no_push_key, "There is no key for push: {error}.", error))
        })
    }

    pub async fn subscribe(&self, device: String, subscription: Subscription) -> Result<(), Refusal> {
        let checked = push::validate(&subscription, &self.config.current().push.services);
        checked
            .map_err(|error| Code::Invalid.because(phrase!(bad_subscription, "Can't push to that: {error}.", error)))?;
        Ok(self.store.write(MustSurvive::Kill, move |batch| subscriptions::set(batch, &device, &subscription)).await?)
    }

    pub fn note_presence(&self, device: String, session: Option<String>) {
        let mut presence = self.presence.lock();
        presence.retain(|other, (_, until)| *other != device && *until > Instant::now());
        presence.extend(session.map(|session| (device, (session, Instant::now() + PRESENCE_TTL))));
    }

    pub fn note_desk(&self, session: String, is_present: bool) {
        let mut desks = self.desks.lock();
        desks.retain(|other, until| *other != session && *until > Instant::now());
        desks.extend(is_present.then(|| (session, Instant::now() + AT_DESK)));
    }

    pub async fn test(&self, to: &Recipient) -> Receipt {
        self.send(to, &Notification::test()).await
    }

    /// Stops sending. The next daemon sends what is left, and repeats only a message whose receiver was slow to answer.
    pub async fn close(&self) {
        if let Ok(for_good) = timeout(LAST_SENDS, self.sending.write()).await {
            std::mem::forget(for_good);
        }
    }

    async fn follow(self: Arc<Self>, seq: Seq) {
        let mut changes = self.store.watch(None);
        let (mut outbox, undone) = match Outbox::open(self.store.clone(), seq).await {
            Ok(opened) => opened,
            Err(error) => return log(format_args!("No notifications will be sent. {error}")),
        };
        self.begin(undone).await;
        loop {
            let has_more = self.dispatch(&mut outbox).await.inspect_err(|error| log(error)).unwrap_or(false);
            if !has_more && changes.changed().await.is_err() {
                return;
            }
            sleep(EVENT_DELAY).await;
        }
    }

    /// Starts the deliveries for the next page of events. Returns whether there are more events to read.
    async fn dispatch(self: &Arc<Self>, outbox: &mut Outbox) -> store::Result<bool> {
        let devices = self.store.read_inline(subscriptions::list)?.into_iter().map(|(id, _)| Recipient::Device(id));
        let webhook = self.config.current().webhook.as_ref().map(|_| Recipient::Webhook);
        let (due, has_more) = outbox.take(&Vec::from_iter(devices.chain(webhook))).await?;
        self.begin(due).await;
        Ok(has_more)
    }

    async fn begin(self: &Arc<Self>, deliveries: Vec<Delivery>) {
        for Delivery { seq, to, notification } in deliveries {
            let Ok(slot) = self.delivery_slots.clone().try_acquire_owned() else {
                log(format_args!("A notification was dropped: {MAX_DELIVERIES} are waiting to be sent."));
                outbox::finish(&self.store, seq, to).await;
                continue;
            };
            let notifier = self.clone();
            tokio::spawn(async move {
                let _held = (slot, notifier.deliver(&to, &notification).await);
                outbox::finish(&notifier.store, seq, to).await;
            });
        }
    }

    /// Returns once the notification is delivered or given up. After a delivery, it still holds `sending`.
    async fn deliver(&self, to: &Recipient, notification: &Notification) -> Option<RwLockReadGuard<'_, ()>> {
        let is_current = || {
            notification
                .approval
                .as_ref()
                .is_none_or(|id| self.store.read_inline(|db| approvals::is_pending(db, id)).unwrap_or(true))
        };
        // A phone that was just locked still counts as viewing, so the delivery is delayed rather than dropped. A new
        // presence report proves that the user saw the event. Only a pending approval is then still delivered.
        while let Some(until) = self.viewing_until(to, notification) {
            sleep(PRESENCE_CHECK_INTERVAL).await;
            let was_seen = Instant::now() < until && self.viewing_until(to, notification) != Some(until);
            if was_seen && notification.approval.is_none() || !is_current() {
                return None;
            }
        }
        let mut pauses = RETRY_SECONDS.into_iter().map(Duration::from_secs);
        while is_current() {
            let sending = self.sending.read().await;
            let receipt = self.send(to, notification).await;
            let Some((asked, pause)) = receipt.retry.zip(pauses.next()) else {
                if !receipt.ok {
                    log(format_args!("A notification was not delivered. {}", receipt.detail));
                }
                return Some(sending);
            };
            drop(sending);
            sleep(asked.clamp(pause, Duration::from_hours(1))).await;
        }
        None
    }

    /// Until when the recipient counts as viewing the notification's session. For the webhook, any device counts.
    /// Someone at the session's terminal counts for every recipient.
    fn viewing_until(&self, to: &Recipient, notification: &Notification) -> Option<Instant> {
        let presence = self.presence.lock();
        let theirs = presence.iter().filter(|(device, _)| !matches!(to, Recipient::Device(id) if id != *device));
        let untils = theirs
            .filter(|(_, (session, _))| Some(session) == notification.session.as_ref())
            .map(|(_, (_, until))| *until);
        let at_desk = notification.session.as_ref().filter(|_| notification.is_shown_at_desk);
        let at_desk = at_desk.and_then(|session| self.desks.lock().get(session).copied());
        untils.chain(at_desk).max().filter(|until| *until > Instant::now())
    }

    async fn send(&self, to: &Recipient, notification: &Notification) -> Receipt {
        let settings = self.config.current();
        let sending = async {
            let Recipient::Device(device) = to else {
                let webhook = settings.webhook.as_ref().context(phrase!(no_webhook, "config.toml has no [webhook]"))?;
                let app = self.remote.addresses().swap_remove(0).url;
                return Ok(self.client.post(webhook::request(webhook, &self.secrets, &app, notification).await?).await);
            };
            let (subscription, waiting) = self.store.read_inline(|db| {
                let (approvals, sessions) = (approvals::count(db)?, sessions::count_with_attention(db)?);
                Ok((subscriptions::of(db, device)?, push::Waiting { approvals, sessions }))
            })?;
            let subscription = subscription
                .context(phrase!(not_subscribed, "this device has no subscription. Turn notifications on"))?;
            let request =
                push::request(&self.key, &settings.push.services, (device, &subscription), notification, waiting)?;
            let receipt = self.client.post(request).await;
            if let Some(StatusCode::NOT_FOUND | StatusCode::GONE) = receipt.status {
                let (device, endpoint) = (device.clone(), subscription.endpoint);
                self.store
                    .write(MustSurvive::Kill, move |batch| subscriptions::expire(batch, device, &endpoint))
                    .await?;
            }
            anyhow::Ok(receipt)
        };
        sending
            .await
            .unwrap_or_else(|error| Receipt::unsent(phrase!(nothing_sent, "Nothing was sent: {error}.", error)))
    }
}
