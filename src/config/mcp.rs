//! An MCP server's settings.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobMatcher};
use regex::{Captures, Regex};
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Action, EnvValue};
use crate::base::paths::expand_home;
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::Fault;
use crate::base::text::shell_line;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct ServerSettings {
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<EnvValue>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, EnvValue>,
    /// The server's working folder. A relative path starts from the session's folder.
    pub cwd: Option<String>,
    pub url: Option<EnvValue>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, EnvValue>,
    pub oauth: Option<OAuthSettings>,
    /// Whether the URLs that the server refers to may have private network addresses.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_private: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<ToolPattern, Action>,
    pub calls_per_minute: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tool_calls_per_minute: BTreeMap<ToolPattern, NonZeroU32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    pub idle_seconds: Option<NonZeroU32>,
    /// The agents that get this server. Empty means all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<String>,
    /// The folders whose sessions get this server. Empty means all.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "folders")]
    pub projects: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct OAuthSettings {
    pub client_id: Option<String>,
    pub client_secret: Option<EnvValue>,
    /// The URL of an OAuth client ID metadata document.
    pub client_metadata_url: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
}

pub enum ServerTransport<'a> {
    Command(&'a str),
    Url(&'a EnvValue),
}

impl ServerSettings {
    /// How to connect to the server. Parsing doesn't check this, so that one bad entry can't invalidate the file.
    pub fn reach(&self) -> Result<ServerTransport<'_>, Fault> {
        let set = |keys: [(&str, bool); 3]| {
            keys.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| format!("`{key}`")).collect::<Vec<_>>().join(", ")
        };
        let of_stdio =
            set([("args", !self.args.is_empty()), ("env", !self.env.is_empty()), ("cwd", self.cwd.is_some())]);
        let of_http = set([
            ("headers", !self.headers.is_empty()),
            ("oauth", self.oauth.is_some()),
            ("allow_private", self.allow_private),
        ]);
        let is_url = |text: &str| text.starts_with("http://") || text.starts_with("https://");
        let (detail, fix) = match (self.command.as_deref().filter(|it| !it.trim().is_empty()), &self.url) {
            (Some(_), Some(_)) => (
                phrase!(command_and_url, "it has both `command`, for stdio, and `url`, for HTTP"),
                phrase!(keep_one, "Keep one of the two."),
            ),
            (None, None) => (
                phrase!(no_command_or_url, "it has neither `command` nor `url`"),
                phrase!(give_one, "Give it one of the two."),
            ),
            (Some(command), _) if is_url(command) => {
                (phrase!(command_is_url, "its `command` is a URL"), phrase!(write_as_url, "Write it as `url`."))
            }
            (Some(_), _) if !of_http.is_empty() => (
                phrase!(
                    http_setting_on_stdio,
                    "it is started by a `command`, and has {of_http}, for a server with a `url`",
                    of_http
                ),
                phrase!(keys_in_env, "A server on stdio takes its keys in `env`."),
            ),
            (Some(command), _) => return Ok(ServerTransport::Command(command)),
            (_, Some(EnvValue::Text(url))) if !is_url(url) => (
                phrase!(url_not_http, "its `url` is no http or https URL"),
                phrase!(program_in_command, "A program goes in `command`, with its `args`."),
            ),
            (_, Some(_)) if !of_stdio.is_empty() => (
                phrase!(
                    stdio_setting_on_http,
                    "it has a `url`, and {of_stdio}, for a server that is started by a `command`",
                    of_stdio
                ),
                phrase!(keys_in_headers, "A server on HTTP takes its keys in `headers`."),
            ),
            (_, Some(url)) => return Ok(ServerTransport::Url(url)),
        };
        Err(Fault::new(detail, fix))
    }

    /// The server's command line or URL for display, with secrets shown by name.
    pub fn target(&self) -> String {
        let args: Vec<_> = self.args.iter().map(ToString::to_string).collect();
        match &self.command {
            Some(command) => shell_line([command].into_iter().chain(&args).map(String::as_str)),
            None => self.url.as_ref().map(ToString::to_string).unwrap_or_default(),
        }
    }

    /// Whether a process or connection that was started with these settings can be reused for `other`.
    pub fn is_reached_like(&self, other: &Self) -> bool {
        self.how_reached() == other.how_reached()
    }

    /// The settings that a process or a connection is started with, as opposed to the rules for its use.
    pub fn how_reached(&self) -> impl PartialEq + Serialize {
        let Self { command, args, env, cwd, url, headers, oauth, allow_private, shared, .. } = self;
        (command, args, env, cwd, url, headers, oauth, allow_private, shared)
    }

    /// The settings that list Longleash's own bridge as a server.
    pub fn of_bridge() -> Self {
        Self { command: Some("longleash".into()), args: vec![EnvValue::Text("mcp".into())], ..Self::default() }
    }

    /// Whether these start `longleash mcp` with no subcommand.
    pub fn is_bridge(&self) -> bool {
        let word = |at: usize| self.args.get(at).map(ToString::to_string);
        self.command.as_ref().is_some_and(|command| Path::new(command).ends_with("longleash"))
            && word(0).is_some_and(|word| word == "mcp")
            && word(1).is_none_or(|word| word.starts_with("--cwd"))
    }

    pub fn is_for(&self, agent: &str, project: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        (self.agents.is_empty() || self.agents.iter().any(|it| it == agent))
            && (self.projects.is_empty()
                || self.projects.iter().any(|it| real(project).starts_with(real(&expand_home(it)))))
    }
}

impl EnvValue {
    /// The same value, with each path in it that begins with `.` or `..` made a full path from `folder`.
    /// `name` is the variable or the option that it is the value of, if any.
    pub fn anchored_in(&self, name: &str, folder: &Path) -> Self {
        match self {
            Self::Text(text) => {
                let pieces = text.split_inclusive('=');
                let names = [name].into_iter().chain(text.split('='));
                Self::Text(names.zip(pieces).map(|(name, value)| anchored(name, value, folder)).collect())
            }
            // Only the first part changes. In a later part, a dot may continue a name: `[{ env = "NAME" }, "."]`.
            Self::Joined(parts) => {
                let first = parts.first().map(|first| first.anchored_in(name, folder));
                Self::Joined(first.into_iter().chain(parts.iter().skip(1).cloned()).collect())
            }
            other => other.clone(),
        }
    }
}

/// Finds paths as a whole value, in a list or mount such as `./a:./b`, and in a URL such as `sqlite:///./a.db`.
fn anchored(name: &str, value: &str, folder: &Path) -> String {
    static RELATIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(\.\.?)($|[/:,])").expect("it is valid"));
    static FILE_URL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:file:|(?:jdbc:)?(?:sqlite3?|duckdb)(?:\+\w+)?:(?:///)?)").expect("it is valid")
    });
    static FOR_A_CHARACTER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(sep|separator|delim|delimiter|decimal|char|pattern|regex|suffix)s?$").expect("it is valid")
    });
    let in_full = |path: &str| {
        let anchor = |found: &Captures| {
            let start: PathBuf = folder.join(&found[1]).components().collect();
            format!("{}{}", start.display(), &found[2])
        };
        RELATIVE.replace(path, anchor).into_owned()
    };
    // In a value that doesn't begin with a path, such as `host:./data`, a later path may be on another computer.
    let begins_with_a_path = RELATIVE.is_match(value) || value.starts_with(['/', '~']) || name.ends_with("PATH");
    match FILE_URL.find(value) {
        Some(scheme) => format!("{}{}", scheme.as_str(), in_full(&value[scheme.end()..])),
        None if FOR_A_CHARACTER.is_match(name) && !value.contains('/') => value.into(),
        None if begins_with_a_path => value.split_inclusive([':', ',']).map(in_full).collect(),
        None => value.into(),
    }
}

fn folders<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let folders = Vec::<String>::deserialize(from)?;
    match folders.iter().all(|folder| expand_home(folder).is_absolute()) {
        true => Ok(folders),
        false => Err(de::Error::custom("each of `projects` is a folder's path that starts with / or ~/")),
    }
}

/// A server's name. Its characters are restricted because it appears in agents' tool names and in a URL path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServerName(pub String);

impl FromStr for ServerName {
    type Err = Phrase;

    fn from_str(name: &str) -> Result<Self, Phrase> {
        let fits = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.len() <= 64
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        fits.then(|| Self(name.to_owned())).ok_or_else(|| {
            phrase!(
                bad_server_name,
                "{name:?} can't be an MCP server's name. Use up to 64 ASCII letters, digits, `-` and `_`.",
                name
            )
        })
    }
}

impl std::borrow::Borrow<str> for ServerName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// A glob pattern for tool names. It ignores case, because a server may do so too.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct ToolPattern(GlobMatcher);

impl ToolPattern {
    pub fn matches(&self, tool: &str) -> bool {
        self.0.is_match(tool)
    }

    pub fn as_str(&self) -> &str {
        self.0.glob().glob()
    }
}

impl TryFrom<String> for ToolPattern {
    type Error = Phrase;

    fn try_from(text: String) -> Result<Self, Phrase> {
        let glob = GlobBuilder::new(&text).case_insensitive(true).build();
        glob.map(|glob| Self(glob.compile_matcher())).map_err(|error| {
            phrase!(
                bad_tool_pattern,
                "{text:?} is no pattern of tool names: {cause}",
                text,
                cause = Phrase::of(error.kind())
            )
        })
    }
}

impl From<ToolPattern> for String {
    fn from(pattern: ToolPattern) -> Self {
        pattern.as_str().into()
    }
}

impl PartialEq for ToolPattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for ToolPattern {}

impl PartialOrd for ToolPattern {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ToolPattern {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.as_str().cmp(other.as_str())
    }
}
