//! The rules for a session's MCP tools, and foreseeing what the gate will say to a call that the agent asks about.

use std::collections::HashMap;
use std::path::Path;

use super::rules::Rules;
use crate::access::{SavedToken, TokenSession};
use crate::config::Kind;
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::policy::CallView;
use crate::policy::tool_rules::ToolRules;
use crate::policy::tools::{self, ToolTraits};
use crate::store::sessions::SessionLocation;
use crate::store::{self, rules};

impl Rules {
    /// The rules for the tools of `caller`, or of a client outside any session.
    pub fn for_tools(&self, caller: Option<&TokenSession>) -> ToolRules {
        let policy = &self.config.current().policy;
        let Some(caller) = caller else { return ToolRules::outside_sessions(policy) };
        // A session's rules can only allow, so it is safe to go on without them if they can't be read.
        let more = self.store.read_inline(|db| rules::of_session(db, &caller.session)).unwrap_or_default();
        let folders = [Path::new(&caller.cwd), &caller.project];
        ToolRules::new(policy.rules.iter().chain(&more), &caller.agent, folders, caller.leash)
    }

    /// What the daemon will say when the call that an agent asks about reaches it, if it is certain to.
    pub(super) fn gate_verdict(
        &self,
        session: &str,
        place: &SessionLocation,
        servers: &[SavedToken],
        call: &ToolCall,
    ) -> Option<Verdict> {
        let is_tool = CallView(call).kind() == Kind::Other;
        let rules = is_tool.then(|| self.for_tools(Some(&TokenSession::of(session, place))))?;
        self.listed_verdict(&rules, servers, call).or_else(|| rules.judge_own_bridge(call))
    }

    /// What the gateway will say to the call, if the call matches exactly one tool that it has listed to the agent.
    fn listed_verdict(&self, rules: &ToolRules, servers: &[SavedToken], call: &ToolCall) -> Option<Verdict> {
        let (settings, mut verdicts) = (self.config.current(), Vec::new());
        for token @ SavedToken { server, .. } in servers {
            // If no tools were listed, the agent may be using its own copy of the server.
            let listed = self.store.read_inline(|db| store::mcp_clients::listed_tools(db, &token.id())).ok()?;
            let listed: HashMap<String, ToolTraits> = serde_json::from_str(listed.as_deref().unwrap_or("{}")).ok()?;
            for (tool, traits) in listed.iter().filter(|(tool, _)| tools::is_call_of(call, server, tool)) {
                // The user may have accepted a change of the tool since it was listed.
                let flagged = self.store.read_inline(|db| store::tools::changed(db, server)).ok()?;
                let has_changed = traits.has_changed && flagged.iter().any(|it| it.tool == *tool);
                let traits = ToolTraits { has_changed, ..*traits };
                verdicts.push(rules.judge(server, settings.mcp.get(server.as_str())?, tool, traits));
            }
        }
        verdicts.pop().filter(|_| verdicts.is_empty())
    }
}
