//! How the settings differ from what devices were last told.

use std::collections::{BTreeMap, BTreeSet};

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::base::text::fingerprint;
use crate::config::{Action, AgentId, ConfiguredAgent, Kind, Policy, ProjectSettings, Rule, Settings};
use crate::model::event::{DefaultChange, Fact, PolicyChange};

#[derive(Serialize, Deserialize)]
pub struct Announced {
    policy: Policy,
    /// A hash of each agent's command, environment and fence, which are not stored because they may hold a key.
    agents: BTreeMap<String, String>,
    servers: BTreeMap<String, String>,
    /// For each project, a hash of each thing that its table has the daemon do.
    #[serde(default)]
    projects: BTreeMap<String, BTreeSet<String>>,
}

impl Announced {
    pub fn of(settings: &Settings) -> Self {
        let agents = settings.agents.iter().map(|(AgentId(id), ConfiguredAgent(it))| {
            // An agent with no `fence` table keeps the hash that an earlier release stored.
            let fence = it.fence.as_ref().map(|fence| serde_json::json!(fence).to_string()).unwrap_or_default();
            (id.clone(), fingerprint(serde_json::json!([it.command, it.args, it.env, it.mode]).to_string() + &fence))
        });
        let servers =
            settings.mcp.iter().map(|(name, it)| (name.0.clone(), fingerprint(serde_json::json!(it).to_string())));
        let projects = settings.projects.iter().map(|(path, it)| (path.0.clone(), actions(it))).collect();
        Self { policy: settings.policy.clone(), agents: agents.collect(), servers: servers.collect(), projects }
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
        let policy = has_changed.then_some(Fact::PolicyChanged(change));
        policy.into_iter().chain(agents).chain(servers).chain(self.project_news(old, by)).collect()
    }

    fn project_news(&self, old: &Self, by: &str) -> Vec<Fact> {
        let paths = BTreeSet::from_iter(self.projects.keys().chain(old.projects.keys()));
        let news = paths.into_iter().filter_map(|path| {
            let (now, before) = (self.projects.get(path), old.projects.get(path));
            let looser = now.into_iter().flatten().any(|action| before.is_none_or(|all| !all.contains(action)));
            (now != before).then(|| Fact::ProjectChanged { project: path.clone(), looser, by: by.into() })
        });
        news.collect()
    }
}

fn actions(project: &ProjectSettings) -> BTreeSet<String> {
    // The patterns count as one, because without a pattern that begins with `!` the others match more.
    let copy = Some(project.copy.join("\n")).filter(|patterns| !patterns.is_empty());
    let after_turns = project.check.as_ref().filter(|_| project.checks_after_turns());
    let all = [project.setup.as_ref(), project.check.as_ref(), after_turns, copy.as_ref()].into_iter().enumerate();
    let actions = all.filter_map(|(place, text)| Some(format!("{place} {}", text?)));
    // A folder that can be written can be read, so moving it from `write` to `read` is not looser.
    let read = project.read.iter().chain(&project.write).map(|path| format!("read {path}"));
    let write = project.write.iter().map(|path| format!("write {path}"));
    let ports = project.ports.iter().map(|port| format!("port {port}"));
    actions.chain(read).chain(write).chain(ports).map(fingerprint).collect()
}
