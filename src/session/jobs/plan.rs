//! What a job runs, and where: from the project's settings, or from the line that a person typed.

use std::path::{Path, PathBuf};

use crate::agent::{JobSpec, JobStep};
use crate::base::random;
use crate::config::{Project, ProjectSettings, Settings};
use crate::fence::Fence;
use crate::model::event::{JobKind, JobStart, Worktree};
use crate::process::{Mask, inherited_environment};
use crate::store::sessions::SessionLocation;
use crate::{platform, workspace};

/// A job that has not been logged yet.
pub struct JobPlan {
    pub start: JobStart,
    steps: Vec<JobStep>,
    project: PathBuf,
}

/// A session's `[projects]` table, which is empty if it has none.
pub struct SessionProject {
    pub settings: ProjectSettings,
    /// The folder that the table is for.
    pub folder: PathBuf,
    /// The same folder as the session sees it, which is in its worktree if it has one.
    cwd: PathBuf,
    /// The top of the project's own checkout.
    pub top: PathBuf,
    worktree: Option<Worktree>,
}

impl SessionProject {
    pub fn of(settings: &Settings, place: &SessionLocation) -> Self {
        let folder = Path::new(place.project());
        let top = match &place.worktree {
            Some(worktree) => workspace::worktree::repository_of(worktree),
            None => workspace::root_of(folder),
        };
        let top = top.unwrap_or_else(|| folder.into());
        let Project { folder, settings } = settings
            .project(folder, &top)
            .unwrap_or_else(|| Project { folder: top.clone(), settings: ProjectSettings::default() });
        let below = folder.strip_prefix(&top).unwrap_or(Path::new(""));
        let cwd = place.worktree.as_ref().map_or_else(|| folder.clone(), |it| Path::new(&it.path).join(below));
        Self { settings, cwd: cwd.components().collect(), folder, top, worktree: place.worktree.clone() }
    }

    pub fn check(&self, by: &str) -> Option<JobPlan> {
        let line = self.settings.check.as_deref()?;
        Some(self.plan(JobKind::Check, line, self.cwd.clone(), by))
    }

    pub fn command(&self, line: &str, place: &SessionLocation, by: &str) -> JobPlan {
        self.plan(JobKind::Command, line, place.cwd.clone().into(), by)
    }

    /// The plan has no steps if the worktree is ready as it is.
    pub async fn setup(&self, by: &str) -> JobPlan {
        let line = self.settings.setup.as_deref().unwrap_or_default();
        let mut plan = self.plan(JobKind::Setup, line, self.cwd.clone(), by);
        plan.steps.retain(|_| !line.is_empty());
        if let Some(worktree) = &self.worktree
            && workspace::fill::is_needed(worktree, &self.settings.copy).await
        {
            plan.steps.insert(0, self.filling(worktree));
        }
        plan
    }

    fn filling(&self, worktree: &Worktree) -> JobStep {
        let within = self.folder.strip_prefix(&self.top).unwrap_or(Path::new(""));
        let folders = [format!("--from={}", self.top.display()), format!("--within={}", within.display())];
        let patterns = self.settings.copy.iter().map(|pattern| format!("--copy={pattern}"));
        JobStep {
            program: platform::own_program().unwrap_or(Path::new("longleash")).into(),
            args: ["fill-worktree".into()].into_iter().chain(folders).chain(patterns).collect(),
            cwd: worktree.path.clone().into(),
            env: Vec::new(),
            is_unfenced: true,
        }
    }

    fn plan(&self, kind: JobKind, line: &str, cwd: PathBuf, by: &str) -> JobPlan {
        let command = mask_for(line).text(line);
        let start = JobStart { job_id: random::id(), kind, command, turn: None, by: by.into() };
        JobPlan { start, steps: vec![JobStep::shell(line, cwd)], project: self.folder.clone() }
    }
}

impl JobPlan {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub(super) async fn into_spec(self, run: String, settings: &Settings, fence: Option<Fence>) -> JobSpec {
        let mut env = inherited_environment().await;
        env.insert("LONGLEASH_PROJECT".into(), self.project.into());
        let lines = Vec::from_iter(self.steps.iter().flat_map(|step| &step.env).map(|(_, line)| line.as_str()));
        let (mask, time_limit) = (mask_for(&lines.join("\n")), settings.limits.job);
        JobSpec { run, steps: self.steps, env: Vec::from_iter(env), mask, time_limit, fence }
    }
}

/// Masks the keys in the daemon's environment, and those that are written in `line`.
fn mask_for(line: &str) -> Mask {
    let mut mask = Mask::default();
    mask.add_keys_in(std::env::vars_os());
    mask.add_keys_in_line(line);
    mask
}
