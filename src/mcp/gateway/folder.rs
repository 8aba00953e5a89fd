//! Where a local server runs.
//!
//! `npx`, `python -m` and others look for code in the current folder first. A server that ran in a project could be
//! replaced by that project's files, which would then have its keys. So it runs there only if its `cwd` says so.

use std::path::{Path, PathBuf};

use super::Means;
use crate::base::paths::at_home;
use crate::config::ServerSettings;
use crate::session::agents::default_folder;

pub struct Folders {
    /// The session's folder, or the user's home for a server that serves no one session.
    pub session: PathBuf,
    /// The folder in which the process starts.
    pub working: PathBuf,
    /// Whether `working` is the server's own folder, which Longleash makes.
    pub is_apart: bool,
}

impl Folders {
    pub fn of(means: &Means, name: &str, settings: &ServerSettings, session: Option<&str>) -> Self {
        let is_apart = settings.cwd.is_none() && session.is_some();
        let session = PathBuf::from(session.map_or_else(default_folder, Into::into));
        let working = match &settings.cwd {
            Some(cwd) => session.join(at_home(cwd)).components().collect(),
            None if is_apart => means.agents.servers_folder.join(name),
            None => session.clone(),
        };
        Self { session, working, is_apart }
    }

    /// Where a relative path in the server's settings starts.
    pub fn base(&self) -> &Path {
        if self.is_apart { &self.session } else { &self.working }
    }
}
