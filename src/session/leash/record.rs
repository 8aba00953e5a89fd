//! The fence that a session's agent was last started in. The settings may have changed since, so it is written down.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{Openings, Settings};
use crate::fence::{Fence, FenceFolder, View};
use crate::platform::fence::Mount;
use crate::session::jobs::SessionProject;
use crate::store::sessions::SessionLocation;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FenceRecord {
    mounts: Vec<Mount>,
    pub model: Vec<String>,
    pub opened: Openings,
}

impl FenceRecord {
    pub fn of(fence: &Fence, settings: &Settings, place: &SessionLocation) -> Self {
        let model = fence.network.as_ref().map(|network| network.model.clone()).unwrap_or_default();
        Self { mounts: fence.view().mounts, model, opened: SessionProject::of(settings, place).settings.openings() }
    }

    /// The fence holds without its record, so a failure to write this is no reason to refuse the agent.
    pub fn save(&self, place: &SessionLocation) {
        if let Some((file, json)) = file_of(place).zip(serde_json::to_vec(self).ok()) {
            let _ = fs::write(file, json);
        }
    }

    pub fn load(place: &SessionLocation) -> Option<Self> {
        serde_json::from_slice(&fs::read(file_of(place)?).ok()?).ok()
    }

    pub fn view(&self) -> View {
        View { mounts: self.mounts.clone(), ..View::default() }
    }
}

/// It lies beside the folders that can be seen from inside, and not in them.
fn file_of(place: &SessionLocation) -> Option<PathBuf> {
    Some(FenceFolder::of(Path::new(&place.worktree.as_ref()?.path))?.0.join("record.json"))
}
