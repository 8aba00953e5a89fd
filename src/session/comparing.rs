//! Comparisons: one prompt goes to several agents, each in its own worktree, and the user keeps one of the results.
//!
//! A comparison is only a mark on ordinary sessions. It exists for as long as any session has that mark.

use std::path::Path;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::creation::no_worktree;
use super::{Request, SessionSetup, Sessions, WorktreeChoice};
use crate::base::daemon_log::log;
use crate::base::limits::COMPARED;
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{ChosenOptions, Delivery, Fact, Leash, Prompt, by};
use crate::store::comparisons::{self, Comparison, StartingAttempt};
use crate::store::{MustSurvive, sessions};
use crate::workspace::refs::StartPoint;
use crate::workspace::worktree;

pub struct ComparisonSetup {
    pub id: String,
    pub cwd: String,
    pub prompt: String,
    pub base: Option<String>,
    pub leash: Leash,
    pub attempts: Vec<NewAttempt>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAttempt {
    pub agent: String,
    /// The value of each of the agent's options, such as its model, by the option's id.
    #[serde(default)]
    #[schema(value_type = HashMap<String, String>)]
    pub options: ChosenOptions,
}

/// Which of a comparison's sessions outlive it.
pub enum Keep {
    One(String),
    All,
    None,
}

impl Sessions {
    /// Creates and prompts all of a comparison's sessions, or none. It does nothing if the comparison exists already.
    pub async fn compare(&self, setup: ComparisonSetup, by: String) -> Result<(), Refusal> {
        self.check_attempts(&setup).await?;
        let all = self.clone();
        let starting = self.mailboxes.run_to_end(async move {
            let _alone = all.comparing.lock().await;
            all.discard_half_started().await;
            if !all.store.read_inline(|db| comparisons::members(db, &setup.id))?.is_empty() {
                return Ok(());
            }
            let started = all.start_attempts(&setup, &by).await;
            if started.is_err() {
                all.discard_half_started().await;
            }
            started
        });
        starting.await
    }

    async fn check_attempts(&self, setup: &ComparisonSetup) -> Result<(), Refusal> {
        if !COMPARED.contains(&setup.attempts.len()) {
            let (least, most) = COMPARED.into_inner();
            return Err(Code::Invalid.because(phrase!(
                comparison_size,
                "A comparison takes {least} to {most} agents.",
                least,
                most
            )));
        }
        self.folders.check_unfenced(&setup.cwd)?;
        for NewAttempt { agent, .. } in &setup.attempts {
            self.agents.check_successor(agent, &setup.cwd).await?;
        }
        Ok(())
    }

    async fn start_attempts(&self, setup: &ComparisonSetup, by: &str) -> Result<(), Refusal> {
        // The base is read once, so that every agent starts from the same commit even if the branch moves meanwhile.
        let start = StartPoint::of(Path::new(&setup.cwd), setup.base.as_deref()).await;
        let start = start.map_err(|error| no_worktree(Code::Invalid, &setup.cwd, error))?;
        let mut members = Vec::new();
        for NewAttempt { agent, options } in setup.attempts.clone() {
            let id = random::id();
            let starting =
                StartingAttempt { session: id.clone(), comparison: setup.id.clone(), project: setup.cwd.clone() };
            self.store.write(MustSurvive::PowerCut, move |batch| comparisons::add_starting(batch, &starting)).await?;
            let session = SessionSetup {
                id: Some(id),
                task: Some(format!("{agent} {}", setup.prompt.trim_start())),
                agent,
                options,
                cwd: setup.cwd.clone(),
                in_worktree: true,
                leash: setup.leash,
                base: start.base.clone().or_else(|| Some(start.commit.clone())),
                commit: Some(start.commit.clone()),
                comparison: Some(setup.id.clone()),
                ..SessionSetup::default()
            };
            members.push(self.create(session).await?);
        }
        // No agent is set to work, at a cost, until every worktree exists.
        for session in &members {
            let prompt = Prompt::plain(random::id(), &setup.prompt, Delivery::Queue, by);
            self.request(session, Request::Prompt(prompt)).await?;
        }
        self.forget_starting(members).await
    }

    async fn forget_starting(&self, sessions: Vec<String>) -> Result<(), Refusal> {
        let forgetting = self.store.write(MustSurvive::PowerCut, move |batch| {
            sessions.iter().try_for_each(|session| comparisons::remove_starting(batch, session))
        });
        Ok(forgetting.await?)
    }

    /// Discards what an earlier daemon left of a comparison, if that daemon ended while it was starting one.
    pub(super) async fn recover_comparisons(self) {
        let _alone = self.comparing.lock().await;
        self.discard_half_started().await;
    }

    /// The caller holds `comparing`, so no start is under way.
    async fn discard_half_started(&self) {
        for attempt in self.store.read_inline(comparisons::starting).unwrap_or_default() {
            if let Err(error) = self.discard_starting(&attempt).await {
                log(format_args!(
                    "Can't discard session {}, whose comparison failed to start: {error:#}",
                    attempt.session
                ));
            }
        }
    }

    /// It is tried only once, unless the daemon is ending. A session that stays may be put to use, and must then last.
    async fn discard_starting(&self, StartingAttempt { session, project, .. }: &StartingAttempt) -> anyhow::Result<()> {
        let outcome = match self.store.read_inline(|db| sessions::exists(db, session))? {
            true => self.discard(vec![session.clone()], by::DAEMON).await.map_err(Into::into),
            false => worktree::remove_unrecorded(Path::new(project), &self.folders.worktrees, session).await,
        };
        if outcome.is_ok() || !self.mailboxes.closing.is_cancelled() {
            self.forget_starting(vec![session.clone()]).await?;
        }
        outcome
    }

    pub async fn comparison(&self, id: String) -> Result<Comparison, Refusal> {
        let missing = no_such_comparison(&id);
        let found = self.store.read(move |db| comparisons::get(db, id)).await?;
        if found.attempts.is_empty() { Err(missing) } else { Ok(found) }
    }

    /// Ends a comparison. The sessions that are not kept are deleted, with their worktrees and all the work in them.
    pub async fn end_comparison(&self, id: String, keep: Keep, by: String) -> Result<(), Refusal> {
        let all = self.clone();
        let ending = self.mailboxes.run_to_end(async move {
            // Without the lock, two devices that each keep another session would together delete both.
            let _alone = all.comparing.lock().await;
            let members = all.store.read_inline(|db| comparisons::members(db, &id))?;
            if members.is_empty() {
                return Err(no_such_comparison(&id));
            }
            let (kept, others): (Vec<_>, _) = members.into_iter().partition(|member| match &keep {
                Keep::One(session) => member == session,
                Keep::All => true,
                Keep::None => false,
            });
            if let (Keep::One(session), []) = (&keep, &kept[..]) {
                return Err(Code::Invalid.because(phrase!(
                    not_in_comparison,
                    "Session {session:?} is not in this comparison.",
                    session
                )));
            }
            // The kept session leaves last, so that after a failure or a crash the same request finishes the job.
            all.discard(others, &by).await?;
            for session in kept {
                all.store.append(&session, [Fact::ComparisonLeft { by: by.clone() }].into()).await?;
            }
            Ok(())
        });
        ending.await
    }

    /// Tries every session, and returns the first failure.
    async fn discard(&self, sessions: Vec<String>, by: &str) -> Result<(), Refusal> {
        let mut outcome = Ok(());
        for session in sessions {
            outcome = outcome.and(self.removal.delete(session, Some(WorktreeChoice::Discard), by.into()).await);
        }
        outcome
    }
}

fn no_such_comparison(id: &str) -> Refusal {
    Code::NotFound.because(phrase!(
        no_such_comparison,
        "There is no comparison {id:?}. `longleash compare list` shows the open ones.",
        id
    ))
}
