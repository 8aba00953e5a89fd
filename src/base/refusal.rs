//! The errors that users see, through the API, the command line or any other client.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::limits::NAME_CHARS;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    /// What went wrong and how to fix it, in words for the user.
    pub message: String,
    /// For some codes, what `message` names, so that a client can word it in another language.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, String>,
}

impl Refusal {
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.values.insert(name.into(), value.to_string());
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    Unauthorized,
    #[serde(rename = "bad_code")]
    BadPairing,
    Forbidden,
    SecretFile,
    OutsideProject,
    NotFound,
    MethodNotAllowed,
    AlreadyResolved,
    OtherStore,
    Unmerged,
    FolderMissing,
    BranchExists,
    BadBranch,
    UnknownBase,
    NoBase,
    NoFence,
    NoWorktree,
    OpenElsewhere,
    MayBeOpen,
    Conflict,
    TooLarge,
    QueueFull,
    Invalid,
    Unavailable,
    GhMissing,
    GhSignedOut,
    GhFailed,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into(), values: BTreeMap::new() }
    }
}

/// A problem that keeps an agent, a server or a tunnel from working, and how to fix it.
#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[error("{detail}. {fix}")]
pub struct Fault {
    pub detail: String,
    pub fix: String,
}

impl Fault {
    pub fn new(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { detail: detail.into(), fix: fix.into() }
    }
}

/// Checks that `name` is one short line. `what` is the subject of the error message, such as "A device's name".
pub fn check_name(what: &str, name: &str) -> Result<(), Refusal> {
    match (1..=NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control) {
        true => Ok(()),
        false => Err(Code::Invalid.because(format!("{what} is one line of 1 to {NAME_CHARS} characters."))),
    }
}

/// Runs work on files off the async worker, as it can be slow. A panic in it becomes a refusal.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Code::Unavailable.because(error.to_string()))?
}
