//! The temporary token with which a session's agent reaches one MCP server through the gateway, or the bridge.

use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Access, Caller, hash};
use crate::agent::GatewayRoute;
use crate::base::text::fingerprint;
use crate::model::event::{Leash, PermissionMode};
use crate::store::devices::{Device, Scope, TokenHash, TokenRestrictions};
use crate::store::sessions::SessionLocation;
use crate::store::{self, MustSurvive, mcp_clients};

/// The length of the random key from which a run's tokens are made.
pub const KEY_CHARS: usize = 52;

/// What is stored of a token, so that the next daemon admits an agent that is still running.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedToken {
    pub server: String,
    hash: TokenHash,
    /// The daemon's URL as the agent was given it.
    pub daemon: String,
    /// Identifies how its server was reached when the agent started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<String>,
}

/// The token is revoked when this value is dropped.
pub struct SessionToken {
    pub saved: SavedToken,
    pub token_session: Arc<TokenSession>,
    access: Arc<Access>,
}

/// What the gateway knows about the session that holds a token.
pub struct TokenSession {
    pub session: String,
    pub agent: String,
    pub cwd: String,
    pub project: PathBuf,
    pub leash: Leash,
    /// The permission mode of the session's current turn.
    pub mode: Mutex<Option<PermissionMode>>,
}

impl TokenSession {
    pub fn of(session: &str, place: &SessionLocation) -> Self {
        let (session, agent, cwd) = (session.into(), place.agent.clone(), place.cwd.clone());
        Self { session, agent, cwd, project: place.project().into(), leash: place.leash, mode: Mutex::default() }
    }
}

impl SavedToken {
    /// The `server` of a fenced agent's token for the bridge. No listed server can have this name.
    pub const BRIDGE: &str = "_bridge";

    /// The id of the token's [`Caller`], which is the same at every daemon.
    pub fn id(&self) -> String {
        fingerprint(self.hash)
    }
}

/// The token for one server, made from a run's secret `key`. Only the agent is given it.
pub fn session_token(key: &str, server: &str) -> String {
    format!("ll_{}", data_encoding::HEXLOWER.encode(&hash(&format!("{key} {server}"))[..26]))
}

impl Caller {
    /// The session that holds this token now, if it is a session's.
    pub fn token_session(&self) -> Option<Arc<TokenSession>> {
        self.token_session.as_ref().map(|current| current.lock().clone())
    }
}

impl Access {
    pub fn issue_session_token(self: &Arc<Self>, route: &GatewayRoute, token_session: TokenSession) -> SessionToken {
        let saved = SavedToken {
            server: route.name.clone(),
            hash: hash(&route.token),
            daemon: route.daemon.clone(),
            reach: None,
        };
        self.admit_session_token(saved, token_session)
    }

    /// If another session holds the token, it moves to this one, and its connections stay open. An agent connects to
    /// its servers just as it opens a conversation, and would go on without a server whose handshake was cut.
    pub fn admit_session_token(self: &Arc<Self>, saved: SavedToken, token_session: TokenSession) -> SessionToken {
        let token_session = Arc::new(token_session);
        let mut callers = self.callers.lock();
        if let Some(holder) = callers.get(&saved.hash).and_then(|(caller, _)| caller.token_session.as_ref()) {
            *holder.lock() = token_session.clone();
        } else {
            let restrictions = TokenRestrictions { server: Some(saved.server.clone()), ..TokenRestrictions::default() };
            let scope = if saved.server == SavedToken::BRIDGE { Scope::Mcp } else { Scope::Gateway };
            let caller = Caller::new(Device::new(token_session.agent.clone(), scope, restrictions));
            let holder = Some(Arc::new(Mutex::new(token_session.clone())));
            callers.insert(saved.hash, (Caller { id: saved.id(), token_session: holder, ..caller }, Timestamp::now()));
        }
        SessionToken { saved, token_session, access: self.clone() }
    }

    /// For a restart: from now on no session's token ends. An agent that was refused once might never try again.
    pub fn keep_session_tokens(&self) {
        self.keeps_session_tokens.store(true, Ordering::Relaxed);
    }

    /// Deletes what the gateway stored for tokens that ended with an earlier daemon. Call it once the rest are admitted.
    pub async fn forget_ended_tokens(&self) -> store::Result<()> {
        let mut ended = self.store.read_inline(mcp_clients::tokens)?;
        self.callers.lock().values().for_each(|(caller, _)| _ = ended.remove(&caller.id));
        if ended.is_empty() {
            return Ok(());
        }
        let forget = move |batch: &mut _| ended.iter().try_for_each(|token| mcp_clients::forget(batch, token));
        self.store.write(MustSurvive::Kill, forget).await
    }
}

impl Drop for SessionToken {
    fn drop(&mut self) {
        if self.access.keeps_session_tokens.load(Ordering::Relaxed) {
            return;
        }
        let mut callers = self.access.callers.lock();
        let Entry::Occupied(entry) = callers.entry(self.saved.hash) else { return };
        // The token may have moved to another session, with its terminal.
        if !entry.get().0.token_session().is_some_and(|it| Arc::ptr_eq(&it, &self.token_session)) {
            return;
        }
        let (caller, _) = entry.remove();
        caller.revoked.cancel();
        let store = self.access.store.clone();
        tokio::spawn(async move {
            store.write(MustSurvive::Kill, move |batch| mcp_clients::forget(batch, &caller.id)).await
        });
    }
}
