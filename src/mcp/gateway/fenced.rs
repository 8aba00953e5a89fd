//! What the gate adds for a session on a long leash, whose servers run outside its fence.

use serde_json::json;

use super::exchange::Exchange;
use super::folder::ServerFolders;
use super::gate::{Gate, for_display, gated};
use crate::base::refusal::{Code, Refusal};
use crate::config::Action;
use crate::model::verdict::Verdict;
use crate::policy::tool_rules::START;

impl Gate {
    /// A server that is given the worktree may run what the agent wrote there, as `node ./server.js` does. So it serves
    /// a fenced session only once a rule or the user has allowed that. An answer holds until the agent ends.
    pub(super) async fn admit_server(&self, exchange: &mut Exchange<'_>) -> Result<(), Refusal> {
        if !exchange.is_fenced() || !ServerFolders::lead_into_session(&exchange.settings) {
            return Ok(());
        }
        let (token, server) = (exchange.token, &exchange.upstream.server);
        let mut admitted = token.admitted.lock().await;
        if let Some(outcome) = &*admitted {
            return outcome.clone();
        }
        let call = for_display(exchange, START, json!({}));
        let verdict = self.rules_for(exchange).judge_start(&server.name);
        let verdict = Verdict { gate: Some(gated(exchange, START, true, None)), ..verdict };
        let outcome = match verdict.action {
            Action::Ask => self.ask_user(exchange, &call, verdict, &server.epoch().ended).await,
            _ => self.record(exchange, &call, verdict).await,
        };
        // A question that was withdrawn is asked again.
        if outcome.as_ref().err().is_none_or(|refusal| refusal.code == Code::Forbidden) {
            *admitted = Some(outcome.clone());
        }
        outcome
    }
}
