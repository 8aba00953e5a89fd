//! Applies a prompt's permission mode to its turn. A mode can only deny more than the policy does.

use super::CallView;
use crate::config::{Action, Kind};
use crate::model::event::PermissionMode;
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};

impl PermissionMode {
    pub fn denial(self, call: &ToolCall, verdict: &Verdict) -> Option<Verdict> {
        let is_reading_tool = matches!(CallView(call).kind(), Kind::Read | Kind::Search | Kind::Think)
            && call.field("rawInput")["command"].is_null();
        let only_reads = (is_reading_tool || verdict.only_reads) && CallView(call).other_kinds().is_empty();
        let why = match (self, verdict.action) {
            (Self::Plan, Action::Allow | Action::Ask) if !only_reads && verdict.code != Why::Question => Why::PlanMode,
            (Self::DontAsk, Action::Ask) => Why::DontAsk,
            _ => return None,
        };
        let (gate, connection) = (verdict.gate.clone(), verdict.connection.clone());
        Some(Verdict { action: Action::Deny, gate, connection, ..why.alone().into() })
    }
}
