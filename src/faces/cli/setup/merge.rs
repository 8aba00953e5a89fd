//! Adds entries to another program's JSON or TOML settings, and keeps the file's comments and formatting.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::config::write_private;
use crate::platform::Permissions;

const AS_EDITORS_READ: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: true,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Merges `settings` into `file`, after backing it up. Returns a message for the user.
pub fn into_file(file: &Path, settings: &Value) -> Result<String> {
    let before = match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(read.with_context(|| format!("Can't read {}, so it was left as it is", file.display()))?),
    };
    let after = into_text(file, before.as_deref().unwrap_or_default(), settings).with_context(|| {
        format!("{} was left as it is. Correct it, or leave out --write and paste. The cause", file.display())
    })?;
    let Some(before) = before else {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        fs::write(file, after).context(file.display().to_string())?;
        return Ok(format!("Wrote {}.", file.display()));
    };
    if before == after {
        return Ok(format!("{} has it already.", file.display()));
    }
    let mut numbered = (1..).map(|number| PathBuf::from(format!("{}.backup-{number}", file.display())));
    let backup = numbered.find(|name| !name.exists()).unwrap_or_default();
    write_private(&backup, before.as_bytes())?;
    // Write to the target of a symbolic link, so that a link into a dotfiles repository stays a link.
    let real = file.canonicalize()?;
    let permissions = Permissions::of(&real.metadata()?);
    write_private(&real, after.as_bytes())?;
    permissions.apply(&real)?;
    Ok(format!("Added it to {}. What was there before is in {}.", file.display(), backup.display()))
}

pub fn into_text(file: &Path, text: &str, settings: &Value) -> Result<String> {
    let (body, settings) =
        (text.trim_start_matches('\u{feff}'), settings.as_object().context("settings are an object")?);
    let merged = if file.extension().is_some_and(|extension| extension == "toml") {
        let mut document: DocumentMut = body.parse()?;
        merge_toml(document.as_table_mut(), settings)?;
        let merged = document.to_string();
        if body.contains("\r\n") { merged.replace("\r\n", "\n").replace('\n', "\r\n") } else { merged }
    } else {
        let root = CstRootNode::parse(body, &AS_EDITORS_READ)?;
        merge_json(&root.object_value_or_create().context("it is not an object")?, settings)?;
        root.to_string()
    };
    Ok(format!("{}{merged}", &text[..text.len() - body.len()]))
}

/// Refuses to add a `command` to an entry that has a `url`, because a server with both is invalid.
fn check_no_url(has_url: bool, fields: &Map<String, Value>) -> Result<()> {
    ensure!(!has_url || !fields.contains_key("command"), "it has `longleash` by a `url` already, which must go first");
    Ok(())
}

fn merge_json(object: &CstObject, fields: &Map<String, Value>) -> Result<()> {
    check_no_url(object.get("url").is_some(), fields)?;
    for (name, value) in fields {
        let keys = object.properties().into_iter().filter_map(|property| property.name()?.decoded_value().ok());
        ensure!(keys.filter(|key| key == name).count() < 2, "it has `{name}` twice");
        let input = |word: &Value| CstInputValue::from(word.as_str().unwrap_or_default());
        let array = |words: &Vec<Value>| CstInputValue::Array(words.iter().map(input).collect());
        let leaf = value.as_array().map_or_else(|| input(value), array);
        match (value, object.get(name)) {
            (Value::Object(inner), _) => {
                let child = object.object_value_or_create(name);
                merge_json(&child.with_context(|| format!("`{name}` is not an object"))?, inner)?;
            }
            (_, Some(old)) if old.to_serde_value().as_ref() == Some(value) => {}
            (_, Some(old)) => old.set_value(leaf),
            (_, None) => drop(object.append(name, leaf)),
        }
    }
    Ok(())
}

fn merge_toml(table: &mut dyn TableLike, fields: &Map<String, Value>) -> Result<()> {
    check_no_url(table.contains_key("url"), fields)?;
    for (name, value) in fields {
        if let Value::Object(inner) = value {
            if !table.contains_key(name) {
                let mut heading_only_if_needed = Table::new();
                heading_only_if_needed.set_implicit(true);
                table.insert(name, Item::Table(heading_only_if_needed));
            }
            let section = table.get_mut(name).and_then(Item::as_table_like_mut);
            merge_toml(section.with_context(|| format!("`{name}` is not a table"))?, inner)?;
        } else if let ("env_vars", Some(names)) = (name.as_str(), table.get_mut(name).and_then(Item::as_array_mut)) {
            // The variables that the user passes to the server stay, and ours are added to them.
            for wanted in value.as_array().into_iter().flatten().filter_map(Value::as_str) {
                if names.iter().all(|listed| listed.as_str() != Some(wanted)) {
                    names.push(wanted);
                }
            }
        } else {
            let mut new = serde::Serialize::serialize(value, toml_edit::ser::ValueSerializer::new())?;
            let old = table.entry(name).or_insert(Item::None);
            old.as_value().into_iter().for_each(|old| *new.decor_mut() = old.decor().clone());
            *old = Item::Value(new);
        }
    }
    Ok(())
}
