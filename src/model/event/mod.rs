//! The events that the log stores. The OpenAPI document and the web app's types are generated from these types.

mod changes;
mod decisions;
mod fork;
mod job;
mod leash;
mod prompt;
mod pull_request;
mod run;
mod session;
mod ship;
mod terminal;
mod work;

use std::sync::Arc;

pub use changes::*;
pub use decisions::*;
pub use fork::*;
use jiff::Timestamp;
pub use job::*;
pub use leash::*;
pub use prompt::*;
pub use pull_request::*;
pub use run::*;
use serde::{Deserialize, Serialize};
pub use session::*;
pub use ship::*;
pub use terminal::*;
use utoipa::ToSchema;
pub use work::*;

use crate::model::page::PageContext;
use crate::model::question::Question;
use crate::model::update::{ToolCall, Update};
use crate::model::verdict::Verdict;

/// An event's sequence number. All sessions share one increasing sequence, which may have gaps.
pub type Seq = u64;

/// One entry of the log. It is stored before any client sees it, and never changes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// The event's position in the log. It increases across all sessions, and may have gaps.
    pub seq: u64,
    /// The session's id. Null if the event belongs to no session.
    #[schema(required)]
    pub session: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[serde(flatten)]
    pub fact: Fact,
}

/// What an event reports. `type` says which kind of event it is.
///
/// Where an event has `by`, that names who caused it, such as a device, `terminal` or `config.toml`. If no person did,
/// it is `policy`, `agent` or `daemon`.
// Each variant has its own `rename_all`, because utoipa ignores `rename_all_fields`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Fact {
    /// A session was created. This is always its first event.
    #[serde(rename_all = "camelCase")]
    SessionCreated {
        agent: String,
        cwd: String,
        /// If the session continues a conversation that began outside Longleash, the agent's id for that conversation.
        #[serde(skip_serializing_if = "Option::is_none")]
        adopt: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        worktree: Option<Worktree>,
        #[serde(skip_serializing_if = "Option::is_none")]
        started_by: Option<StartedBy>,
        #[serde(skip_serializing_if = "Option::is_none")]
        holder: Option<Holder>,
        /// Absent for a short leash.
        #[serde(default, skip_serializing_if = "Leash::is_short")]
        leash: Leash,
    },
    /// A prompt that the agent was given outside Longleash. Its answers follow as `update` events.
    EarlierPrompt { text: String },
    /// The session goes on in a copy of a conversation that began outside Longleash. This follows its `session_created`.
    #[serde(rename_all = "camelCase")]
    AdoptedCopy { agent_session: String },
    /// The conversation was handed to the agent's own terminal. The next run brings in the turns that were made there.
    Released { by: String },
    /// The session took its conversation back from the agent's own terminal.
    AdoptedAgain { by: String },
    /// The session's status changed.
    Status { status: Status },
    /// An agent process has started and is ready for prompts.
    RunStarted(RunInfo),
    /// The session was opened in its agent's own terminal, or the reason why a prompt waits there has changed. Null
    /// means that the terminal has closed.
    TerminalChanged {
        #[schema(required)]
        terminal: Option<Terminal>,
    },
    /// A prompt was accepted. It stays in the queue until its `turn_started`.
    Prompt(Prompt),
    /// The text of a queued prompt was replaced.
    #[serde(rename_all = "camelCase")]
    PromptEdited {
        prompt_id: String,
        #[schema(value_type = String)]
        text: Arc<str>,
    },
    /// The time before which a queued prompt may not run was changed. Null means that the prompt may run now, which is
    /// also logged when its time has come.
    #[serde(rename_all = "camelCase")]
    PromptRescheduled {
        prompt_id: String,
        #[schema(required, value_type = Option<String>, format = DateTime)]
        not_before: Option<Timestamp>,
    },
    /// A steer left the queue and joined the running turn. It has no turn of its own, and ends when `turn` does.
    #[serde(rename_all = "camelCase")]
    PromptJoined {
        prompt_id: String,
        /// The `promptId` of the turn that it joined.
        turn: String,
        #[schema(value_type = String)]
        text: Arc<str>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
    },
    /// A prompt was removed from the queue before it ran.
    #[serde(rename_all = "camelCase")]
    PromptRemoved { prompt_id: String },
    /// The prompts whose ids are in `order` moved to the front of the queue. Steers and interrupts still run first.
    QueueReordered { order: Vec<String> },
    /// The user gave the session a title.
    Renamed { title: String },
    /// The session was archived, or taken out of the archive.
    Archived { archived: bool },
    /// The user chose not to take up the work that stopped early, so the session no longer has `attention`.
    AttentionDismissed { by: String },
    /// The session switched to another agent, which receives the recent conversation with the next prompt.
    HandedOver { agent: String, by: String },
    /// The session is a fork of another. This follows its `session_created`.
    Forked(Fork),
    /// The session is one of several that were given the same prompt. This follows its `session_created`.
    #[serde(rename_all = "camelCase")]
    ComparisonJoined { comparison_id: String },
    /// The session's comparison has ended, and the session was kept.
    ComparisonLeft { by: String },
    /// The conversation went back to before an earlier prompt. The abandoned turns stay in the log.
    Rewound(Rewind),
    /// The prompts that are in the queue are held: they don't run until the user continues the session.
    QueueHeld,
    /// The held prompts may run again.
    QueueReleased,
    /// A prompt left the queue and its turn began, or the agent began a turn by itself.
    #[serde(rename_all = "camelCase")]
    TurnStarted {
        prompt_id: String,
        #[schema(value_type = String)]
        text: Arc<str>,
        /// The snapshot of the project's files before the turn, if one was taken.
        #[serde(skip_serializing_if = "Option::is_none")]
        checkpoint: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(value_type = Option<HashMap<String, Value>>)]
        context: Option<PageContext>,
        /// Text that was sent along with the prompt, to tell the agent about an undo, a handover, a move or its leash.
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
        /// Set if no prompt began the turn. `promptId` is then an id for the turn alone, and `text` is empty.
        #[serde(skip_serializing_if = "Option::is_none")]
        origin: Option<TurnOrigin>,
    },
    /// An ACP session update from the agent, such as a chunk of text or a tool call. Adjacent chunks may be merged.
    Update {
        #[schema(value_type = HashMap<String, Value>)]
        update: Update,
    },
    /// A tool call needs permission, or the agent has a question. If the verdict's `action` is `ask`, a person must
    /// answer. Otherwise the policy's `approval_resolved` follows at once.
    #[serde(rename_all = "camelCase")]
    ApprovalRequested {
        approval_id: String,
        tool_call: ToolCall,
        options: Vec<PermissionOption>,
        verdict: Verdict,
        #[serde(skip_serializing_if = "Option::is_none")]
        question: Option<Question>,
    },
    /// A pending approval changed, because the agent said more about the call or because the rules changed.
    #[serde(rename_all = "camelCase")]
    ApprovalUpdated { approval_id: String, tool_call: ToolCall, verdict: Verdict },
    /// An approval was answered or cancelled.
    #[serde(rename_all = "camelCase")]
    ApprovalResolved {
        approval_id: String,
        decision: Decision,
        by: String,
        /// Which of the request's `options` was picked, if the answer named one.
        #[serde(skip_serializing_if = "Option::is_none")]
        option_id: Option<String>,
        /// The explanation that the user gave with a denial.
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        /// Why it was cancelled, unless `by` dismissed a question.
        #[serde(skip_serializing_if = "Option::is_none")]
        cause: Option<CancelCause>,
    },
    /// A turn ended.
    #[serde(rename_all = "camelCase")]
    TurnEnded {
        prompt_id: String,
        /// One of ACP's stop reasons, `error` (the agent failed or never started) or `interrupted` (the daemon
        /// stopped, or the terminal closed). Expect other values too.
        stop_reason: String,
        /// The snapshot of the project's files after the turn, if one was taken.
        #[serde(skip_serializing_if = "Option::is_none")]
        checkpoint: Option<String>,
        /// If the agent was at work before the turn started, `turn_started` has an earlier snapshot, and this one was
        /// taken just after. What differs between the two may be the user's work.
        #[serde(skip_serializing_if = "Option::is_none")]
        first_checkpoint: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        changes: Option<Counts>,
        /// When the agent ended the turn. Set only after a restart of the daemon, as this event may then be much later.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(value_type = Option<String>, format = DateTime)]
        ended_at: Option<Timestamp>,
        /// The ids of the prompts that joined this turn.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        joined: Vec<String>,
        /// Set if the turn stopped at a usage limit of the agent's plan.
        #[serde(skip_serializing_if = "Option::is_none")]
        usage_limit: Option<UsageLimit>,
        /// Set if the agent can make an exact copy of its conversation as it is now.
        #[serde(skip_serializing_if = "Option::is_none")]
        fork_point: Option<ForkPoint>,
    },
    /// The full list of the agent's subagents and of the commands that it has left running. It replaces the previous list.
    Tasks { tasks: Vec<Task> },
    /// The usage limits of the agent's plan, as far as the agent reports them. The list replaces the previous one.
    Quota { windows: Vec<QuotaWindow> },
    /// The project's setup, its check or a person's command began to run. Its output is not in the log.
    JobStarted(JobStart),
    /// A job ended.
    JobEnded(JobEnd),
    /// The files no longer are those that this check ran on, or they are so again.
    #[serde(rename_all = "camelCase")]
    CheckCompared { job_id: String, stale: bool },
    /// The user chose to go on although the worktree's setup had not passed.
    SetupSkipped { by: String },
    /// The session's work began to be committed, merged or pushed.
    ShipStarted(ShipStart),
    /// An attempt to ship ended.
    ShipEnded(Shipment),
    /// The file changes of a turn, or of an earlier undo, were reversed.
    Undone(Undo),
    /// The session has a new pull request, or GitHub says something new of it. It replaces the previous one.
    #[serde(rename_all = "camelCase")]
    PullRequestChanged { pull_request: PullRequest, news: Vec<PullRequestNews>, by: String },
    /// The session's git worktree was removed.
    WorktreeRemoved { by: String },
    /// The worktree's folder had been deleted outside Longleash, and was created again.
    WorktreeRestored {
        /// The branch or commit that is checked out. Null if the branch was gone too, so that the worktree starts again
        /// from the project's current commit.
        #[schema(required)]
        head: Option<String>,
    },
    /// The session moved to another folder, or the project that its worktree belongs to has moved.
    Moved {
        cwd: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        worktree: Option<Worktree>,
        by: String,
    },
    /// The session's leash was shortened or lengthened. Its agent and its jobs were stopped first.
    LeashChanged { leash: Leash, by: String },
    /// The session's fence kept something from its agent or a job, for the first time. A `read`, a `write` and a `port`
    /// are inferred from what a command printed, so an agent can make them up.
    FenceBlocked { kind: BlockedKind, subject: String },
    /// The policy changed. If the event has a `session`, only that session's own rules changed.
    PolicyChanged(PolicyChange),
    /// An agent was added to the settings, or the way it is started has changed.
    AgentAdded { agent: String, program: String },
    /// An MCP server was added to the settings, changed or removed.
    ServerChanged { server: String, removed: bool },
    /// A `[projects]` table was added, changed or removed. `looser` means that something new now runs or is copied
    /// without asking, or is open to a long leash. The commands are left out, as they may hold a key.
    ProjectChanged { project: String, looser: bool, by: String },
    /// The description or schema of an MCP server's tool differs from the version that the user accepted.
    ToolChanged { server: String, tool: String },
    /// The gateway allowed or denied a tool call without asking a person.
    ToolCalled { summary: String, verdict: Verdict },
    /// A session and all its events were deleted. This event's own `session` is null.
    #[serde(rename_all = "camelCase")]
    SessionDeleted { session_id: String, by: String },
    /// The full list of settings that the agent offers, with their current values. It replaces the previous list.
    Options { options: Vec<SessionOption> },
    /// The user picked a value for an option. The value is selected again whenever the agent restarts.
    #[serde(rename_all = "camelCase")]
    OptionChosen { option_id: String, value: String },
    /// A message for the user about the agent or the session, usually a problem.
    Notice(Notice),
    /// A device was paired, or a token was created.
    #[serde(rename_all = "camelCase")]
    DevicePaired { device_id: String, name: String },
    /// A device or a token got another name. Earlier events keep `former_name` as their `by`.
    #[serde(rename_all = "camelCase")]
    DeviceRenamed { device_id: String, name: String, former_name: String },
    /// A device's push service no longer knows its subscription, so the device must subscribe again.
    #[serde(rename_all = "camelCase")]
    PushExpired { device_id: String },
    /// A device or a token was revoked.
    #[serde(rename_all = "camelCase")]
    DeviceRevoked { device_id: String, name: String },
}

impl Fact {
    /// Whether the event must be synced to disk to survive a power cut. Other events only survive a killed process.
    pub fn needs_sync(&self) -> bool {
        // If a `TurnStarted` were lost, its prompt would run twice.
        matches!(
            self,
            Self::SessionCreated { .. }
                | Self::Prompt(_)
                | Self::TurnStarted { .. }
                | Self::ApprovalResolved { .. }
                | Self::OptionChosen { .. }
                | Self::PromptEdited { .. }
                | Self::PromptRescheduled { .. }
                | Self::PromptJoined { .. }
                | Self::PromptRemoved { .. }
                | Self::QueueReordered { .. }
                | Self::HandedOver { .. }
                | Self::Released { .. }
                | Self::Rewound(_)
                | Self::Undone(_)
                | Self::ShipStarted(_)
                | Self::JobStarted(_)
                | Self::WorktreeRemoved { .. }
                | Self::Moved { .. }
                | Self::LeashChanged { .. }
                | Self::PolicyChanged(_)
        )
    }
}

/// What began a turn, if no prompt did. `agent` is work that went on in the background, such as a subagent's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnOrigin {
    Agent,
}

/// The values of `stop_reason` that the daemon writes or checks for.
pub mod stop {
    pub const END_TURN: &str = "end_turn";
    pub const CANCELLED: &str = "cancelled";
    /// The agent failed or never started.
    pub const ERROR: &str = "error";
    /// The daemon stopped during the turn, or the agent's own terminal closed.
    pub const INTERRUPTED: &str = "interrupted";
}

/// The values of `by` that no device may have as its name.
pub mod by {
    pub const AGENT: &str = "agent";
    pub const DAEMON: &str = "daemon";
    pub const POLICY: &str = "policy";
    pub const TERMINAL: &str = "terminal";
}
