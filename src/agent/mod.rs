//! One run of an agent: commands go in, reports come out, and the last report is `Exited`.

mod driver;
mod family;
mod handshake;
mod options;
pub mod peer;
mod process;
mod run;
pub mod wire;

use std::time::Duration;

pub use family::{Survey, end_orphans};
pub use run::Run;
use serde_json::Value;

use crate::config::AgentSettings;
use crate::event::{Chosen, Notice, PermissionOption, Prompt, RunInfo, SessionOption};
use crate::update::{ToolCall, Update};

pub struct Spec {
    pub agent: String,
    pub settings: AgentSettings,
    pub cwd: String,
    /// To answer `initialize` and open its session.
    pub patience: Duration,
    pub memory: Memory,
}

/// What a session carries from one run to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub agent_session: Option<String>,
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
