//! The MCP servers that an editor gave for each session. They may hold secrets, so they are kept in memory only.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::agent::SessionServers;

#[derive(Default)]
pub struct EditorServers(Mutex<HashMap<String, Lists>>);

#[derive(Default)]
struct Lists {
    /// The servers for the agent's next start.
    wanted: SessionServers,
    /// The servers that the agent last started with, or for which its restart was last asked.
    known: SessionServers,
}

impl EditorServers {
    /// Returns true if a running agent would have to restart to get these servers.
    pub fn set(&self, session: &str, servers: SessionServers) -> bool {
        let mut all = self.0.lock();
        if servers.is_empty() && !all.contains_key(session) {
            return false;
        }
        let Lists { wanted, known } = all.entry(session.into()).or_default();
        *wanted = servers.clone();
        !servers.is_empty() && std::mem::replace(known, servers) != *known
    }

    pub fn for_run(&self, session: &str) -> SessionServers {
        let mut all = self.0.lock();
        let Some(Lists { wanted, known }) = all.get_mut(session) else { return SessionServers::default() };
        known.clone_from(wanted);
        wanted.clone()
    }

    pub fn forget(&self, session: &str) {
        self.0.lock().remove(session);
    }
}
