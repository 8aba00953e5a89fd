//! Reading and changing an agent's own settings, which are TOML, a `.env` file, or else JSON with comments.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::base::limits::MIB;
use crate::base::text::read_at_most;

const MOST_BYTES: usize = 32 * MIB;

/// Gives `None` for anything but an ordinary file of text.
pub fn read(file: &Path) -> Option<String> {
    read_at_most(file.is_file().then(|| fs::File::open(file))?.ok()?, MOST_BYTES).ok()?
}

/// The texts under the dotted `keys`, in which `*` stands for every key of a table or every item of a list.
pub fn texts_at(file: &Path, keys: &str) -> Vec<String> {
    let settings = read(file).and_then(|text| parse(file, &text)).unwrap_or_default();
    let found = keys.split('.').fold(vec![&settings], |found, key| {
        let below = found.into_iter().flat_map(|value| match value {
            Value::Object(table) if key == "*" => table.values().collect(),
            Value::Array(list) if key == "*" => list.iter().collect(),
            _ => Vec::from_iter(value.get(key)),
        });
        below.collect()
    });
    found.into_iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// `text`, which is that of `file`, with `value` under the dotted `keys`. Gives `None` if it is malformed.
pub fn with(file: &Path, text: &str, keys: &str, value: &Value) -> Option<String> {
    if file.extension().is_some_and(|it| it == "toml") {
        let mut settings = toml::Value::Table(text.parse().ok()?);
        let place = keys.split('.').try_fold(&mut settings, |it, key| {
            Some(it.as_table_mut()?.entry(key).or_insert_with(|| toml::Table::new().into()))
        });
        // The text of a JSON scalar or list is TOML too, and serde would write our numbers as tables.
        *place? = value.to_string().parse().ok()?;
        return toml::to_string(&settings).ok();
    }
    let mut settings = if text.trim().is_empty() { Value::Object(Default::default()) } else { parse(file, text)? };
    let place = keys.split('.').try_fold(&mut settings, |it, key| {
        Some(it.as_object_mut()?.entry(key).or_insert_with(|| Value::Object(Default::default())))
    });
    *place? = value.clone();
    Some(settings.to_string())
}

fn parse(file: &Path, text: &str) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}');
    if file.ends_with(".env") {
        let lines = text.lines().filter_map(|line| line.trim().trim_start_matches("export ").split_once('='));
        Some(lines.map(|(name, value)| (name.trim(), value.trim().trim_matches(['"', '\'']))).collect())
    } else if file.extension().is_some_and(|it| it == "toml") {
        serde_json::to_value(text.parse::<toml::Table>().ok()?).ok()
    } else {
        // Plain JSON is the usual case, and its parser is far faster on Claude's large file.
        serde_json::from_str(text).ok().or_else(|| jsonc_parser::parse_to_serde_value(text, &Default::default()).ok())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_format_is_read() {
        let folder = tempfile::tempdir().unwrap();
        for (name, text, keys) in [
            ("a.toml", "[p.x]\nurl = 'one'\n[p.y]\nurl = 'two'\n[p.z]\nurl = 3", "p.*.url"),
            ("a.jsonc", "// Mine\n{\"p\": [{\"url\": \"one\"}, {\"url\": \"two\"}, {}]}", "p.*.url"),
            (".env", "export A=\"one\"\nB = two\n", "*"),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
            assert_eq!(texts_at(&folder.path().join(name), keys), ["one", "two"], "{name}");
        }
        assert!(texts_at(folder.path(), "*").is_empty());
    }

    #[test]
    fn a_change_keeps_the_other_settings_and_leaves_a_malformed_file_alone() {
        let set = |name: &str, text| with(Path::new(name), text, "a.b", &json!(5));
        assert_eq!(set("a.toml", "n = 1\n[a]\nc = 2").unwrap(), "n = 1\n\n[a]\nb = 5\nc = 2\n");
        assert_eq!(set("a.json", "{\"n\": 1} // Mine").unwrap(), r#"{"n":1,"a":{"b":5}}"#);
        assert_eq!(set("a.json", "").unwrap(), r#"{"a":{"b":5}}"#);
        assert_eq!([set("a.json", "{"), set("a.json", r#"{"a":1}"#), set("a.toml", "a = 1")], [None, None, None]);
    }
}
