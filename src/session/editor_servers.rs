//! The MCP servers that an editor gave for a session.

use super::{Request, Sessions};
use crate::agent::Servers;
use crate::base::refusal::Refusal;

#[derive(Default)]
pub struct Handed {
    /// For the agent's next start.
    wanted: Servers,
    /// What it last started with, or was last to be restarted for.
    known: Servers,
}

impl From<Servers> for Handed {
    fn from(wanted: Servers) -> Self {
        Self { wanted, known: Servers::default() }
    }
}

impl Sessions {
    pub async fn hand_servers(&self, session: &str, servers: Servers) -> Result<(), Refusal> {
        self.place(session)?;
        let is_news = {
            let mut all = self.servers.lock();
            let Handed { wanted, known } = all.entry(session.into()).or_default();
            *wanted = servers.clone();
            !servers.is_empty() && std::mem::replace(known, servers) != *known
        };
        if is_news { self.request(session, Request::Renew).await } else { Ok(()) }
    }

    pub(super) fn servers_for_run(&self, session: &str) -> Servers {
        let mut all = self.servers.lock();
        let Some(Handed { wanted, known }) = all.get_mut(session) else { return Servers::default() };
        known.clone_from(wanted);
        wanted.clone()
    }
}
