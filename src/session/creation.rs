//! Making a new session, and its worktree if it is to have one.

use std::path::{Path, PathBuf};

use super::agents::default_folder;
use super::{Request, Sessions, WorktreeCopy, machine};
use crate::agent::SessionServers;
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{ChosenOptions, Fact, Holder, Leash, StartedBy, Worktree};
use crate::workspace::refs::{BranchName, StartPoint};
use crate::workspace::topic;
use crate::workspace::worktree::{self, NewWorktree};

/// What a new session is made from.
#[derive(Default)]
pub struct SessionSetup {
    /// Set by a caller that must know the new id beforehand.
    pub id: Option<String>,
    pub agent: String,
    pub cwd: String,
    /// Some agents start at the top of their repository. They move up no further than this folder.
    pub within: Option<String>,
    /// The agent's own id of a conversation that began elsewhere, which this session continues.
    pub adopt: Option<String>,
    /// The same, if this session goes on in a copy of that conversation.
    pub copy_of: Option<String>,
    /// Whether the session gets a git worktree of its own.
    pub in_worktree: bool,
    /// A long one needs `in_worktree`.
    pub leash: Leash,
    /// The name of the worktree's branch. By default, it is made from `task`.
    pub branch: Option<String>,
    /// The branch, tag or commit that the worktree starts from. By default, it is what the project has checked out.
    pub base: Option<String>,
    /// The exact commit to start from, for several worktrees that must be alike even if `base` moves meanwhile.
    pub commit: Option<String>,
    /// With `in_worktree`: begin with another session's files, instead of at `base`.
    pub copy: Option<WorktreeCopy>,
    /// What the session is for. It only names the branch.
    pub task: Option<String>,
    /// The values to select in the agent, by the id or the category of each option.
    pub options: ChosenOptions,
    /// The id of the comparison that the session is in.
    pub comparison: Option<String>,
    pub started_by: Option<StartedBy>,
    pub holder: Option<Holder>,
    pub servers: SessionServers,
}

impl Sessions {
    /// Returns the new session's id, without waiting for its agent to start.
    pub async fn create(&self, mut setup: SessionSetup) -> Result<String, Refusal> {
        setup.cwd = self.agents.folder(&setup.agent, &setup.cwd, setup.within.as_deref()).await?;
        self.check_setup(&setup)?;
        // The agent may be started with no fence to be asked for its options, so that must not be in a fenced worktree.
        let asked_in = match self.folders.check_unfenced(&setup.cwd) {
            Ok(()) => setup.cwd.clone(),
            Err(_) if setup.leash == Leash::Long && setup.started_by.is_some() => default_folder(),
            Err(refusal) => return Err(refusal),
        };
        setup.options = self.options.check(&setup.agent, &asked_in, setup.options).await?;
        let all = self.clone();
        self.mailboxes.run_to_end(async move { all.record_and_start(setup).await }).await
    }

    fn check_setup(&self, setup: &SessionSetup) -> Result<(), Refusal> {
        if setup.leash == Leash::Long && !setup.in_worktree {
            return Err(Code::Invalid.because(phrase!(
                long_leash_has_worktree,
                "A long leash always has a worktree. Leave out `worktree`, or set it to true."
            )));
        }
        if !setup.in_worktree && (setup.branch.is_some() || setup.base.is_some()) {
            return Err(Code::Invalid.because(phrase!(
                only_for_worktree,
                "`branch` and `base` are for a worktree. Set `worktree` to true."
            )));
        }
        Ok(())
    }

    async fn record_and_start(&self, mut setup: SessionSetup) -> Result<String, Refusal> {
        if self.mailboxes.closing.is_cancelled() {
            return Err(machine::shutting_down());
        }
        let (id, mut worktree) = (setup.id.take().unwrap_or_else(random::id), None);
        let chosen_for = setup.started_by.is_none().then(|| setup.cwd.clone());
        if setup.in_worktree {
            let proving = async { if setup.leash.is_short() { Ok(()) } else { self.check_fence(&setup.agent).await } };
            let (proved, added) = tokio::join!(proving, Box::pin(self.add_worktree(&id, &setup)));
            if let (Err(_), Ok((added, _))) = (&proved, &added) {
                let _ = worktree::remove(added).await;
            }
            let (added, folder) = proved.and(added.map_err(|error| no_worktree(Code::Invalid, &setup.cwd, error)))?;
            (worktree, setup.cwd) = (Some(added), folder.to_string_lossy().into());
        }
        let copied = setup.copy_of.take().map(|agent_session| Fact::AdoptedCopy { agent_session });
        let SessionSetup { agent, cwd, adopt, options, comparison, started_by, holder, servers, leash, .. } = setup;
        let created = Fact::SessionCreated { agent, cwd, adopt, worktree: worktree.clone(), started_by, holder, leash };
        let chosen = options.into_iter().map(|(option_id, value)| Fact::OptionChosen { option_id, value });
        let joined = comparison.map(|comparison_id| Fact::ComparisonJoined { comparison_id });
        let facts = [created].into_iter().chain(copied).chain(joined).chain(chosen).collect();
        if let Err(error) = self.folders.record_with_setup(&id, facts, worktree.as_ref()).await {
            if let Some(worktree) = &worktree {
                let _ = worktree::remove(worktree).await;
            }
            return Err(error);
        }
        self.runs.editor_servers.set(&id, servers);
        self.mailboxes.post(&id, Request::Start, false).await?;
        if let Some(project) = chosen_for {
            self.remember_leash(&project, leash).await;
        }
        Ok(id)
    }

    async fn add_worktree(&self, session: &str, setup: &SessionSetup) -> anyhow::Result<(Worktree, PathBuf)> {
        let by_task = || BranchName::Topic(topic::of(setup.task.as_deref(), &setup.agent));
        let branch = setup.branch.clone().map_or_else(by_task, BranchName::Given);
        let new = NewWorktree { home: &self.folders.worktrees, session, branch, leash: setup.leash };
        if let Some(copy) = &setup.copy {
            return Box::pin(self.copy_worktree(copy, new)).await;
        }
        let project = Path::new(&setup.cwd);
        let mut start = StartPoint::of(project, setup.base.as_deref()).await?;
        start.commit = setup.commit.clone().unwrap_or(start.commit);
        worktree::add(project, start, new).await
    }
}

/// A refusal of the branch or the base stays as it is. Any other failure gets `code`.
pub(super) fn no_worktree(code: Code, project: &str, error: anyhow::Error) -> Refusal {
    error.downcast().unwrap_or_else(|error| {
        code.because(phrase!(cant_make_worktree, "Can't make a worktree of {project}: {error}.", project, error))
    })
}
