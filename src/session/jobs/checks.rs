//! The project's check: when it runs by itself, and whether its result still holds for the files.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::plan::{JobPlan, SessionProject};
use super::runner::{JobRunner, JobTicket};
use super::{Jobs, NewJob};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Face, Fact, JobKind, JobState, by, stop};
use crate::session::checkpoints;
use crate::store::MustSurvive;
use crate::store::jobs::{self, Job};
use crate::store::sessions::{self, SessionLocation};
use crate::workspace::Omitted;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CheckState {
    /// The project's `check`. Null if it has none.
    #[schema(required)]
    pub command: Option<String>,
    /// The latest run of it in this session.
    #[schema(required)]
    pub job: Option<Job>,
}

impl JobRunner {
    /// If `facts` end a turn that calls for the check, adds its start. Both are then stored in one commit, so the
    /// notification of the turn's end knows to wait for the result.
    pub fn check_after_turn(
        self: &Arc<Self>,
        session: &str,
        place: &SessionLocation,
        facts: &mut Vec<Fact>,
    ) -> Option<(JobTicket, JobPlan)> {
        let turn = facts.iter().rev().find_map(|fact| match fact {
            Fact::TurnEnded { prompt_id, stop_reason, changes: Some(changes), usage_limit: None, .. }
                if stop_reason == stop::END_TURN && changes.files > 0 =>
            {
                Some(prompt_id.clone())
            }
            _ => None,
        })?;
        let settings = Some(self.config.current()).filter(|settings| !settings.projects.is_empty())?;
        let project = SessionProject::of(&settings, place);
        let mut plan = project.check(by::DAEMON).filter(|_| project.settings.checks_after_turns())?;
        // A widget may allow edits but not commands, and the check would run whatever was edited.
        let started_by = self.store.read_inline(|db| sessions::get(db, session)).ok()??.started_by;
        if started_by.is_some_and(|it| it.face == Face::Widget) {
            return None;
        }
        plan.start.turn = Some(turn);
        facts.push(Fact::JobStarted(plan.start.clone()));
        Some((self.ticket(session, &plan.start.job_id, JobKind::Check), plan))
    }

    /// Records the state of the files that a check begins with, if a checkpoint can be taken of them.
    pub(super) async fn note_files(&self, session: &str, job: &str) -> Result<(), Refusal> {
        let Ok(taken) = checkpoints::take(&self.store, &self.repos, session, None).await else { return Ok(()) };
        let (session, job) = (session.to_owned(), job.to_owned());
        let noting = move |batch: &mut _| jobs::set_checkpoint(batch, &session, &job, &taken.id);
        Ok(self.store.write(MustSurvive::Kill, noting).await?)
    }

    /// Compares the files and the project's `check` with those that a check began with. Returns the event to log, if
    /// the log says otherwise.
    pub(super) async fn compare(&self, session: &str, id: &str) -> Result<Option<Fact>, Refusal> {
        let read = self.store.read_inline(|db| {
            Ok((sessions::place(db, session)?, jobs::get(db, session, id)?, jobs::checkpoint(db, session, id)?))
        });
        let (Some(place), Some(job), before) = read? else { return Ok(None) };
        let check = SessionProject::of(&self.config.current(), &place).check(by::DAEMON);
        let stale = match before {
            _ if check.is_none_or(|plan| plan.start.command != job.command) => true,
            Some(before) => self.have_files_changed(session, &before).await.unwrap_or(true),
            None => job.stale,
        };
        Ok((stale != job.stale).then(|| Fact::CheckCompared { job_id: job.id, stale }))
    }

    /// Ignored files don't count, because a check itself writes some, such as caches.
    async fn have_files_changed(&self, session: &str, before: &str) -> anyhow::Result<bool> {
        let repo = checkpoints::repo_of(&self.store, &self.repos, session, false).await?;
        let now = repo.hold().await.take(session).await?;
        Ok(repo.changes(before, &now).await?.iter().any(|file| file.omitted != Some(Omitted::Ignored)))
    }
}

impl Jobs {
    /// Looks at the files, so that a change from outside any turn is noticed too.
    pub async fn check_state(&self, session: &str) -> Result<CheckState, Refusal> {
        let (store, place) = (&self.runner.store, self.folders.place(session)?);
        let command = self.project(&place).check(by::DAEMON).map(|plan| plan.start.command);
        let latest = || store.read_inline(|db| jobs::latest_check(db, session));
        if let Some(job) = latest()?
            && let Some(compared) = self.runner.compare(session, &job.id).await?
        {
            let id = session.to_owned();
            // The session may have been deleted meanwhile, and its events with it.
            let logging = store.write(MustSurvive::Kill, move |batch| sessions::log_if_exists(batch, &id, compared));
            logging.await?;
        }
        Ok(CheckState { command, job: latest()? })
    }

    /// The result of the project's check for the files as they are now. It is run unless that is known already.
    /// Returns `None` if the project has no check.
    pub async fn require_check(&self, session: &str, by: &str) -> Result<Option<Job>, Refusal> {
        let CheckState { command: Some(_), job } = self.check_state(session).await? else { return Ok(None) };
        if let Some(job) = job.filter(|job| !job.stale && matches!(job.state, JobState::Passed | JobState::Failed))
            && self.runner.store.read_inline(|db| jobs::checkpoint(db, session, &job.id))?.is_some()
        {
            return Ok(Some(job));
        }
        // A check may change files itself, as a formatter does. Its second run then finds nothing to change.
        for _ in 0..2 {
            let started = self.start(session, NewJob::Check, None, by).await?;
            let job = self.ended(session, &started.id).await?;
            if !job.stale || job.state != JobState::Passed {
                return Ok(Some(job));
            }
        }
        Err(Code::Conflict.because(phrase!(
            check_changes_files,
            "The files changed while the check ran, twice. If the check writes files, add them to .gitignore."
        )))
    }
}
