//! The temporary token with which a session's agent reaches one MCP server through the gateway.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::{Access, Caller, hash, new_token};
use crate::model::event::PermissionMode;
use crate::policy::tools::Traits;
use crate::store::devices::{Confines, Device, Scope};

/// The token is never stored, and is revoked when this value is dropped.
pub struct Pass {
    pub token: String,
    pub server: String,
    pub borrower: Arc<Borrower>,
    access: Arc<Access>,
}

/// What the gateway knows about the session that holds a token.
pub struct Borrower {
    pub session: String,
    pub agent: String,
    pub cwd: String,
    pub project: PathBuf,
    /// The tools last listed to the agent. If there are none, the agent may be using its own copy of the server.
    pub listed: Mutex<HashMap<String, Traits>>,
    /// The permission mode of the session's current turn.
    pub mode: Mutex<Option<PermissionMode>>,
}

impl Access {
    pub fn lend(self: &Arc<Self>, server: &str, borrower: Borrower) -> Pass {
        let (token, borrower) = (new_token(), Arc::new(borrower));
        let confines = Confines { server: Some(server.into()), ..Confines::default() };
        let caller = Caller::new(Device::new(borrower.agent.clone(), Scope::Gateway, confines));
        self.admit(hash(&token), Caller { borrower: Some(borrower.clone()), ..caller }, Timestamp::now());
        Pass { token, server: server.into(), borrower, access: self.clone() }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if let Some((caller, _)) = self.access.callers.lock().remove(&hash(&self.token)) {
            caller.revoked.cancel();
        }
    }
}
