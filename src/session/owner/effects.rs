//! Carrying out the machine's effects, once its facts are stored.

use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::Owner;
use crate::agent::host::NumberedReport;
use crate::agent::{ResumeState, RunReport};
use crate::base::phrase::Phrase;
use crate::base::random;
use crate::model::event::Fact;
use crate::session::checkpoints;
use crate::session::exchange::Exchange;
use crate::session::machine::{Effect, Input, Timer};
use crate::session::runs::LiveRun;
use crate::session::slots::SlotState;

/// How often to check whether the command that keeps an agent awake has ended.
const CHECK_COMMANDS_EVERY: Duration = Duration::from_secs(30);

/// The effects of some steps of the machine: the facts to store, and what to do afterwards.
#[derive(Default)]
pub struct Outcome {
    pub facts: Vec<Fact>,
    actions: Vec<Effect>,
    /// Each command's run and number, in the order of `actions`.
    addresses: Vec<(Option<String>, u64)>,
}

impl Outcome {
    /// A new run and each command go into `exchange` now, so that they are stored with the facts that caused them.
    pub fn add(&mut self, effects: Vec<Effect>, exchange: &mut Exchange) {
        for effect in effects {
            match &effect {
                Effect::Start(_) => *exchange = Exchange::for_run(random::id()),
                Effect::OpenTerminal(run) => *exchange = Exchange::for_run(run.id.clone()),
                Effect::Agent(command) => self.addresses.push((exchange.run.clone(), exchange.number(command))),
                _ => {}
            }
            match effect {
                Effect::Log(fact) => self.facts.push(fact),
                action => self.actions.push(action),
            }
        }
    }
}

impl Owner {
    pub(super) fn perform(&mut self, Outcome { actions, addresses, .. }: Outcome) {
        let tokens = self.live.iter().flat_map(|live| &live.tokens);
        tokens.for_each(|token| *token.token_session.mode.lock() = self.machine.permission_mode());
        let mut addresses = addresses.into_iter();
        for action in actions {
            let (services, id) = (self.services.clone(), self.id.clone());
            match action {
                Effect::Start(memory) => self.start_run(memory),
                Effect::OpenTerminal(run) => self.live = Some(services.runs.attach_terminal(&run, &id, &self.place)),
                Effect::Agent(command) => {
                    // The run may have ended in the same commit, and another taken its place.
                    let address = addresses.next().filter(|(run, _)| *run == self.exchange.run);
                    if let Some((live, (_, number))) = self.live.as_ref().zip(address) {
                        live.link.send(number, command);
                    }
                }
                Effect::Checkpoint { since } => {
                    let taking = tokio::spawn(async move {
                        checkpoints::take(&services.store, &services.repos, &id, since.as_deref()).await
                    });
                    self.work
                        .spawn(async { Input::Checkpointed(taking.await.unwrap_or_else(|it| Err(Phrase::of(it)))) });
                }
                Effect::Judge(calls) => {
                    let tokens = self.live.iter().flat_map(|live| &live.tokens);
                    let servers = Vec::from_iter(tokens.map(|token| token.saved.clone()));
                    let (place, is_at_desk) = (self.place.clone(), self.machine.is_at_desk());
                    // Judging runs SQL, walks folders and parses shell lines, which would hold up every session.
                    let judging = spawn_blocking(move || {
                        calls.iter().map(|call| services.rules.judge(&id, &place, &servers, is_at_desk, call)).collect()
                    });
                    self.work.spawn(async { Input::Judged(judging.await.unwrap_or_default()) });
                }
                Effect::Log(_) | Effect::SaveRules { .. } => {}
            }
        }
        self.set_timer();
    }

    /// Starts the run that is on record, if there is one.
    pub(super) fn start_run(&mut self, memory: ResumeState) {
        let Some(run) = &self.exchange.run else { return };
        if let Some(opened) = self.fence_watch.openings(self.services.rules.settings(), &self.place) {
            self.machine.start_fenced(opened);
        }
        match self.services.runs.start(run, &self.id, &self.place, memory) {
            Ok(live) => self.live = Some(live),
            Err(failure) => self.reports.push_back(NumberedReport::local(RunReport::Exited { failure: Some(failure) })),
        }
    }

    fn set_timer(&mut self) {
        let running = self.timer.take();
        let Some(LiveRun { limits, slot, .. }) = &self.live else { return };
        let (wanted, now) = (self.machine.timer(), Instant::now());
        slot.set(match wanted {
            _ if self.machine.is_leaving() => SlotState::Leaving,
            Some(Timer::Idle) => SlotState::IdleSince(now.into_std()),
            _ => SlotState::Busy,
        });
        self.timer = wanted.map(|timer| match (&timer, running) {
            (Timer::Cancel(_), Some((running, deadline))) if running == timer => (timer, deadline),
            (Timer::Cancel(_), _) => (timer, now + limits.cancel),
            // Any input at all, such as an update between turns, starts the idle time again.
            (Timer::Idle, _) => (timer, now + limits.idle),
            (Timer::KeptAwake, _) => (timer, now + limits.idle.min(CHECK_COMMANDS_EVERY)),
        });
    }
}
