//! What the user has set for one project: how a new worktree is made ready, and how its work is checked.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Settings;
use crate::base::paths::{composed, expand_home, real_path};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct ProjectSettings {
    /// The shell line that runs in each new worktree, before the first prompt.
    pub setup: Option<String>,
    /// The shell line that tells whether the project works. It passes by exiting with 0.
    pub check: Option<String>,
    /// Whether the check runs after each turn that changed files. It does unless this is false.
    pub check_after_turns: Option<bool>,
    /// Patterns, as in `.worktreeinclude`, of more ignored files to copy into each new worktree.
    pub copy: Vec<String>,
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
        let tables = self.projects.iter().filter_map(|(key, it)| Some((composed(&real_path(&expand_home(key))?), it)));
        let tables = Vec::from_iter(tables);
        folder.ancestors().take_while(|folder| composed(folder).starts_with(&top)).find_map(|folder| {
            let (_, settings) = tables.iter().find(|(key, _)| *key == composed(folder))?;
            Some(Project { folder: folder.into(), settings: (*settings).clone() })
        })
    }
}
