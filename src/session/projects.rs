//! Reading and changing the `[projects]` tables, and suggesting one for a project that has none.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toml_edit::Value;
use utoipa::ToSchema;

use super::Sessions;
use super::agents::real_folder;
use super::rules::Rules;
use crate::base::limits::OPENINGS;
use crate::base::paths::{expand_home, real_path};
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::{Code, Refusal};
use crate::config::{self, Config, Home, Openings, ProjectPath, ProjectSettings};
use crate::platform::fence::LOWEST_PORT;
use crate::platform::is_home_or_above;
use crate::workspace::root_of;
use crate::workspace::suggestions::{self, Suggestion};

pub struct Projects {
    config: Arc<Config>,
    rules: Rules,
    home: Home,
}

/// A `[projects]` table of `config.toml`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Project)]
pub struct ListedProject {
    /// The absolute path of the project's folder.
    pub path: String,
    /// The shell line that runs in each new worktree, before the first prompt.
    #[schema(required)]
    pub setup: Option<String>,
    /// The shell line that tells whether the project works.
    #[schema(required)]
    pub check: Option<String>,
    /// Whether the check runs after each turn that changed files.
    pub check_after_turns: bool,
    /// Patterns, as in `.worktreeinclude`, of the ignored files that each new worktree gets.
    pub copy: Vec<String>,
    /// More paths that a long leash can read, from `/` or from `~`.
    #[serde(default)]
    #[schema(required)]
    pub read: Vec<String>,
    /// More paths that a long leash can read and write.
    #[serde(default)]
    #[schema(required)]
    pub write: Vec<String>,
    /// The ports of this computer's loopback that a long leash can reach.
    #[serde(default)]
    #[schema(required)]
    pub ports: Vec<u16>,
    /// Whether the folder is gone.
    pub missing: bool,
}

impl ListedProject {
    fn new(folder: &Path, settings: ProjectSettings) -> Self {
        Self {
            path: folder.to_string_lossy().into(),
            check_after_turns: settings.checks_after_turns(),
            setup: settings.setup,
            check: settings.check,
            copy: settings.copy,
            read: settings.read,
            write: settings.write,
            ports: settings.ports,
            missing: !folder.is_dir(),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FolderProject {
    /// The folder whose table applies. If none does, this is the folder that the suggestion is for.
    pub path: String,
    #[schema(required)]
    pub project: Option<ListedProject>,
    pub suggested: Suggestion,
}

/// A field that is left out stays as it is. An empty `setup` or `check` removes that command.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ProjectChange {
    /// The project's folder, from `/` or from `~`.
    pub path: String,
    pub setup: Option<String>,
    pub check: Option<String>,
    pub check_after_turns: Option<bool>,
    pub copy: Option<Vec<String>>,
    pub read: Option<Vec<String>>,
    pub write: Option<Vec<String>>,
    pub ports: Option<Vec<u16>>,
}

impl ProjectChange {
    /// The keys to write. One with no value is removed, which leaves it at its default.
    fn values(self) -> Result<Vec<(&'static str, Option<Value>)>, Phrase> {
        let mut values = Vec::new();
        for (key, line) in [("setup", self.setup), ("check", self.check)] {
            let command = line.as_deref().map(ProjectSettings::parse_command).transpose()?;
            values.extend(command.map(|command| (key, command.map(Value::from))));
        }
        values.extend(self.check_after_turns.map(|does| ("check_after_turns", (!does).then(|| false.into()))));
        if let Some(patterns) = self.copy {
            ProjectSettings::check_patterns(&patterns)?;
            values.push(("copy", (!patterns.is_empty()).then(|| Value::from_iter(patterns))));
        }
        for (key, paths) in [("read", self.read), ("write", self.write)] {
            let Some(paths) = paths.map(without_repeats) else { continue };
            Openings::check_paths(&paths)?;
            values.push((key, (!paths.is_empty()).then(|| Value::from_iter(paths))));
        }
        if let Some(ports) = self.ports.map(without_repeats) {
            Openings::check_ports(&ports)?;
            values.push(("ports", (!ports.is_empty()).then(|| ports.into_iter().map(i64::from).collect())));
        }
        Ok(values)
    }
}

fn without_repeats<T: Clone + Eq + Hash>(mut list: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::new();
    list.retain(|item| seen.insert(item.clone()));
    list
}

impl Sessions {
    pub fn projects(&self) -> Projects {
        Projects {
            config: self.agents.config.clone(),
            rules: self.rules.clone(),
            home: self.agents.launcher.home.clone(),
        }
    }
}

impl Projects {
    pub fn list(&self) -> Vec<ListedProject> {
        self.config.current().projects.iter().map(|(key, it)| ListedProject::new(&key.folder(), it.clone())).collect()
    }

    /// The table that applies to a session in this folder, and what the project's files suggest.
    pub async fn of_folder(&self, path: &str) -> Result<FolderProject, Refusal> {
        let folder = existing(path)?;
        let top = root_of(&folder);
        let project = self.config.current().project(&folder, top.as_ref().unwrap_or(&folder));
        let (folder, suggested) = match &project {
            Some(it) => (it.folder.clone(), suggestions::at(&it.folder, top.as_deref()).await),
            None => suggestions::nearest(&folder, top.as_deref()).await,
        };
        let project = project.map(|it| ListedProject::new(&it.folder, it.settings));
        Ok(FolderProject { path: folder.to_string_lossy().into(), project, suggested })
    }

    /// Makes the table if there is none. An empty table is how a refused suggestion is remembered.
    pub async fn change(&self, change: ProjectChange, by: &str) -> Result<ListedProject, Refusal> {
        let key = match self.key_of(&change.path)? {
            Some(key) => key,
            None => ProjectPath::of(&existing(&change.path)?),
        };
        let values = self.check_openings(&change, &key.folder()).and_then(|()| change.values());
        let values = values.map_err(|problem| {
            Code::Invalid.because(phrase!(nothing_saved, "Nothing was saved: {problem}.", problem))
        })?;
        self.rules.edit(by, |file| config::set_project_keys(file, &key, &values)).await?;
        let saved = self.config.current().projects.get(&key).cloned();
        Ok(ListedProject::new(&key.folder(), saved.unwrap_or_default()))
    }

    /// A fence would ignore these, so the user is told now.
    fn check_openings(&self, change: &ProjectChange, project: &Path) -> Result<(), Phrase> {
        if let Some(port) = self.home.daemon_port().filter(|port| change.ports.iter().flatten().any(|it| it == port)) {
            return Err(phrase!(own_port, "port {port} is Longleash's own, which no fence opens", port));
        }
        if let Some(port) = change.ports.iter().flatten().find(|port| (1..LOWEST_PORT).contains(*port)) {
            return Err(phrase!(
                low_port,
                "port {port} is below {lowest_port}, so a fence can't open it. Give the service a higher one",
                port,
                lowest_port = LOWEST_PORT
            ));
        }
        let own = Vec::from_iter(self.home.private_paths().iter().filter_map(|path| real_path(path)));
        let checkout = root_of(project);
        for (paths, is_written) in [(&change.read, false), (&change.write, true)] {
            for path in paths.iter().flatten().take(OPENINGS) {
                let Some(real) = real_path(&expand_home(path)).filter(|real| !is_home_or_above(real)) else { continue };
                let meets = |kept: &PathBuf| real.starts_with(kept) || is_written && kept.starts_with(&real);
                if own.iter().any(meets) {
                    return Err(phrase!(
                        opens_own_files,
                        "{path:?} is or holds Longleash's own files, which no fence opens",
                        path
                    ));
                }
                if is_written && checkout.iter().any(meets) {
                    return Err(phrase!(
                        opens_checkout,
                        "{path:?} is or holds a part of your checkout, which a long leash can only read",
                        path
                    ));
                }
            }
        }
        Ok(())
    }

    pub async fn remove(&self, path: &str, by: &str) -> Result<(), Refusal> {
        let key = self.key_of(path)?.ok_or_else(|| {
            Code::NotFound.because(phrase!(
                project_has_no_settings,
                "{path:?} has no settings. `longleash project list` lists the projects.",
                path
            ))
        })?;
        self.rules.edit(by, |file| config::remove_project(file, &key)).await
    }

    /// How the table for exactly this folder is keyed, if there is one.
    fn key_of(&self, path: &str) -> Result<Option<ProjectPath>, Refusal> {
        let path = path.parse().map_err(|problem: Phrase| Code::Invalid.because(problem + "."))?;
        Ok(self.config.current().project_at(&path).map(|(key, _)| key.clone()))
    }
}

fn existing(path: &str) -> Result<PathBuf, Refusal> {
    real_folder(&expand_home(path).to_string_lossy()).map(PathBuf::from)
}
