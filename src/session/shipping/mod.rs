//! Shipping a session's work: what stands in the way, the project's check, and the log. `workspace::ship` does the git.

mod attempts;
mod plan;
mod resolving;

use std::collections::HashSet;
use std::path::Path;

pub(super) use attempts::Attempts;
pub use plan::ShipPlan;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Sessions, fencing};
use crate::base::limits::COMMIT_MESSAGE_BYTES;
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, Refusal, check_name};
use crate::model::event::{JobState, ShipAction, ShipFailure, ShipFailureCode, ShipStart, Shipment, Status};
use crate::store::turns;
use crate::workspace::pull_request::NewPullRequest;
use crate::workspace::ship::{ShipCaution, ShipLock, ShipOrder, ShipResult, Work};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
// Unknown fields are refused, because a misspelt `paths` would commit more than was meant.
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewShipment {
    pub action: ShipAction,
    /// A request with an id that was used before ships nothing, and answers with how that shipment ended.
    pub id: Option<String>,
    /// By default, the one that the plan suggests.
    pub message: Option<String>,
    /// The uncommitted files to commit. By default, those that the plan selects.
    pub paths: Option<Vec<String>>,
    /// The branch to merge into, or to open the pull request for. By default, the worktree's own base.
    pub base: Option<String>,
    /// False makes a merge commit, which keeps the branch's commits.
    pub squash: Option<bool>,
    /// Ships without running the project's check, or although it fails.
    pub skip_check: Option<bool>,
    /// Ships although the branch's commits add files that look secret.
    pub allow_secrets: Option<bool>,
}

impl Sessions {
    /// Returns when the shipment has ended, which it does even if the caller doesn't wait.
    pub async fn ship(&self, session: &str, mut new: NewShipment, by: String) -> Result<Shipment, Refusal> {
        let ship_id = new.id.take().unwrap_or_else(random::id);
        check_name(phrase!(a_shipment_id, "A shipment's id"), &ship_id)?;
        if let Some(earlier) = self.earlier_shipment(session, &ship_id).await? {
            return Ok(earlier);
        }
        let mut work = self.survey(session, new.base.as_deref()).await?;
        if !work.actions().any(|action| action == new.action) {
            return Err(Code::Invalid.because(phrase!(
                no_worktree_to_merge,
                "This session has no worktree to merge. Commit its work, or push it."
            )));
        }
        if let Some(paths) = &new.paths {
            check_paths(&work, paths)?;
            select(&mut work, paths);
        }
        let message = match &new.message {
            Some(message) => checked_message(message)?,
            None => self.suggest_message(session, &work).await?,
        };
        let (squash, allow_secrets) = (new.squash != Some(false), new.allow_secrets == Some(true));
        let order = ShipOrder { action: new.action, message, squash, allow_secrets };
        let (all, id, start) = (self.clone(), session.to_owned(), ShipStart { ship_id, action: new.action, by });
        let shipping = async move |mut shipment: Shipment| {
            shipment.branch.clone_from(&work.branch);
            shipment.failure = all.carry_out(&id, work, &new, &order, &mut shipment).await.err();
            shipment
        };
        self.attempt(session, start, shipping).await
    }

    async fn carry_out(
        &self,
        session: &str,
        work: Work,
        new: &NewShipment,
        order: &ShipOrder,
        shipment: &mut Shipment,
    ) -> ShipResult<()> {
        if order.action == ShipAction::Merge
            && let Some(commit) = work.earlier_merge().await?
        {
            (shipment.commit, shipment.base) = (Some(commit), work.base.map(|base| base.branch));
            return Ok(());
        }
        // Nobody should wait for the check only to hear of a conflict.
        self.require_idle(session)?;
        let turn = self.latest_turn(session).await?;
        work.rehearse(&work.draft().await?, order).await?;
        let is_checked = new.skip_check != Some(true);
        if is_checked {
            self.require_passing_check(session, &shipment.by).await?;
        }
        let lock = ShipLock::take(work.top()).await?;
        // Both waits may have been long. The selection stays, so that nothing that the check wrote is committed.
        let paths = Vec::from_iter(work.files.into_iter().filter(|file| file.selected).map(|file| file.path));
        let mut work = self.survey(session, new.base.as_deref()).await?;
        select(&mut work, &paths);
        self.require_idle(session)?;
        if self.latest_turn(session).await? != turn {
            return Err(ShipFailureCode::TurnRunning
                .because("The agent did more work while shipping waited. Look at that, and ship again."));
        }
        if is_checked {
            self.require_current_check(session).await?;
        }
        let draft = work.draft().await?;
        work.rehearse(&draft, order).await?;
        let (settings, place) = (self.agents.config.current(), self.folders.place(session)?);
        let fence = fencing::of_session(&self.agents.launcher, &settings, session, &place).await;
        work.ship(&draft, order, &lock, fence.map_err(|fault| anyhow::anyhow!("{fault}"))?, shipment).await?;
        drop(lock);
        if order.action == ShipAction::PullRequest {
            shipment.base = work.base.as_ref().map(|base| base.branch.clone());
            self.open_pull_request(session, work.top(), &order.message, shipment).await?;
        }
        Ok(())
    }

    async fn open_pull_request(
        &self,
        session: &str,
        folder: &Path,
        message: &str,
        pushed: &Shipment,
    ) -> ShipResult<()> {
        let [remote, branch, base] =
            [&pushed.remote, &pushed.branch, &pushed.base].map(|name| name.as_deref().unwrap_or_default());
        let (title, body) = message.split_once('\n').unwrap_or((message, ""));
        let new = NewPullRequest { folder, remote, branch, base, title: title.trim(), body: body.trim() };
        self.pull_requests.open(session, &new, &pushed.by).await.map_err(|refusal| match refusal.code {
            Code::GhMissing => ShipFailureCode::NoGh.because(refusal.message),
            Code::GhSignedOut => ShipFailureCode::SignInNeeded.because(refusal.message).fixed_by("gh auth login"),
            _ => ShipFailureCode::PullRequestFailed
                .because("The branch is pushed, but no pull request was opened.")
                .showing(refusal.message),
        })
    }

    fn require_idle(&self, session: &str) -> ShipResult<()> {
        let state = self.state_of(session)?;
        let is_about_to_work = state.status == Status::Starting && !state.queue.is_empty();
        if is_about_to_work || matches!(state.status, Status::Running | Status::Waiting) {
            return Err(
                ShipFailureCode::TurnRunning.because("The agent is at work. Wait for it to finish, or stop it.")
            );
        }
        Ok(())
    }

    async fn latest_turn(&self, session: &str) -> Result<Option<String>, Refusal> {
        let session = session.to_owned();
        Ok(self.store.read(move |db| turns::list(db, &session)).await?.pop().map(|turn| turn.id))
    }

    /// Fails if the result that let the shipment go on no longer holds for the files.
    async fn require_current_check(&self, session: &str) -> ShipResult<()> {
        let check = self.jobs.check_state(session).await?;
        if check.command.is_some() && check.job.is_none_or(|job| job.stale || job.state != JobState::Passed) {
            return Err(ShipFailureCode::CheckFailed
                .because("The files changed after the project's check passed. Ship again, which checks them anew."));
        }
        Ok(())
    }

    async fn require_passing_check(&self, session: &str, by: &str) -> ShipResult<()> {
        let failed = |message| ShipFailureCode::CheckFailed.because(message);
        let job = self.jobs.require_check(session, by).await.map_err(|refusal| failed(refusal.to_string()))?;
        let Some(job) = job.filter(|job| job.state != JobState::Passed) else { return Ok(()) };
        let how = if job.state == JobState::Failed { "fails" } else { "did not run to its end" };
        let mut failure = failed(format!("The project's check {how}: {}", job.command));
        failure.output = self.jobs.tail(session, &job.id).await.ok();
        failure.job_id = Some(job.id);
        Err(failure)
    }
}

impl From<Refusal> for Box<ShipFailure> {
    fn from(refusal: Refusal) -> Self {
        ShipFailureCode::GitFailed.because("The session's files can't be read.").showing(refusal.message)
    }
}

fn checked_message(message: &str) -> Result<String, Refusal> {
    let message = message.trim();
    if message.is_empty() || message.len() > COMMIT_MESSAGE_BYTES || message.contains('\0') {
        let most = COMMIT_MESSAGE_BYTES >> 10;
        return Err(Code::Invalid.because(phrase!(
            bad_commit_message,
            "Give a commit message of at most {most} KiB, with no NUL in it.",
            most
        )));
    }
    Ok(message.into())
}

fn check_paths(work: &Work, paths: &[String]) -> Result<(), Refusal> {
    let files = work.files.iter().filter(|file| file.caution != Some(ShipCaution::Repository));
    let known: HashSet<_> = files.map(|file| &file.path).collect();
    match paths.iter().find(|path| !known.contains(path)) {
        Some(path) => Err(Code::Invalid.because(phrase!(
            file_not_committable,
            "{path:?} is not among the files that can be committed. They may have changed, so list them again.",
            path
        ))),
        None => Ok(()),
    }
}

fn select(work: &mut Work, paths: &[String]) {
    let paths: HashSet<_> = paths.iter().collect();
    work.files.iter_mut().for_each(|file| file.selected = paths.contains(&file.path));
}
