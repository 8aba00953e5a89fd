//! Changing `config.toml` for the user, with their comments and layout kept.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, Value};

use super::{AgentId, AgentSettings, Rule, Settings, write_private};

pub fn add_agent(path: &Path, id: &AgentId, agent: &AgentSettings) -> Result<()> {
    let entry = toml_edit::ser::to_document(agent)?.into_table();
    edit(path, "agents", |agents| {
        ensure!(
            !agents.contains_key(&id.0),
            "There is already an agent \"{0}\". Edit it in {1}, or run `longleash agent remove {0}` first.",
            id.0,
            path.display()
        );
        agents.insert(&id.0, Item::Table(entry.into_iter().collect()));
        Ok(())
    })
}

pub fn remove_agent(path: &Path, id: &AgentId) -> Result<()> {
    edit(path, "agents", |agents| {
        agents.remove(&id.0).map(drop).with_context(|| format!("{} has no agent \"{}\".", path.display(), id.0))
    })
}

/// Those that are there already are not added again.
pub fn add_rules(path: &Path, rules: &[Rule]) -> Result<()> {
    let known = Settings::parse(&super::read(path)?, path)?.policy.rules;
    edit(path, "policy", |policy| {
        for rule in rules.iter().filter(|rule| !known.contains(rule)) {
            let table: Table = toml_edit::ser::to_document(rule)?.into_table().into_iter().collect();
            match policy.entry("rules").or_insert(Item::ArrayOfTables(ArrayOfTables::new())) {
                Item::ArrayOfTables(tables) => tables.push(table),
                inline => inline.as_array_mut().context("valid rules are a list")?.push(table.into_inline_table()),
            }
        }
        Ok(())
    })
}

pub fn remove_rule(path: &Path, rule: &Rule) -> Result<()> {
    let known = Settings::parse(&super::read(path)?, path)?.policy.rules;
    let mut stays = known.iter().map(|other| other != rule);
    edit(path, "policy", |policy| {
        match policy.get_mut("rules") {
            Some(Item::ArrayOfTables(tables)) => tables.retain(|_| stays.next().unwrap_or(true)),
            inline => inline
                .and_then(Item::as_array_mut)
                .into_iter()
                .for_each(|list| list.retain(|_| stays.next().unwrap_or(true))),
        }
        Ok(())
    })
}

/// A key with no value is removed.
pub fn set_server(path: &Path, values: &[(&str, Option<Value>)]) -> Result<()> {
    edit(path, "server", |server| {
        for (key, value) in values {
            let Some(mut value) = value.clone() else {
                server.remove(key);
                continue;
            };
            let old = server.entry(key).or_insert(Item::None);
            old.as_value().into_iter().for_each(|old| *value.decor_mut() = old.decor().clone());
            *old = Item::Value(value);
        }
        Ok(())
    })
}

fn edit(path: &Path, section: &str, change: impl FnOnce(&mut dyn TableLike) -> Result<()>) -> Result<()> {
    let before = super::read(path)?;
    Settings::parse(&before, path)?;
    let mut document: DocumentMut = before.parse()?;
    let mut heading_only_if_needed = Table::new();
    heading_only_if_needed.set_implicit(true);
    let section = document.entry(section).or_insert(Item::Table(heading_only_if_needed));
    change(section.as_table_like_mut().context("a section of valid settings is a table")?)?;

    let mut after = document.to_string();
    if before.contains("\r\n") {
        after = after.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Settings::parse(&after, path)?;
    // A link into a dotfiles repository stays a link.
    write_private(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), after.as_bytes())
}
