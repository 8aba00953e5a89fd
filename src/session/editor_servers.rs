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

    /// Notes the servers that an editor gave an earlier daemon. Unless this one has started the agent, the agent has them.
    pub fn recall(&self, session: &str, servers: &SessionServers) {
        self.0.lock().entry(session.into()).or_insert_with(|| Lists { known: servers.clone(), ..Lists::default() });
    }

    pub fn for_run(&self, session: &str) -> SessionServers {
        let mut all = self.0.lock();
        let Lists { wanted, known } = all.entry(session.into()).or_default();
        known.clone_from(wanted);
        wanted.clone()
    }

    pub fn forget(&self, session: &str) {
        self.0.lock().remove(session);
    }
}
