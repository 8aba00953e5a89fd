//! One run of an agent: commands go in, reports come out, and the last report is `Exited`.

pub mod claude_messages;
mod commands;
mod driver;
mod early;
mod environment;
mod family;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod handshake;
mod launch;
mod link;
mod mask;
mod messages;
mod offsets;
mod options;
pub mod peer;
mod process;
mod program;
pub mod questionnaire;
mod qwen;
mod run;
mod servers;
mod streams;
mod tools;
mod trace;
mod values;
pub mod wire;

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1::SessionInfo;
pub use environment::bypass_proxy_for_loopback;
pub use family::{Family, MARK, Survey, end_orphans};
pub use launch::{Launch, Launcher, SESSION_MARK, usable_folder};
pub use mask::{Mask, looks_like_a_key, names_a_key};
pub use process::{Started, Stderr, start};
pub use program::find_program;
pub use run::Run;
use serde_json::Value;
pub use servers::{Route, Servers};
pub use trace::{Source, Trace, TraceLine};

use crate::attachments::Attachments;
use crate::config::AgentSettings;
use crate::event::{Chosen, Notice, PermissionOption, Prompt, RunInfo, SessionOption};
use crate::question::Question;
use crate::update::{ToolCall, Update};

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
