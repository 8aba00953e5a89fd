//! The preview of a server that is about to be added. It contains no key.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::phrase::Phrase;
use crate::config::Action;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    /// A hash of everything that would be added, so that a confirmation applies to exactly this server.
    pub id: String,
    pub name: String,
    /// The file that the server was read from.
    #[schema(required)]
    pub source: Option<String>,
    #[schema(required)]
    pub from: Option<ImportSource>,
    #[schema(required)]
    pub transport: Option<Transport>,
    /// The whole command line or URL. Here and below, a key is `<secret NAME>`.
    pub target: String,
    /// The server's working directory, if it is not the session's folder.
    #[schema(required)]
    pub cwd: Option<String>,
    pub env: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub projects: Vec<String>,
    pub tools: BTreeMap<String, Action>,
    /// The names of the secrets in which the keys found in its settings will be stored.
    pub secrets: Vec<String>,
    pub warnings: Vec<CandidateWarning>,
    /// Why the server can't be added.
    #[schema(required)]
    pub problem: Option<CandidateProblem>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Imported {
    /// Every server that was found, as it was before any was added.
    pub candidates: Vec<Candidate>,
    pub added: Vec<String>,
}

/// A program whose servers can be imported.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ImportSource {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    Zed,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = McpTransport)]
pub enum Transport {
    Stdio,
    Http,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CandidateWarning {
    pub code: Concern,
    #[serde(flatten)]
    pub message: Phrase,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    Unpinned,
    KeyInArgs,
    KeyInUrl,
    NeedsSecret,
    NeedsVariable,
    PlainHttp,
    Renamed,
    IgnoredSetting,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct CandidateProblem {
    pub code: Obstacle,
    #[serde(flatten)]
    pub message: Phrase,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Sse,
    OwnBridge,
    Disabled,
    NoCommand,
    Exists,
    Unreadable,
    Invalid,
}

impl Concern {
    pub fn because(self, message: Phrase) -> CandidateWarning {
        CandidateWarning { code: self, message }
    }
}

impl Obstacle {
    pub fn because(self, message: Phrase) -> CandidateProblem {
        CandidateProblem { code: self, message }
    }
}
