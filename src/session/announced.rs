//! How the settings differ from what devices were last told.

use std::collections::{BTreeMap, BTreeSet};

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::base::text::fingerprint;
use crate::config::{Action, AgentId, ConfiguredAgent, Kind, Policy, Rule, Settings};
use crate::model::event::{DefaultChange, Fact, PolicyChange};

#[derive(Serialize, Deserialize)]
pub struct Announced {
    policy: Policy,
    /// A hash of each agent's command and environment, which are not stored because they may hold a key.
    agents: BTreeMap<String, String>,
    servers: BTreeMap<String, String>,
}

impl Announced {
    pub fn of(settings: &Settings) -> Self {
        let agents = settings.agents.iter().map(|(AgentId(id), ConfiguredAgent(it))| {
            (id.clone(), fingerprint(serde_json::json!([it.command, it.args, it.env, it.mode]).to_string()))
        });
        let servers =
            settings.mcp.iter().map(|(name, it)| (name.0.clone(), fingerprint(serde_json::json!(it).to_string())));
        Self { policy: settings.policy.clone(), agents: agents.collect(), servers: servers.collect() }
    }

    pub fn news(&self, old: &Self, settings: &Settings, by: &str) -> Vec<Fact> {
        let only_in = |one: &Policy, other: &Policy| {
            Vec::from_iter(one.rules.iter().filter(|it| !other.rules.contains(it)).cloned())
        };
        let (added, removed) = (only_in(&self.policy, &old.policy), only_in(&old.policy, &self.policy));
        let defaults = Kind::value_variants().iter().map(|&kind| DefaultChange {
            kind,
            from: old.policy.default_for(kind),
            to: self.policy.default_for(kind),
        });
        let defaults: Vec<_> = defaults.filter(|it| it.from != it.to).collect();
        let has_changed = added.len() + removed.len() + defaults.len() > 0;
        let softens_a_deny = |rule: &Rule| {
            let is_denied =
                |kind: &Kind| rule.kind.is_none_or(|it| it == *kind) && self.policy.default_for(*kind) == Action::Deny;
            rule.action == Action::Ask && Kind::value_variants().iter().any(is_denied)
        };
        let mut change = PolicyChange::new(added, removed, defaults, by);
        change.looser |= change.added.iter().any(softens_a_deny);
        let agents = settings.agents.iter().filter(|(AgentId(id), _)| self.agents.get(id) != old.agents.get(id));
        let agents = agents.map(|(AgentId(id), ConfiguredAgent(it))| Fact::AgentAdded {
            agent: id.clone(),
            program: it.command.clone(),
        });
        let servers = BTreeSet::from_iter(self.servers.keys().chain(old.servers.keys())).into_iter();
        let servers = servers
            .filter(|name| self.servers.get(*name) != old.servers.get(*name))
            .map(|name| Fact::ServerChanged { server: name.clone(), removed: !self.servers.contains_key(name) });
        has_changed.then_some(Fact::PolicyChanged(change)).into_iter().chain(agents).chain(servers).collect()
    }
}
