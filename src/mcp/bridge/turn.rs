//! Following a caller's prompt through a session's log, to learn whether its turn has ended and how.

use crate::base::refusal::Refusal;
use crate::model::event::{Delivery, Fact, NoticeCode, Status, stop};
use crate::model::progress::{PromptOutcome, PromptProgress};
use crate::store::agent_replies::Bookmark;
use crate::store::sessions::Session;
use crate::store::{Store, log};

pub struct DelegatedTurn {
    session: String,
    /// The `seq` up to which the log has been read.
    after: u64,
    progress: PromptProgress,
    /// The ids of a person's prompts that interrupt the turn, such as the reason for a denial. The caller's work
    /// continues in their turns, so those are followed next. One that joins the turn needs no following.
    steers: Vec<String>,
    /// Whether the turn was cancelled for one of `steers`, which has yet to start.
    awaits_steer: bool,
    /// Notices to pass on to the caller even if the turn succeeds.
    pub caveats: Vec<String>,
    /// Where in the log the agent's answer begins.
    pub start: Option<Bookmark>,
    pub is_waiting: bool,
    pub outcome: Option<PromptOutcome>,
}

impl DelegatedTurn {
    /// `seq` is that of the prompt's event in the log.
    pub fn of(session: &Session, prompt: String, seq: u64) -> Self {
        let (is_waiting, progress) = (session.status == Status::Waiting, PromptProgress::of(prompt));
        Self {
            session: session.id.clone(),
            after: seq - 1,
            progress,
            steers: Vec::new(),
            awaits_steer: false,
            caveats: Vec::new(),
            start: None,
            is_waiting,
            outcome: None,
        }
    }

    pub fn is_about(&self, prompt: &str) -> bool {
        self.progress.turn() == prompt
    }

    pub async fn catch_up(mut self, store: &Store) -> Result<Self, Refusal> {
        let reading = store.read(move |db| {
            loop {
                let page = log::without_updates(db, &self.session, self.after)?;
                let Some(last) = page.last() else { return Ok(self) };
                self.after = last.seq;
                for (seq, fact) in page.iter().filter_map(|event| Some((event.seq, event.fact()?))) {
                    if self.apply(seq, fact) {
                        return Ok(self);
                    }
                }
            }
        });
        Ok(reading.await?)
    }

    /// Applies one event. Returns true once no later event can change the outcome.
    fn apply(&mut self, seq: u64, fact: Fact) -> bool {
        if let Fact::TurnStarted { prompt_id, .. }
        | Fact::PromptJoined { prompt_id, .. }
        | Fact::PromptRemoved { prompt_id } = &fact
            && let Some(steer) = self.steers.extract_if(.., |steer| steer == prompt_id).last()
            && self.awaits_steer
            && (!matches!(fact, Fact::PromptRemoved { .. }) || self.steers.is_empty())
        {
            (self.progress, self.awaits_steer) = (PromptProgress::queued(steer), false);
        }
        self.outcome = self.progress.follow(&fact).or(self.outcome.take());
        match fact {
            Fact::Status { status } => self.is_waiting = status == Status::Waiting,
            Fact::QueueHeld if self.progress.is_running() => self.steers.clear(),
            // A person may release a prompt that was held.
            Fact::QueueReleased => self.outcome = None,
            Fact::Prompt(prompt) if prompt.delivery != Delivery::Queue && prompt.not_before.is_none() => {
                self.steers.push(prompt.prompt_id)
            }
            Fact::Notice(notice) if notice.code == NoticeCode::ContextLost => self.caveats.push(notice.message.into()),
            Fact::Notice(notice) if notice.code == NoticeCode::NoAnswer && self.progress.is_running() => {
                self.caveats.push(notice.message.into());
            }
            Fact::TurnStarted { prompt_id, .. } if self.is_about(&prompt_id) => self.start = Some(Bookmark::after(seq)),
            Fact::PromptJoined { prompt_id, .. } if prompt_id == self.progress.prompt => {
                self.start = Some(Bookmark::after(seq))
            }
            Fact::TurnEnded { prompt_id, stop_reason, .. } if self.is_about(&prompt_id) => {
                if stop_reason != stop::CANCELLED || self.steers.is_empty() {
                    return true;
                }
                // Which of the interrupting prompts runs first is known only when it starts.
                (self.progress, self.awaits_steer, self.outcome) = (PromptProgress::queued(String::new()), true, None);
            }
            Fact::PromptRemoved { prompt_id } => return self.is_about(&prompt_id),
            _ => {}
        }
        false
    }
}
