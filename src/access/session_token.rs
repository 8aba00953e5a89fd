//! The temporary token with which a session's agent reaches one MCP server through the gateway.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::{Access, Caller, hash, new_token};
use crate::model::event::PermissionMode;
use crate::policy::tools::ToolTraits;
use crate::store::devices::{Device, Scope, TokenRestrictions};

/// The token is never stored, and is revoked when this value is dropped.
pub struct SessionToken {
    pub token: String,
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
    pub fn issue_session_token(self: &Arc<Self>, server: &str, token_session: TokenSession) -> SessionToken {
        let (token, token_session) = (new_token(), Arc::new(token_session));
        let restrictions = TokenRestrictions { server: Some(server.into()), ..TokenRestrictions::default() };
        let caller = Caller::new(Device::new(token_session.agent.clone(), Scope::Gateway, restrictions));
        self.admit(hash(&token), Caller { token_session: Some(token_session.clone()), ..caller }, Timestamp::now());
        SessionToken { token, server: server.into(), token_session, access: self.clone() }
    }
}

impl Drop for SessionToken {
    fn drop(&mut self) {
        if let Some((caller, _)) = self.access.callers.lock().remove(&hash(&self.token)) {
            caller.revoked.cancel();
        }
    }
}
