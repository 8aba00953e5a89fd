//! What the user has set for one project: how a new worktree is made ready, and how its work is checked.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use super::Settings;
use crate::base::limits::{COPY_PATTERNS, PROJECT_TEXT_BYTES};
use crate::base::paths::{composed, expand_home, real_path};
use crate::base::phrase::{Phrase, phrase};
use crate::base::text::clip;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct ProjectSettings {
    /// The shell line that runs in each new worktree, before the first prompt.
    #[serde(deserialize_with = "command")]
    pub setup: Option<String>,
    /// The shell line that tells whether the project works. It passes by exiting with 0.
    #[serde(deserialize_with = "command")]
    pub check: Option<String>,
    /// Whether the check runs after each turn that changed files. It does unless this is false.
    pub check_after_turns: Option<bool>,
    /// Patterns, as in `.worktreeinclude`, of more ignored files to copy into each new worktree.
    #[serde(deserialize_with = "patterns")]
    pub copy: Vec<String>,
    /// More folders that a long leash can read.
    #[serde(deserialize_with = "super::openings::paths")]
    pub read: Vec<String>,
    /// More folders that a long leash can write.
    #[serde(deserialize_with = "super::openings::paths")]
    pub write: Vec<String>,
    /// The ports of this computer's loopback that a long leash can reach.
    #[serde(deserialize_with = "super::openings::ports")]
    pub ports: Vec<u16>,
}

impl ProjectSettings {
    pub fn checks_after_turns(&self) -> bool {
        self.check_after_turns != Some(false)
    }

    /// Checks a `setup` or a `check`. A blank one is none.
    pub fn parse_command(line: &str) -> Result<Option<String>, Phrase> {
        if line.len() > PROJECT_TEXT_BYTES || line.contains('\0') {
            let most = PROJECT_TEXT_BYTES >> 10;
            return Err(phrase!(
                project_command_length,
                "a command is at most {most} KiB of text, with no NUL. Put a longer one in a script",
                most
            ));
        }
        // A shell would take the carriage returns of a file from Windows for part of a word.
        Ok(Some(line.trim().replace("\r\n", "\n")).filter(|line| !line.is_empty()))
    }

    /// Checks the patterns of `copy`. One that leads out of the project could never match, so it is an error.
    pub fn check_patterns(patterns: &[String]) -> Result<(), Phrase> {
        if patterns.len() > COPY_PATTERNS || patterns.iter().map(String::len).sum::<usize>() > PROJECT_TEXT_BYTES {
            let most = PROJECT_TEXT_BYTES >> 10;
            return Err(phrase!(
                too_many_copy_patterns,
                "`copy` is at most {copy_patterns} patterns and {most} KiB. Use .worktreeinclude",
                copy_patterns = COPY_PATTERNS,
                most
            ));
        }
        patterns.iter().try_for_each(|pattern| {
            let fix = match pattern {
                _ if pattern.trim().is_empty() || pattern.contains(char::is_control) => {
                    phrase!(copy_is_one_line, "Give one line of text")
                }
                _ if pattern.starts_with("~/") || pattern.split('/').any(|part| part == "..") => {
                    phrase!(copy_is_inside, "Only files inside the project are copied")
                }
                _ if pattern.starts_with("./") => phrase!(copy_has_no_dot, "Leave out the first dot, as in .gitignore"),
                _ => return Ok(()),
            };
            Err(phrase!(
                copy_matches_nothing,
                "{pattern:?} in `copy` can match no file. {fix}",
                pattern = clip(pattern, 100),
                fix
            ))
        })
    }
}

fn command<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let line = String::deserialize(from)
        .map_err(|_| de::Error::custom("expected a shell line in quotes. Join several commands with &&"))?;
    ProjectSettings::parse_command(&line).map_err(de::Error::custom)
}

fn patterns<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let patterns = Vec::deserialize(from).map_err(|_| de::Error::custom("`copy` is a list, such as [\".env\"]"))?;
    ProjectSettings::check_patterns(&patterns).map(|()| patterns).map_err(de::Error::custom)
}

/// Only one of two tables for a folder could apply, so a second spelling of its path is an error.
pub(super) fn one_for_each_folder<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<BTreeMap<ProjectPath, ProjectSettings>, D::Error> {
    let (tables, mut seen) = (BTreeMap::<ProjectPath, _>::deserialize(from)?, HashMap::new());
    for ProjectPath(path) in tables.keys() {
        if let Some(other) = seen.insert(composed(&expand_home(path)), path) {
            return Err(de::Error::custom(format!("{other:?} and {path:?} are one folder. Join their tables")));
        }
    }
    Ok(tables)
}

/// The key of a `[projects]` table, as it is written: a folder's path, from `/` or from `~`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProjectPath(pub String);

impl ProjectPath {
    /// The key for a new table. It starts from `~` where it can, as people share the file between computers.
    pub fn of(real: &Path) -> Self {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let below = home.and_then(|home| Some(Path::new("~").join(real.strip_prefix(home).ok()?)));
        Self(below.as_deref().unwrap_or(real).to_string_lossy().into())
    }

    /// The folder, with its links resolved if they can be. It need not exist.
    pub fn folder(&self) -> PathBuf {
        let written = expand_home(&self.0);
        real_path(&written).unwrap_or(written)
    }
}

impl FromStr for ProjectPath {
    type Err = Phrase;

    fn from_str(path: &str) -> Result<Self, Phrase> {
        let is_path = (path.starts_with('/') || Path::new(path).starts_with("~")) && !path.contains('\0');
        is_path.then(|| Self(path.into())).ok_or_else(|| {
            phrase!(
                bad_project_path,
                "{path:?} is no project's path. Start it with / or ~/, as in \"~/code/app\"",
                path = clip(path, 100)
            )
        })
    }
}

/// A `[projects]` table, and the real path of the folder that it is for.
pub struct Project {
    pub folder: PathBuf,
    pub settings: ProjectSettings,
}

impl Settings {
    /// The table for `folder`, or for the nearest folder above it that is still inside `top`.
    pub fn project(&self, folder: &Path, top: &Path) -> Option<Project> {
        let (folder, top) = (real_path(folder)?, composed(&real_path(top)?));
        let tables = Vec::from_iter(self.projects.iter().map(|(key, it)| (composed(&key.folder()), it)));
        folder.ancestors().take_while(|folder| composed(folder).starts_with(&top)).find_map(|folder| {
            let (_, settings) = tables.iter().find(|(key, _)| *key == composed(folder))?;
            Some(Project { folder: folder.into(), settings: (*settings).clone() })
        })
    }

    /// The table for exactly this folder, however its key spells the path.
    pub fn project_at(&self, path: &ProjectPath) -> Option<(&ProjectPath, &ProjectSettings)> {
        let folder = composed(&path.folder());
        self.projects.iter().find(|(key, _)| composed(&key.folder()) == folder)
    }
}
