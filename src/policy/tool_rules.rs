//! What the gate says to a tool's name, for one caller: the server's `tools` together with the policy's `tool` rules.

use std::path::Path;

use super::matching::applies;
use super::tool_name::ToolName;
use super::tools::{self, ToolTraits};
use super::{CallView, Context, is_among};
use crate::config::{Action, Policy, Rule, ServerSettings};
use crate::model::event::Leash;
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};

/// The name under which `longleash setup` registers the bridge, and by which the bridge introduces itself.
pub const BRIDGE: &str = "longleash";
/// The bridge's tool that gives an agent work.
pub const DELEGATE: &str = "prompt";
/// Its other tools, which only list the agents or follow work that the caller has handed over.
const FOLLOWING: &str = "list_agents wait read cancel";
/// What an approval and a rule call the start of a server on a fenced session's files.
pub const START: &str = "server/start";

/// By default, the rules of a caller that is in no session and no project.
#[derive(Default)]
pub struct ToolRules {
    rules: Vec<Rule>,
    /// The project for which rules are offered. None are without one.
    project: Option<String>,
    leash: Leash,
}

impl ToolRules {
    /// Keeps those of `all` that name a tool, and that hold for `agent` in a session's folder and its project.
    pub fn new<'a>(all: impl IntoIterator<Item = &'a Rule>, agent: &str, folders: [&Path; 2], leash: Leash) -> Self {
        let folders = folders.map(|path| path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        let rules =
            all.into_iter().filter(|rule| rule.tool.is_some() && applies(rule, agent, [&folders[0], &folders[1]]));
        Self { rules: rules.cloned().collect(), project: folders[1].to_str().map(Into::into), leash }
    }

    pub fn outside_sessions(policy: &Policy) -> Self {
        let rules = policy.rules.iter().filter(|rule| rule.tool.is_some() && applies(rule, "", [Path::new(""); 2]));
        Self { rules: rules.cloned().collect(), ..Self::default() }
    }

    /// A verdict that no rule gave has an offer, even if it allows: the agent's own request for the call may still ask.
    pub fn judge(&self, server: &str, settings: &ServerSettings, tool: &str, traits: ToolTraits) -> Verdict {
        let (listed, name) = (tools::judge(settings, tool, traits), ToolName::of_server(server, tool));
        // A bare `*` yields to a rule that names the tool, unless it makes the server's `tools` an allow list.
        let yields = match listed.code {
            Why::ToolRule => listed.subject.as_deref() == Some("*") && listed.action != Action::Deny,
            code => code != Why::ToolChanged,
        };
        let rule = self.rules.iter().filter(|rule| name.is_matched_by(rule)).max_by_key(|rule| rule.action);
        match (rule, listed.code) {
            (Some(rule), _) if yields || rule.action > listed.action => by_rule(rule, &name),
            (None, Why::ToolDefault) if settings.is_bridge() && is_among(tool, FOLLOWING) => {
                Verdict { action: Action::Allow, ..Why::FollowsDelegation.alone().into() }
            }
            (None, Why::ToolDefault) if self.leash == Leash::Long => {
                self.offering(&name, Why::RunsOutside.alone().into())
            }
            (None, _) if yields => self.offering(&name, listed),
            _ => listed,
        }
    }

    /// Whether `server` may be started on a fenced session's files. No pattern allows that, as it was written for tools.
    pub fn judge_start(&self, server: &str) -> Verdict {
        let name = ToolName::of_server(server, START);
        let rules = self.rules.iter().filter(|rule| rule.tool == Some(name.to_string()));
        match rules.max_by_key(|rule| rule.action) {
            Some(rule) => by_rule(rule, &name),
            None => self.offering(&name, Why::StartsOnWorktree.alone().into()),
        }
    }

    pub fn judge_bridge(&self, tool: &str) -> Verdict {
        self.judge(BRIDGE, &ServerSettings::of_bridge(), tool, ToolTraits::default())
    }

    /// What stands in for the gate's verdict when an agent calls a bridge that it has started itself. Only in a fence
    /// does the daemon ask about such a call.
    pub fn judge_own_bridge(&self, call: &ToolCall) -> Option<Verdict> {
        let name = ToolName::of_call(&CallView(call))?;
        let tool = name.within(BRIDGE)?;
        let is_decided_later = tool == DELEGATE && self.leash == Leash::Long;
        Some(self.judge_bridge(tool)).filter(|verdict| is_decided_later || verdict.code == Why::FollowsDelegation)
    }

    fn offering(&self, name: &ToolName, verdict: Verdict) -> Verdict {
        let rule = name.rule().filter(|_| self.project.is_some());
        Verdict { offer: Vec::from_iter(rule.map(|rule| Rule { project: self.project.clone(), ..rule })), ..verdict }
    }
}

fn by_rule(rule: &Rule, name: &ToolName) -> Verdict {
    let (message, rules) = (format!("A rule says: {rule}."), vec![rule.clone()]);
    Verdict { action: rule.action, message, rules, ..Why::Rule.about(&name.to_string()).into() }
}

/// What becomes of a tool's call on a short leash, where the agent asks first and then the gate says `gate`.
pub fn in_session(server: &str, tool: &str, gate: &Verdict, policy: &Policy, context: &Context) -> Action {
    let own = super::judge(&ToolCall::of_gateway(server, tool, serde_json::json!({})), policy, &[], context);
    tools::settle(own, gate).action.max(gate.action)
}
