//! Jobs: the commands that Longleash itself runs in a session's folder.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `setup` makes a new worktree ready to work in, `check` is the project's check, and `command` is one that a person
/// typed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    Setup,
    Check,
    Command,
}

/// `passed` means that the command exited with 0. `stopped` means that a person stopped it, or that a newer check
/// replaced it. `interrupted` means that the daemon was shut down, or that the computer was.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Running,
    Passed,
    Failed,
    TimedOut,
    Stopped,
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobStart {
    pub job_id: String,
    pub kind: JobKind,
    /// The shell line, with known secrets masked. Empty for a setup that only fills the worktree.
    pub command: String,
    /// For a check that the daemon began because a turn changed files, that turn's `promptId`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    pub by: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobEnd {
    pub job_id: String,
    pub kind: JobKind,
    pub state: JobState,
    /// Null if the command never started, or was ended by a signal.
    #[schema(required)]
    pub exit_code: Option<i32>,
}

impl JobState {
    /// Says how a job stands, as in "The check failed with exit code 1".
    pub fn sentence(self, kind: JobKind, exit_code: Option<i32>) -> String {
        let how = match (self, exit_code) {
            (Self::Running, _) => "is running".into(),
            (Self::Passed, _) if kind == JobKind::Check => "passed".into(),
            (Self::Passed, _) => "finished".into(),
            (Self::Failed, Some(code)) => format!("failed with exit code {code}"),
            (Self::Failed, None) => "failed".into(),
            (Self::TimedOut, _) => "ran for longer than `job_seconds` under [limits] allows".into(),
            (Self::Stopped, _) => "was stopped".into(),
            (Self::Interrupted, _) => "was interrupted".into(),
        };
        format!("The {} {how}", crate::base::text::word(kind))
    }
}
