//! From an agent's settings to the program and the environment that it starts with. A run, the doctor and a sign-in
//! all go through here, so they can't differ.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::mask::{Mask, looks_like_a_key};
use super::{Ledger, find_program};
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::config::{AgentSettings, Home, Protocol, Secrets};
use crate::platform;

/// The variable that holds the id of an agent's session, so that the MCP bridge knows which session is delegating.
pub const SESSION_MARK: &str = "LONGLEASH_SESSION";
/// Variables that agents set for their child processes. We remove them, because an agent that inherits one refuses to
/// start, or acts as if it were sandboxed.
const NESTING_MARKS: [&str; 15] = [
    SESSION_MARK,
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "GEMINI_CLI_NO_RELAUNCH",
    "GOOSE_TERMINAL",
    "OPENCLAW_SHELL",
    "OPENCODE",
    "OPENCODE_PID",
    "QWEN_CODE",
];

pub struct Launcher {
    /// This binary, which is also the demo agent and the bridge to Claude Code.
    pub own_program: PathBuf,
    pub ledger: Arc<dyn Ledger>,
    pub secrets: Secrets,
    pub home: Home,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    /// The agent's settings, or its fallback's if `has_fallen_back` is set.
    pub settings: AgentSettings,
    pub has_fallen_back: bool,
    pub program: Result<PathBuf, Fault>,
    pub cwd: Result<PathBuf, Fault>,
    #[serde(serialize_with = "as_pairs", deserialize_with = "from_pairs")]
    pub env: BTreeMap<OsString, OsString>,
    /// An error for each secret or variable that the settings refer to and that could not be read.
    pub missing: Vec<Fault>,
    pub mask: Arc<Mask>,
}

/// A variable's name need not be UTF-8, so it can't be the key of a JSON object.
fn as_pairs<S: Serializer>(env: &BTreeMap<OsString, OsString>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(env)
}

fn from_pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<OsString, OsString>, D::Error> {
    Vec::<(OsString, OsString)>::deserialize(deserializer).map(BTreeMap::from_iter)
}

impl Launcher {
    pub fn new(home: &Home, ledger: Arc<dyn Ledger>) -> std::io::Result<Self> {
        Ok(Self {
            own_program: platform::own_program()?.into(),
            ledger,
            secrets: Secrets::of(home),
            home: home.clone(),
        })
    }

    /// The `PATH` of agents and servers.
    pub async fn path(&self) -> &OsStr {
        platform::user_path().await
    }

    pub async fn has_program(&self, name: &str) -> bool {
        platform::on_path(name, self.path().await).is_some()
    }

    /// The agent's fallback settings, if its own program is missing and the fallback's program is installed.
    pub async fn fallback(&self, settings: &AgentSettings) -> Option<AgentSettings> {
        let other = settings.fallen_back()?;
        (!self.has_program(&settings.command).await && self.has_program(&other.command).await).then_some(other)
    }

    pub async fn prepare(&self, agent: &str, settings: &AgentSettings, cwd: &str) -> Launch {
        let fallback = self.fallback(settings).await;
        let (has_fallen_back, settings) = (fallback.is_some(), fallback.unwrap_or_else(|| settings.clone()));
        let mut env = inherited_environment().await;
        env.insert("PWD".into(), cwd.into());
        Launch { has_fallen_back, ..self.prepare_in(env, agent, settings, cwd).await }
    }

    /// Adds the agent's `env` setting to `env`.
    pub async fn prepare_in(
        &self,
        mut env: BTreeMap<OsString, OsString>,
        agent: &str,
        settings: AgentSettings,
        cwd: &str,
    ) -> Launch {
        let (mut mask, mut missing) = (Mask::default(), Vec::new());
        for (name, value) in &settings.env {
            match self.secrets.reveal(name, value, &mut mask).await {
                Ok(text) => _ = env.insert(name.into(), text.into()),
                Err(fault) => missing.push(fault),
            }
        }
        mask.add_keys_in(&env);
        let words = settings.args.iter().flat_map(|arg| arg.split('='));
        words.filter(|word| looks_like_a_key(word)).for_each(|key| mask.add(key));

        let path = env.get(OsStr::new("PATH")).map(OsString::as_os_str).unwrap_or_default();
        let program = find_program(&format!("agents.{agent}"), &settings.command, path, Path::new(cwd));
        Launch {
            settings,
            has_fallen_back: false,
            program,
            cwd: usable_folder(cwd),
            env,
            missing,
            mask: Arc::new(mask),
        }
    }
}

impl Launch {
    /// The command that starts the agent as an ACP program, or the first reason why it can't start.
    pub fn agent(&self, own_program: &Path) -> Result<Command, Fault> {
        let program = self.cwd.clone().and(self.program.clone())?;
        if let Some(fault) = self.missing.first() {
            return Err(fault.clone());
        }
        let is_bridged = self.settings.protocol == Some(Protocol::Claude);
        let mut command = self.command(if is_bridged { own_program } else { &program });
        if is_bridged {
            command.args(["claude-agent", "--"]).arg(&program);
        }
        command.args(&self.settings.args);
        Ok(command)
    }

    /// Replaces a leading `~/` or `${NAME:-FOLDER}`, as the agent's own environment says.
    pub fn expand(&self, pattern: &str) -> PathBuf {
        let variable = |name: &str| self.env.get(OsStr::new(name))?.to_str().filter(|it| !it.is_empty());
        let braced = pattern.strip_prefix("${").and_then(|rest| rest.split_once('}'));
        let parts = braced.and_then(|(inner, rest)| Some((inner.split_once(":-")?, rest)));
        let path = parts.map_or(pattern.into(), |((name, or), rest)| format!("{}{rest}", variable(name).unwrap_or(or)));
        match path.strip_prefix("~/").zip(variable("HOME")) {
            Some((rest, home)) => Path::new(home).join(rest),
            None => path.into(),
        }
    }

    /// A command that runs `program` in the agent's folder and environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.cwd.as_deref().unwrap_or(Path::new("/")));
        command
    }
}

/// The daemon's environment with the user's own `PATH`, for an agent or a job.
pub async fn inherited_environment() -> BTreeMap<OsString, OsString> {
    let inherited = env::vars_os().filter(|(name, _)| NESTING_MARKS.iter().all(|mark| name != mark));
    let mut env = BTreeMap::from_iter(inherited);
    env.insert("PATH".into(), platform::user_path().await.into());
    env
}

pub fn usable_folder(cwd: &str) -> Result<PathBuf, Fault> {
    let cause = match std::fs::read_dir(cwd) {
        Ok(_) if Path::new(cwd).is_absolute() => return Ok(cwd.into()),
        Ok(_) => phrase!(is_not_absolute, "is not an absolute path"),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => phrase!(does_not_exist, "does not exist"),
        Err(error) => phrase!(cant_be_opened, "can't be opened: {error}", error),
    };
    let fix = phrase!(
        pick_another_folder,
        "Pick another. If a session's folder has moved, `longleash move` points the session at its new place."
    );
    Err(Fault::new(phrase!(folder_unusable, "the folder {cwd} {cause}", cwd, cause), fix))
}
