//! Changing an agent's or an MCP server's table in `config.toml`. Only the keys that differ are written, so the user's
//! comments and other keys stay as they are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use toml_edit::{Array, Document, InlineTable, Item, Table, TableLike, Value};

use super::edit::{assign, read_valid, save, with_change, without_lines_of};
use super::home::lock_folder_of;
use super::{AgentId, AgentSettings, ServerName, ServerSettings};
use crate::base::phrase::phrase;

/// An agent's table as it is written, without what its preset adds.
pub fn written_agent(path: &Path, id: &AgentId) -> Result<Option<AgentSettings>> {
    #[derive(Deserialize)]
    struct File {
        #[serde(default)]
        agents: BTreeMap<String, AgentSettings>,
    }
    Ok(toml::from_str::<File>(&read_valid(path)?.0)?.agents.remove(&id.0))
}

pub fn change_agent(path: &Path, id: &AgentId, old: &AgentSettings, new: &AgentSettings) -> Result<()> {
    change_entry(path, "agents", &id.0, &differences(old, new)?)
}

pub fn change_mcp_server(path: &Path, name: &ServerName, old: &ServerSettings, new: &ServerSettings) -> Result<()> {
    change_entry(path, "mcp", &name.0, &differences(old, new)?)
}

struct KeyChange {
    /// The entry's table that holds the key, such as `env`, if the key is not the entry's own.
    within: Option<String>,
    key: String,
    /// With no value, the key is removed.
    value: Option<Value>,
}

fn differences<T: Serialize>(old: &T, new: &T) -> Result<Vec<KeyChange>> {
    let table = |settings| toml_edit::ser::to_document(settings).map(|it| it.into_table().into_inline_table());
    Ok(differences_in(None, &table(old)?, &table(new)?))
}

fn differences_in(within: Option<&str>, old: &InlineTable, new: &InlineTable) -> Vec<KeyChange> {
    let (mut changes, empty) = (Vec::new(), InlineTable::new());
    for key in BTreeSet::from_iter(old.iter().chain(new.iter()).map(|(key, _)| key)) {
        let (before, after) = (old.get(key), new.get(key));
        let [old_table, new_table] = [before, after].map(|value| value.map_or(Some(&empty), Value::as_inline_table));
        match old_table.zip(new_table) {
            // These tables hold the user's own names. Any other, such as `{ secret = "a" }`, is one value.
            Some((old, new)) if within.is_none() && ["env", "headers", "tools"].contains(&key) => {
                changes.extend(differences_in(Some(key), old, new))
            }
            _ if before.map(Value::to_string) == after.map(Value::to_string) => {}
            _ => changes.push(KeyChange { within: within.map(Into::into), key: key.into(), value: after.cloned() }),
        }
    }
    changes
}

fn change_entry(path: &Path, section: &str, name: &str, changes: &[KeyChange]) -> Result<()> {
    let _lock = lock_folder_of(path)?;
    let (mut text, _) = read_valid(path)?;
    let is_listed = Document::parse(text.as_str())?.get(section).is_some_and(|all| all.get(name).is_some());
    ensure!(
        is_listed,
        phrase!(entry_removed_meanwhile, "{name:?} was removed from {file} meanwhile.", name, file = path.display())
    );
    for KeyChange { within, key, .. } in changes.iter().filter(|change| change.value.is_none()) {
        let document = Document::parse(text.clone())?;
        // The keys of an inline table share a line, so they are left to `assign`.
        let mut names = [section, name].into_iter().chain(within.as_deref());
        let table = names.try_fold(document.as_table(), |table, name| table.get(name)?.as_table());
        if let Some(item) = table.and_then(|table| table.get(key)) {
            text = without_lines_of(&text, item);
        }
    }
    let changed = with_change(&text, section, |all| {
        let entry = table_in(all, name, Item::Table(Table::new()))?;
        for KeyChange { within, key, value } in changes {
            let table = match within {
                Some(within) if value.is_none() && !entry.contains_key(within) => continue,
                Some(within) => table_in(entry, within, Item::Value(InlineTable::new().into()))?,
                None => &mut *entry,
            };
            match (table.get_mut(key).and_then(Item::as_array_mut), value) {
                (Some(list), Some(Value::Array(items))) => refill(list, items),
                _ => assign(table, &[(key, value.clone())]),
            }
        }
        Ok(())
    });
    save(path, &changed?)
}

fn table_in<'a>(parent: &'a mut dyn TableLike, name: &str, empty: Item) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(name) {
        parent.insert(name, empty);
    }
    parent.get_mut(name).and_then(Item::as_table_like_mut).context("valid settings have a table there")
}

/// Replaces a list's items in place, which keeps its line breaks and the comments between them.
fn refill(list: &mut Array, items: &Array) {
    while list.len() > items.len() {
        list.remove(list.len() - 1);
    }
    for (at, item) in items.iter().cloned().enumerate() {
        if at < list.len() { drop(list.replace(at, item)) } else { list.push(item) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::EnvValue;

    #[test]
    fn an_agent_is_changed_in_any_layout_and_the_rest_is_kept() {
        let id = AgentId("a".into());
        for text in [
            "[agents.a]\ncommand = 'x' # mine\nmode = 'm'\nmcp = false\nenv = { OLD = '1', K = { secret = 'k' } }\n",
            "\u{feff}[agents.a]\r\ncommand = 'x'\r\n# mine\r\nmode = 'm'\r\nmcp = false\r\nenv.K.secret = 'k'\r\n",
            "[agents.a]\ncommand = 'x'\nmcp = false\n[agents.a.env]\n# mine\nOLD = '1'\nK = { secret = 'k' }\n",
            "[agents.a]\ncommand = 'x'\nargs = [\n# mine\n'p',\n'q',\n]\nmcp = false\nenv.K.secret = 'k'\n",
            "\u{feff}agents.a.mode = 'm'\n# mine\nagents.a.command = 'x'\nagents.a.mcp = false\n",
            "agents = { a = { command = 'x', mode = 'm', mcp = false, env = { OLD = '1' } } } # mine\n",
        ] {
            let folder = tempfile::tempdir().unwrap();
            let file = folder.path().join("config.toml");
            std::fs::write(&file, text).unwrap();
            let old = written_agent(&file, &id).unwrap().unwrap();
            let env = [("K", EnvValue::Secret { secret: "k".into() }), ("NEW", EnvValue::Text("2".into()))];
            let env = env.map(|(name, value)| (name.into(), value)).into();
            let new = AgentSettings { command: "y".into(), args: vec!["z".into()], mode: None, env, ..old.clone() };
            change_agent(&file, &id, &old, &new).unwrap();

            let after = std::fs::read_to_string(&file).unwrap();
            assert_eq!(format!("{:?}", written_agent(&file, &id).unwrap().unwrap()), format!("{new:?}"), "{after}");
            assert!(after.contains("# mine"), "{after}");
            assert_eq!(after.starts_with('\u{feff}'), text.starts_with('\u{feff}'), "{after}");
            assert_eq!(after.replace("\r\n", "").contains('\n'), !text.contains('\r'), "{after}");
        }
    }
}
