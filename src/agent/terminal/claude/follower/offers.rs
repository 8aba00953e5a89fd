//! Delivers a prompt from elsewhere. Claude Code's hook for a prompt confirms that it has arrived.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep};

use super::{Done, Follower};
use crate::agent::terminal::Offer;
use crate::agent::terminal::claude::screen::View;
use crate::agent::terminal::claude::typing;
use crate::base::phrase::phrase;
use crate::model::event::{Obstacle, stop};

const HOOK_WITHIN: Duration = Duration::from_secs(30);
/// Most slash commands run no hook, so they are given less time.
const COMMAND_HOOK_WITHIN: Duration = Duration::from_secs(3);

pub struct Delivery {
    offer: Offer,
    /// Whether Enter has been pressed. A prompt that is reported before that is the user's own.
    is_entered: Arc<AtomicBool>,
    job: AbortHandle,
}

pub enum Outcome {
    Declined(Obstacle),
    /// It was entered, and no hook came.
    Unconfirmed,
    /// It was a slash command that opened a dialog, which we have closed.
    OpenedDialog,
}

impl Follower {
    pub(super) fn offer(&mut self, offer: Offer) {
        if let Some(obstacle) = self.obstacle(&self.desk.console.read(View::of)).filter(|_| !self.is_typing()) {
            return self.desk.declined(obstacle);
        }
        let (console, is_entered) = (self.desk.console.clone(), Arc::new(AtomicBool::new(false)));
        let (id, pastes, entered) = (offer.id.clone(), typing::pastes(&offer.text, &offer.files), is_entered.clone());
        // In mid-turn, a dialog may be Claude's own request.
        let (is_command, is_idle) = (is_command(&offer.text), !self.turn.is_busy);
        let job = self.jobs.spawn(async move {
            let began = Instant::now();
            if let Err(obstacle) = typing::submit(&console, &pastes, entered).await {
                return Done::Typed { offer: id, outcome: Outcome::Declined(obstacle) };
            }
            sleep(if is_command { COMMAND_HOOK_WITHIN } else { HOOK_WITHIN }).await;
            let had_dialog = is_command && is_idle && typing::close_dialog(&console, began.elapsed()).await;
            Done::Typed { offer: id, outcome: if had_dialog { Outcome::OpenedDialog } else { Outcome::Unconfirmed } }
        });
        self.delivery = Some(Delivery { offer, is_entered, job });
    }

    pub(super) fn take_entered_offer(&mut self) -> Option<Offer> {
        let delivery = self.delivery.take_if(|delivery| delivery.is_entered.load(Ordering::Relaxed))?;
        delivery.job.abort();
        Some(delivery.offer)
    }

    pub(super) fn on_typed(&mut self, id: &str, outcome: Outcome) {
        let Some(Delivery { offer, .. }) = self.delivery.take_if(|delivery| delivery.offer.id == id) else { return };
        let report = match outcome {
            Outcome::Declined(obstacle) => return self.desk.declined(obstacle),
            Outcome::OpenedDialog => {
                Ok(phrase!(opens_a_dialog, "That command opens a dialog, so it works only in the terminal."))
            }
            Outcome::Unconfirmed if is_command(&offer.text) => {
                Ok(phrase!(command_entered, "The command was entered. Its output is in the terminal."))
            }
            Outcome::Unconfirmed => Err(phrase!(
                typing_unconfirmed,
                "The prompt was typed into the terminal, but Claude Code didn't confirm it."
            )),
        };
        // To offer it again might run it twice.
        drop(self.desk.prompted(&offer.text, Some(id)));
        match report {
            Err(cause) if !self.turn.is_busy => return self.desk.failed(cause),
            Ok(notice) | Err(notice) => self.desk.notice(notice),
        }
        if !self.turn.is_busy {
            self.desk.ended(stop::END_TURN);
        }
    }
}

/// Whether this looks like a slash command, and not like a path.
fn is_command(text: &str) -> bool {
    text.split_whitespace().next().and_then(|word| word.strip_prefix('/')).is_some_and(|name| !name.contains('/'))
}
