//! The agents on offer: the configured ones, the presets that are installed, and the built-in demo.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::agent::{ResumeState, RunPurpose, RunSpec};
use crate::base::phrase::{Phrase, Wording, phrase};
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::config::{AgentId, AgentSettings, Config, ConfiguredAgent, Cwd, Home, Limits, PRESETS};
use crate::process::{Launcher, Ledger, Trace};
use crate::{platform, workspace};

const DEMO: &str = "demo";

#[derive(Clone)]
pub struct Agents {
    pub config: Arc<Config>,
    pub launcher: Arc<Launcher>,
    pub demo_folder: PathBuf,
    pub servers_folder: PathBuf,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub id: String,
    pub name: String,
    /// True for the built-in demo, which has no model and follows a script.
    pub demo: bool,
    /// False if the agent is in the settings, but its program is not found.
    pub installed: bool,
    /// True if the agent is in the settings, so that it can be changed and removed.
    #[serde(default)]
    pub configured: bool,
    /// Its command line, with any key masked. Null for the demo, and for a token that may only view.
    #[schema(required)]
    pub command: Option<String>,
    /// Whether it failed its last check, and has not been changed since.
    #[serde(default)]
    pub failed_check: bool,
    /// If set, the agent always works in this folder, whichever one is asked for.
    #[schema(required)]
    pub folder: Option<String>,
    /// The modes in which the agent asks before it acts, if they are known.
    #[schema(required)]
    pub asking_modes: Option<Vec<String>>,
    /// What the agent does without asking, in every mode.
    #[schema(required)]
    pub caveat: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat_wording: Option<Wording>,
    /// Advice on a step that would let the agent do more.
    #[schema(required)]
    pub hint: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint_wording: Option<Wording>,
}

impl Agents {
    pub fn new(config: Arc<Config>, home: &Home, ledger: Arc<dyn Ledger>) -> std::io::Result<Self> {
        Ok(Self {
            config,
            launcher: Arc::new(Launcher::new(home, ledger)?),
            demo_folder: home.demo_folder(),
            servers_folder: home.servers_folder(),
        })
    }

    /// The agents that can be started. Installed ones are found by looking at files, without running any program.
    pub async fn list(&self) -> Vec<Agent> {
        let config = self.config.current();
        let configured = config.agents.iter().map(|(AgentId(id), ConfiguredAgent(it))| (id.clone(), it.clone(), true));
        let built_in = PRESETS.clone().into_iter().chain([(DEMO.into(), self.demo())]);
        let built_in = built_in.filter(|(id, _)| !config.agents.contains_key(&AgentId(id.clone())));
        let all: Vec<_> = configured.chain(built_in.map(|(id, it)| (id, it, false))).collect();
        let mut agents = Vec::new();
        for (id, settings, is_configured) in all {
            let demo = id == DEMO && !is_configured;
            let has_own = self.launcher.has_program(&settings.command).await;
            let falls_back = self.launcher.fallback(&settings).await.is_some();
            let installed = demo || has_own || falls_back;
            let hint = falls_back.then(|| {
                phrase!(
                    runs_without_adapter,
                    "It runs without its ACP adapter. To use the adapter, run `longleash agent install {id}`.",
                    id
                )
            });
            if is_configured || installed {
                agents.push(Agent {
                    name: settings.name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| id.clone()),
                    demo,
                    installed,
                    configured: is_configured,
                    command: None,
                    failed_check: false,
                    folder: demo.then(|| self.demo_folder.to_string_lossy().into_owned()),
                    asking_modes: settings.asking_modes,
                    caveat_wording: settings.caveat.as_deref().and_then(caveat_wording),
                    caveat: settings.caveat,
                    hint_wording: hint.as_ref().and_then(Phrase::wording),
                    hint: hint.map(Into::into),
                    id,
                });
            }
        }
        agents
    }

    /// A preset has settings whether or not it is installed.
    pub fn settings(&self, id: &str) -> Option<AgentSettings> {
        match self.config.current().agents.get(&AgentId(id.into())) {
            Some(ConfiguredAgent(settings)) => Some(settings.clone()),
            None if id == DEMO => Some(self.demo()),
            None => PRESETS.get(id).cloned(),
        }
    }

    fn is_configured(&self, id: &str) -> bool {
        self.config.current().agents.contains_key(&AgentId(id.into()))
    }

    fn demo(&self) -> AgentSettings {
        AgentSettings {
            name: Some("Demo (no model)".into()),
            command: self.launcher.own_program.to_string_lossy().into_owned(),
            args: vec!["demo-agent".into()],
            asking_modes: Some(vec!["ask".into(), "plan".into()]),
            ..AgentSettings::default()
        }
    }

    pub async fn unknown(&self, id: &str) -> Refusal {
        let known: Vec<_> = self.list().await.into_iter().map(|agent| agent.id).collect();
        let fix = match (self.config.error(), PRESETS.get(id)) {
            (Some(error), _) => phrase!(settings_not_in_force, "The latest settings are not in force: {error}", error),
            (None, Some(preset)) => {
                phrase!(
                    preset_not_found,
                    "`{command}` is not installed, or not found: `longleash doctor {id}` says which.",
                    command = preset.command,
                    id
                )
            }
            (None, None) => phrase!(add_an_agent, "Add one with `longleash agent add ID -- COMMAND`."),
        };
        Code::Invalid.because(phrase!(
            no_such_agent,
            "There is no agent {id:?}, only: {known}. {fix}",
            id,
            known = known.join(", "),
            fix
        ))
    }

    /// Describes a fresh run of the agent `id` in `cwd`, for the caller to adjust.
    pub async fn spec(&self, id: &str, cwd: &str) -> Result<RunSpec, Refusal> {
        let Some(settings) = self.settings(id) else { return Err(self.unknown(id).await) };
        Ok(self.spec_of(id, settings, cwd).await)
    }

    pub async fn spec_of(&self, id: &str, settings: AgentSettings, cwd: &str) -> RunSpec {
        let (launcher, limits) = (&self.launcher, self.limits());
        let (memory, trace) = (ResumeState::default(), Trace::default());
        RunSpec {
            run: random::id(),
            launch: launcher.prepare(id, &settings, cwd).await,
            own_program: launcher.own_program.clone(),
            ledger: launcher.ledger.clone(),
            agent: id.into(),
            settings,
            cwd: cwd.into(),
            start_timeout: limits.start,
            output_bytes: u64::from(limits.output_mib) << 20,
            purpose: RunPurpose::Converse,
            memory,
            trace,
            attachments: Default::default(),
            servers: Default::default(),
            session: None,
            fence: None,
        }
    }

    /// The settings of an agent that is configured or installed.
    pub async fn offered(&self, id: &str) -> Result<AgentSettings, Refusal> {
        let is_offered = self.is_configured(id) || self.list().await.iter().any(|agent| agent.id == id);
        let Some(settings) = self.settings(id).filter(|_| is_offered) else { return Err(self.unknown(id).await) };
        Ok(settings)
    }

    /// The folder for a new session that asks for `cwd`. An agent may move up to the git root, but not past `within`.
    pub async fn folder(&self, id: &str, cwd: &str, within: Option<&str>) -> Result<String, Refusal> {
        let settings = self.offered(id).await?;
        let scratch = (id == DEMO && !self.is_configured(id)).then_some(self.demo_folder.as_path());
        if let Some(scratch) = scratch {
            let made = platform::create_private_folder(scratch);
            made.map_err(|error| {
                Code::Unavailable.because(phrase!(
                    cant_make_scratch,
                    "Can't make {folder}: {error}.",
                    folder = scratch.display(),
                    error
                ))
            })?;
            // The folder is made a repository if git is installed, so that the demo can show review and undo too.
            if !scratch.join(".git").exists() {
                let _ = workspace::init(scratch).await;
            }
        }
        let asked = existing_folder(cwd)?;
        let root = asked.ancestors().find(|folder| settings.cwd == Some(Cwd::GitRoot) && folder.join(".git").exists());
        // A repository of dotfiles must not make the whole home the agent's project.
        let root = root.filter(|root| root.canonicalize().is_ok_and(|real| !platform::is_home_or_above(&real)));
        let root = root.filter(|root| within.is_none_or(|within| root.starts_with(within)));
        Ok(scratch.or(root).unwrap_or(&asked).to_string_lossy().into_owned())
    }

    /// Refuses an agent that can't go on in `cwd`.
    pub async fn check_successor(&self, id: &str, cwd: &str) -> Result<(), Refusal> {
        if Path::new(&self.folder(id, cwd, None).await?) == self.demo_folder && Path::new(cwd) != self.demo_folder {
            return Err(Code::Invalid.because(phrase!(
                demo_only_in_scratch,
                "The demo works only in its scratch folder. Pick another agent."
            )));
        }
        Ok(())
    }

    pub fn limits(&self) -> Limits {
        self.config.current().limits
    }
}

/// The folder for an agent that is started outside any project.
pub fn default_folder() -> String {
    let home = std::env::home_dir().filter(|home| home.is_dir());
    home.map_or_else(|| "/".into(), |home| home.to_string_lossy().into_owned())
}

/// Checks a folder that a client named, and returns it without any `.` or final slash.
pub fn existing_folder(path: &str) -> Result<PathBuf, Refusal> {
    let folder: PathBuf = Path::new(path).components().collect();
    if !folder.is_absolute() {
        return Err(Code::Invalid.because(phrase!(
            path_not_absolute,
            "{path:?} is not an absolute path. Give one that starts with /.",
            path
        )));
    }
    if !folder.is_dir() {
        return Err(Code::Invalid.because(phrase!(
            no_such_folder,
            "There is no folder {path:?} on this computer.",
            path
        )));
    }
    Ok(folder)
}

/// Like [`existing_folder`], but with `..` and links resolved, so that two folders can be compared.
pub fn real_folder(path: &str) -> Result<String, Refusal> {
    let real = existing_folder(path)?.canonicalize().ok().and_then(|real| real.into_os_string().into_string().ok());
    real.ok_or_else(|| {
        Code::Invalid.because(phrase!(folder_unresolved, "Can't tell where {path:?} leads. Pick another folder.", path))
    })
}

/// A preset's caveat has a translation, named for the first preset that has it. One that the user wrote has none.
fn caveat_wording(caveat: &str) -> Option<Wording> {
    let (id, _) = PRESETS.iter().find(|(_, preset)| preset.caveat.as_deref() == Some(caveat))?;
    Phrase::new(&format!("caveat_{id}"), caveat.into(), []).wording()
}
