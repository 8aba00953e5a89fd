//! The commands that an agent has left running, found among its processes, as most agents don't list them.

use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use super::driver::Driver;
use crate::model::event::{Task, TaskKind};
use crate::platform::{self, ProcessIdentity, ProcessInfo};
use crate::process::{Family, LeftCommand};

/// A turn's short-lived helpers have ended by then, and a queued prompt has begun.
const AFTER_TURN: Duration = Duration::from_secs(1);
/// How often the listed commands are checked. With none listed, nothing is.
const RECHECK: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Leftovers {
    listed: Vec<(ProcessIdentity, String)>,
    due: Option<Instant>,
    /// Whether there may be commands that are not listed yet.
    is_stale: bool,
    /// The process table is read on another thread, so that a prompt never waits for it.
    scan: Option<JoinHandle<Vec<ProcessInfo>>>,
}

/// What [`Leftovers::next`] has waited for.
pub enum LeftoverEvent {
    Due,
    Scanned(Vec<ProcessInfo>),
}

impl Leftovers {
    pub fn listed(&self) -> impl Iterator<Item = Task> {
        self.listed.iter().map(|(process, title)| Task {
            id: task_id(*process),
            kind: TaskKind::Command,
            title: title.clone(),
            stoppable: true,
        })
    }

    pub fn look_soon(&mut self) {
        (self.due, self.is_stale) = (Some(Instant::now() + AFTER_TURN), true);
    }

    /// Gives `None` at once if there is nothing to wait for. Cancel-safe.
    pub async fn next(&mut self) -> Option<LeftoverEvent> {
        if let Some(scan) = &mut self.scan {
            let processes = scan.await;
            self.scan = None;
            return processes.ok().map(LeftoverEvent::Scanned);
        }
        sleep_until(self.due?).await;
        self.due = None;
        Some(LeftoverEvent::Due)
    }

    pub async fn stop(&mut self, id: &str, family: &mut Family) {
        let Some(&(process, _)) = self.listed.iter().find(|(process, _)| task_id(*process) == id) else { return };
        let members = family.members().await;
        family.left_commands(&members).into_iter().filter(|it| it.includes(process)).for_each(LeftCommand::end);
        self.look_soon();
    }

    /// A command keeps its first title, although the program that its shell runs may change.
    fn list(&mut self, commands: impl Iterator<Item = LeftCommand>) {
        let entry = |command: LeftCommand| {
            let known = self.listed.iter().find(|(process, _)| command.includes(*process));
            known.cloned().unwrap_or_else(|| (command.first(), command.title()))
        };
        self.listed = commands.map(entry).collect();
    }
}

impl Driver<'_> {
    pub(super) fn on_leftover_event(&mut self, event: LeftoverEvent) {
        // During a turn, a command that was left running can't be told from one that the agent waits for.
        let is_idle = self.is_between_turns() && !self.activity.is_working();
        let leftovers = &mut self.leftovers;
        match event {
            LeftoverEvent::Due => {
                let is_gone = |(listed, _): &mut (ProcessIdentity, String)| {
                    platform::identify(listed.pid).is_none_or(|process| !process.is(*listed))
                };
                // What a command started may outlive it.
                leftovers.is_stale |= leftovers.listed.extract_if(.., is_gone).count() > 0;
                if is_idle && std::mem::take(&mut leftovers.is_stale) {
                    leftovers.scan = Some(self.process.family.scan());
                }
            }
            LeftoverEvent::Scanned(processes) if is_idle && !leftovers.is_stale => {
                let members = self.process.family.pick_from(processes);
                // An agent that lists its own commands doesn't know those that have left their shell.
                let is_unlisted = |command: &LeftCommand| command.is_orphan || !self.claude_tasks.are_stoppable;
                leftovers.list(self.process.family.left_commands(&members).into_iter().filter(is_unlisted));
            }
            LeftoverEvent::Scanned(_) => {}
        }
        if !leftovers.listed.is_empty() {
            leftovers.due.get_or_insert(Instant::now() + RECHECK);
        }
        self.report_tasks();
    }
}

fn task_id(process: ProcessIdentity) -> String {
    format!("pid-{}", process.pid)
}
