//! Answers to permission requests, and changes to the policy.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::config::{Action, Kind, Rule};
use crate::model::update::ToolCall;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    Deny,
    Cancelled,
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
