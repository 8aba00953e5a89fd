//! `[policy]`: a default for each kind of tool call, and the rules that override it.

use std::fmt;
use std::path::PathBuf;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use crate::base::paths::expand_home;
use crate::base::phrase::{Phrase, phrase};
use crate::base::text::word;

/// The longest text of a rule's field.
const FIELD_CHARS: usize = 1000;

/// As a rule's `host`, this stands for the usual package registries.
pub const REGISTRIES: &str = "@registries";

/// What to do with a tool call, from loosest to strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Allow,
    Ask,
    Deny,
}

/// ACP's kinds of tool call.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Kind {
    Read,
    Search,
    Think,
    Edit,
    Move,
    Delete,
    Execute,
    Fetch,
    SwitchMode,
    Other,
}

impl Kind {
    pub fn changes_files(self) -> bool {
        matches!(self, Self::Edit | Self::Move | Self::Delete)
    }

    pub fn is_about_files(self) -> bool {
        self.changes_files() || matches!(self, Self::Read | Self::Search)
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Policy {
    read: Option<Action>,
    search: Option<Action>,
    think: Option<Action>,
    edit: Option<Action>,
    r#move: Option<Action>,
    delete: Option<Action>,
    execute: Option<Action>,
    fetch: Option<Action>,
    switch_mode: Option<Action>,
    other: Option<Action>,
    #[serde(deserialize_with = "checked_rules")]
    pub rules: Vec<Rule>,
}

impl Policy {
    pub fn default_for(&self, kind: Kind) -> Action {
        match kind {
            Kind::Read => self.read.unwrap_or(Action::Allow),
            Kind::Search => self.search.unwrap_or(Action::Allow),
            Kind::Think => self.think.unwrap_or(Action::Allow),
            Kind::Edit => self.edit.unwrap_or(Action::Ask),
            Kind::Move => self.r#move.unwrap_or(Action::Ask),
            Kind::Delete => self.delete.unwrap_or(Action::Ask),
            Kind::Execute => self.execute.unwrap_or(Action::Ask),
            Kind::Fetch => self.fetch.unwrap_or(Action::Ask),
            Kind::SwitchMode => self.switch_mode.unwrap_or(Action::Ask),
            Kind::Other => self.other.unwrap_or(Action::Ask),
        }
    }
}

/// A policy rule. It applies to a tool call that matches every field that the rule sets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
#[group(skip)]
pub struct Rule {
    pub action: Action,
    /// The kind of tool call
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// The leading words of one command, such as "cargo test"
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// A pattern for paths, relative to the session's folder, such as "docs/**"
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// A URL's host, such as "docs.rs" or "*.github.com", or "@registries" for the usual package registries
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// An MCP tool, such as "github/get_issue" or "github/*", or "web_search"
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Only for the agent with this id
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Only for sessions in or below this folder
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

impl Rule {
    /// The `tool` that stands for any agent's own search of the web.
    pub const WEB_SEARCH: &str = "web_search";

    pub fn allowing(kind: Kind) -> Self {
        Self {
            action: Action::Allow,
            kind: Some(kind),
            command: None,
            path: None,
            host: None,
            tool: None,
            agent: None,
            project: None,
        }
    }

    /// Rejects a rule that could never match, or that would match something other than its author expects.
    pub fn check(&self) -> Result<(), Phrase> {
        let targets = [&self.command, &self.path, &self.host, &self.tool];
        let texts: Vec<_> = targets.into_iter().chain([&self.agent, &self.project]).flatten().collect();
        let (command, path, allows) = (self.command.as_deref(), self.path.as_deref(), self.action == Action::Allow);
        let problem = if texts.is_empty() && self.kind.is_none() {
            phrase!(
                rule_is_empty,
                "a rule needs one of `kind`, `command`, `path`, `host`, `tool`, `agent` and `project`"
            )
        } else if texts.iter().any(|text| text.trim().is_empty() || text.chars().count() > FIELD_CHARS) {
            phrase!(rule_text_length, "each text of a rule has 1 to 1,000 characters")
        } else if command.is_some_and(|text| text.contains(|c: char| c.is_whitespace() && !c.is_ascii())) {
            phrase!(
                rule_odd_space,
                "`command` holds a no-break space or the like, which a shell doesn't take for a space. Type a plain \
                 one"
            )
        } else if path.is_some_and(|path| path.trim_end_matches('/') == ".") {
            phrase!(rule_whole_folder, "for the whole folder, `path` is \"**\"")
        } else if targets.into_iter().flatten().count() > 1 {
            phrase!(
                rule_has_one_subject,
                "a rule has only one of `command`, `path`, `host` and `tool`. Write a rule for each"
            )
        } else if command.is_some() && self.kind.is_some_and(|kind| kind != Kind::Execute) {
            phrase!(rule_command_kind, "a rule with a `command` is of kind \"execute\"")
        } else if command.is_some_and(|command| !is_leading_words(command)) {
            phrase!(
                rule_command_words,
                "`command` is the leading words of one command, such as \"cargo test\". It already covers any that \
                 follow, so it takes no `*`, and no shell syntax but quotes"
            )
        } else if self.host.as_deref().is_some_and(|host| !is_host(host)) {
            phrase!(
                rule_bad_host,
                "`host` is a name such as \"docs.rs\" or \"*.github.com\", with no scheme, port or path. It can also \
                 be an address such as \"10.0.0.5\" or \"[fd00::5]\", or \"@registries\""
            )
        } else if self.tool.as_deref().is_some_and(|tool| !is_tool(tool)) {
            phrase!(
                rule_bad_tool,
                "`tool` is \"web_search\", or an MCP server and its tool, such as \"github/get_issue\" or \"github/*\""
            )
        } else if self.tool.is_some() && self.kind.is_some() {
            phrase!(rule_tool_has_no_kind, "a rule with a `tool` has no `kind`")
        } else if self.project_folder().is_some_and(|folder| !folder.is_absolute()) {
            phrase!(rule_bad_project, "`project` is a folder's full path. It may begin with ~/")
        } else if path.is_some_and(|path| path.split('/').any(|part| part == "..")) {
            phrase!(rule_path_goes_up, "`path` can't hold `..`")
        } else if allows && path.is_some_and(|path| path.starts_with(['/', '~'])) {
            phrase!(
                rule_path_is_relative,
                "an allowed `path` is relative to the session's folder, such as \"docs/**\": nothing outside it is \
                 allowed"
            )
        } else if allows && path.is_some() && self.kind.is_some_and(|it| !it.is_about_files()) {
            phrase!(rule_path_kinds, "a `path` allows only the kinds read, search, edit, move and delete")
        } else if allows && self.host.is_some() && self.kind.is_some_and(|it| it != Kind::Fetch) {
            phrase!(rule_host_kind, "a `host` allows only the kind fetch")
        } else {
            let glob = self.glob().transpose();
            return glob.map(drop).map_err(|error| {
                phrase!(rule_bad_pattern, "`path` is no pattern: {cause}", cause = Phrase::of(error.kind()))
            });
        };
        Err(problem)
    }

    pub fn words(&self) -> Option<Vec<String>> {
        shlex::split(self.command.as_deref()?)
    }

    /// Compiles `path`. The policy also applies a pattern that matches a folder to everything below that folder.
    pub fn glob(&self) -> Option<Result<GlobMatcher, globset::Error>> {
        let pattern = expand_home(self.path.as_deref()?.trim_start_matches("./").trim_end_matches('/'));
        // macOS's file system ignores case, so a different case must not get around an `ask` or `deny` rule.
        let glob = GlobBuilder::new(&pattern.to_string_lossy())
            .literal_separator(true)
            .case_insensitive(self.action != Action::Allow)
            .build();
        Some(glob.map(|glob| glob.compile_matcher()))
    }

    pub fn project_folder(&self) -> Option<PathBuf> {
        self.project.as_deref().map(expand_home)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", word(self.action))?;
        match (&self.command, &self.tool, self.kind) {
            (Some(command), ..) => write!(out, " `{command}`")?,
            (_, Some(tool), _) => write!(out, " the tool {tool}")?,
            (.., Some(kind)) => write!(out, " {}", word(kind))?,
            _ => write!(out, " any call")?,
        }
        let host = self.host.as_ref().map(|host| host.replace(REGISTRIES, "the usual package registries"));
        let limits = [("of", &self.path), ("to", &host), ("by", &self.agent), ("in", &self.project)];
        limits.iter().try_for_each(|(link, text)| text.iter().try_for_each(|text| write!(out, " {link} {text}")))
    }
}

fn is_leading_words(command: &str) -> bool {
    // Replacing a shell metacharacter with a space adds a word only if the character was not quoted.
    let parted = command.replace(['*', ';', '&', '|', '<', '>', '$', '`', '(', ')', '\n'], "_ _");
    let count = |line| shlex::split(line).map(|words| words.len());
    count(command).is_some_and(|words| words > 0 && Some(words) == count(&parted))
}

fn is_host(host: &str) -> bool {
    let name = host.strip_prefix("*.").unwrap_or(host);
    let is_label =
        |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    name.split('.').all(is_label) || host == REGISTRIES || matches!(url::Host::parse(host), Ok(url::Host::Ipv6(_)))
}

fn is_tool(tool: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && name.trim() == name && !name.contains(char::is_control);
    let is_of_server = |(server, tool): (&str, &str)| is_name(server) && !server.contains('*') && is_name(tool);
    tool == Rule::WEB_SEARCH || tool.split_once('/').is_some_and(is_of_server) && !tool.contains("**")
}

/// Checks each rule while it is deserialized, so that an error points at that rule's line.
fn checked_rules<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Rule>, D::Error> {
    #[derive(Deserialize)]
    struct Checked(#[serde(deserialize_with = "checked")] Rule);
    fn checked<'de, D: Deserializer<'de>>(from: D) -> Result<Rule, D::Error> {
        let rule = Rule::deserialize(from)?;
        rule.check().map(|()| rule).map_err(de::Error::custom)
    }
    Ok(Vec::<Checked>::deserialize(from)?.into_iter().map(|Checked(rule)| rule).collect())
}
