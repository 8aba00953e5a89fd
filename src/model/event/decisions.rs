//! Answers to permission requests, and changes to the policy.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::by;
use crate::config::{Action, Kind, Rule};
use crate::model::update::ToolCall;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    Deny,
    Cancelled,
}

/// Why an approval ended with no answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CancelCause {
    /// `by` cancelled or interrupted the turn, or stopped the agent.
    TurnCancelled,
    /// The turn ended with an error, or the agent gave it up.
    TurnEnded,
    /// The agent took the request back.
    Withdrawn,
    /// The MCP client or the connection that asked has stopped waiting.
    Expired,
    AgentExited,
    /// The daemon was restarted or shut down.
    Restart,
    /// Too many approvals were already waiting.
    InboxFull,
}

/// How an approval ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Resolution {
    pub decision: Decision,
    pub by: String,
    /// Null if it was answered, if `by` dismissed a question, or if an earlier release cancelled it.
    #[schema(required)]
    pub cause: Option<CancelCause>,
}

impl Resolution {
    /// Says what happened, in words that can follow "The request was".
    pub fn in_words(&self, is_question: bool) -> String {
        let by_whom = match self.by.as_str() {
            by::POLICY => "by your rules".into(),
            by::TERMINAL => "in the terminal".into(),
            by::DAEMON => "by Longleash".into(),
            by::AGENT => "by the agent".into(),
            name => format!("by {name}"),
        };
        match (self.decision, self.cause) {
            (Decision::Allow, _) if is_question => format!("answered {by_whom}"),
            (Decision::Deny, _) if is_question => format!("declined {by_whom}"),
            (Decision::Allow, _) => format!("allowed {by_whom}"),
            (Decision::Deny, _) => format!("denied {by_whom}"),
            (_, None) => format!("cancelled {by_whom}"),
            (_, Some(CancelCause::TurnCancelled)) => format!("cancelled with its turn {by_whom}"),
            (_, Some(CancelCause::TurnEnded)) => "cancelled when its turn ended".into(),
            (_, Some(CancelCause::Withdrawn)) => "withdrawn by the agent".into(),
            (_, Some(CancelCause::Expired)) => "cancelled when its caller stopped waiting".into(),
            (_, Some(CancelCause::AgentExited)) => "cancelled when the agent exited".into(),
            (_, Some(CancelCause::Restart)) => "cancelled when Longleash restarted or shut down".into(),
            (_, Some(CancelCause::InboxFull)) => "cancelled because too many were waiting".into(),
        }
    }
}

/// One of the answers that an agent offers with a permission request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: String,
    #[schema(required)]
    pub name: Option<String>,
    /// Usually `allow_once`, `allow_always`, `reject_once` or `reject_always`. Expect other values too.
    pub kind: String,
}

/// Counts the `allow_once` options. Unless there is exactly one, allowing the call takes a person's choice of option.
pub fn ways_to_allow_once(options: &[PermissionOption]) -> usize {
    options.iter().filter(|option| option.kind == "allow_once").count()
}

/// The options that allow the call, if there are several and a single Allow button would hide the difference.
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
    /// True if the change may allow a call that needed approval, or ask about a call that was denied.
    pub looser: bool,
    pub by: String,
}

/// A change to what happens to calls of one kind when no rule matches.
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
