//! Answers to what an agent asks, and changes to the rules that give them.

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

/// Only where there is exactly one can anything but a person's own choice say yes.
pub fn ways_to_allow_once(options: &[PermissionOption]) -> usize {
    options.iter().filter(|option| option.kind == "allow_once").count()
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
