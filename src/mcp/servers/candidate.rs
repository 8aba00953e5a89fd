//! A server as it is shown before it is added. It holds no key.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::config::Action;

#[derive(Clone, Serialize, ToSchema)]
pub struct Candidate {
    /// Follows from all that would be added, so a yes holds for nothing else.
    pub id: String,
    pub name: String,
    /// The file that it was read from.
    #[schema(required)]
    pub source: Option<String>,
    #[schema(required)]
    pub from: Option<Program>,
    #[schema(required)]
    pub transport: Option<Transport>,
    /// The whole command line or URL. Here and below, a key is `<secret NAME>`.
    pub target: String,
    /// Where it runs, if not in its session's folder.
    #[schema(required)]
    pub cwd: Option<String>,
    pub env: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub projects: Vec<String>,
    pub tools: BTreeMap<String, Action>,
    /// The secrets that pasted keys become.
    pub secrets: Vec<String>,
    pub warnings: Vec<Warning>,
    /// Why it can't be taken.
    #[schema(required)]
    pub problem: Option<Problem>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Imported {
    /// All that were found, as they were before any was added.
    pub candidates: Vec<Candidate>,
    pub added: Vec<String>,
}

/// One whose servers can be imported.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[schema(as = ImportSource)]
pub enum Program {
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

#[derive(Clone, PartialEq, Serialize, ToSchema)]
#[schema(as = CandidateWarning)]
pub struct Warning {
    pub code: Concern,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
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

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = CandidateProblem)]
pub struct Problem {
    pub code: Obstacle,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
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
    pub fn because(self, message: impl Into<String>) -> Warning {
        Warning { code: self, message: message.into() }
    }
}

impl Obstacle {
    pub fn because(self, message: impl Into<String>) -> Problem {
        Problem { code: self, message: message.into() }
    }
}
