//! The policy's decision about a tool call, and the reason for it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::text::clip;
use crate::config::{Action, Rule};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub action: Action,
    pub code: Why,
    /// The command, path, host or piece of syntax that `code` is about.
    #[schema(required)]
    pub subject: Option<String>,
    pub message: String,
    /// The rules that decided the action.
    pub rules: Vec<Rule>,
    /// The narrowest rules that would allow such a call.
    pub offer: Vec<Rule>,
    /// Present if the call goes through the MCP gateway.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<Box<Gated>>,
    /// Present if the call is a connection out of the session's fence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection: Option<Box<FenceConnection>>,
    /// Whether the call is a command line that only reads. Plan mode needs this only as the verdict is given.
    #[serde(skip)]
    pub only_reads: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FenceConnection {
    pub host: String,
    pub port: u16,
    /// The id of the job that makes the connection. Null if the agent does.
    #[schema(required)]
    pub job: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Gated {
    pub server: String,
    pub tool: String,
    /// Who made the call: a token's name, or the session's agent.
    pub caller: String,
    /// True if the tool looks destructive, has changed since it was accepted, or is not allowed by the rules.
    pub risky: bool,
    #[schema(required)]
    pub change: Option<ToolChange>,
}

/// A tool's description and schemas, as the user accepted them (`before`) and as the server lists them (`after`).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolChange {
    pub before: String,
    pub after: String,
}

/// The reason for a verdict. The verdict's `message` gives the same reason as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    Default,
    Rule,
    Unparsed,
    Substitution,
    Redirection,
    Syntax,
    NoCommand,
    NoPaths,
    BadUrl,
    Outside,
    WideFolder,
    Secret,
    Git,
    AgentSettings,
    AgentRule,
    Longleash,
    NoAllowOnce,
    Choice,
    Question,
    PlanMode,
    DontAsk,
    ToolRule,
    ToolDefault,
    Destructive,
    RiskyName,
    ToolChanged,
    RateLimit,
    Unavailable,
    AtGate,
    RunsOutside,
    StartsOnWorktree,
    FollowsDelegation,
    Fenced,
    NotWritable,
    HiddenCommand,
}

/// A reason code and its subject. It converts to a verdict that asks, whatever the rules allow.
#[derive(Clone, Debug, PartialEq)]
pub struct VerdictReason {
    pub why: Why,
    subject: Option<String>,
}

impl Why {
    pub fn about(self, subject: &str) -> VerdictReason {
        VerdictReason { why: self, subject: Some(clip(subject, 200)) }
    }

    pub fn alone(self) -> VerdictReason {
        VerdictReason { why: self, subject: None }
    }

    pub fn is_warning(self) -> bool {
        matches!(self, Self::Secret | Self::Git | Self::AgentSettings | Self::Longleash | Self::ToolChanged)
    }
}

impl From<VerdictReason> for Verdict {
    fn from(VerdictReason { why, subject }: VerdictReason) -> Self {
        let it = subject.as_deref().unwrap_or_default();
        let message = match why {
            Why::Default | Why::Rule => String::new(),
            Why::Unparsed => "The command line can't be parsed with certainty.".into(),
            Why::Substitution => format!("`{it}` is filled in only as the command runs."),
            Why::Redirection => format!("`{it}` redirects to or from a file or a document."),
            Why::Syntax => format!("Rules can't follow the shell syntax `{it}`."),
            Why::NoCommand => "The agent gave no command but its title, which may not be what runs.".into(),
            Why::NoPaths => "The agent didn't name all the files that this touches.".into(),
            Why::BadUrl => format!("`{it}` is not a plain http or https URL."),
            Why::Outside => format!("{it} is outside the session's folder, or may lead out of it."),
            Why::WideFolder => "The session's folder is your home or above, where no file is allowed unasked.".into(),
            Why::Secret => format!("{it} may hold a secret."),
            Why::Git => format!("{it} is part of the repository's .git folder, where a file can run commands."),
            Why::AgentSettings => format!("{it} holds an agent's settings, which can stop it from asking."),
            Why::AgentRule if it.is_empty() => "The agent or its own settings want a person to answer this.".into(),
            Why::AgentRule => format!("The agent's own settings say to ask about `{it}`."),
            Why::Longleash => {
                format!("{it} is or holds Longleash's own files: through them an agent could answer its own requests.")
            }
            Why::NoAllowOnce => "The agent offers no way to allow this just once.".into(),
            Why::Question => "The agent has a question.".into(),
            Why::PlanMode => "The prompt was sent in plan mode, which only reads.".into(),
            Why::DontAsk => "This would ask, and the prompt was sent with \"don't ask\".".into(),
            Why::Choice => "The agent offers several ways to go on.".into(),
            Why::ToolRule => format!("The server's `tools` has a rule for `{it}`."),
            Why::ToolDefault => "No rule names this tool.".into(),
            Why::Destructive => "The server says that this tool may destroy something.".into(),
            Why::RiskyName => "The tool is named for deleting, paying or deploying.".into(),
            Why::ToolChanged => "The tool's description or schema has changed since you accepted it.".into(),
            Why::RateLimit => format!("The limit of {it} calls a minute is reached."),
            Why::Unavailable => it.into(),
            Why::AtGate => "The gateway decides this call as it is made.".into(),
            Why::RunsOutside => "This tool runs outside the fence, and no rule allows it.".into(),
            Why::StartsOnWorktree => {
                "This server runs outside the fence and is given the worktree, so it could run what the agent writes."
                    .into()
            }
            Why::FollowsDelegation => "This only lists the agents, or follows work that was handed to one.".into(),
            Why::Fenced => "This runs inside the session's fence.".into(),
            Why::NotWritable => format!("{it} can't be written from inside the session's fence."),
            Why::HiddenCommand => {
                format!("The line may run `{it}`, which a rule restricts, in a way that rules can't follow.")
            }
        };
        Self {
            action: Action::Ask,
            code: why,
            subject,
            message,
            rules: Vec::new(),
            offer: Vec::new(),
            gate: None,
            connection: None,
            only_reads: false,
        }
    }
}
