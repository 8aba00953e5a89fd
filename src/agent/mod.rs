//! One run of an agent: commands go in, reports come out, and the last report is `Exited`.

mod channels;
pub mod claude;
pub mod claude_messages;
mod commands;
pub mod demo;
mod driver;
mod early;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod handshake;
mod messages;
mod offsets;
mod options;
pub mod questionnaire;
mod qwen;
pub mod registry;
mod run;
mod servers;
mod streams;
mod tools;

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1::SessionInfo;
pub use run::Run;
use serde_json::Value;
pub use servers::{Route, Servers};

use crate::config::AgentSettings;
use crate::model::event::{Chosen, Notice, PermissionOption, Prompt, RunInfo, SessionOption};
use crate::model::question::Question;
use crate::model::update::{ToolCall, Update};
use crate::process::{Launcher, Survey, Trace};
use crate::store::attachments::Attachments;

/// ACP's error code for an agent that is not signed in.
pub const AUTH_REQUIRED: i64 = -32000;

pub struct Spec {
    pub agent: String,
    pub settings: AgentSettings,
    pub cwd: String,
    /// To answer `initialize` and open its session.
    pub patience: Duration,
    /// What it may write from one prompt to the next.
    pub output_bytes: u64,
    pub launcher: Arc<Launcher>,
    pub errand: Errand,
    pub memory: Memory,
    pub trace: Trace,
    pub attachments: Attachments,
    pub servers: Servers,
    /// Our id for the session that it works in.
    pub session: Option<String>,
}

/// What a run is for. All but a conversation end by themselves.
#[derive(Clone, PartialEq)]
pub enum Errand {
    Converse,
    /// Only `initialize`, offering a terminal for signing in.
    Greet,
    /// By the method with this id.
    Authenticate(String),
    ListSessions,
}

/// What a session carries from one run to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub agent_session: Option<String>,
    /// That session began elsewhere, so its history is news to us, and no other will do.
    pub adopting: bool,
    pub options: Vec<SessionOption>,
    pub chosen: Chosen,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Only after `Ready`, and only one at a time.
    Prompt(Prompt),
    Cancel,
    /// No option means `cancelled`.
    Answer {
        request: Value,
        option: Option<String>,
        /// The call as it was shown, if it was allowed.
        allowed: Option<ToolCall>,
    },
    /// The answer to a question.
    Respond {
        request: Value,
        result: Value,
    },
    Choose {
        id: String,
        value: String,
    },
    /// Asks for `Surveyed`.
    Survey,
    Stop,
}

#[derive(Clone, Debug)]
pub enum Report {
    /// Its answer to `initialize`, whatever that is.
    Greeted(Value),
    Listed(Vec<SessionInfo>),
    Ready(RunInfo),
    Update(Update),
    Options(Vec<SessionOption>),
    /// The value is in force, and should be again after a wake.
    Chosen {
        id: String,
        value: String,
    },
    Asked {
        request: Value,
        call: ToolCall,
        options: Vec<PermissionOption>,
    },
    Questioned {
        request: Value,
        /// The id of the tool call that asks, if one does.
        call: Value,
        question: Question,
    },
    Withdrawn {
        request: Value,
    },
    TurnEnded {
        stop_reason: String,
        stderr: String,
    },
    TurnFailed(Notice),
    /// A message was skipped, so the turn can't be trusted to be whole.
    Lost(Notice),
    Notice(Notice),
    Surveyed(Survey),
    /// It and all that it started are gone. There is no failure after `Stop`.
    Exited {
        failure: Option<Notice>,
    },
}
