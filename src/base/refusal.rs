//! The errors that users see, through the API, the command line or any other client.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::limits::NAME_CHARS;
use crate::base::phrase::{Phrase, ToPhrase, phrase};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    /// What went wrong and how to fix it, in words for the user.
    #[serde(flatten)]
    pub message: Phrase,
    /// For some codes, facts that a program can act on, such as a process's id.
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
    pub fn because(self, message: Phrase) -> Refusal {
        Refusal { code: self, message, values: BTreeMap::new() }
    }

    /// A refusal that only an agent reads, which needs no translation.
    pub fn for_agent(self, message: impl Into<String>) -> Refusal {
        self.because(Phrase::verbatim(message))
    }
}

/// A problem that keeps an agent, a server or a tunnel from working, and how to fix it.
#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[error("{detail}. {fix}")]
pub struct Fault {
    pub detail: Phrase,
    pub fix: Phrase,
}

impl Fault {
    pub fn new(detail: Phrase, fix: Phrase) -> Self {
        Self { detail, fix }
    }
}

impl ToPhrase for Fault {
    fn to_phrase(&self) -> Phrase {
        phrase!(fault, "{detail}. {fix}", detail = self.detail, fix = self.fix)
    }
}

impl ToPhrase for Refusal {
    fn to_phrase(&self) -> Phrase {
        self.message.clone()
    }
}

/// The words of an error that is a refusal or a fault.
pub(super) fn phrase_of(error: &(dyn std::error::Error + 'static)) -> Option<Phrase> {
    error.downcast_ref().map(Refusal::to_phrase).or_else(|| error.downcast_ref().map(Fault::to_phrase))
}

/// Checks that `name` is one short line. `what` is the subject of the error message, such as "A device's name".
pub fn check_name(what: Phrase, name: &str) -> Result<(), Refusal> {
    match (1..=NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control) {
        true => Ok(()),
        false => Err(Code::Invalid.because(phrase!(
            bad_name,
            "{what} is one line of 1 to {name_chars} characters.",
            what,
            name_chars = NAME_CHARS
        ))),
    }
}

/// Runs work on files off the async worker, as it can be slow. A panic in it becomes a refusal.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Code::Unavailable.because(Phrase::of(error)))?
}
