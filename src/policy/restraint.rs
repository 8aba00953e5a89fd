//! What a prompt may hold against its own turn. It can only deny more than the policy does.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Call;
use crate::config::{Action, Kind};
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};

/// The names are Claude Code's. Those that would loosen the policy are taken, and change nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum PermissionMode {
    Default,
    AcceptEdits,
    BypassPermissions,
    Plan,
    DontAsk,
}

impl PermissionMode {
    pub fn denial(self, call: &ToolCall, verdict: &Verdict) -> Option<Verdict> {
        let only_reads = matches!(Call(call).kind(), Kind::Read | Kind::Search | Kind::Think)
            && Call(call).other_kinds().is_empty()
            && call.field("rawInput")["command"].is_null();
        let why = match (self, verdict.action) {
            (Self::Plan, Action::Allow | Action::Ask) if !only_reads && verdict.code != Why::Question => Why::PlanMode,
            (Self::DontAsk, Action::Ask) => Why::DontAsk,
            _ => return None,
        };
        Some(Verdict { action: Action::Deny, gate: verdict.gate.clone(), ..why.alone().into() })
    }
}
