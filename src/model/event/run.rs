//! The events' data about a run, which is one process of an agent: how it started, its options and its notices.

use std::collections::HashMap;

use agent_client_protocol_schema::v1::AgentCapabilities;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::phrase::{Phrase, phrase};
use crate::model::question::Choice;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunInfo {
    pub agent: String,
    /// The agent's own id for the conversation.
    pub agent_session: String,
    pub protocol_version: u16,
    pub opened: Opened,
    pub abilities: Abilities,
}

/// The ACP capabilities of an agent that Longleash uses or passes on to clients.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Abilities {
    pub image: bool,
    pub audio: bool,
    pub embedded_context: bool,
    pub mcp_http: bool,
    pub mcp_sse: bool,
    /// True if a new agent process can resume or load the conversation.
    pub resumable: bool,
    /// True if the agent takes a message in mid-turn, so that a steer joins the turn and doesn't cancel it.
    #[serde(default)]
    pub steerable: bool,
}

impl Abilities {
    pub fn of(can: &AgentCapabilities) -> Self {
        Self {
            image: can.prompt_capabilities.image,
            audio: can.prompt_capabilities.audio,
            embedded_context: can.prompt_capabilities.embedded_context,
            mcp_http: can.mcp_capabilities.http,
            mcp_sse: can.mcp_capabilities.sse,
            resumable: can.load_session || can.session_capabilities.resume.is_some(),
            steerable: false,
        }
    }
}

/// The ACP method that opened the conversation: `session/new`, `session/resume`, `session/load` or `session/fork`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Opened {
    New,
    Resume,
    Load,
    Fork,
}

/// A mode, a model or any other setting that an agent lets the user pick.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionOption {
    pub id: String,
    pub name: String,
    #[schema(required)]
    pub category: Option<String>,
    pub value: String,
    pub choices: Vec<Choice>,
    /// True if the agent lists this option in ACP's older `models` field, so that it is set with `session/set_model`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub legacy: bool,
}

impl SessionOption {
    pub fn is_mode(&self) -> bool {
        self.category.as_deref() == Some("mode")
    }

    /// Checks that `value` is one of the choices. The error lists them.
    pub fn check(&self, value: &str) -> Result<(), Phrase> {
        if self.choices.iter().any(|choice| choice.value == value) {
            return Ok(());
        }
        let values: Vec<_> = self.choices.iter().map(|choice| choice.value.as_str()).collect();
        Err(phrase!(
            no_such_option_value,
            "the agent offers no {option} \"{value}\", only: {values}",
            option = self.id,
            value,
            values = values.join(", ")
        ))
    }
}

/// The value last chosen for each option, by the option's id.
pub type ChosenOptions = HashMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    pub code: NoticeCode,
    #[serde(flatten)]
    pub message: Phrase,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoticeCode {
    StartFailed,
    AuthRequired,
    AgentExited,
    ContextLost,
    ForkFailed,
    TurnFailed,
    NoAnswer,
    CancelIgnored,
    StdoutNoise,
    LimitReached,
    OptionFailed,
    WaitingForSlot,
    KeptAwake,
    ProcessesEnded,
    CheckpointFailed,
    ServersSkipped,
    ServersChanged,
    ServersRenewed,
    FenceUnchanged,
    FenceNarrowed,
    OpenElsewhere,
    MayBeOpen,
    TerminalLeft,
    /// A code that only a later release knows is read as this one too.
    #[serde(other)]
    AgentNotice,
}

impl NoticeCode {
    pub fn saying(self, message: Phrase) -> Notice {
        Notice { code: self, message }
    }
}
