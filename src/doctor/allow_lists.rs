//! Checks an agent's own allow lists. The agent doesn't ask about what they cover, so our policy never sees it.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::{Check, CheckId};
use crate::base::limits::MIB;
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::process::Launch;

const MAX_QUOTED: usize = 5;

pub fn check(launch: &Launch) -> Check {
    let Some(lists) = &launch.settings.allow_lists else {
        return CheckId::AllowLists.skip(phrase!(no_allow_lists, "unknown, as no `allow_lists` are set"));
    };
    let mut found = Vec::new();
    for list in lists {
        let (pattern, keys) = list.split_once('#').unwrap_or((list, ""));
        for file in files(launch, pattern) {
            let is_readable = file.metadata().is_ok_and(|file| file.is_file() && file.len() <= 4 * MIB as u64);
            let text = is_readable.then(|| fs::read_to_string(&file).ok()).flatten().unwrap_or_default();
            let entries = allowed(text.trim_start_matches('\u{feff}'), keys);
            let quoted: Vec<_> = entries.iter().take(MAX_QUOTED).map(|entry| clip(entry, 100)).collect();
            let more = if entries.len() > MAX_QUOTED {
                phrase!(and_more, ", and {count} more", count = entries.len() - MAX_QUOTED)
            } else {
                Phrase::default()
            };
            let line = phrase!(
                file_allows,
                "{file} allows: {entries}{more}",
                file = file.display(),
                entries = quoted.join(", "),
                more
            );
            found.extend((!entries.is_empty() && !found.contains(&line)).then_some(line));
        }
    }
    if found.is_empty() {
        return CheckId::AllowLists.pass(phrase!(allows_nothing, "its own settings allow nothing unasked"));
    }
    CheckId::AllowLists.warn(Fault::new(
        Phrase::join(found, "\n"),
        phrase!(
            move_allow_lists,
            "The agent doesn't ask about these, so no rule of Longleash's sees them. Take them out of its settings, \
             and add those that you want with `longleash policy add`."
        ),
    ))
}

/// The files that `pattern` names. It may begin with `~` or `${NAME:-FOLDER}`, and end with `*.EXTENSION`.
fn files(launch: &Launch, pattern: &str) -> Vec<PathBuf> {
    let path = launch.cwd.clone().unwrap_or_default().join(launch.expand(pattern));
    if path.file_stem() != Some(OsStr::new("*")) {
        return vec![path];
    }
    let beside = fs::read_dir(path.with_file_name("")).into_iter().flatten().flatten().map(|entry| entry.path());
    beside.filter(|file| file.extension() == path.extension()).collect()
}

/// The entries that a file allows. With `keys` it is JSON. Without, it holds rules, which allow unless they name
/// another decision.
fn allowed(text: &str, keys: &str) -> Vec<String> {
    if keys.is_empty() {
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        let text = lines.collect::<Vec<_>>().join(" ");
        let rules = text.split("[[rule]]").flat_map(|part| part.split("prefix_rule")).skip(1);
        let allows = |rule: &&str| !rule.contains("decision") || rule.contains("\"allow\"") || rule.contains("'allow'");
        return rules.filter(allows).map(|rule| rule.trim().to_owned()).collect();
    }
    let settings: Value = jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default();
    let named = |keys| str::split(keys, '.').fold(&settings, |value, key| &value[key]);
    keys.split(',')
        .flat_map(|keys| match named(keys) {
            Value::Array(entries) => entries.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            other => set_to_allow(keys, other),
        })
        .collect()
}

fn set_to_allow(name: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, value)| set_to_allow(&format!("{name}.{key}"), value)).collect()
        }
        _ => Vec::from_iter((value == "allow").then(|| name.to_owned())),
    }
}
