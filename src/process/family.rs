//! A family: the process of an agent, an MCP server or a tunnel, and every process that it started.
//!
//! Agents run commands in process sessions of their own, and those commands can outlive their parents. So a member is
//! recognised by its parent, its process group, or a variable that it inherited. A process whose environment can't be
//! read is recognised by the process session that it shares with a member.

use std::collections::HashSet;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::process::Child;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::left_command::{LeftCommand, has_outlived_its_parent};
use crate::platform::{self, ProcessIdentity, ProcessInfo, Signal};

/// The environment variable that every member inherits. Its value is the id of the run.
pub const MARK: &str = "LONGLEASH_RUN";
/// How long to wait for a signal to take effect.
const GRACE: Duration = Duration::from_secs(2);

/// A persistent list of the families that may be running. If the daemon is killed, the next daemon ends them.
#[async_trait]
pub trait Ledger: Send + Sync {
    async fn remember(&self, run: &str, leader: Option<ProcessIdentity>) -> anyhow::Result<()>;
    async fn forget(&self, run: &str) -> anyhow::Result<()>;

    /// The process id of the daemon that keeps this list. It is in no family, even if an agent's command started it.
    fn keeper(&self) -> u32 {
        std::process::id()
    }
}

/// A ledger that records nothing, for a CLI command that runs without a daemon.
pub struct NoLedger;

#[async_trait]
impl Ledger for NoLedger {
    async fn remember(&self, _: &str, _: Option<ProcessIdentity>) -> anyhow::Result<()> {
        Ok(())
    }

    async fn forget(&self, _: &str) -> anyhow::Result<()> {
        Ok(())
    }
}

pub struct Family {
    ledger: Arc<dyn Ledger>,
    run: String,
    /// The first process's group. `None` if the id may have been reused since, as after a restart of the daemon.
    group: Option<u32>,
    known: HashSet<ProcessIdentity>,
    /// The process sessions in which members were last seen.
    sessions: HashSet<u32>,
    /// When its first process started. Nothing older can belong to it.
    began: Option<u64>,
    /// The members that ran before the first prompt: the agent itself, and its tool servers.
    baseline: Vec<ProcessInfo>,
}

/// The names of the processes that an agent has started since it became ready.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProcessSurvey {
    /// These look like commands: they left the agent's process groups, or outlived their parent.
    pub commands: Vec<String>,
    /// These look like parts of the agent, such as a tool server that was slow to start.
    pub others: Vec<String>,
}

impl Family {
    /// Spawns the first process of a new family. `run` is the value of [`MARK`] in the command's environment.
    pub async fn spawn(command: Command, ledger: &Arc<dyn Ledger>, run: &str) -> anyhow::Result<(Child, Self)> {
        // Recording first ensures that a killed daemon never leaves a process that the next daemon can't find.
        ledger.remember(run, None).await?;
        let child = match tokio::process::Command::from(command).kill_on_drop(true).spawn() {
            Ok(child) => child,
            Err(error) => {
                let _ = ledger.forget(run).await;
                return Err(error.into());
            }
        };
        // With the pid on record, the process is found even if it clears its environment.
        let (group, leader) = (child.id(), child.id().and_then(platform::identify));
        let _ = ledger.remember(run, leader).await;
        Ok((child, Self::new(ledger.clone(), run.into(), leader, group)))
    }

    pub fn new(ledger: Arc<dyn Ledger>, run: String, leader: Option<ProcessIdentity>, group: Option<u32>) -> Self {
        let (known, began) = (leader.into_iter().collect(), leader.map(|it| it.started));
        Self { ledger, run, group, known, sessions: HashSet::new(), began, baseline: Vec::new() }
    }

    pub async fn record_baseline(&mut self) {
        self.baseline = self.members().await;
    }

    pub async fn survey(&mut self) -> ProcessSurvey {
        let members = self.members().await;
        let is_command = |process: &&ProcessInfo| {
            self.baseline.iter().all(|old| old.group != process.group)
                || has_outlived_its_parent(process, &members, &self.baseline)
        };
        let (commands, others): (Vec<_>, Vec<_>) = members
            .iter()
            .filter(|member| self.baseline.iter().all(|old| !old.identity.is(member.identity)))
            .partition(is_command);
        let names = |processes: Vec<&ProcessInfo>| {
            processes.iter().map(|process| format!("{} (pid {})", process.name, process.identity.pid)).collect()
        };
        ProcessSurvey { commands: names(commands), others: names(others) }
    }

    /// Lists the live members. It also remembers them, since a member whose parent exits may have no other link to us.
    pub async fn members(&mut self) -> Vec<ProcessInfo> {
        let processes = self.scan().await.expect("listing processes does not panic");
        self.pick_from(processes)
    }

    /// Reads the process table on another thread.
    pub fn scan(&self) -> JoinHandle<Vec<ProcessInfo>> {
        let mark = format!("{MARK}={}", self.run);
        tokio::task::spawn_blocking(move || platform::processes(&mark))
    }

    pub fn left_commands(&self, members: &[ProcessInfo]) -> Vec<LeftCommand> {
        LeftCommand::among(members, &self.baseline)
    }

    /// The members in the result of a [`Self::scan`].
    pub fn pick_from(&mut self, mut others: Vec<ProcessInfo>) -> Vec<ProcessInfo> {
        others.retain(|process| ![std::process::id(), self.ledger.keeper()].contains(&process.identity.pid));
        let is_member = |process: &mut ProcessInfo| {
            process.marked
                || self.group.is_some() && process.group == self.group
                || self.known.iter().any(|known| known.is(process.identity))
        };
        let mut members: Vec<_> = others.extract_if(.., is_member).collect();
        // If a process outside the family has a remembered session's id as its pid, the id has been reused.
        self.sessions.retain(|&session| others.iter().all(|process| process.identity.pid != session));
        let is_young = |process: &ProcessInfo| self.began.is_some_and(|began| process.identity.started + 1 >= began);
        let may_be_ours = |process: &ProcessInfo| process.is_opaque && is_young(process);
        let mut sessions = HashSet::new();
        let mut next = 0;
        loop {
            members.extend(others.extract_if(.., |process| {
                may_be_ours(process) && process.session.is_some_and(|session| self.sessions.contains(&session))
            }));
            let Some(member) = members.get(next).cloned() else { break };
            // A program that the desktop opened for the agent inherits the mark, but its session is not the agent's.
            let is_foreign = |session: u32| {
                session <= 1 || others.iter().any(|leader| leader.identity.pid == session && !may_be_ours(leader))
            };
            let session = member.session.filter(|&session| !is_foreign(session));
            sessions.extend(session);
            self.sessions.extend(session);
            members.extend(others.extract_if(.., |process| process.parent == Some(member.identity.pid)));
            next += 1;
        }
        (self.known, self.sessions) = (members.iter().map(|member| member.identity).collect(), sessions);
        members
    }

    /// Sends SIGTERM to every member, and then SIGKILL to those that are left.
    pub async fn end(&mut self) {
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            let (deadline, mut signalled) = (Instant::now() + GRACE, HashSet::new());
            while Instant::now() < deadline && !self.members().await.is_empty() {
                self.known.iter().filter(|&&it| signalled.insert(it)).for_each(|&it| platform::signal(it, signal));
                sleep(Duration::from_millis(50)).await;
            }
            if self.known.is_empty() {
                // If this fails, the next daemon looks for them once more.
                let _ = self.ledger.forget(&self.run).await;
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An orphan in a group of its own, whose environment is `"marked"`, `"hidden"` or `"other"`.
    fn orphan(pid: u32, session: u32, started: u64, environment: &str) -> ProcessInfo {
        ProcessInfo {
            identity: ProcessIdentity { pid, started },
            parent: Some(1),
            group: Some(pid),
            session: Some(session),
            name: String::new(),
            marked: environment == "marked",
            is_opaque: environment == "hidden",
        }
    }

    fn picked(family: &mut Family, all: &[ProcessInfo]) -> Vec<u32> {
        let mut pids: Vec<_> = family.pick_from(all.into()).iter().map(|it| it.identity.pid).collect();
        pids.sort_unstable();
        pids
    }

    #[test]
    fn a_hidden_environment_counts_only_in_a_session_of_the_agents() {
        let mut family =
            Family::new(Arc::new(NoLedger), "run".into(), Some(ProcessIdentity { pid: 10, started: 100 }), None);
        let all = [
            // `zsh -c "npm run dev | tee log"`, after the agent has crashed.
            [orphan(20, 20, 110, "hidden"), orphan(21, 20, 110, "marked"), orphan(22, 20, 110, "hidden")],
            // The user's terminal, which is older than the agent.
            [orphan(30, 30, 50, "hidden"), orphan(31, 30, 110, "marked"), orphan(32, 30, 110, "hidden")],
            // A session that a stranger began.
            [orphan(40, 40, 110, "other"), orphan(41, 40, 110, "marked"), orphan(42, 40, 110, "hidden")],
            // The system's own session, and one with no tie to the agent.
            [orphan(51, 1, 110, "marked"), orphan(52, 1, 110, "hidden"), orphan(60, 60, 110, "hidden")],
        ];
        assert_eq!(picked(&mut family, all.as_flattened()), [20, 21, 22, 31, 41, 51]);

        // The session is remembered after all that was known in it has ended, until its number is given out again.
        assert_eq!(picked(&mut family, &[orphan(23, 20, 120, "hidden")]), [23]);
        assert_eq!(picked(&mut family, &[orphan(20, 20, 900, "hidden"), orphan(24, 20, 900, "hidden")]), [0; 0]);
    }
}
