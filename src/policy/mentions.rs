//! What a tool's input seems to name, at any depth. We don't know what an unfamiliar tool does with its arguments, so
//! these are guesses: a rule can deny a call for one, and no call is allowed because of one.

use serde_json::Value;

use super::call::{PATH_KEYS, host_of, plain_key};
use super::is_among;

/// Keys for a path, beside those that agents' own file tools use.
const MORE_PATH_KEYS: &str = "cwd dest dst from input output root sources src to";
const PATH_KEY_ENDS: &str = "path paths file files filename filenames dir dirs directory directories folder folders";
const HOST_KEYS: &str = "domain host hostname";
const COMMAND_KEYS: &str = "cmd command commandline commands";

#[derive(Default)]
pub struct Mentions<'a> {
    pub paths: Vec<&'a str>,
    pub hosts: Vec<String>,
    pub command_lines: Vec<&'a str>,
}

impl<'a> Mentions<'a> {
    pub fn within(input: &'a Value) -> Self {
        let mut mentions = Self::default();
        mentions.collect("", input);
        mentions
    }

    /// The JSON parser limits how deep a value can be, and so how far this recurses.
    fn collect(&mut self, key: &str, value: &'a Value) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, value)| self.collect(&plain_key(key), value)),
            Value::Array(items) => items.iter().for_each(|item| self.collect(key, item)),
            Value::String(text) if is_among(key, COMMAND_KEYS) => self.command_lines.push(text),
            Value::String(text) if !text.is_empty() && !text.contains('\n') => self.add(key, text),
            _ => {}
        }
    }

    fn add(&mut self, key: &str, text: &'a str) {
        if text.starts_with("file://") {
            self.paths.push(text);
        } else if let Some((host, _)) = host_of(text).filter(|_| !text.contains(' ')) {
            self.hosts.push(host);
        } else if is_among(key, HOST_KEYS) {
            self.hosts.extend(host_of(&format!("https://{text}")).map(|(host, _)| host));
        } else if is_path_key(key) {
            self.paths.push(text);
        }
    }
}

fn is_path_key(key: &str) -> bool {
    is_among(key, PATH_KEYS) || is_among(key, MORE_PATH_KEYS) || PATH_KEY_ENDS.split(' ').any(|end| key.ends_with(end))
}
