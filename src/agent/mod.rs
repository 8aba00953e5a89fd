//! One run of an agent: commands go in, reports come out, and the last report is `Exited`.

mod activity;
mod channels;
pub mod claude;
pub mod claude_messages;
mod claude_tasks;
mod commands;
pub mod demo;
mod driver;
mod early_requests;
pub mod elsewhere;
mod fork;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gemini;
mod handshake;
pub mod host;
mod job;
mod leftovers;
mod messages;
mod offsets;
mod options;
pub mod questionnaire;
mod quota;
mod qwen;
pub mod registry;
mod replay;
mod run;
mod servers;
mod steering;
mod stream_masking;
mod subagents;
pub mod terminal;
mod tools;
mod work;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1::SessionInfo;
pub use handshake::capabilities_in;
pub use job::{JobSpec, JobStep};
pub use run::{Run, cant_start};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
pub use servers::{GatewayRoute, SessionServers};
use terminal::{DeskCommand, DeskReport};

use crate::config::AgentSettings;
use crate::fence::Fence;
use crate::model::event::{
    ChosenOptions, ForkPoint, JobState, Notice, PermissionOption, Prompt, QuotaWindow, RunInfo, SessionOption, Task,
    UsageLimit, text_block,
};
use crate::model::question::Question;
use crate::model::update::{ToolCall, Update};
use crate::process::{Launch, Ledger, NoLedger, ProcessSurvey, Trace};
use crate::store::attachments::Attachments;

/// ACP's error code for an agent that is not signed in.
pub const AUTH_REQUIRED: i64 = -32000;

/// Everything that is needed to start one run of an agent. A host is handed it as JSON.
#[derive(Serialize, Deserialize)]
pub struct RunSpec {
    /// The run's id, which marks each of its processes.
    pub run: String,
    pub agent: String,
    pub settings: AgentSettings,
    pub cwd: String,
    /// How long the agent may take to answer `initialize` and open its session.
    pub start_timeout: Duration,
    /// How many bytes the agent may write from one prompt to the next.
    pub output_bytes: u64,
    pub launch: Launch,
    /// This binary, which is also the bridge to Claude Code and the stdio route to the gateway.
    pub own_program: PathBuf,
    #[serde(skip, default = "no_ledger")]
    pub ledger: Arc<dyn Ledger>,
    pub purpose: RunPurpose,
    pub memory: ResumeState,
    #[serde(skip)]
    pub trace: Trace,
    pub attachments: Attachments,
    pub servers: SessionServers,
    /// The id of the Longleash session that the run belongs to.
    pub session: Option<String>,
    /// Set on a long leash. The agent runs inside it, and so does whatever is run for the agent.
    #[serde(default)]
    pub fence: Option<Fence>,
}

fn no_ledger() -> Arc<dyn Ledger> {
    Arc::new(NoLedger)
}

/// What a run is for. Every kind but `Converse` ends by itself.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum RunPurpose {
    Converse,
    /// Sends only `initialize`, and advertises a terminal so that the agent lists its terminal sign-in methods.
    Greet,
    /// Signs in by the method that has this id.
    Authenticate(String),
    ListSessions,
}

/// What a session carries from one run to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResumeState {
    pub agent_session: Option<String>,
    /// The conversation to begin as a copy of, if there is no `agent_session` that can be opened.
    pub fork: Option<ForkPoint>,
    /// The user has asked to continue `agent_session`, which has been outside Longleash. Its history is reported, and no
    /// new session may replace it unless it is `released`.
    pub adopting: bool,
    /// `agent_session` was this session's before it went outside. Its history is reported.
    pub released: bool,
    pub options: Vec<SessionOption>,
    pub chosen: ChosenOptions,
}

/// Commands and reports travel as JSON between a daemon and a host, which may be of different releases. So no variant
/// or field may be renamed or removed, and a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RunCommand {
    /// May be sent only after [`RunReport::Ready`], and only while no turn is running.
    Prompt(Prompt),
    /// Gives the running turn another message. It may be sent only to an agent that is `steerable`, and its answer is
    /// one [`RunReport::Steered`], unless the run ends first.
    Steer(Prompt),
    /// Ends the running turn, also one that the agent began.
    Cancel,
    /// Stops one of the tasks in [`RunReport::Tasks`].
    StopTask {
        id: String,
    },
    /// The answer to a permission request. No option means `cancelled`.
    Answer {
        request: Value,
        option: Option<String>,
        /// The call as it was shown, if it was allowed.
        allowed: Option<ToolCall>,
    },
    /// The answer to a question. If `result` is null, the answer was lost, and the host reports the question again.
    Respond {
        request: Value,
        result: Value,
    },
    Choose {
        id: String,
        value: String,
    },
    /// Asks which processes the agent has started. The answer is [`RunReport::Surveyed`].
    Survey,
    Stop,
    Desk(DeskCommand),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RunReport {
    /// The agent's result for `initialize`, not yet validated.
    Greeted(Value),
    Listed(Vec<SessionInfo>),
    Ready(RunInfo),
    Update(Update),
    Options(Vec<SessionOption>),
    /// An option's value has taken effect, and should be set again in later runs.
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
        fork_point: Option<ForkPoint>,
    },
    /// Whether the agent took a [`RunCommand::Steer`] into its turn. If it did, this comes before that turn's end.
    Steered {
        prompt_id: String,
        has_joined: bool,
    },
    /// The agent is at work although no prompt is open. This comes before the work's first update or request.
    WorkBegan,
    /// The turn that is about to end leaves such work behind, so no queued prompt may be sent at its end.
    WorkGoesOn,
    /// That work has failed. Its end is still reported.
    WorkFailed(Notice),
    /// That work is over. A [`RunCommand::Prompt`] also ends it, and then this is not reported.
    WorkEnded,
    Tasks(Vec<Task>),
    Quota(Vec<QuotaWindow>),
    /// The running turn is about to end because a usage limit of the agent's plan has been reached.
    OutOfQuota(UsageLimit),
    /// The time of the next report, which ends a turn, the agent's work or the run. A daemon may read it much later.
    EndingAt(jiff::Timestamp),
    TurnFailed(Notice),
    /// A message was skipped, so the turn can't be trusted to be whole.
    Lost(Notice),
    Notice(Notice),
    Surveyed(ProcessSurvey),
    Desk(DeskReport),
    /// The agent's whole past conversation. The session stores the turns that it lacks.
    History(Vec<Update>),
    /// More of a job's output. The `dropped` bytes before it came too fast to be kept.
    JobOutput {
        dropped: u64,
        text: String,
    },
    /// How a job ended. Only `Exited` follows.
    JobEnded {
        state: JobState,
        exit_code: Option<i32>,
    },
    /// The agent and every process that it started have ended. There is no failure after [`RunCommand::Stop`], or if
    /// its host ended it while no daemon was attached.
    Exited {
        failure: Option<Notice>,
    },
}

/// Text as an item of a tool call's `content`.
pub fn text_content(text: &str) -> Value {
    json!({"type": "content", "content": text_block(text)})
}

/// The options of a permission request from one of our own agents.
fn allow_or_deny() -> Value {
    json!([
        {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
        {"optionId": "deny", "name": "Deny", "kind": "reject_once"},
    ])
}
