//! Shipping: committing a session's work, and then merging it, pushing it or opening a pull request for it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Each action first commits the selected files. `pull_request` also pushes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ShipAction {
    Commit,
    Merge,
    Push,
    PullRequest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShipStart {
    pub ship_id: String,
    pub action: ShipAction,
    pub by: String,
}

/// How an attempt to ship ended. It succeeded if it has no `failure`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Shipment {
    pub ship_id: String,
    pub action: ShipAction,
    pub by: String,
    /// The base's commit after a merge, and otherwise the branch's. With a failure, it is set only if the files had
    /// been committed by then.
    #[schema(required)]
    pub commit: Option<String>,
    #[schema(required)]
    pub branch: Option<String>,
    /// The branch that the work was merged into, or that the pull request is for.
    #[schema(required)]
    pub base: Option<String>,
    /// The name of the remote that the branch was pushed to.
    #[schema(required)]
    pub remote: Option<String>,
    #[schema(required)]
    pub failure: Option<Box<ShipFailure>>,
}

impl From<ShipStart> for Shipment {
    fn from(ShipStart { ship_id, action, by }: ShipStart) -> Self {
        Self { ship_id, action, by, commit: None, branch: None, base: None, remote: None, failure: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShipFailure {
    pub code: ShipFailureCode,
    /// What went wrong and how to fix it, in English.
    pub message: String,
    /// The first few files that it is about.
    pub files: Vec<String>,
    /// The end of what git, a hook or the check printed. It is left out of the log.
    #[schema(required)]
    pub output: Option<String>,
    /// A command that fixes it, for a terminal on the computer.
    #[schema(required)]
    pub run: Option<String>,
    /// The check that failed.
    #[schema(required)]
    pub job_id: Option<String>,
}

/// `docs/shipping.md` explains each of these.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ShipFailureCode {
    TurnRunning,
    NothingToShip,
    CheckFailed,
    SecretFiles,
    Conflict,
    Unfinished,
    HookRefused,
    SubmoduleUnpushed,
    Overlap,
    BaseBusy,
    BaseFenced,
    BaseMoving,
    BaseBehind,
    NoBase,
    Detached,
    NoIdentity,
    SigningFailed,
    SignInNeeded,
    NoRemote,
    PushRejected,
    NoGh,
    PullRequestFailed,
    OldGit,
    Busy,
    TimedOut,
    Interrupted,
    GitFailed,
}

impl ShipFailureCode {
    pub fn because(self, message: impl Into<String>) -> Box<ShipFailure> {
        let message = message.into();
        Box::new(ShipFailure { code: self, message, files: Vec::new(), output: None, run: None, job_id: None })
    }
}

const LISTED_FILES: usize = 100;

impl ShipFailure {
    pub fn about(mut self: Box<Self>, files: impl IntoIterator<Item = impl AsRef<std::path::Path>>) -> Box<Self> {
        self.files = files.into_iter().take(LISTED_FILES).map(|file| file.as_ref().to_string_lossy().into()).collect();
        self
    }

    pub fn showing(mut self: Box<Self>, output: impl Into<String>) -> Box<Self> {
        self.output = Some(output.into()).filter(|output| !output.is_empty());
        self
    }

    pub fn fixed_by(mut self: Box<Self>, command: impl Into<String>) -> Box<Self> {
        self.run = Some(command.into());
        self
    }
}
