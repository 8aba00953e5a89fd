//! Where a local server runs.
//!
//! `npx`, `python -m` and others look for code in the current folder first. A server that ran in a project could be
//! replaced by that project's files, which would then get the server's keys. So a server runs in the project only if
//! its `cwd` setting says so.

use std::path::{Path, PathBuf};

use super::server::ServerConnector;
use crate::base::paths::expand_home;
use crate::config::{EnvValue, ServerSettings};
use crate::session::agents::default_folder;

pub struct ServerFolders {
    /// The session's folder, or the user's home if the server is not started for one session.
    pub session: PathBuf,
    /// The folder in which the process starts.
    pub working: PathBuf,
    /// Whether `working` is the server's own folder, which Longleash creates.
    pub is_own: bool,
}

impl ServerFolders {
    pub fn of(connector: &ServerConnector, name: &str, settings: &ServerSettings, session: Option<&str>) -> Self {
        let is_own = settings.cwd.is_none() && session.is_some();
        let session = PathBuf::from(session.map_or_else(default_folder, Into::into));
        let working = match &settings.cwd {
            Some(cwd) => session.join(expand_home(cwd)).components().collect(),
            None if is_own => connector.agents.servers_folder.join(name),
            None => session.clone(),
        };
        Self { session, working, is_own }
    }

    /// Whether a session's own server would run in that session's folder, or be given any path in it.
    pub fn lead_into_session(settings: &ServerSettings) -> bool {
        let Some(command) = settings.command.as_ref().filter(|_| !settings.shared) else { return false };
        if let Some(cwd) = &settings.cwd {
            return expand_home(cwd).is_relative();
        }
        let is_anchored = |(name, value): (&str, &EnvValue)| value.anchored_in(name, Path::new("/session")) != *value;
        let variables = settings.env.iter().map(|(name, value)| (name.as_str(), value));
        command.contains('/') && expand_home(command).is_relative()
            || settings.args.iter().map(|value| ("", value)).chain(variables).any(is_anchored)
    }

    /// The folder against which a relative path in the server's settings is resolved.
    pub fn base(&self) -> &Path {
        if self.is_own { &self.session } else { &self.working }
    }
}
