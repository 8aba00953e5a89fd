//! What waits for a person. Taking an item out is the only way to answer it, so the first answer wins.

use serde_json::Value;

use crate::event::{Decision, PermissionOption};
use crate::update::ToolCall;

/// An agent's request for permission.
#[derive(Clone, Debug)]
pub struct Permission {
    pub id: String,
    /// The agent's own id for the request. Agents reuse these.
    pub request: Value,
    /// What the request itself said about the call.
    pub stated: ToolCall,
    /// That, over all else that is known of the call.
    pub shown: ToolCall,
    pub options: Vec<PermissionOption>,
}

impl Permission {
    /// The agent's option for a decision, picked by kind: ids and positions mean nothing. None reads as `cancelled`.
    pub fn option_for(&self, decision: Decision) -> Option<String> {
        let kinds: &[&str] = match decision {
            Decision::Allow => &["allow_once", "allow_always"],
            Decision::Deny => &["reject_once"],
            Decision::Cancelled => &[],
        };
        let option = kinds.iter().find_map(|kind| self.options.iter().find(|option| option.kind == *kind))?;
        Some(option.option_id.clone())
    }

    pub fn is_about(&self, call: &ToolCall) -> bool {
        call.id().is_some() && self.shown.id() == call.id()
    }

    /// Takes in a later update of its call, which can't change what the request stated. True if a person would see it.
    pub fn learn(&mut self, update: &ToolCall) -> bool {
        let before = self.shown.clone();
        self.shown.merge(update);
        self.shown.merge(&self.stated);
        ["title", "kind", "content", "locations", "rawInput"]
            .iter()
            .any(|name| before.field(name) != self.shown.field(name))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Inbox(Vec<Permission>);

impl Inbox {
    pub fn add(&mut self, permission: Permission) {
        self.0.push(permission);
    }

    pub fn pending(&self) -> &[Permission] {
        &self.0
    }

    pub fn about<'a>(&'a mut self, call: &'a ToolCall) -> impl Iterator<Item = &'a mut Permission> {
        self.0.iter_mut().filter(|permission| permission.is_about(call))
    }

    pub fn take(&mut self, which: impl Fn(&Permission) -> bool) -> Vec<Permission> {
        self.0.extract_if(.., |permission| which(permission)).collect()
    }
}
