//! Delayed prompts. A session's machine has no clock, so one task tells it when such a prompt is due.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::sleep;

use super::folders::SessionFolders;
use super::{QueueEdit, Request};
use crate::base::limits::DELAY_DAYS;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::store::queue::{self, DelayedPrompt};

/// A timer stands still while the computer sleeps, so the clock is read this often for as long as a prompt is delayed.
const CHECK_CLOCK_EVERY: Duration = Duration::from_secs(20);
/// The wait after a failure, as when a session is being moved or the database can't be written.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Checks a client's `notBefore`. A time that has passed means now, which is `None`.
pub fn delayed_until(not_before: Option<Timestamp>) -> Result<Option<Timestamp>, Refusal> {
    let now = Timestamp::now();
    match not_before {
        Some(time) if time.duration_since(now) > SignedDuration::from_hours(24 * DELAY_DAYS) => Err(Code::Invalid
            .because(phrase!(
                scheduled_too_late,
                "`notBefore` is {time}, but a prompt can wait for at most {delay_days} days.",
                time,
                delay_days = DELAY_DAYS
            ))),
        _ => Ok(not_before.filter(|time| *time > now)),
    }
}

pub async fn release_when_due(folders: SessionFolders) {
    let mut changes = queue::watch_delayed(&folders.store);
    loop {
        let wait = release_due(&folders).await.unwrap_or(Some(RETRY_AFTER));
        tokio::select! {
            () = folders.mailboxes.closing.cancelled() => return,
            Ok(()) = changes.changed() => {}
            () = sleep(wait.unwrap_or_default()), if wait.is_some() => {}
        }
    }
}

/// Returns how soon to look again, if any prompt is still delayed.
async fn release_due(folders: &SessionFolders) -> Result<Option<Duration>, Refusal> {
    let mut retry = None;
    for DelayedPrompt { session, id, not_before } in folders.store.read(queue::delayed).await? {
        let now = Timestamp::now();
        if not_before > now {
            let left = not_before.duration_since(now).unsigned_abs();
            return Ok(Some(left.min(retry.unwrap_or(CHECK_CLOCK_EVERY))));
        }
        // If the folder is gone for good, the prompt's turn fails, and that tells the user.
        let _ = folders.ensure(&session).await;
        let due = Request::EditQueue(QueueEdit::Due { id, now });
        if folders.mailboxes.post(&session, due, false).await.is_err() {
            retry = Some(RETRY_AFTER);
        }
    }
    Ok(retry)
}
