//! Changing `config.toml` for the user, with their comments and layout kept.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use toml_edit::{ArrayOfTables, Document, DocumentMut, Item, Table, TableLike, Value};

use super::home::lock_folder_of;
use super::{AgentId, AgentSettings, ProjectPath, Rule, ServerName, ServerSettings, Settings, write_private};
use crate::base::phrase::phrase;

/// A section that holds a table for each name.
struct NamedSection {
    section: &'static str,
    noun: &'static str,
    command: &'static str,
}

const AGENTS: NamedSection = NamedSection { section: "agents", noun: "agent", command: "agent" };
const MCP_SERVERS: NamedSection = NamedSection { section: "mcp", noun: "MCP server", command: "mcp" };
const PROJECTS: NamedSection = NamedSection { section: "projects", noun: "project", command: "project" };

pub fn add_agent(path: &Path, id: &AgentId, agent: &AgentSettings) -> Result<()> {
    AGENTS.add(path, &id.0, agent)
}

pub fn remove_agent(path: &Path, id: &AgentId) -> Result<()> {
    AGENTS.remove(path, &id.0)
}

pub fn add_mcp_server(path: &Path, name: &ServerName, server: &ServerSettings) -> Result<()> {
    MCP_SERVERS.add(path, &name.0, server)
}

pub fn remove_mcp_server(path: &Path, name: &ServerName) -> Result<()> {
    MCP_SERVERS.remove(path, &name.0)
}

/// Makes the project's table if there is none. A key with no value is removed.
pub fn set_project_keys(path: &Path, ProjectPath(name): &ProjectPath, values: &[(&str, Option<Value>)]) -> Result<()> {
    let _lock = lock_folder_of(path)?;
    let (mut text, _) = read_valid(path)?;
    for (key, _) in values.iter().filter(|(_, value)| value.is_none()) {
        let document = Document::parse(text.clone())?;
        if let Some(item) = document.get(PROJECTS.section).and_then(|all| all.get(name)?.as_table()?.get(key)) {
            text = without_lines_of(&text, item);
        }
    }
    let changed = with_change(&text, PROJECTS.section, |all| {
        if !all.contains_key(name) {
            all.insert(name, Item::Table(Table::new()));
        }
        assign(all.get_mut(name).and_then(Item::as_table_like_mut).context("a valid project is a table")?, values);
        Ok(())
    });
    save(path, &changed?)
}

pub fn remove_project(path: &Path, name: &ProjectPath) -> Result<()> {
    PROJECTS.remove(path, &name.0)
}

impl NamedSection {
    fn add(&self, path: &Path, name: &str, settings: &impl Serialize) -> Result<()> {
        let Self { section, noun, command } = self;
        let _lock = lock_folder_of(path)?;
        let entry = toml_edit::ser::to_document(settings)?.into_table();
        edit(path, section, |all| {
            ensure!(
                !all.contains_key(name),
                phrase!(
                    entry_exists,
                    "There is already an {noun} \"{name}\". Change it with `longleash {command} edit {name}`, or run \
                     `longleash {command} remove {name}` first.",
                    noun,
                    name,
                    command
                )
            );
            all.insert(name, Item::Table(entry.into_iter().collect()));
            Ok(())
        })
    }

    fn remove(&self, path: &Path, name: &str) -> Result<()> {
        let _lock = lock_folder_of(path)?;
        let (text, _) = read_valid(path)?;
        let document = Document::parse(text.as_str())?;
        let all = document.get(self.section);
        let entry = all
            .and_then(|all| all.get(name))
            .with_context(|| format!("{} has no {} \"{name}\".", path.display(), self.noun))?;
        if all.is_some_and(Item::is_inline_table) {
            return edit(path, self.section, |all| {
                all.remove(name);
                Ok(())
            });
        }
        save(path, &without_lines_of(&text, entry))
    }
}

/// Skips the rules that the file already has.
pub fn add_rules(path: &Path, rules: &[Rule]) -> Result<()> {
    let _lock = lock_folder_of(path)?;
    let known = read_valid(path)?.1.policy.rules;
    edit(path, "policy", |policy| {
        for rule in rules.iter().filter(|rule| !known.contains(rule)) {
            let table: Table = toml_edit::ser::to_document(rule)?.into_table().into_iter().collect();
            match policy.get_mut("rules") {
                Some(Item::ArrayOfTables(tables)) => tables.push(table),
                Some(inline) => {
                    inline.as_array_mut().context("valid rules are a list")?.push(table.into_inline_table())
                }
                None => _ = policy.insert("rules", Item::ArrayOfTables(ArrayOfTables::from_iter([table]))),
            }
        }
        Ok(())
    })
}

pub fn remove_rule(path: &Path, rule: &Rule) -> Result<()> {
    let _lock = lock_folder_of(path)?;
    let (mut text, settings) = read_valid(path)?;
    for (at, _) in settings.policy.rules.iter().enumerate().rev().filter(|(_, other)| *other == rule) {
        let document = Document::parse(text.clone())?;
        let rules = &document["policy"]["rules"];
        match rules.as_array().and_then(|inline| inline.get(at)?.span()) {
            Some(span) => {
                let after = &text[span.end..];
                let comma = after.trim_start().strip_prefix(',').map_or(0, |rest| after.len() - rest.len());
                text.replace_range(span.start..span.end + comma, "");
            }
            None => text = without_lines_of(&text, &rules[at]),
        }
    }
    save(path, &text)
}

pub fn remove_section(path: &Path, section: &str) -> Result<()> {
    let (text, _) = read_valid(path)?;
    let document = Document::parse(text.as_str())?;
    document.get(section).map_or(Ok(()), |item| save(path, &without_lines_of(&text, item)))
}

/// A key with no value is removed.
pub fn set_keys(path: &Path, section: &str, values: &[(&str, Option<Value>)]) -> Result<()> {
    let _lock = lock_folder_of(path)?;
    edit(path, section, |table| {
        assign(table, values);
        Ok(())
    })
}

pub(super) fn assign(table: &mut dyn TableLike, values: &[(&str, Option<Value>)]) {
    for (key, value) in values {
        let Some(mut value) = value.clone() else {
            table.remove(key);
            continue;
        };
        let old = table.entry(key).or_insert(Item::None);
        old.as_value().into_iter().for_each(|old| *value.decor_mut() = old.decor().clone());
        *old = Item::Value(value);
    }
}

fn edit(path: &Path, section: &str, change: impl FnOnce(&mut dyn TableLike) -> Result<()>) -> Result<()> {
    save(path, &with_change(&read_valid(path)?.0, section, change)?)
}

pub(super) fn with_change(
    before: &str,
    section: &str,
    change: impl FnOnce(&mut dyn TableLike) -> Result<()>,
) -> Result<String> {
    let mut document: DocumentMut = before.parse()?;
    let last_comments = document.trailing().as_str().unwrap_or_default().to_owned();
    document.set_trailing("");
    let unchanged = document.to_string();
    let mut heading_only_if_needed = Table::new();
    heading_only_if_needed.set_implicit(true);
    let section = document.entry(section).or_insert(Item::Table(heading_only_if_needed));
    change(section.as_table_like_mut().context("a section of valid settings is a table")?)?;

    // A new table goes below the comments that end the file, as they belong to what is above them.
    let changed = document.to_string();
    let mut after = match changed.strip_prefix(&unchanged).filter(|added| added.trim_start().starts_with('[')) {
        Some(added) if last_comments.contains('#') => {
            format!("{unchanged}{}\n\n{}", last_comments.trim_end(), added.trim_start())
        }
        _ => changed + &last_comments,
    };
    if before.contains("\r\n") {
        after = after.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok(after)
}

/// Cuts an item's lines out of the text. Removing a table with `toml_edit` would also remove the comments above it.
pub(super) fn without_lines_of(text: &str, item: &Item) -> String {
    fn spans(item: &Item) -> Vec<Range<usize>> {
        let Some(table) = item.as_table() else { return Vec::from_iter(item.span()) };
        let heading =
            table.span().filter(|_| !table.is_implicit() && !table.is_dotted()).map(|span| span.start..span.start + 1);
        heading.into_iter().chain(table.iter().flat_map(|(_, item)| spans(item))).collect()
    }
    let (spans, mut end, mut kept, mut was_cut) = (spans(item), 0, Vec::<&str>::new(), false);
    for line in text.split_inclusive('\n').chain([""]) {
        let start = end;
        end += line.len();
        let is_cut = spans.iter().any(|span| span.start < end && start < span.end);
        if was_cut && !is_cut && line.trim().is_empty() {
            kept.pop_if(|blank| blank.trim().is_empty());
        }
        kept.extend((!is_cut).then_some(line));
        was_cut = is_cut;
    }
    kept.concat()
}

pub(super) fn read_valid(path: &Path) -> Result<(String, Settings)> {
    let text = super::read(path)?;
    Settings::parse(&text, path).map(|settings| (text, settings))
}

pub(super) fn save(path: &Path, text: &str) -> Result<()> {
    Settings::parse(text, path)?;
    // `toml_edit` drops a byte order mark, which the user's editor may rely on.
    let mark = if super::read(path)?.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let text = format!("{mark}{}", text.trim_start_matches('\u{feff}'));
    // The file may be a symbolic link into a dotfiles repository, so write to its target and keep the link.
    write_private(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Kind;

    fn edited(text: &str, change: impl FnOnce(&Path) -> Result<()>) -> String {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("config.toml");
        std::fs::write(&file, text).unwrap();
        change(&file).unwrap();
        std::fs::read_to_string(&file).unwrap()
    }

    #[test]
    fn a_rule_is_added_to_any_layout_below_its_comments() {
        let rule = Rule::allowing(Kind::Edit);
        for text in [
            "",
            "# mine\n",
            "[policy]\n# edit = 'ask'\n",
            "policy = { read = 'ask' }",
            "policy.read = 'ask'",
            "[policy]\r\nrules = []",
        ] {
            let after = edited(text, |path| add_rules(path, std::slice::from_ref(&rule)));
            assert_eq!(
                Settings::parse(&after, Path::new("")).unwrap().policy.rules,
                std::slice::from_ref(&rule),
                "{after}"
            );
            assert!(!text.contains('#') || after.starts_with(text), "{after}");
        }
    }

    #[test]
    fn a_project_is_changed_and_removed_in_any_layout() {
        let (key, values) = (ProjectPath("/a".into()), [("setup", None), ("check", Some("one\n'two'".into()))]);
        for text in [
            "# mine\n",
            "[projects.'/a']\n# mine\nsetup = 'x'\n",
            "[projects.'/a']\r\nsetup = '''\r\nx\r\n'''\r\ncheck = 'y' # mine\r\n",
            "# mine\nprojects.'/a'.setup = 'x'\n",
            "[projects]\n# mine\n'/a' = { setup = 'x' }\n",
            "projects = { '/a' = { setup = 'x' } } # mine\n",
            "projects = { '/b' = {} } # mine\n",
        ] {
            let after = edited(text, |path| set_project_keys(path, &key, &values));
            let project = &Settings::parse(&after, Path::new("")).unwrap().projects[&key];
            assert_eq!((project.setup.as_deref(), project.check.as_deref()), (None, Some("one\n'two'")), "{after}");
            assert!(after.contains("# mine"), "{after}");
            assert!(!edited(&after, |path| remove_project(path, &key)).contains("/a"), "{after}");
        }
    }

    #[test]
    fn edits_at_the_same_time_are_all_kept() {
        let after = edited("", |path| {
            let add = |number: u8| {
                add_rules(path, &[Rule { path: Some(number.to_string()), ..Rule::allowing(Kind::Edit) }]).unwrap()
            };
            std::thread::scope(|threads| (0..8).for_each(|number| _ = threads.spawn(move || add(number))));
            Ok(())
        });
        assert_eq!(after.matches("[[policy.rules]]").count(), 8);
    }

    #[test]
    fn a_removal_keeps_the_comments_around_it() {
        let remove = |path: &Path| remove_rule(path, &Rule::allowing(Kind::Edit));
        let table = "\u{feff}# mine\n[policy]\n# read = 'ask'\n\n[[policy.rules]]\nkind = 'edit'\naction = 'allow'\n\n[limits]\n";
        assert_eq!(edited(table, remove), "\u{feff}# mine\n[policy]\n# read = 'ask'\n\n[limits]\n");
        let inline =
            "policy.rules = [\n{ kind = 'edit', action = 'allow' },\n{ kind = 'move', action = 'deny' }, # why\n]";
        assert_eq!(edited(inline, remove), "policy.rules = [\n\n{ kind = 'move', action = 'deny' }, # why\n]");
        let agent = "# mine\n[agents.a]\ncommand = 'a'\nargs = [\n'b',\n]\n[agents.a.env]\nC = 'd'\n";
        assert_eq!(edited(agent, |path| remove_agent(path, &AgentId("a".into()))), "# mine\n");
    }
}
