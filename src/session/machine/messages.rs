//! What goes into a session's machine, and what comes out.

use super::QueueEdit;
use crate::agent::{ResumeState, RunCommand, RunReport};
use crate::base::phrase::Phrase;
use crate::config::Rule;
use crate::model::event::{Fact, JobEnd, JobStart, Prompt, Undo};
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::session::checkpoints::Checkpoint;
use crate::session::inbox::{PendingApproval, Reply};
use crate::session::terminals::TerminalRun;

/// What a client asks of a session. The machine may refuse it.
#[derive(Clone, Debug)]
pub enum Request {
    /// Start the agent, with no prompt yet.
    Start,
    /// Makes a terminal the session's run. It is refused as a conflict while the session has another.
    OpenTerminal(TerminalRun),
    Prompt(Prompt),
    /// A steer or an interrupt for the turn with this id. If another has taken its place, the prompt is only queued.
    PromptForTurn {
        prompt: Prompt,
        turn: String,
    },
    Cancel {
        by: String,
    },
    /// Cancels the turn with this id. It is refused if another has taken its place.
    CancelTurn {
        turn: String,
        by: String,
    },
    Continue,
    Stop {
        by: String,
    },
    /// Stops one of the agent's subagents, or a command that it has left running.
    StopTask {
        id: String,
    },
    Answer {
        approval: String,
        reply: Reply,
        by: String,
    },
    Choose {
        id: String,
        value: String,
    },
    EditQueue(QueueEdit),
    /// Changes the session's title, or whether it is archived.
    Label(Vec<Fact>),
    /// Logs the start of a job. Prompts then wait for a setup until `EndSetup` says that it passed, or `SkipSetup`.
    StartJob(JobStart),
    EndSetup(JobEnd),
    SkipSetup {
        by: String,
    },
    /// The rules have changed, so the pending approvals must be judged again.
    Reconsider,
    /// The user undid changes to files. The agent is told with the next prompt.
    Undone(Undo),
    /// The session has new MCP servers. An agent is given servers only as it starts, so it may have to restart.
    ServersChanged,
    /// The gateway needs an approval for a tool that the agent has called, or the fence's proxy for a connection.
    AskAtGate(Box<PendingApproval>),
    /// The rules have changed, and now decide a connection that waited for an approval.
    Decide {
        approval: String,
        verdict: Box<Verdict>,
    },
    /// The agent has given up a call or a connection, so its approval is no longer needed.
    Withdraw {
        approval: String,
    },
}

impl Request {
    pub fn prompt(&self) -> Option<&Prompt> {
        match self {
            Self::Prompt(prompt) | Self::PromptForTurn { prompt, .. } => Some(prompt),
            _ => None,
        }
    }
}

/// Something that has happened to a session, and so can't be refused.
#[derive(Clone, Debug)]
pub enum Input {
    Agent(RunReport),
    /// What the session lacked of a [`RunReport::History`]. The owner gives this in place of that report.
    Recalled(Vec<Fact>),
    Expired(Timer),
    /// The result of `Effect::Checkpoint`.
    Checkpointed(Result<Checkpoint, Phrase>),
    /// The result of `Effect::Judge`: a verdict for each call, in the same order.
    Judged(Vec<Verdict>),
    /// The machine was stored by an earlier daemon, and this is its first input. If the agent has ended meanwhile, its
    /// remaining reports follow, and it gets no more commands.
    Reattached {
        has_agent_ended: bool,
    },
    /// The daemon is stopping, and ends its agents.
    Shutdown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Timer {
    Idle,
    /// When to check again whether the command that keeps the agent awake still runs.
    KeptAwake,
    /// How long the agent may take to end the cancelled turn of the prompt with this id.
    Cancel(String),
}

/// What the owner must do. It saves a step's rules, then stores its facts, and only then does the rest.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Log(Fact),
    /// Writes rules to `config.toml`. Only a request has this effect, and it is refused if the writing fails.
    SaveRules {
        rules: Vec<Rule>,
        by: String,
    },
    /// Takes a checkpoint, never two at once. At the end of a turn, `since` is the checkpoint from its start.
    Checkpoint {
        since: Option<String>,
    },
    /// Has the policy judge these calls. See [`super::Machine::holds_reports`] for what must wait until it has.
    Judge(Vec<ToolCall>),
    Start(ResumeState),
    /// Attaches to the terminal, which is already running.
    OpenTerminal(TerminalRun),
    Agent(RunCommand),
}
