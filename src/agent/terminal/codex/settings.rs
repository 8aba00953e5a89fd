//! The settings that we add to each thread as it opens. They travel in the request, so the tokens among them are in no
//! file, variable or command line.

use anyhow::Context;
use serde_json::{Map, Value, json};

use super::arguments::{Arguments, read_override};
use super::items::{list, text};
use crate::process::Launch;

/// Added to the name of one of our servers if the user has a server of that name in Codex.
const RENAMED: &str = "-longleash";

pub struct ThreadSettings {
    /// The profile, which Codex's server can't load, and over it the server's `-c` settings. A table in a request
    /// replaces that of `-c`, so both are sent together.
    config: Value,
    /// Our MCP list, in the form of Codex's `mcp_servers`.
    servers: Map<String, Value>,
    /// False if the interface was told to use a provider that needs no account, which the server can't know.
    pub may_need_sign_in: bool,
}

impl ThreadSettings {
    pub fn new(launch: &Launch, args: &Arguments, servers: &[Value]) -> anyhow::Result<Self> {
        let profile = match &args.profile {
            Some(name) => read_profile(launch, name)?,
            None => json!({}),
        };
        Ok(Self::with_profile(profile, args, servers))
    }

    fn with_profile(mut config: Value, args: &Arguments, servers: &[Value]) -> Self {
        for (key, value) in args.overrides.iter().map(|setting| read_override(setting)) {
            set(&mut config, key.split('.'), value);
        }
        let provider = config["model_provider"].as_str().filter(|_| args.profile.is_some());
        let has_account = |id| id == "openai" || config["model_providers"][id]["requires_openai_auth"] == true;
        let may_need_sign_in = !args.is_oss && provider.is_none_or(has_account);
        let servers = servers.iter().filter_map(|server| {
            let headers = list(&server["headers"]).filter_map(|it| Some((it["name"].as_str()?, it["value"].clone())));
            let entry = json!({"url": server["url"], "http_headers": Value::from_iter(headers)});
            Some((server["name"].as_str()?.to_owned(), entry))
        });
        Self { config, servers: servers.collect(), may_need_sign_in }
    }

    pub fn has_servers(&self) -> bool {
        !self.servers.is_empty()
    }

    /// The `config` for a thread. `given` is the interface's own, `known` has the `mcp_servers` of the user's files,
    /// and `hook` is our entry in the server's list of hooks.
    pub fn config(&self, given: &Value, known: &Value, hook: Option<&Value>) -> Value {
        let mut config = self.config.clone();
        for (key, value) in given.as_object().into_iter().flatten() {
            set(&mut config, key.split('.'), value.clone());
        }
        for (name, entry) in &self.servers {
            // Codex would merge two entries of one name, and refuse the result. The user's own would bypass the rules.
            let is_taken = !known[name].is_null() || !config["mcp_servers"][name].is_null();
            if is_taken {
                set(&mut config, ["mcp_servers", name, "enabled"], false.into());
            }
            let name = if is_taken { format!("{name}{RENAMED}") } else { name.clone() };
            set(&mut config, ["mcp_servers", &name], entry.clone());
        }
        if let Some(hook) = hook {
            let key = hook["key"].as_str().unwrap_or_default();
            set(&mut config, ["hooks", "state", key, "trusted_hash"], hook["currentHash"].clone());
        }
        config
    }

    /// The `config` for a thread that only asks the model for something, such as a title.
    pub fn config_without_tools(&self, given: &Value) -> Value {
        let mut config = given.clone();
        if let Some(providers) = self.config.get("model_providers") {
            set(&mut config, ["model_providers"], providers.clone());
        }
        config
    }

    /// Gives a call of one of our servers the name that it has in our list, which is what the rules know.
    pub fn name_as_listed(&self, call: &mut Value) {
        let input = &call["rawInput"];
        let listed = text(&input["server"]).strip_suffix(RENAMED).filter(|name| self.servers.contains_key(*name));
        if let Some(name) =
            listed.filter(|_| call["title"] == format!("{}: {}", text(&input["server"]), text(&input["tool"])))
        {
            (call["title"], call["rawInput"]["server"]) =
                (format!("{name}: {}", text(&input["tool"])).into(), name.into());
        }
    }
}

fn read_profile(launch: &Launch, name: &str) -> anyhow::Result<Value> {
    let path = launch.expand("${CODEX_HOME:-~/.codex}").join(format!("{name}.config.toml"));
    let content = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("can't read Codex's profile {}", path.display()))?,
    };
    // The interface reads the file too, and says what is wrong with it.
    Ok(serde_json::to_value(content.parse::<toml::Table>().unwrap_or_default())?)
}

/// Sets the value at `path`. Two tables are merged, as Codex merges its layers of settings.
fn set<'a>(mut at: &mut Value, path: impl IntoIterator<Item = &'a str>, value: Value) {
    for key in path {
        if !at.is_object() {
            *at = json!({});
        }
        at = &mut at[key];
    }
    match value {
        Value::Object(fields) if at.is_object() => merge(at, fields),
        value => *at = value,
    }
}

fn merge(table: &mut Value, fields: Map<String, Value>) {
    for (key, value) in fields {
        set(table, [key.as_str()], value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::terminal::codex::items::mcp_call;

    #[test]
    fn a_thread_gets_the_profile_then_the_overrides_then_what_the_interface_says() {
        let overrides = ["features.a=false", "model=o3"].map(String::from).into();
        let args = Arguments { overrides, profile: Some("work".into()), ..Arguments::default() };
        let profile = json!({"model": "x", "model_provider": "local", "features": {"a": true, "b": true}});
        let settings = ThreadSettings::with_profile(profile, &args, &[]);
        assert_eq!(
            settings.config(&json!({"features": {"c": true}}), &Value::Null, None),
            json!({"model": "o3", "model_provider": "local", "features": {"a": false, "b": true, "c": true}})
        );
        assert!(!settings.may_need_sign_in);
    }

    #[test]
    fn a_listed_server_replaces_the_users_own_of_that_name() {
        let server = json!({"name": "db", "url": "http://gateway", "headers": [{"name": "A", "value": "b"}]});
        let settings = ThreadSettings::with_profile(json!({}), &Arguments::default(), &[server]);
        let entry = json!({"url": "http://gateway", "http_headers": {"A": "b"}});
        let servers = |known| settings.config(&Value::Null, &known, None)["mcp_servers"].take();
        assert_eq!(servers(json!({})), json!({"db": entry}));
        assert_eq!(servers(json!({"db": {"command": "db"}})), json!({"db": {"enabled": false}, "db-longleash": entry}));
        let call = |server| mcp_call(&"id".into(), server, "query", &json!({}));
        let mut renamed = call("db-longleash");
        settings.name_as_listed(&mut renamed);
        assert_eq!(renamed, call("db"));
    }
}
