//! Reading a conversation that has been outside Longleash: collecting its replay, and opening a copy of it.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::RunReport;
use super::driver::{Driver, StopCause};
use super::fork::FORK;
use super::handshake::{LOAD, WakeFailures};
use super::options::Options;
use crate::base::limits::MIB;
use crate::base::phrase::{Phrase, phrase};
use crate::model::event::Opened;
use crate::model::update::Update;
use crate::process::Mask;

/// The oldest updates are left out of a longer replay.
const REPLAY_BYTES: usize = 32 * MIB;

#[derive(Default)]
pub struct Replay {
    /// Each update with its size as JSON.
    updates: VecDeque<(Update, usize)>,
    bytes: usize,
}

impl Replay {
    pub fn add(&mut self, update: Update) {
        let size = json!(update).to_string().len();
        self.bytes += size;
        // The chunks of a text are joined, so that a secret that spans two of them is masked.
        match self.updates.back_mut().and_then(|(last, bytes)| last.absorb(&update).then_some(bytes)) {
            Some(bytes) => *bytes += size,
            None => self.updates.push_back((update, size)),
        }
        while let Some((_, size)) = self.updates.pop_front_if(|_| self.bytes > REPLAY_BYTES) {
            self.bytes -= size;
        }
    }

    fn masked(self, mask: &Mask) -> Vec<Update> {
        let masked = |update: Update| match mask.value(&json!(update)) {
            Some(masked) => serde_json::from_value(masked).ok(),
            None => Some(update),
        };
        self.updates.into_iter().filter_map(|(update, _)| masked(update)).collect()
    }
}

impl Driver<'_> {
    /// Resumes or loads a conversation. What the agent replays is reported as its history if `is_wanted`.
    pub(super) async fn reopen(
        &mut self,
        method: &'static str,
        params: &Value,
        is_wanted: bool,
    ) -> Result<Result<Value, Phrase>, StopCause> {
        (self.replayed, self.replay) = (Some(0), is_wanted.then(Replay::default));
        let answer = self.call(method, params).await?;
        if let Ok(answer) = &answer {
            self.session = params["sessionId"].as_str().unwrap_or_default().into();
            self.options = Options::remembered(self.spec.memory.options.clone());
            self.options.learn(answer);
        }
        if method == LOAD {
            self.wait_for_replay_end().await?;
        }
        self.replayed = None;
        if let Some(replay) = self.replay.take().filter(|_| answer.is_ok()) {
            self.channels.report(RunReport::History(replay.masked(&self.channels.mask)));
        }
        Ok(answer)
    }

    /// Makes the agent's own copy of all of `original`, and reports its history. If the agent can't copy it, this only
    /// reports the history and gives `None`. The session then tells that history to a new conversation.
    pub(super) async fn open_copy(
        &mut self,
        original: &str,
        mut params: Value,
        failures: &mut WakeFailures,
    ) -> Result<Option<Opened>, StopCause> {
        params["sessionId"] = original.into();
        let mut opened = None;
        if self.forks.is_offered && !failures.has_failed(FORK) {
            let answer = self.reopen(FORK, &params, !self.capabilities.load_session).await?;
            match answer.as_ref().map(|answer| answer["sessionId"].as_str()) {
                Ok(Some(copy)) if copy != original => {
                    (self.session, params["sessionId"], opened) = (copy.into(), copy.into(), Some(Opened::Fork));
                }
                Ok(_) => {
                    _ = failures
                        .record(FORK, &phrase!(fork_without_id, "it answered `session/fork` with no new `sessionId`"))
                }
                Err(cause) => _ = failures.record(FORK, cause),
            }
        }
        let can_load = self.capabilities.load_session && !failures.has_failed(LOAD);
        let is_read =
            can_load && self.reopen(LOAD, &params, true).await?.map_err(|cause| failures.record(LOAD, &cause)).is_ok();
        // After an earlier run, the session has the history already.
        if opened.is_none() && !is_read && self.spec.memory.agent_session.is_none() && self.spec.fence.is_none() {
            return Err(StopCause::Refused(phrase!(
                cant_copy_session,
                "it can't copy that session: {causes}",
                causes = failures.causes()
            )));
        }
        if opened.is_none() {
            self.options = Options::default();
        }
        Ok(opened)
    }
}
