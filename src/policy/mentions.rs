//! Finds the paths, hosts and commands at any depth of a tool's input. We don't know what an unfamiliar tool does with
//! its arguments, so these are guesses: they can get a call denied, but never allowed.

use serde_json::Value;
use url::Url;

use super::call::{PATH_KEYS, host_of, plain_key};
use super::is_among;
use super::parts::command_line;

/// Keys that hold a path, besides those that agents' own file tools use.
const MORE_PATH_KEYS: &str = "cwd dest dst root sources src";
/// Keys that hold a sentence as often as a path.
const VAGUE_KEYS: &str = "from input output source target to";
const PATH_KEY_ENDS: &str = "path paths file files filename filenames dir dirs directory directories folder folders";
const NO_PATH_KEY_ENDS: &str = "profile profiles";
const URL_KEY_ENDS: &str = "url urls uri uris href endpoint";
const HOST_KEYS: &str = "domain host hostname";
const COMMAND_KEYS: &str = "argv cmd command commandline commands";
const ARGUMENT_KEYS: &str = "args arguments";

#[derive(Default)]
pub struct Mentions {
    pub paths: Vec<String>,
    /// Strings that may or may not be paths. Looking like a secret's name, as `process.env` does, is not enough to ask.
    pub possible_paths: Vec<String>,
    pub hosts: Vec<String>,
    pub command_lines: Vec<String>,
}

impl Mentions {
    pub fn within(input: &Value) -> Self {
        let mut mentions = Self::default();
        mentions.collect("", input, "");
        mentions
    }

    /// `arguments` comes from an `args` field next to `value`, and is appended if `value` is a command. The JSON
    /// parser's depth limit bounds the recursion.
    fn collect(&mut self, key: &str, value: &Value, arguments: &str) {
        match value {
            Value::Object(fields) => {
                let beside = fields.iter().filter(|(key, _)| is_among(&plain_key(key), ARGUMENT_KEYS));
                let arguments =
                    String::from_iter(beside.filter_map(|(_, value)| line_of(value)).map(|it| format!(" {it}")));
                for (key, value) in fields {
                    let key = plain_key(key);
                    // Here the keys are the paths, as in `{"files": {"a.txt": "content"}}`.
                    if let Some(files) = value.as_object().filter(|_| is_path_key(&key) && ends_in(&key, "files paths"))
                    {
                        files.keys().for_each(|name| self.add("path", name));
                    }
                    self.collect(&key, value, &arguments);
                }
            }
            Value::Array(items) => {
                let has_spaces = |item: &Value| item.as_str().is_some_and(|it| it.contains(char::is_whitespace));
                let is_one_command = is_among(key, COMMAND_KEYS) && !items.first().is_some_and(has_spaces);
                let line = is_one_command.then(|| line_of(value)).flatten();
                // `commands` may be the words of one command, or a list of whole lines.
                if line.is_none() || key == "commands" {
                    items.iter().for_each(|item| self.collect(key, item, arguments));
                }
                self.command_lines.extend(line.map(|line| line + arguments));
            }
            Value::String(text) if is_among(key, COMMAND_KEYS) => self.command_lines.push(format!("{text}{arguments}")),
            Value::String(text) => self.add(key, text),
            _ => {}
        }
    }

    fn add(&mut self, key: &str, written: &str) {
        // The tool may trim its input, so the trimmed form must be checked too.
        let text = written.trim();
        if text.is_empty() || text.contains('\n') {
            return;
        }
        let is_address = is_among(key, HOST_KEYS) || ends_in(key, URL_KEY_ENDS);
        if text.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("file:/")) {
            let respelled = Url::parse(text).ok().filter(|_| !text.starts_with("file://"));
            self.paths.push(respelled.map_or_else(|| text.into(), String::from));
        } else if let Some((host, _)) = host_of(text).filter(|_| is_address || !text.contains(' ')) {
            self.hosts.push(host);
        } else if is_address {
            self.hosts.extend(host_of(&format!("https://{}", text.trim_start_matches("//"))).map(|(host, _)| host));
            self.possible_paths.extend(ends_in(key, URL_KEY_ENDS).then(|| text.into()));
        } else if is_among(key, VAGUE_KEYS) && text.contains(' ') {
            self.possible_paths.push(text.into());
        } else if is_path_key(key) {
            self.paths.extend([written.into(), text.into()]);
        }
    }
}

/// A string unchanged, or an array of words quoted and joined into a command line.
fn line_of(value: &Value) -> Option<String> {
    let word = |item: &Value| match item {
        Value::String(word) => Some(word.clone()),
        Value::Array(_) | Value::Object(_) => None,
        other => Some(other.to_string()),
    };
    match value {
        Value::Array(items) => Some(command_line(&items.iter().map(word).collect::<Option<Vec<_>>>()?)),
        other => other.as_str().map(Into::into),
    }
}

fn is_path_key(key: &str) -> bool {
    [PATH_KEYS, MORE_PATH_KEYS, VAGUE_KEYS].iter().any(|keys| is_among(key, keys))
        || ends_in(key, PATH_KEY_ENDS) && !ends_in(key, NO_PATH_KEY_ENDS)
}

fn ends_in(key: &str, ends: &str) -> bool {
    ends.split(' ').any(|end| key.ends_with(end))
}
