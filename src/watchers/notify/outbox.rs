//! Which deliveries the log calls for. They are stored until they are done, so that they outlive the daemon.

use rusqlite::Connection;

use super::Recipient;
use super::notification::Notification;
use super::triggers::notification_for;
use crate::base::limits;
use crate::model::event::Seq;
use crate::store::{self, MustSurvive, Store, deliveries, devices, log};

pub struct Delivery {
    /// The event that the notification is about.
    pub seq: Seq,
    pub to: Recipient,
    pub notification: Notification,
}

pub struct Outbox {
    store: Store,
    /// The log has been read up to here.
    seq: Seq,
    /// Whether the store has a position. It has none while there is nobody to notify, so that nothing piles up.
    has_position: bool,
}

impl Outbox {
    /// Goes on where the last daemon stopped, or else after `newest`. Also returns the deliveries that it left undone.
    pub async fn open(store: Store, newest: Seq) -> store::Result<(Self, Vec<Delivery>)> {
        let (position, stored) = store.read(|db| Ok((deliveries::position(db)?, deliveries::list(db)?))).await?;
        let mut undone = Vec::new();
        for (seq, device, event) in stored {
            let to = device.map_or(Recipient::Webhook, Recipient::Device);
            match store.read_inline(|db| notification_for(db, &event))? {
                Some(notification) => undone.push(Delivery { seq, to, notification }),
                None => finish(&store, seq, to).await,
            }
        }
        Ok((Self { store, seq: position.unwrap_or(newest), has_position: position.is_some() }, undone))
    }

    /// The deliveries for the next page of events, and whether there are more events to read.
    pub async fn take(&mut self, recipients: &[Recipient]) -> store::Result<(Vec<Delivery>, bool)> {
        let (seq, due, has_more) = self.store.read_inline(|db| self.read(db, recipients))?;
        let position = (!recipients.is_empty()).then_some(seq);
        // Most events call for nothing, and so cost no commit. The next daemon reads those again.
        if !due.is_empty() || position.is_some() != self.has_position {
            let rows = Vec::from_iter(due.iter().map(|it| (it.seq, it.to.clone())));
            let saving = self.store.write(MustSurvive::Kill, move |batch| {
                rows.iter().try_for_each(|(seq, to)| deliveries::add(batch, *seq, to.device()))?;
                deliveries::set_position(batch, position)
            });
            // On a full disk the user is still notified.
            if saving.await.is_ok() {
                self.has_position = position.is_some();
            }
        }
        self.seq = seq;
        Ok((due, has_more))
    }

    fn read(&self, db: &Connection, recipients: &[Recipient]) -> store::Result<(Seq, Vec<Delivery>, bool)> {
        if recipients.is_empty() {
            return Ok((log::newest(db)?, Vec::new(), false));
        }
        let (page, mut due) = (log::after(db, None, self.seq, limits::PAGE)?, Vec::new());
        for event in &page {
            let Some(notification) = notification_for(db, &event.json)? else { continue };
            // The device that caused the event is skipped, unless another device has the same name.
            let mut causes = devices::list(db, "")?;
            causes.retain(|(_, device)| Some(&device.name) == notification.by.as_ref());
            let is_cause = |to: &Recipient| matches!(&causes[..], [(_, it)] if to.device() == Some(&it.id));
            let others = recipients.iter().filter(|to| !is_cause(to)).cloned();
            due.extend(others.map(|to| Delivery { seq: event.seq, to, notification: notification.clone() }));
        }
        Ok((page.last().map_or(self.seq, |event| event.seq), due, log::is_full(&page, limits::PAGE)))
    }
}

/// Forgets a delivery that was made or given up. If that fails, the worst outcome is a repeated notification.
pub async fn finish(store: &Store, seq: Seq, to: Recipient) {
    let _ = store.write(MustSurvive::Kill, move |batch| deliveries::remove(batch, seq, to.device())).await;
}
