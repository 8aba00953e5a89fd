//! An agent's settings. A preset is a built-in set of the same settings.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::AgentFence;
use crate::base::text::shell_line;

pub static PRESETS: LazyLock<BTreeMap<String, AgentSettings>> =
    LazyLock::new(|| toml::from_str(include_str!("presets.toml")).expect("a test reads the presets"));

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct AgentSettings {
    /// The preset that supplies the keys that are left out.
    pub preset: Option<String>,
    pub name: Option<String>,
    #[serde(deserialize_with = "program")]
    pub command: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, EnvValue>,
    pub protocol: Option<Protocol>,
    pub mode: Option<String>,
    pub cwd: Option<Cwd>,
    pub client_tools: Option<bool>,
    /// False for an agent that refuses to open a session with MCP servers.
    pub mcp: Option<bool>,
    pub detect: Option<Vec<String>>,
    pub auth_check: Option<Vec<String>>,
    pub asking_modes: Option<Vec<String>>,
    pub caveat: Option<String>,
    /// Environment variables that make the agent bill an API key instead of using the user's login.
    pub billing_keys: Option<Vec<String>>,
    /// Variables that hold the password of a server that the agent opens. Each gets a random value at every start.
    pub passwords: Option<Vec<String>>,
    /// The files that list what the agent may do without asking. For a JSON file, `#` and the keys follow the path.
    pub allow_lists: Option<Vec<String>>,
    /// The agent's own command that resumes `{session}` in a terminal.
    pub resume: Option<Vec<String>>,
    /// The agent's id in the ACP registry.
    pub registry: Option<String>,
    /// The preset whose program is run if `command` is not installed.
    pub fallback: Option<String>,
    /// What it needs on a long leash, besides what its preset lists. See [`Self::fence_needs`].
    pub fence: Option<AgentFence>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected text in quotes, { secret = \"NAME\" }, { env = \"NAME\" }, or a list of those to be joined"
)]
pub enum EnvValue {
    Text(String),
    Secret {
        secret: String,
    },
    /// A variable in the daemon's environment, which must be set.
    Variable {
        env: String,
    },
    /// Such as `["Bearer ", { secret = "key" }]`.
    Joined(Vec<EnvValue>),
}

impl EnvValue {
    /// The value's text, or `None` if it needs a secret or a variable that is not set.
    pub fn without_secrets(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Secret { .. } => None,
            Self::Variable { env } => std::env::var(env).ok(),
            Self::Joined(parts) => parts.iter().map(Self::without_secrets).collect(),
        }
    }
}

/// Shows secrets and variables by name, so the output is safe to print.
impl std::fmt::Display for EnvValue {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Text(text) => out.write_str(text),
            Self::Secret { secret } => write!(out, "<secret {secret}>"),
            Self::Variable { env } => write!(out, "<env {env}>"),
            Self::Joined(parts) => parts.iter().try_for_each(|part| part.fmt(out)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    Acp,
    /// Claude Code's own stream-json.
    Claude,
}

/// Where an agent works, given the folder that the user picked.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Cwd {
    Given,
    GitRoot,
}

impl AgentSettings {
    /// Fills in the missing keys from the agent's preset.
    pub fn completed(self) -> Result<Self, String> {
        self.fence.iter().try_for_each(AgentFence::check)?;
        let base = match &self.preset {
            None if self.command.is_empty() => {
                return Err("missing field `command`. Name the program, or a `preset`.".into());
            }
            None => return Ok(self),
            Some(id) => PRESETS.get(id).cloned().ok_or_else(|| {
                format!("there is no preset {id:?}, only: {}", PRESETS.keys().cloned().collect::<Vec<_>>().join(", "))
            })?,
        };
        let program = if self.command.is_empty() { base.clone() } else { base.program_at(self.command) };
        Ok(Self {
            command: program.command,
            args: if self.args.is_empty() { program.args } else { self.args },
            detect: self.detect.or(program.detect),
            fallback: self.fallback.or(program.fallback),
            env: base.env.into_iter().chain(self.env).collect(),
            name: self.name.or(base.name),
            protocol: self.protocol.or(base.protocol),
            mode: self.mode.or(base.mode),
            mcp: self.mcp.or(base.mcp),
            auth_check: self.auth_check.or(program.auth_check),
            asking_modes: self.asking_modes.or(base.asking_modes),
            caveat: self.caveat.or(base.caveat),
            billing_keys: self.billing_keys.or(base.billing_keys),
            passwords: self.passwords.or(base.passwords),
            allow_lists: self.allow_lists.or(base.allow_lists),
            resume: self.resume.or(base.resume),
            registry: self.registry.or(base.registry),
            ..self
        })
    }

    /// Adapts a preset to the user's `command`. Its arguments and checks are kept only if that is the same program.
    fn program_at(&self, command: String) -> Self {
        let is_same = Path::new(&command).ends_with(&self.command);
        let moved = |check: &Option<Vec<String>>| {
            let words = check.as_ref().filter(|_| is_same)?.iter();
            Some(words.map(|word| if *word == self.command { &command } else { word }).cloned().collect())
        };
        let args = if is_same { self.args.clone() } else { Vec::new() };
        Self { args, detect: moved(&self.detect), auth_check: moved(&self.auth_check), command, ..Self::default() }
    }

    pub fn command_line(&self) -> String {
        shell_line([&self.command].into_iter().chain(&self.args).map(String::as_str))
    }

    /// The agent's `passwords`, or else those of a preset whose program is on its command line, as in
    /// `npx opencode-ai acp`. That program opens its server whether or not the user chose the preset.
    pub fn password_variables(&self) -> impl Iterator<Item = &str> {
        let of_preset = self.presets_on_command_line().find_map(|preset| preset.passwords.as_ref());
        self.passwords.as_ref().or(of_preset).into_iter().flatten().map(String::as_str)
    }

    /// The name of the program that is the agent's own terminal interface, if it is known.
    pub fn interface_program(&self) -> Option<&str> {
        let of_preset =
            || self.presets_on_command_line().map(|it| it.resume.iter().flatten().next().unwrap_or(&it.command)).next();
        self.resume.iter().flatten().next().or_else(of_preset)?.rsplit('/').next()
    }

    pub(super) fn presets_on_command_line(&self) -> impl Iterator<Item = &'static Self> {
        PRESETS.values().filter(|preset| {
            let mut files = [&self.command].into_iter().chain(&self.args).filter_map(|word| word.rsplit('/').next());
            files.any(|file| file.starts_with(&preset.command))
        })
    }

    /// These settings with the program of the `fallback` preset.
    pub fn fallen_back(&self) -> Option<Self> {
        let Self { command, args, protocol, detect, auth_check, .. } = PRESETS.get(self.fallback.as_ref()?)?.clone();
        Some(Self { command, args, protocol, detect, auth_check, fallback: None, ..self.clone() })
    }

    /// The id of the preset for this program. With it, an agent that is added by its command also asks for approval.
    pub fn preset_of(program: &str) -> Option<String> {
        let name = Path::new(program).file_name()?;
        PRESETS.iter().find(|(_, preset)| name == preset.command.as_str()).map(|(id, _)| id.clone())
    }
}

/// An agent's table in `config.toml`, with its preset applied.
#[derive(Debug)]
pub struct ConfiguredAgent(pub AgentSettings);

impl<'de> Deserialize<'de> for ConfiguredAgent {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        AgentSettings::deserialize(from)?.completed().map(Self).map_err(de::Error::custom)
    }
}

fn program<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let command = String::deserialize(from)
        .map_err(|_| de::Error::custom("`command` is one program, in quotes. Its arguments go in `args`."))?;
    if command.trim().is_empty() {
        return Err(de::Error::custom("`command` is empty. Name the agent's program."));
    }
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_starts_in_a_mode_that_asks() {
        for (id, preset) in PRESETS.iter() {
            assert!(!preset.command.is_empty() && preset.fallback.is_some() == preset.fallen_back().is_some(), "{id}");
            if let Some(mode) = &preset.mode {
                assert!(preset.asking_modes.as_ref().is_some_and(|modes| modes.contains(mode)), "{id}");
            }
        }
    }
}
