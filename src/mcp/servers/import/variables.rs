//! The `${...}` forms in other programs' settings, and their `.env` files.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::base::phrase::{Phrase, phrase};
use crate::config::EnvValue;
use crate::mcp::servers::{pattern, values};

#[derive(Clone, Copy)]
pub struct Variables<'a> {
    /// False for the programs that take every value literally.
    pub are_expanded: bool,
    pub user: &'a Path,
    pub project: Option<&'a Path>,
    /// VS Code's `inputs`: the values for which it would prompt the user.
    pub inputs: &'a Value,
}

impl Variables<'_> {
    /// Expands each `${...}`, except those for which `is_left` holds. An input becomes a secret named by its id.
    pub fn expand(&self, text: &str, is_left: impl Fn(&str) -> bool) -> Result<EnvValue, Phrase> {
        self.replace(text, |form| if is_left(form) { Ok(None) } else { self.meaning(form, true) })
    }

    /// Expands a setting that must be plain text, with no secret or variable.
    pub fn fixed(&self, setting: &str, text: &str) -> Result<String, Phrase> {
        match self.replace(text, |form| self.meaning(form, false))? {
            EnvValue::Text(text) => Ok(text),
            _ => Err(phrase!(
                setting_from_variable,
                "Its `{setting}` comes from a variable, so it can't be shown. Write the path out.",
                setting
            )),
        }
    }

    fn replace(&self, text: &str, with: impl Fn(&str) -> Result<Option<EnvValue>, Phrase>) -> Result<EnvValue, Phrase> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{([^{}]+)\}"));
        let (mut parts, mut done) = (Vec::new(), 0);
        for form in FORM.captures_iter(text).filter(|_| self.are_expanded) {
            if let Some(value) = with(&form[1])? {
                parts.extend([EnvValue::Text(text[done..form.get_match().start()].into()), value]);
                done = form.get_match().end();
            }
        }
        Ok(values::joined(parts.into_iter().chain([EnvValue::Text(text[done..].into())])))
    }

    fn meaning(&self, form: &str, may_vary: bool) -> Result<Option<EnvValue>, Phrase> {
        let text = |text: &str| EnvValue::Text(text.into());
        let (name, default) = form.split_once(":-").map_or((form, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let unknown = |what: String| {
            Err(phrase!(
                editor_variable,
                "It uses `${{{what}}}`, which only the editor knows. Write the value out.",
                what
            ))
        };
        Ok(Some(match (name, name.split_once(':')) {
            ("userHome" | "HOME", _) => text(&self.user.to_string_lossy()),
            ("pathSeparator" | "/", _) => text("/"),
            // A server with no project resolves `.` to its session's folder.
            ("workspaceFolder" | "workspaceRoot" | "cwd" | "PWD" | "CLAUDE_PROJECT_DIR", _) => {
                text(&self.project.map_or(".".into(), Path::to_string_lossy))
            }
            ("workspaceFolderBasename", _) => match self.project.and_then(Path::file_name) {
                Some(folder) => text(&folder.to_string_lossy()),
                None => return unknown(name.into()),
            },
            (_, Some(("input", id))) => self.default_of(id).map_or(EnvValue::Secret { secret: id.into() }, text),
            (_, Some((kind @ ("config" | "command" | "workspaceFolder"), _))) => return unknown(format!("{kind}:…")),
            _ if !values::is_variable_name(name) => return Ok(None),
            _ => match default.filter(|_| !may_vary || std::env::var_os(name).is_none()) {
                Some(default) => text(default),
                None => EnvValue::Variable { env: name.into() },
            },
        }))
    }

    fn default_of(&self, id: &str) -> Option<&str> {
        let input = self.inputs.as_array()?.iter().find(|input| input["id"] == id)?;
        input["default"].as_str().filter(|default| !default.is_empty() && input["password"] != true)
    }
}

/// Parses a `.env` file as editors do, leaving `$` alone. `dotenvy` would expand it from this process's variables.
pub fn in_env_file(text: &str) -> Vec<(String, String)> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?mR)^[ \t]*(?:export +)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"])*)"|'([^']*)'|(.*?)(?:[ \t]#.*)?$)"#)
    });
    let assignment = |line: regex::Captures| {
        let value = match line.get(2) {
            Some(quoted) => quoted.as_str().replace("\r\n", "\n").replace("\\n", "\n").replace("\\\"", "\""),
            None => line.get(3).map_or_else(|| line[4].trim(), |quoted| quoted.as_str()).into(),
        };
        (line[1].into(), value)
    };
    LINE.captures_iter(text).map(assignment).collect()
}
