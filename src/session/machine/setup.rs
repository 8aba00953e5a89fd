//! A new worktree's setup. Until it has passed or been skipped, no agent starts and no prompt runs, since an agent
//! reads some of the copied files only as it starts.

use super::Step;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Fact, JobEnd, JobKind, JobStart, JobState};

impl Step<'_> {
    pub(super) fn start_job(&mut self, job: JobStart) -> Result<(), Refusal> {
        let session = &mut *self.session;
        match (job.kind, session.setup) {
            (JobKind::Setup | JobKind::Check, Some(JobState::Running)) => {
                return Err(Code::Conflict.because(phrase!(
                    setup_running,
                    "The worktree's setup is still running. Wait for it, or stop it."
                )));
            }
            (JobKind::Setup, _) if session.turn.is_some() || session.ending.is_some() || session.is_working => {
                return Err(
                    Code::Conflict.because(phrase!(turn_running, "A turn is running. Wait for it, or cancel it."))
                );
            }
            _ => {}
        }
        let has_failed = job.kind == JobKind::Setup && session.setup.replace(JobState::Running).is_some();
        self.log(Fact::JobStarted(job));
        if has_failed {
            self.hold_queue(false);
        }
        Ok(())
    }

    pub(super) fn end_setup(&mut self, end: JobEnd) {
        let state = end.state;
        self.log(Fact::JobEnded(end));
        if self.session.setup.is_some() {
            self.session.setup = Some(state).filter(|state| *state != JobState::Passed);
            self.start();
        }
    }

    pub(super) fn skip_setup(&mut self, by: String) {
        if self.session.setup.take().is_some() {
            self.log(Fact::SetupSkipped { by });
            self.hold_queue(false);
            self.start();
        }
    }

    pub(super) fn has_setup_failed(&self) -> bool {
        self.session.setup.is_some_and(|state| state != JobState::Running)
    }
}

pub fn setup_failed() -> Refusal {
    Code::Conflict.because(phrase!(
        setup_failed,
        "The worktree's setup has not passed. Retry it or go on without it: in the app, or with `longleash jobs \
         retry` or `longleash jobs skip`."
    ))
}
