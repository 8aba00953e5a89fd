//! Has OpenCode load our plugins for one run, through its variables, on top of the user's own values for them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, anyhow};
use serde_json::{Map, Value, json};
use url::Url;

use crate::agent::terminal::Opening;

const PLUGINS: [(&str, &str); 3] = [
    ("link.js", include_str!("plugin/link.js")),
    ("server.js", include_str!("plugin/server.js")),
    ("tui.js", include_str!("plugin/tui.js")),
];
const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const PERMISSION: &str = "OPENCODE_PERMISSION";
const TUI_CONFIG: &str = "OPENCODE_TUI_CONFIG";
const PASSWORD: &str = "OPENCODE_SERVER_PASSWORD";
/// OpenCode installs a package of its own in the background, and waits for that before it loads any server plugin. If it
/// has never been online, npm's retries would hold up every start for over a minute.
const NPM_LIMITS: [(&str, &str); 2] = [("npm_config_fetch_retries", "0"), ("npm_config_fetch_timeout", "15000")];

/// Writes the plugins and sets the command's variables. Returns what the plugins are told when they connect: our MCP
/// servers, and the values that the agent's commands are to have for those variables.
pub fn install(opening: &Opening, command: &mut Command) -> anyhow::Result<Value> {
    let (folder, launch) = (&opening.folder, &opening.launch);
    for (name, source) in PLUGINS {
        fs::write(folder.join(name), source)?;
    }
    let launched = |name: &str| launch.env.get(OsStr::new(name)).map(|it| it.to_string_lossy().into_owned());
    // The preset's value has replaced the user's in the launch.
    let merged = |name: &str| {
        let mut settings = json!({});
        for text in [launched(name), env::var(name).ok()].into_iter().flatten() {
            merge(&mut settings, parse(&text).with_context(|| format!("The variable {name} is not valid"))?);
        }
        anyhow::Ok(settings)
    };
    let (mut config, mut tui) = (merged(CONFIG)?, json!({}));
    // OpenCode, too, goes on without a file that it can't read.
    if let Some(path) = launched(TUI_CONFIG).and_then(|path| std::path::absolute(path).ok())
        && let Some(own) = fs::read_to_string(&path).ok().and_then(|text| parse(&text).ok())
    {
        tui = with_absolute_paths(own, path.parent().unwrap_or(&path));
    }
    for (settings, name) in [(&mut config, "server.js"), (&mut tui, "tui.js")] {
        let url = Url::from_file_path(folder.join(name)).map_err(|()| anyhow!("{} is relative", folder.display()))?;
        merge(settings, json!({"plugin": [url.as_str()]}));
    }
    fs::write(folder.join("tui.json"), tui.to_string())?;
    command.env(CONFIG, config.to_string()).env(PERMISSION, merged(PERMISSION)?.to_string());
    command.env(TUI_CONFIG, folder.join("tui.json"));

    let mut variables = BTreeMap::from([CONFIG, PERMISSION].map(|name| (name, env::var(name).ok())));
    // With `--port`, a password of the user's own would answer approvals too.
    variables.extend([(TUI_CONFIG, launched(TUI_CONFIG)), (PASSWORD, None)]);
    for (name, value) in NPM_LIMITS {
        if launched(name).or(launched(&name.to_uppercase())).is_none() {
            command.env(name, value);
            variables.insert(name, None);
        }
    }
    // With one of these, OpenCode answers its own questions, so none of them can stand for a rule that says to ask.
    let is_approving = |arg: &std::ffi::OsString| {
        let name = arg.to_str().and_then(|arg| arg.split('=').next());
        matches!(name, Some("--auto" | "--yolo" | "--dangerously-skip-permissions"))
    };
    let servers = Map::from_iter(opening.servers.iter().filter_map(mcp_entry));
    Ok(json!({"variables": variables, "servers": servers, "approvesByItself": opening.args.iter().any(is_approving)}))
}

fn parse(text: &str) -> anyhow::Result<Value> {
    match jsonc_parser::parse_to_serde_value(text, &Default::default())? {
        Value::Null => Ok(json!({})),
        Value::Object(settings) => Ok(settings.into()),
        _ => Err(anyhow!("it must be a JSON object")),
    }
}

/// Objects are merged key by key, and lists are joined without duplicates.
fn merge(settings: &mut Value, more: Value) {
    match (settings, more) {
        (Value::Object(settings), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(settings.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(items), Value::Array(mut more)) => {
            more.retain(|item| !items.contains(item));
            items.extend(more);
        }
        (settings, more) => *settings = more,
    }
}

/// The paths in a `tui.json` are relative to its folder, and ours is elsewhere.
fn with_absolute_paths(mut tui: Value, folder: &Path) -> Value {
    let anchor = |path: &mut Value| *path = folder.join(path.as_str().unwrap_or_default()).to_string_lossy().into();
    for plugin in tui.get_mut("plugin").and_then(Value::as_array_mut).into_iter().flatten() {
        // A plugin is its name, or its name and its options.
        let name = if plugin[0].is_string() { &mut plugin[0] } else { plugin };
        if name.as_str().is_some_and(|name| name.starts_with('.')) {
            anchor(name);
        }
    }
    let sounds = tui.pointer_mut("/attention/sounds").and_then(Value::as_object_mut);
    sounds.into_iter().flat_map(Map::values_mut).for_each(anchor);
    tui
}

/// An entry of ACP's `mcpServers` as an entry of OpenCode's `mcp`.
fn mcp_entry(server: &Value) -> Option<(String, Value)> {
    let headers = server["headers"].as_array().into_iter().flatten();
    let headers = Map::from_iter(headers.filter_map(|it| Some((it["name"].as_str()?.into(), it["value"].clone()))));
    let entry = json!({"type": "remote", "url": server["url"].as_str()?, "headers": headers, "oauth": false});
    Some((server["name"].as_str()?.into(), entry))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_settings_are_added_after_ours() {
        let mut settings = json!({"permission": {"**": "ask"}, "plugin": ["a"], "model": "x"});
        merge(&mut settings, json!({"permission": {"bash": "deny"}, "plugin": ["a", "b"], "model": "y"}));
        assert_eq!(settings.to_string(), r#"{"permission":{"**":"ask","bash":"deny"},"plugin":["a","b"],"model":"y"}"#);
    }

    #[test]
    fn a_copied_tui_config_keeps_its_meaning() {
        let own =
            r#"{"plugin": ["./a.js", ["../b.js", {}], "pkg"], /* mine */ "attention": {"sounds": {"done": "d.wav"}}}"#;
        assert_eq!(
            with_absolute_paths(parse(own).unwrap(), Path::new("/c")),
            json!({"plugin": ["/c/./a.js", ["/c/../b.js", {}], "pkg"], "attention": {"sounds": {"done": "/c/d.wav"}}})
        );
    }
}
