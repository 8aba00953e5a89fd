//! The log's vocabulary. The OpenAPI document and the app's types are generated from it.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::attachments::Attachment;
use crate::config::{Action, Kind, Rule};
use crate::policy::Verdict;
use crate::question::{Choice, Question};
use crate::update::{ToolCall, Update};

/// An event's place in the log. It rises across the whole daemon.
pub type Seq = u64;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub seq: u64,
    /// Null for what concerns the whole daemon.
    #[schema(required)]
    pub session: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[serde(flatten)]
    pub fact: Fact,
}

/// What happened.
// Each variant renames its own fields, as the schema's generator doesn't read `rename_all_fields`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Fact {
    SessionCreated {
        agent: String,
        cwd: String,
        /// The agent's id for a session of its own, which this one continues.
        #[serde(skip_serializing_if = "Option::is_none")]
        adopt: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        worktree: Option<Worktree>,
    },
    /// What the user had said in an adopted session.
    EarlierPrompt {
        text: String,
    },
    Status {
        status: Status,
    },
    RunStarted(RunInfo),
    Prompt(Prompt),
    #[serde(rename_all = "camelCase")]
    PromptEdited {
        prompt_id: String,
        #[schema(value_type = String)]
        text: Arc<str>,
    },
    #[serde(rename_all = "camelCase")]
    PromptRemoved {
        prompt_id: String,
    },
    /// These queued prompts now go first.
    QueueReordered {
        order: Vec<String>,
    },
    Renamed {
        title: String,
    },
    Archived {
        archived: bool,
    },
    HandedOver {
        agent: String,
        by: String,
    },
    /// Every prompt now in the queue waits for `continue`.
    QueueHeld,
    QueueReleased,
    #[serde(rename_all = "camelCase")]
    TurnStarted {
        prompt_id: String,
        #[schema(value_type = String)]
        text: Arc<str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        checkpoint: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
        /// What the agent was told besides the prompt.
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    },
    Update {
        #[schema(value_type = HashMap<String, Value>)]
        update: Update,
    },
    #[serde(rename_all = "camelCase")]
    ApprovalRequested {
        approval_id: String,
        tool_call: ToolCall,
        options: Vec<PermissionOption>,
        verdict: Verdict,
        #[serde(skip_serializing_if = "Option::is_none")]
        question: Option<Question>,
    },
    #[serde(rename_all = "camelCase")]
    ApprovalUpdated {
        approval_id: String,
        tool_call: ToolCall,
        verdict: Verdict,
    },
    #[serde(rename_all = "camelCase")]
    ApprovalResolved {
        approval_id: String,
        decision: Decision,
        by: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        option_id: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    #[serde(rename_all = "camelCase")]
    TurnEnded {
        prompt_id: String,
        /// An open set: ACP's reasons, `error` and `interrupted`.
        stop_reason: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        checkpoint: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        changes: Option<Counts>,
    },
    Undone(Undo),
    WorktreeRemoved {
        by: String,
    },
    PolicyChanged(PolicyChange),
    /// The settings have a new agent, or start an old one differently.
    AgentAdded {
        agent: String,
        program: String,
    },
    #[serde(rename_all = "camelCase")]
    SessionDeleted {
        session_id: String,
        by: String,
    },
    Options {
        options: Vec<SessionOption>,
    },
    #[serde(rename_all = "camelCase")]
    OptionChosen {
        option_id: String,
        value: String,
    },
    Notice(Notice),
    #[serde(rename_all = "camelCase")]
    DevicePaired {
        device_id: String,
        name: String,
    },
    #[serde(rename_all = "camelCase")]
    DeviceRevoked {
        device_id: String,
        name: String,
    },
}

impl Fact {
    /// Whether it must outlast a power cut. The rest need only outlast a killed process.
    pub fn needs_sync(&self) -> bool {
        // A forgotten `TurnStarted` would let its prompt run twice.
        matches!(
            self,
            Self::SessionCreated { .. }
                | Self::Prompt(_)
                | Self::TurnStarted { .. }
                | Self::ApprovalResolved { .. }
                | Self::OptionChosen { .. }
                | Self::PromptEdited { .. }
                | Self::PromptRemoved { .. }
                | Self::QueueReordered { .. }
                | Self::HandedOver { .. }
                | Self::Undone(_)
                | Self::WorktreeRemoved { .. }
                | Self::PolicyChanged(_)
        )
    }
}

/// The stop reasons that we give or look for.
pub mod stop {
    pub const END_TURN: &str = "end_turn";
    pub const CANCELLED: &str = "cancelled";
    /// The agent failed or never started.
    pub const ERROR: &str = "error";
    /// The daemon stopped.
    pub const INTERRUPTED: &str = "interrupted";
}

/// Who resolved an approval, where no person did.
pub mod by {
    pub const AGENT: &str = "agent";
    pub const DAEMON: &str = "daemon";
    pub const POLICY: &str = "policy";
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Starting,
    Idle,
    Running,
    /// On a person.
    Waiting,
    Asleep,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunInfo {
    pub agent: String,
    /// The agent's own id for the conversation.
    pub agent_session: String,
    pub protocol_version: u16,
    pub opened: Opened,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Opened {
    New,
    Resume,
    Load,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub prompt_id: String,
    #[schema(value_type = String)]
    pub text: Arc<str>,
    /// The ACP content blocks, where `text` is not all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Value>>)]
    pub content: Option<Arc<[Value]>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    pub delivery: Delivery,
    pub by: String,
}

impl Prompt {
    pub fn blocks(&self) -> Vec<Value> {
        let plain = (!self.text.trim().is_empty()).then(|| text_block(&self.text));
        self.content.as_deref().map_or_else(|| Vec::from_iter(plain), <[_]>::to_vec)
    }

    /// Gives it new words, and keeps its other blocks.
    pub fn rewrite(&mut self, text: Arc<str>) {
        let others =
            self.content.iter().flat_map(|blocks| blocks.iter()).filter(|block| block["type"] != "text").cloned();
        let blocks: Vec<_> = [text_block(&text)].into_iter().chain(others).collect();
        (self.text, self.content) = (text, (blocks.len() > 1).then(|| blocks.into()));
    }
}

pub fn text_block(text: &str) -> Value {
    serde_json::json!({"type": "text", "text": text})
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Queue,
    Steer,
    Interrupt,
}

impl Delivery {
    /// Prompts run in the order of this key: the newest interrupt, then the steers, then the rest as they came.
    pub fn rank(self, arrival: usize) -> (u8, usize) {
        match self {
            Self::Interrupt => (0, usize::MAX - arrival),
            Self::Steer => (1, arrival),
            Self::Queue => (2, arrival),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    Deny,
    Cancelled,
}

/// One of the answers that an agent offers to its own request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: String,
    #[schema(required)]
    pub name: Option<String>,
    /// An open set: `allow_once`, `allow_always`, `reject_once`, `reject_always`.
    pub kind: String,
}

/// The ways to say yes, where they mean different things and Allow alone would hide some.
pub fn choices(call: &ToolCall, options: &[PermissionOption]) -> Vec<PermissionOption> {
    let start = if call.field("kind") == "switch_mode" { "allow" } else { "allow_once" };
    let ways: Vec<_> = options.iter().filter(|option| option.kind.starts_with(start)).cloned().collect();
    if ways.len() > 1 { ways } else { Vec::new() }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PolicyChange {
    pub added: Vec<Rule>,
    pub removed: Vec<Rule>,
    pub defaults: Vec<DefaultChange>,
    /// Something may now run that would have asked, or ask that was denied.
    pub looser: bool,
    pub by: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DefaultChange {
    pub kind: Kind,
    pub from: Action,
    pub to: Action,
}

impl PolicyChange {
    pub fn new(added: Vec<Rule>, removed: Vec<Rule>, defaults: Vec<DefaultChange>, by: &str) -> Self {
        let looser = added.iter().any(|rule| rule.action == Action::Allow)
            || removed.iter().any(|rule| rule.action != Action::Allow)
            || defaults.iter().any(|default| default.to < default.from);
        Self { added, removed, defaults, looser, by: by.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub files: usize,
    /// Lines, as is `removed`.
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Undo {
    pub undo_id: String,
    /// The id of the turn, or the earlier undo, that it took back.
    pub turn: String,
    pub paths: Vec<String>,
    pub changes: Counts,
    /// The checkpoints around it.
    pub before: String,
    pub after: String,
    pub by: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Worktree {
    pub path: String,
    pub branch: String,
    /// The folder that was asked for.
    pub project: String,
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
}

impl SessionOption {
    pub fn is_mode(&self) -> bool {
        self.category.as_deref() == Some("mode")
    }

    /// Fails with the values that there are.
    pub fn check(&self, value: &str) -> Result<(), String> {
        if self.choices.iter().any(|choice| choice.value == value) {
            return Ok(());
        }
        let values: Vec<_> = self.choices.iter().map(|choice| choice.value.as_str()).collect();
        Err(format!("the agent offers no {} \"{value}\", only: {}", self.id, values.join(", ")))
    }
}

/// The value last chosen for each option, by the option's id.
pub type Chosen = HashMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    pub code: NoticeCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoticeCode {
    StartFailed,
    AuthRequired,
    AgentExited,
    ContextLost,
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
}

impl NoticeCode {
    pub fn saying(self, message: impl Into<String>) -> Notice {
        Notice { code: self, message: message.into() }
    }
}
