//! Devices' push subscriptions.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Batch, Result, all, json};
use crate::config::Language;
use crate::model::event::Fact;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Subscription {
    pub endpoint: String,
    pub keys: SubscriptionKeys,
    /// The origin of the app that opens when the user taps a notification.
    pub app: String,
    pub language: Language,
    /// If true, a notification says only what kind of thing happened, which keeps content off the lock screen.
    pub private: bool,
    pub allow_button: bool,
}

/// The subscription's encryption keys, in base64url as the browser provides them.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SubscriptionKeys {
    pub p256dh: String,
    pub auth: String,
}

/// Also replaces any row with the same endpoint: a browser that pairs again keeps it, and must not be notified twice.
pub fn set(batch: &Batch, device: &str, subscription: &Subscription) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO subscriptions SELECT id, ?2, ?3 FROM devices WHERE id = ?1";
    batch.execute(sql, params![device, subscription.endpoint, serde_json::to_string(subscription)?])
}

pub fn remove(batch: &Batch, device: &str) -> Result<()> {
    batch.execute("DELETE FROM subscriptions WHERE device = ?", [device])
}

/// Removes a subscription that its push service calls dead, unless the device has replaced it meanwhile.
pub fn expire(batch: &mut Batch, device: String, endpoint: &str) -> Result<()> {
    if of(&batch.db, &device)?.is_none_or(|current| current.endpoint != endpoint) {
        return Ok(());
    }
    remove(batch, &device)?;
    batch.log(None, Fact::PushExpired { device_id: device })
}

/// Every subscription, with its device's id.
pub fn list(db: &Connection) -> Result<Vec<(String, Subscription)>> {
    all(db, "SELECT device, body FROM subscriptions", [], |row| Ok((row.get("device")?, json(row, "body")?)))
}

pub fn of(db: &Connection, device: &str) -> Result<Option<Subscription>> {
    Ok(list(db)?.into_iter().find(|(id, _)| id == device).map(|(_, subscription)| subscription))
}
