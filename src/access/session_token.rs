//! The temporary token with which a session's agent reaches one MCP server through the gateway.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Access, Caller, hash, new_token};
use crate::model::event::PermissionMode;
use crate::policy::tools::ToolTraits;
use crate::store::devices::{Device, Scope, TokenHash, TokenRestrictions};

/// What is stored of a token, so that the next daemon admits an agent that is still running.
#[derive(Serialize, Deserialize)]
pub struct SavedToken {
    server: String,
    hash: TokenHash,
}

/// The token is revoked when this value is dropped.
pub struct SessionToken {
    hash: TokenHash,
    pub server: String,
    pub token_session: Arc<TokenSession>,
    access: Arc<Access>,
}

/// What the gateway knows about the session that holds a token.
pub struct TokenSession {
    pub session: String,
    pub agent: String,
    pub cwd: String,
    pub project: PathBuf,
    /// The tools last listed to the agent. If there are none, the agent may be using its own copy of the server.
    pub listed: Mutex<HashMap<String, ToolTraits>>,
    /// The permission mode of the session's current turn.
    pub mode: Mutex<Option<PermissionMode>>,
}

impl Access {
    /// Also returns the token itself, which only the agent is given.
    pub fn issue_session_token(self: &Arc<Self>, server: &str, token_session: TokenSession) -> (String, SessionToken) {
        let token = new_token();
        let saved = SavedToken { server: server.into(), hash: hash(&token) };
        (token, self.admit_session_token(saved, token_session))
    }

    pub fn admit_session_token(self: &Arc<Self>, saved: SavedToken, token_session: TokenSession) -> SessionToken {
        let (SavedToken { server, hash }, token_session) = (saved, Arc::new(token_session));
        let restrictions = TokenRestrictions { server: Some(server.clone()), ..TokenRestrictions::default() };
        let caller = Caller::new(Device::new(token_session.agent.clone(), Scope::Gateway, restrictions));
        self.admit(hash, Caller { token_session: Some(token_session.clone()), ..caller }, Timestamp::now());
        SessionToken { hash, server, token_session, access: self.clone() }
    }
}

impl SessionToken {
    pub fn saved(&self) -> SavedToken {
        SavedToken { server: self.server.clone(), hash: self.hash }
    }
}

impl Drop for SessionToken {
    fn drop(&mut self) {
        if let Some((caller, _)) = self.access.callers.lock().remove(&self.hash) {
            caller.revoked.cancel();
        }
    }
}
