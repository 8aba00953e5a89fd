//! The agents on offer: the configured ones, and the built-in demo.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::config::{AgentId, AgentSettings, Config, Cwd, Home, Limits};
use crate::platform;
use crate::refusal::{Code, Refusal};

const DEMO: &str = "demo";
const DEMO_NAME: &str = "Demo (no model)";

#[derive(Clone)]
pub struct Agents {
    config: Arc<Config>,
    /// This binary, which is also the demo agent.
    program: PathBuf,
    pub demo_folder: PathBuf,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Agent {
    pub id: String,
    pub name: String,
    /// It has no model, and follows a script.
    pub demo: bool,
    /// Set if it works here whatever folder is asked for.
    #[schema(required)]
    pub folder: Option<String>,
}

impl Agents {
    pub fn new(config: Arc<Config>, home: &Home) -> std::io::Result<Self> {
        // Asked now: once an upgrade has replaced the file, Linux gives a path that leads nowhere.
        Ok(Self { config, program: std::env::current_exe()?, demo_folder: home.demo_folder() })
    }

    pub fn list(&self) -> Vec<Agent> {
        let configured = |(AgentId(id), settings): (&AgentId, &AgentSettings)| Agent {
            id: id.clone(),
            name: settings.name.clone().unwrap_or_else(|| id.clone()),
            demo: false,
            folder: None,
        };
        let mut agents: Vec<_> = self.config.current().agents.iter().map(configured).collect();
        if agents.iter().all(|agent| agent.id != DEMO) {
            let folder = Some(self.demo_folder.to_string_lossy().into_owned());
            agents.push(Agent { id: DEMO.into(), name: DEMO_NAME.into(), demo: true, folder });
        }
        agents
    }

    pub fn get(&self, id: &str) -> Result<AgentSettings, Refusal> {
        match self.config.current().agents.get(&AgentId(id.into())) {
            Some(settings) => Ok(settings.clone()),
            None if id == DEMO => {
                let command = self.program.to_string_lossy().into_owned();
                Ok(AgentSettings { command, args: vec!["demo-agent".into()], ..AgentSettings::default() })
            }
            None => {
                let known: Vec<_> = self.list().into_iter().map(|agent| agent.id).collect();
                let fix = match self.config.error() {
                    Some(error) => format!("The latest settings are not in force: {error}"),
                    None => "Add one with `longleash agent add ID -- COMMAND`.".into(),
                };
                Err(Code::Invalid.because(format!("There is no agent {id:?}, only: {}. {fix}", known.join(", "))))
            }
        }
    }

    /// Where a new session of `id` works, when `cwd` is asked for.
    pub fn folder(&self, id: &str, cwd: &str) -> Result<String, Refusal> {
        let settings = self.get(id)?;
        if let Some(scratch) = self.list().into_iter().find(|agent| agent.id == id).and_then(|agent| agent.folder) {
            let made = platform::create_private_folder(Path::new(&scratch));
            made.map_err(|error| Code::Unavailable.because(format!("Can't make {scratch}: {error}.")))?;
            return existing_folder(cwd).map(|_| scratch);
        }
        let asked = existing_folder(cwd)?;
        let root = asked.ancestors().find(|folder| settings.cwd == Some(Cwd::GitRoot) && folder.join(".git").exists());
        Ok(root.unwrap_or(&asked).to_string_lossy().into_owned())
    }

    pub fn limits(&self) -> Limits {
        self.config.current().limits
    }
}

/// A folder that a client named, less any `.` and final slash.
pub fn existing_folder(path: &str) -> Result<PathBuf, Refusal> {
    let folder: PathBuf = Path::new(path).components().collect();
    if !folder.is_absolute() {
        return Err(Code::Invalid.because(format!("{path:?} is not an absolute path. Give one that starts with /.")));
    }
    if !folder.is_dir() {
        return Err(Code::Invalid.because(format!("There is no folder {path:?} on this computer.")));
    }
    Ok(folder)
}
