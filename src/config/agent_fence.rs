//! An agent's `fence` table: what the agent needs on a long leash.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AgentSettings, PRESETS};

/// A path begins with `/`, `~/` or `${NAME:-FOLDER}`. A setting is `FILE#a.b`, where `*` stands for every key.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct AgentFence {
    /// The preset whose table applies too, if not the agent's own `preset`.
    pub like: Option<String>,
    /// Where the agent's tools run, if not in its own process or below it. No fence can hold such an agent.
    pub tools_run_in: Option<String>,
    /// The model's hosts, as `host` or `host:port`, where `*.` may stand for any subdomain.
    pub hosts: Vec<String>,
    /// The variables and settings that may hold the URL of the model.
    pub addresses: Vec<String>,
    /// The variables that hold the agent's key, and the settings that name such a variable.
    pub keys: Vec<String>,
    /// What the agent may read. A folder that ends in `/` is made if it is missing, here and in `write`.
    pub read: Vec<String>,
    /// What the agent shares with its runs outside the fence, such as a login that it renews.
    pub write: Vec<String>,
    /// The files of which each run gets a copy, because the agent writes them and would obey them outside.
    pub copy: Vec<String>,
    /// The folders of which each worktree has its own, such as that of the conversations.
    pub private: Vec<String>,
    /// The files, with their text, that the agent would make at its first start in a folder that it may only read.
    pub create: BTreeMap<String, String>,
    /// The settings that are changed in a copy of their file.
    pub set: BTreeMap<String, Value>,
    /// The variables that are set only inside the fence. A value may be a path.
    pub env: BTreeMap<String, String>,
}

impl AgentFence {
    pub(super) fn check(&self) -> Result<(), String> {
        let is_path = |text: &str| {
            let braced = text.strip_prefix("${").and_then(|rest| rest.split_once('}'));
            text.starts_with('/') || text.starts_with("~/") || braced.is_some_and(|(inner, _)| inner.contains(":-"))
        };
        let is_setting = |text: &str| text.split_once('#').is_some_and(|(file, key)| is_path(file) && !key.is_empty());
        let is_source = |text: &str| {
            is_setting(text) || !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || it == '_')
        };
        let all = |key: &str, entries: &[String], is_good: &dyn Fn(&str) -> bool, expected: &str| {
            let bad = entries.iter().find(|entry| !is_good(entry));
            bad.map_or(Ok(()), |bad| Err(format!("{bad:?} in `fence.{key}` is not {expected}.")))
        };
        all("like", self.like.as_slice(), &|id| PRESETS.contains_key(id), "the id of a preset")?;
        all("hosts", &self.hosts, &is_host, "a host, such as \"api.example.com\" or \"localhost:11434\"")?;
        let source = "the name of a variable, or a setting such as \"~/.mine/settings.json#model.url\"";
        all("addresses", &self.addresses, &is_source, source)?;
        all("keys", &self.keys, &is_source, source)?;
        let settings = Vec::from_iter(self.set.keys().cloned());
        all("set", &settings, &is_setting, "a setting, such as \"~/.mine/settings.json#telemetry.enabled\"")?;
        let (Self { read, write, copy, private, .. }, create) = (self, &Vec::from_iter(self.create.keys().cloned()));
        [("read", read), ("write", write), ("copy", copy), ("private", private), ("create", create)]
            .into_iter()
            .try_for_each(|(key, paths)| all(key, paths, &is_path, "a path that begins with /, ~/ or ${NAME:-FOLDER}"))
    }

    /// These needs and those of `more`, whose values count where both have one.
    fn and(mut self, more: &Self) -> Self {
        let Self { like: _, tools_run_in, hosts, addresses, keys, read, write, copy, private, create, set, env } =
            more.clone();
        self.tools_run_in = tools_run_in.or(self.tools_run_in);
        self.hosts.extend(hosts);
        self.addresses.extend(addresses);
        self.keys.extend(keys);
        self.read.extend(read);
        self.write.extend(write);
        self.copy.extend(copy);
        self.private.extend(private);
        self.create.extend(create);
        self.set.extend(set);
        self.env.extend(env);
        self
    }
}

impl AgentSettings {
    /// The agent's own `fence` table, added to its preset's.
    pub fn fence_needs(&self) -> AgentFence {
        let own = self.fence.clone().unwrap_or_default();
        let preset = own.like.as_ref().or(self.preset.as_ref()).and_then(|id| PRESETS.get(id));
        let mut needs = preset.map(Self::fence_needs).unwrap_or_default().and(&own);
        // A program's tools run elsewhere whether or not the user chose its preset.
        let of_program = || self.presets_on_command_line().find_map(|it| it.fence.as_ref()?.tools_run_in.clone());
        needs.tools_run_in = needs.tools_run_in.or_else(of_program);
        needs
    }
}

fn is_host(text: &str) -> bool {
    let plain = text.strip_prefix("*.").unwrap_or(text);
    !plain.contains(['/', '*', '@', '?', '#', '\\']) && url::Url::parse(&format!("https://{plain}")).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agent(table: &str) -> Result<AgentSettings, String> {
        toml::from_str::<AgentSettings>(table).unwrap().completed()
    }

    #[test]
    fn every_preset_names_its_model_or_says_why_it_cannot_be_fenced() {
        for (id, preset) in PRESETS.iter() {
            let needs = preset.fence_needs();
            assert_eq!(needs.check(), Ok(()), "{id}");
            assert_eq!(needs.hosts.is_empty(), needs.tools_run_in.is_some(), "{id}");
        }
    }

    #[test]
    fn an_agents_table_adds_to_its_presets() {
        let needs = agent("preset = 'claude-sdk'\nfence.hosts = ['llm.test']").unwrap().fence_needs();
        assert!(["api.anthropic.com", "llm.test"].iter().all(|host| needs.hosts.iter().any(|it| it == host)));
        let needs = agent("command = 'npx'\nargs = ['openclaw@latest', 'acp']").unwrap().fence_needs();
        assert!(needs.tools_run_in.is_some());
    }

    #[test]
    fn a_bad_entry_is_named() {
        for (key, entry) in [
            ("like", "'nobody'"),
            ("hosts", "['https://llm.test/v1']"),
            ("hosts", "['*']"),
            ("addresses", "['https://llm.test']"),
            ("addresses", "['.mine/settings.json#url']"),
            ("keys", "['']"),
            ("write", "['state']"),
            ("private", "['${MINE}/state']"),
            ("set", "{ '~/settings.json' = 1 }"),
        ] {
            let error = agent(&format!("command = 'mine'\nfence.{key} = {entry}")).unwrap_err();
            assert!(error.contains(&format!("in `fence.{key}` is not")), "{error}");
        }
    }
}
