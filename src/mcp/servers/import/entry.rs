//! Converting one entry of another program's file. The programs' field names don't clash, so one parser reads all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::fields::Fields;
use super::variables::{self, Variables};
use super::{files, mcp_remote};
use crate::base::paths::expand_home;
use crate::base::phrase::{Phrase, ToPhrase, phrase};
use crate::config::{Action, EnvValue, OAuthSettings, ServerSettings, ToolPattern};
use crate::mcp::servers::candidate::{CandidateProblem, CandidateWarning, Concern, Obstacle};
use crate::mcp::servers::{checks, values};

/// Descriptive fields, which are dropped without a warning.
const LABELS: [&str; 6] = ["name", "description", "version", "gallery", "source", "icon"];

pub struct EntryParser<'a> {
    fields: Fields,
    variables: Variables<'a>,
    pub server: ServerSettings,
    pub warnings: Vec<CandidateWarning>,
}

impl From<Phrase> for CandidateProblem {
    fn from(message: Phrase) -> Self {
        Obstacle::Invalid.because(message)
    }
}

impl<'a> EntryParser<'a> {
    pub fn read(entry: &Value, variables: Variables<'a>) -> (Self, Option<CandidateProblem>) {
        let fields = Fields(entry.as_object().cloned().unwrap_or_default());
        let mut it = Self { fields, variables, server: ServerSettings::default(), warnings: Vec::new() };
        let is_off =
            it.fields.take(&["disabled"]) == Some(true.into()) || it.fields.take(&["enabled"]) == Some(false.into());
        let problem = it.convert().err();
        if problem.as_ref().is_some_and(|problem| problem.code == Obstacle::Invalid) {
            // An entry that wasn't understood may have a key anywhere, so none of it is shown.
            it.server = ServerSettings::default();
        }
        (it, is_off.then(disabled).or(problem))
    }

    fn convert(&mut self) -> Result<(), CandidateProblem> {
        let kind = self.fields.text(&["type", "transport", "transportType"])?.map(|kind| kind.trim().to_lowercase());
        // Older versions of Zed nest the other fields inside `command`.
        if let Some(Value::Object(inner)) = self.fields.0.get("command").cloned() {
            self.fields.0.shift_remove("command");
            let renamed = |(name, value): (String, _)| (if name == "path" { "command".into() } else { name }, value);
            self.fields.0.extend(inner.into_iter().map(renamed));
        }
        let (words, url) = (self.words()?, self.fields.text(&["url", "serverUrl", "httpUrl"])?);
        let is_sse = kind.as_deref().map_or(url.as_deref().is_some_and(mcp_remote::is_sse), |kind| kind == "sse");
        match (words.is_empty(), url) {
            _ if kind
                .as_deref()
                .is_some_and(|it| !["stdio", "local", "sse", "remote"].contains(&it) && !it.contains("http")) =>
            {
                Err(phrase!(
                    unknown_transport,
                    "Its `type` is neither `stdio` nor `http`, the two that Longleash speaks."
                ))?
            }
            (true, None) => Err(Obstacle::NoCommand.because(phrase!(
                import_has_no_command,
                "It has no `command` and no `url`, as with an editor's extension. Add it by the command in its own \
                 README."
            )))?,
            (false, Some(_)) => {
                Err(phrase!(import_has_both, "It has both a `command` and a `url`. Keep one of the two."))?
            }
            (false, None) => self.local(words)?,
            (true, Some(url)) => {
                let headers = self.fields.map(&["headers", "http_headers"])?;
                self.remote(&url, headers)?;
            }
        }
        self.tools()?;
        let left: Vec<_> = self.fields.left().filter(|name| !LABELS.contains(name)).map(str::to_owned).collect();
        self.ignore(&left);
        checks::flaw(&self.server).map_or(Ok(()), Err)?;
        if is_sse && self.server.url.is_some() {
            return Err(Obstacle::Sse.because(phrase!(
                import_is_sse,
                "It uses the old `sse` transport, which Longleash doesn't speak. Most such servers now have another \
                 URL, often ending in /mcp: add that one, or else a local `mcp-remote` in front of this one."
            )));
        }
        Ok(())
    }

    fn words(&mut self) -> Result<Vec<String>, Phrase> {
        let mut words = match self.fields.0.get("command") {
            Some(Value::Array(_)) => self.fields.list(&["command"])?,
            _ => self.fields.text(&["command"])?.map(|line| split(line.trim())).transpose()?.unwrap_or_default(),
        };
        if !words.is_empty() {
            words.extend(self.fields.list(&["args"])?);
        }
        // A project's file is often written on Windows, where commands are wrapped in `cmd /c`.
        if matches!(&words[..], [shell, flag, _, ..] if values::program_name(shell) == "cmd" && flag.eq_ignore_ascii_case("/c"))
        {
            words.drain(..2);
        }
        Ok(words)
    }

    fn local(&mut self, mut words: Vec<String>) -> Result<(), Phrase> {
        let mut env = self.fields.map(&["env"])?;
        env.extend(values::take_assignments(&mut words));
        if let Some(remote) = mcp_remote::unwrap(&words, &env) {
            self.variables.are_expanded = true;
            self.ignore(&remote.unused);
            return self.remote(&remote.url, remote.headers);
        }
        self.env_file()?;
        for name in self.fields.list(&["env_vars"])? {
            self.server.env.insert(name.clone(), EnvValue::Variable { env: name });
        }
        for (name, text) in &env {
            self.server.env.insert(name.clone(), self.variables.expand(text, |_| false)?);
        }
        let cwd = self.fields.text(&["cwd"])?.map(|cwd| self.path("cwd", &cwd)).transpose()?;
        // A variable that the entry itself sets is left for the server, or its shell, to expand.
        let is_own = |form: &str| env.get(form).is_some_and(|text| !text.contains(&format!("${{{form}")));
        let (command, args) = words
            .split_first()
            .ok_or(phrase!(import_names_no_program, "Its `command` sets variables, and names no program."))?;
        self.server.args = args.iter().map(|arg| self.variables.expand(arg, is_own)).collect::<Result<_, _>>()?;
        let command = self.variables.fixed("command", command)?;
        self.server.command = Some(match cwd.as_deref().or(self.variables.project) {
            Some(folder) if command.contains('/') && !values::is_url(&command) && !values::is_of_windows(&command) => {
                tidy(&folder.join(expand_home(&command)))
            }
            _ => command,
        });
        self.server.cwd = cwd.as_deref().map(tidy);
        Ok(())
    }

    fn env_file(&mut self) -> Result<(), Phrase> {
        let Some(written) = self.fields.text(&["envFile"])? else { return Ok(()) };
        let file = self.path("envFile", &written)?;
        let read = match file.is_absolute() {
            true => files::read(&file).map_err(|error| error.to_phrase()),
            false => Err(phrase!(env_file_is_relative, "it is another file in each project")),
        };
        let outcome = match read {
            Ok(text) => {
                let assignments = variables::in_env_file(&text).into_iter();
                self.server.env.extend(assignments.map(|(name, value)| (name, EnvValue::Text(value))));
                phrase!(env_file_copied, "is copied now, so later changes to it don't reach the server")
            }
            Err(cause) => {
                phrase!(env_file_unreadable, "can't be read ({cause}), so the server lacks the variables in it", cause)
            }
        };
        self.warnings.push(Concern::IgnoredSetting.because(phrase!(
            env_file,
            "Its `envFile`, {file}, {outcome}.",
            file = tidy(&file),
            outcome
        )));
        Ok(())
    }

    fn remote(&mut self, url: &str, headers: BTreeMap<String, String>) -> Result<(), Phrase> {
        let variables = self.variables;
        let expand = |text: &str| variables.expand(text.trim(), |_| false);
        self.server.url = Some(expand(url)?);
        for (name, text) in headers {
            self.server.headers.insert(name, expand(&text)?);
        }
        let from_variables = self.fields.map(&["env_http_headers"])?.into_iter();
        self.server.headers.extend(from_variables.map(|(name, env)| (name, EnvValue::Variable { env })));
        let variable = self.fields.text(&["bearer_token_env_var"])?.map(|env| EnvValue::Variable { env });
        if let Some(token) = variable.or(self.fields.text(&["bearer_token"])?.map(EnvValue::Text)) {
            let value = values::joined([EnvValue::Text("Bearer ".into()), token]);
            self.server.headers.insert("Authorization".into(), value);
        }

        let client = self.fields.take(&["oauth", "auth"]).and_then(|it| it.as_object().cloned());
        let mut client = Fields(client.unwrap_or_default());
        let client_id = client.text(&["clientId", "client_id", "CLIENT_ID"])?;
        let scopes = match client.0.get("scopes") {
            Some(Value::String(_)) => client.text(&["scopes"])?.into_iter().collect(),
            _ => [client.list(&["scopes"])?, self.fields.list(&["scopes"])?].concat(),
        };
        let oauth = OAuthSettings {
            client_id: client_id.map(|id| variables.fixed("clientId", &id)).transpose()?,
            client_secret: (client.text(&["clientSecret", "client_secret", "CLIENT_SECRET"])?.as_deref().map(expand))
                .transpose()?,
            client_metadata_url: None,
            scopes: scopes.iter().flat_map(|scopes| scopes.split_whitespace()).map(Into::into).collect(),
        };
        self.server.oauth = (oauth != OAuthSettings::default()).then_some(oauth);
        self.ignore(&client.left().map(str::to_owned).collect::<Vec<_>>());
        Ok(())
    }

    /// Imported rules only deny or ask. Otherwise a project's file could bypass the user's approval.
    fn tools(&mut self) -> Result<(), Phrase> {
        let is_empty_list = self.fields.0.get("enabled_tools").is_some_and(|list| *list == Value::Array(Vec::new()));
        // In Codex, `tools` is a table of something else.
        let is_list = self.fields.0.get("tools").is_some_and(Value::is_array);
        let enabled = self.fields.list(if is_list { &["tools"] } else { &["enabled_tools"] })?;
        let mut rules = Vec::new();
        if is_empty_list || !enabled.is_empty() && !enabled.iter().any(|tool| tool == "*") {
            rules.push(("*".to_owned(), Action::Deny));
            rules.extend(enabled.iter().map(|tool| (globset::escape(tool), Action::Ask)));
            self.warnings.push(Concern::IgnoredSetting.because(phrase!(
                enabled_tools_only,
                "Only the tools that it enables are listed, and each asks first. Its `tools` in config.toml can allow \
                 them."
            )));
        }
        let disabled = self.fields.list(&["disabled_tools", "disabledTools"])?;
        rules.extend(disabled.iter().map(|tool| (globset::escape(tool), Action::Deny)));
        for (pattern, action) in rules {
            self.server.tools.insert(ToolPattern::try_from(pattern)?, action);
        }
        Ok(())
    }

    fn path(&self, setting: &str, written: &str) -> Result<PathBuf, Phrase> {
        let written = self.variables.fixed(setting, written)?;
        if values::is_of_windows(&written) {
            return Err(phrase!(
                setting_on_windows,
                "Its `{setting}` is a path on Windows. Give the path that it has on this computer.",
                setting
            ));
        }
        let path = expand_home(&written);
        Ok(self.variables.project.map_or(path.clone(), |project| project.join(&path)))
    }

    fn ignore(&mut self, names: &[String]) {
        if !names.is_empty() {
            let message = phrase!(
                settings_left_out,
                "Left out, as Longleash has no use for it here: `{names}`.",
                names = names.join("`, `")
            );
            self.warnings.push(Concern::IgnoredSetting.because(message));
        }
    }
}

pub fn disabled() -> CandidateProblem {
    Obstacle::Disabled
        .because(phrase!(import_is_disabled, "It is switched off there. To take it, switch it on and import again."))
}

/// Splits `command` into words if it is a whole command line, as some programs allow, and not a path with spaces.
fn split(command: &str) -> Result<Vec<String>, Phrase> {
    let first = command.split_whitespace().next().unwrap_or_default();
    let is_path =
        first.contains(['/', '\\']) && !first.contains('=') && !expand_home(first).is_file() && !command.contains(" -");
    if first == command || is_path || expand_home(command).is_file() {
        return Ok(vec![command.into()]);
    }
    shlex::split(command)
        .ok_or_else(|| phrase!(import_unclosed_quote, "Its `command` has an unclosed quote. Correct that in the file."))
}

/// The path without `.` components and doubled slashes.
fn tidy(path: &Path) -> String {
    path.components().collect::<PathBuf>().to_string_lossy().into_owned()
}
