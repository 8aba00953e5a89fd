//! The structure of `config.toml`, and its error messages.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::http::Uri;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{
    ConfiguredAgent, Policy, ProjectPath, ProjectSettings, PushSettings, RelayDomain, RelaySettings, ServerName,
    ServerSettings, WebhookSettings,
};
use crate::base::phrase::{Phrase, phrase};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Settings {
    #[serde(deserialize_with = "checked_server")]
    pub server: DaemonSettings,
    pub relay: RelaySettings,
    pub agents: BTreeMap<AgentId, ConfiguredAgent>,
    pub mcp: BTreeMap<ServerName, Arc<ServerSettings>>,
    pub policy: Policy,
    #[serde(deserialize_with = "super::project::one_for_each_folder")]
    pub projects: BTreeMap<ProjectPath, ProjectSettings>,
    pub push: PushSettings,
    pub webhook: Option<WebhookSettings>,
    pub awake: AwakeSettings,
    pub retention: Option<Retention>,
    pub limits: Limits,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct DaemonSettings {
    pub listen: Listen,
    pub lan: bool,
    pub lan_port: Option<u16>,
    pub public_url: Option<PublicUrl>,
    pub tunnel: Option<TunnelKind>,
    pub tunnel_port: Option<u16>,
    pub tunnel_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum TunnelKind {
    Tailscale,
    TailscaleFunnel,
    Cloudflare,
    Relay,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Limits {
    #[serde(rename = "start_seconds", deserialize_with = "seconds")]
    pub start: Duration,
    #[serde(rename = "cancel_seconds", deserialize_with = "seconds")]
    pub cancel: Duration,
    #[serde(rename = "idle_seconds", deserialize_with = "seconds")]
    pub idle: Duration,
    #[serde(rename = "without_daemon_seconds", deserialize_with = "seconds")]
    pub without_daemon: Duration,
    #[serde(rename = "job_seconds", deserialize_with = "seconds")]
    pub job: Duration,
    #[serde(deserialize_with = "positive")]
    pub live_agents: u32,
    #[serde(deserialize_with = "positive")]
    pub output_mib: u32,
}

impl Default for Limits {
    fn default() -> Self {
        let seconds = Duration::from_secs;
        Self {
            start: seconds(60),
            cancel: seconds(10),
            idle: seconds(900),
            without_daemon: seconds(3600),
            job: seconds(1800),
            live_agents: 16,
            output_mib: 1024,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct AwakeSettings {
    pub enabled: bool,
    #[serde(rename = "after_seconds", deserialize_with = "seconds_or_zero")]
    pub after: Duration,
}

impl Default for AwakeSettings {
    fn default() -> Self {
        Self { enabled: true, after: Duration::from_mins(30) }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Retention {
    #[serde(deserialize_with = "positive")]
    pub days: u32,
}

impl Settings {
    /// An error names the file, the line and the cause. It doesn't quote the line, which may hold a key.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start).min(text.len())];
            let line = 1 + memchr::memchr_iter(b'\n', before).count();
            anyhow!(phrase!(
                error_at_line,
                "{file}, line {line}: {cause}",
                file = path.display(),
                line,
                cause = in_plain_words(error.message())
            ))
        })
    }
}

/// Rewords two of serde's messages, and leaves the others as they are.
fn in_plain_words(message: &str) -> Phrase {
    without_value(message).or_else(|| with_nearest_key(message)).unwrap_or_else(|| Phrase::verbatim(message))
}

/// Removes the value, which may be a secret, from serde's `invalid type: string "a", expected a map`.
fn without_value(message: &str) -> Option<Phrase> {
    let (_, expected) = message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid type: string"))?;
    Some(phrase!(found_text, "found text, expected {expected}", expected))
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`" to suggest the most similar key.
fn with_nearest_key(message: &str) -> Option<Phrase> {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next().filter(|_| message.starts_with("unknown field"))?;
    let known: Vec<_> = quoted.collect();
    let likeness = |key: &str| strsim::jaro_winkler(key, unknown);
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    Some(phrase!(
        unknown_key,
        "unknown key `{unknown}`. Did you mean `{nearest}`? Known here: {known}.",
        unknown,
        nearest,
        known = known.join(", ")
    ))
}

pub fn check_tunnel_name(name: Option<&str>, has_url: bool) -> Result<(), &'static str> {
    match name {
        Some(_) if !has_url => Err("`tunnel_name` needs `public_url`, the address that is routed to that tunnel"),
        Some(name) if !name.starts_with(char::is_alphanumeric) => Err("`tunnel_name` begins with a letter or a digit"),
        _ => Ok(()),
    }
}

fn checked_server<'de, D: Deserializer<'de>>(from: D) -> Result<DaemonSettings, D::Error> {
    let server = DaemonSettings::deserialize(from)?;
    check_tunnel_name(server.tunnel_name.as_deref(), server.public_url.is_some())
        .map(|()| server)
        .map_err(de::Error::custom)
}

fn positive<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    let number = NonZeroU32::deserialize(from);
    number.map(NonZeroU32::get).map_err(|_| de::Error::custom("expected a whole number from 1 to 4294967295, unquoted"))
}

fn seconds<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    positive(from).map(|seconds| Duration::from_secs(seconds.into()))
}

fn seconds_or_zero<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    let seconds = u32::deserialize(from).map(|seconds| Duration::from_secs(seconds.into()));
    seconds.map_err(|_| de::Error::custom("expected a whole number from 0 to 4294967295, unquoted"))
}

/// Implements `Deserialize` through `FromStr`, so that the file and the command line share one check.
macro_rules! deserialize_by_parsing {
    ($($name:ty),*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}
deserialize_by_parsing!(AgentId, Listen, ProjectPath, PublicUrl, RelayDomain, ServerName);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AgentId(pub String);

impl FromStr for AgentId {
    type Err = Phrase;

    fn from_str(id: &str) -> Result<Self, Phrase> {
        let fits = id.starts_with(char::is_alphanumeric)
            && id.chars().count() <= 64
            && id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        fits.then(|| Self(id.to_owned())).ok_or_else(|| {
            phrase!(bad_agent_id, "{id:?} can't be an agent's id. Use up to 64 letters, digits, `-`, `_` and `.`.", id)
        })
    }
}

/// The address to listen on. It must be loopback, so that plain HTTP never leaves the computer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Listen(pub SocketAddr);

impl Listen {
    pub async fn bind(self) -> anyhow::Result<tokio::net::TcpListener> {
        let advice = || format!("Can't listen on {}. Pick another with --listen, or `listen` under [server]", self.0);
        anyhow::Context::with_context(tokio::net::TcpListener::bind(self.0).await, advice)
    }
}

impl Default for Listen {
    fn default() -> Self {
        Self((Ipv4Addr::LOCALHOST, 7433).into())
    }
}

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.replacen("localhost:", "127.0.0.1:", 1).parse::<SocketAddr>() {
            Ok(address) if address.ip().is_loopback() => Ok(Self(address)),
            Ok(_) => Err(format!(
                "{text} would send tokens over the network unencrypted. Listen on 127.0.0.1, and use `lan` or `public_url`."
            )),
            Err(_) => Err(format!("{text:?} is not an address and port, such as 127.0.0.1:7433.")),
        }
    }
}

/// An origin, normalized as a browser does it: in lower case, and without the default port.
#[derive(Clone, Debug, PartialEq)]
pub struct PublicUrl {
    pub origin: String,
    pub host: String,
}

impl FromStr for PublicUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let url: Uri = text.to_ascii_lowercase().parse().ok()?;
            let scheme = url.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
            let authority = url.authority()?.as_str();
            let authority = authority.strip_suffix(if scheme == "https" { ":443" } else { ":80" }).unwrap_or(authority);
            let is_bare = url.path() == "/"
                && !text.contains(['?', '#', '@'])
                && (url.port_u16().is_some() || url.host() == Some(authority));
            let host = url.host().filter(|host| !host.is_empty())?.to_owned();
            is_bare.then(|| Self { origin: format!("{scheme}://{authority}"), host })
        };
        parse()
            .ok_or_else(|| "the public URL is a scheme and a host with no path, such as https://me.example".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Settings> {
        Settings::parse(text, Path::new("config.toml"))
    }

    #[test]
    fn an_error_names_its_line_and_cause() {
        for (text, expected) in [
            ("[agents.a]\ncomand = 'a'", "line 2: unknown key `comand`. Did you mean `command`?"),
            ("\n\n[agent.a]", "line 3: unknown key `agent`. Did you mean `agents`?"),
            ("[limits]\r\nidle = 5\r\n", "line 2: unknown key `idle`. Did you mean `idle_seconds`?"),
            ("# 메모\n[agents.a]\nargs = []", "line 2: missing field `command`"),
            ("[agents.a]\ncommand = ['a', 'b']", "line 2: `command` is one program"),
            ("[agents.'a b']\ncommand = 'a'", "line 1: \"a b\" can't be an agent's id"),
            ("[agents.a]\nenv = 'KEY=sk-1'", "line 2: found text, expected a map"),
            ("webhook = 'https://a.example'", "line 1: found text, expected a table"),
            ("[agents.a]\npreset = 'clod'", "line 1: there is no preset \"clod\", only: claude,"),
            ("[agents.a]\ncommand = 'a'\nenv = { A = 1 }", "line 3: expected text in quotes, { secret"),
            ("[policy]\nexec = 'ask'", "line 2: unknown key `exec`. Did you mean `execute`?"),
            ("[policy]\nedit = 'yes'", "line 2: unknown variant `yes`, expected one of `allow`, `ask`, `deny`"),
            (
                "[[policy.rules]]\naction = 'ask'\nkind = 'read'\n[[policy.rules]]\naction = 'allow'",
                "line 4: a rule needs",
            ),
            ("[[policy.rules]]\naction = 'deny'\ncommand = 'git push *'", "line 1: `command` is the leading words"),
            ("[[policy.rules]]\naction = 'deny'\ncommand = 'a && b'", "line 1: `command` is the leading words"),
            ("[[policy.rules]]\naction = 'deny'\nhost = 'https://a.example'", "line 1: `host` is a name"),
            ("[[policy.rules]]\naction = 'deny'\npath = 'a/[b'", "line 1: `path` is no pattern"),
            ("[[policy.rules]]\naction = 'allow'\npath = '/etc/**'", "line 1: an allowed `path` is relative"),
            ("[projects]\nsetup = 'npm ci'", "line 2: \"setup\" is no project's path"),
            ("[projects.'code/app']", "line 1: \"code/app\" is no project's path"),
            ("[projects.'/a']\n[projects.'/a/']", "line 1: \"/a\" and \"/a/\" are one folder"),
            ("[projects.'/a']\nchecks = 'make'", "line 2: unknown key `checks`. Did you mean `check`?"),
            ("[projects.'/a']\nsetup = ['a', 'b']", "line 2: expected a shell line in quotes"),
            ("[projects.'/a']\ncopy = '.env'", "line 2: `copy` is a list"),
            ("[projects.'/a']\ncopy = ['../.env']", "line 2: \"../.env\" in `copy` can match no file"),
            ("[projects.'/a']\ncopy = ['./.env']", "line 2: \"./.env\" in `copy` can match no file"),
            ("[webhook]\nurl = 'ntfy.sh/topic'", "line 2: the webhook's `url` is one such as"),
            ("[server]\ntunnel_name = 'mine'", "line 1: `tunnel_name` needs `public_url`"),
            ("[server]\npublic_url = 'https://a.example:99999'", "line 2: the public URL"),
            ("[awake]\nafter_seconds = -1", "line 2: expected a whole number from 0"),
            ("[retention]\ndays = 0", "line 2: expected a whole number from 1"),
            ("[limits]\nlive_agents = 0", "line 2: expected a whole number from 1"),
            ("[server]\nlisten = '0.0.0.0:1'", "line 2: 0.0.0.0:1 would send tokens"),
            ("[server]\npublic_url = 'https://a.example/app'", "line 2: the public URL"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.starts_with(&format!("config.toml, {expected}")), "{error}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let settings = parse("\u{feff}# mine\r\n[agents.a]\r\ncommand = \"b\" # why\r\n").unwrap();
        assert_eq!(settings.agents[&AgentId("a".into())].0.command, "b");
    }

    #[test]
    fn a_public_url_is_spelled_as_browsers_do() {
        assert_eq!("HTTPS://Me.Example:443/".parse::<PublicUrl>().unwrap().origin, "https://me.example");
        assert_eq!("http://me.example:443".parse::<PublicUrl>().unwrap().origin, "http://me.example:443");
    }
}
