//! Writing to the editor. One that reads slowly holds up only us: the log keeps what it has yet to see.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;
use tokio::sync::mpsc;

use crate::base::refusal::{Code, Refusal};
use crate::rpc::wire::{self, AUTH_REQUIRED, INTERNAL_ERROR, INVALID_PARAMS, NOT_FOUND};

/// A JSON-RPC error's code and message.
#[derive(Clone)]
pub struct Failure(pub i64, pub String);

impl Failure {
    /// `name` is a notice's code, or another cause.
    pub fn named(name: &str, message: String) -> Self {
        Self(if name == "auth_required" { AUTH_REQUIRED } else { INTERNAL_ERROR }, message)
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let code = match error.downcast_ref::<Refusal>().map(|refusal| refusal.code) {
            Some(Code::NotFound) => NOT_FOUND,
            Some(Code::Invalid | Code::TooLarge) => INVALID_PARAMS,
            _ => INTERNAL_ERROR,
        };
        Self(code, format!("{error:#}"))
    }
}

#[derive(Clone)]
pub struct Connection {
    lines: mpsc::Sender<String>,
    last_id: Arc<AtomicU64>,
}

impl Connection {
    pub fn new(lines: mpsc::Sender<String>) -> Self {
        Self { lines, last_id: Arc::default() }
    }

    /// Gives the id that the response will carry.
    pub async fn request(&self, method: &str, params: Value) -> Value {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        self.send(wire::request(id, method, &params)).await;
        id.into()
    }

    pub async fn notify(&self, method: &str, params: Value) {
        self.send(wire::notification(method, &params)).await;
    }

    pub async fn reply(&self, id: &Value, outcome: Result<Value, Failure>) {
        self.send(match outcome {
            Ok(result) => wire::reply(id, &result),
            Err(Failure(code, message)) => wire::refusal(id, code, &message),
        })
        .await;
    }

    /// An editor that has gone also closes our stdin, which ends us.
    async fn send(&self, message: Value) {
        let _ = self.lines.send(wire::encode(&message)).await;
    }
}
