//! The log's vocabulary. The OpenAPI document and the app's types are generated from it.

mod decisions;
mod prompt;
mod run;

use std::sync::Arc;

pub use decisions::*;
use jiff::Timestamp;
pub use prompt::*;
pub use run::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::page::PageContext;
use crate::model::question::Question;
use crate::model::update::{ToolCall, Update};
use crate::model::verdict::Verdict;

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
    #[serde(rename_all = "camelCase")]
    SessionCreated {
        agent: String,
        cwd: String,
        /// The agent's id for a session of its own, which this one continues.
        #[serde(skip_serializing_if = "Option::is_none")]
        adopt: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        worktree: Option<Worktree>,
        #[serde(skip_serializing_if = "Option::is_none")]
        started_by: Option<StartedBy>,
        #[serde(skip_serializing_if = "Option::is_none")]
        holder: Option<Holder>,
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
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(value_type = Option<HashMap<String, Value>>)]
        context: Option<PageContext>,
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
    /// Its folder had been deleted by hand, and was made again.
    WorktreeRestored {
        /// The branch or commit that it is on. Null if the branch was gone too, and now starts from the project's commit.
        #[schema(required)]
        head: Option<String>,
    },
    /// The session works in another folder, or its worktree's project has moved.
    Moved {
        cwd: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        worktree: Option<Worktree>,
        by: String,
    },
    PolicyChanged(PolicyChange),
    /// The settings have a new agent, or start an old one differently.
    AgentAdded {
        agent: String,
        program: String,
    },
    /// The settings have a new MCP server, say something else of one, or have lost one.
    ServerChanged {
        server: String,
        removed: bool,
    },
    /// A tool is no longer as the user accepted it.
    ToolChanged {
        server: String,
        tool: String,
    },
    /// A call through the gateway that asked nobody.
    ToolCalled {
        summary: String,
        verdict: Verdict,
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
                | Self::Moved { .. }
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
    /// If `turn` is an undo: the turn whose changes these are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// It brought the changes of `origin` back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redo: bool,
    pub paths: Vec<String>,
    pub changes: Counts,
    /// The checkpoints around it.
    pub before: String,
    pub after: String,
    pub by: String,
}

impl Undo {
    /// Fills in `origin` and `redo`, if it reverses one of the `earlier` undos.
    pub fn following(self, earlier: &[Self]) -> Self {
        let reversed = earlier.iter().find(|undo| undo.undo_id == self.turn);
        let origin = reversed.map(|undo| undo.original_turn().into());
        Self { origin, redo: reversed.is_some_and(|undo| !undo.redo), ..self }
    }

    pub fn original_turn(&self) -> &str {
        self.origin.as_ref().unwrap_or(&self.turn)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Worktree {
    pub path: String,
    pub branch: String,
    /// The folder that was asked for.
    pub project: String,
}

/// The face that began a session, where that was neither the app nor the terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StartedBy {
    pub face: Face,
    pub name: String,
    /// The session whose agent delegated this one.
    #[schema(required)]
    pub parent: Option<String>,
    /// How many delegations led to it.
    pub depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Face {
    Editor,
    Mcp,
    Widget,
}

/// The one caller of a narrow scope that may use a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Holder {
    /// A token's id, or the folder of `longleash mcp`.
    pub id: String,
    /// Its own name for the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
}
