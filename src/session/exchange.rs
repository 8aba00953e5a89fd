//! How far a session and its run's host have got with each other. It is stored with each commit, so that the next
//! daemon sends the host what it may have missed, and is sent what this one had not stored.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::machine::Machine;
use crate::agent::RunCommand;
use crate::store::runs::{RunChange, StoredRun};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exchange {
    /// The run's id, or `None` while the session has no agent.
    #[serde(skip)]
    pub run: Option<String>,
    /// The number of the last report that the machine has had.
    #[serde(skip)]
    pub handled: u64,
    /// The number of the last command.
    pub commanded: u64,
    /// The last commands, which the host is not yet known to have had.
    unheard: VecDeque<RunCommand>,
}

#[derive(Serialize, Deserialize)]
struct State<M, E> {
    machine: M,
    exchange: E,
    /// The machine's current turn, where the store can read it to show the session.
    turn: Option<String>,
}

impl Exchange {
    pub fn for_run(run: String) -> Self {
        Self { run: Some(run), ..Self::default() }
    }

    /// Reads what [`Self::row`] stored. The machine has yet to be completed from the log.
    pub fn read(stored: &StoredRun) -> serde_json::Result<(Machine, Self)> {
        let State { machine, exchange, .. } = serde_json::from_str(&stored.state)?;
        Ok((machine, Self { run: stored.run.clone(), handled: stored.handled, ..exchange }))
    }

    /// Gives the command its number.
    pub fn number(&mut self, command: &RunCommand) -> u64 {
        self.unheard.push_back(match command {
            // What the user typed into a form is never stored. If it doesn't arrive, the host asks again.
            RunCommand::Respond { request, result } if !result["content"].is_null() => {
                RunCommand::Respond { request: request.clone(), result: Value::Null }
            }
            other => other.clone(),
        });
        self.commanded += 1;
        self.commanded
    }

    pub fn unheard(&self) -> impl Iterator<Item = (u64, RunCommand)> {
        (self.commanded + 1 - self.unheard.len() as u64..).zip(self.unheard.clone())
    }

    pub fn note_report(&mut self, number: u64, heard: u64) {
        self.handled = self.handled.max(number);
        let left = usize::try_from(self.commanded.saturating_sub(heard)).unwrap_or(usize::MAX);
        self.unheard.drain(..self.unheard.len().saturating_sub(left));
    }

    /// The session's row as it should be now.
    pub fn row(&self, machine: &Machine) -> serde_json::Result<RunChange> {
        if machine.is_asleep() {
            return Ok(RunChange::Asleep);
        }
        let turn = machine.current_turn().map(Into::into);
        let state = serde_json::to_string(&State { machine, exchange: self, turn })?.into();
        Ok(RunChange::State { run: self.run.clone(), handled: self.handled, state })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_that_the_first_daemon_with_hosts_stored_is_still_read() {
        let stored = include_str!("../../testkit/releases/hosts/state.jsonl");
        crate::agent::host::assert_still_read::<State<Machine, Exchange>>(stored);
    }
}
