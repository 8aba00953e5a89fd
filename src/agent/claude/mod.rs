//! Claude Code with no adapter: an ACP agent on stdio that drives the user's `claude` over its own stream-json.
//! The daemon starts it like any other agent, so sessions, the doctor and the trace need to know nothing of it.

mod asks;
mod calls;
mod child;
mod frames;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod history;
mod requests;
mod saved;
mod stream;
mod tasks;
mod transcript;
mod turn;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;

use anyhow::Result;
pub(super) use asks::{QUESTION_TOOL, form_params, question_verdict, verdict};
pub(super) use calls::{announce, describe, finish};
use child::ClaudeProcess;
pub(super) use child::{frame, mcp_config};
pub use history::history;
use serde_json::{Value, json};
use stream::Translator;
pub(super) use tasks::{Tasks, todo_plan};
use turn::ClaudeTurn;

use super::claude_messages::SDK_MESSAGE;
use crate::rpc::peer::Peer;

const MODES: [(&str, &str); 4] =
    [("default", "Ask first"), ("acceptEdits", "Accept edits"), ("plan", "Plan"), ("auto", "Auto")];

/// What to do with the response to a control request that we sent to Claude Code.
enum PendingControl {
    Open { request: Value },
    Choose { request: Value, id: String, value: String },
    StopTask { request: Value },
    Nothing,
}

impl PendingControl {
    fn is_open(&self) -> bool {
        matches!(self, Self::Open { .. })
    }
}

struct ClaudeBridge {
    peer: Peer,
    command: Vec<OsString>,
    claude: Option<ClaudeProcess>,
    session: String,
    /// The conversation that `session` is a copy of. Claude Code saves the copy only with its first prompt.
    original: Option<String>,
    controls: HashMap<String, PendingControl>,
    /// Claude Code's control requests that wait for the daemon, as their id and body, by the id of our ACP request.
    asking: HashMap<Value, (Value, Value)>,
    turn: Option<ClaudeTurn>,
    translator: Translator,
    mode: String,
    model: String,
    models: Vec<Value>,
    /// The servers and plugins whose failure the user has been told of. Claude Code lists them again at every turn.
    reported_failures: HashSet<String>,
}

pub async fn run(command: Vec<OsString>) -> Result<()> {
    let mut bridge = ClaudeBridge::new(Peer::new(tokio::io::stdin(), tokio::io::stdout()), command);
    let outcome = bridge.serve().await;
    bridge.peer.finish().await;
    outcome
}

impl ClaudeBridge {
    fn new(peer: Peer, command: Vec<OsString>) -> Self {
        Self {
            peer,
            command,
            claude: None,
            session: String::new(),
            original: None,
            controls: HashMap::new(),
            asking: HashMap::new(),
            turn: None,
            translator: Translator::default(),
            mode: "default".into(),
            model: "default".into(),
            models: Vec::new(),
            reported_failures: HashSet::new(),
        }
    }

    async fn serve(&mut self) -> Result<()> {
        loop {
            while let Some(incoming) = self.peer.take() {
                self.replay_if_asked(&incoming).await;
                self.on_acp_message(incoming);
            }
            // Claude Code can write faster than the daemon reads, and a full queue would make the peer hang up.
            if let Some(sender) = self.peer.sender() {
                sender.wait_for_room().await;
            }
            tokio::select! {
                more = self.peer.read() => if !more {
                    if let Some(claude) = self.claude.take() {
                        claude.end().await;
                    }
                    return Ok(());
                },
                Some(frame) = async { Some(self.claude.as_mut()?.next().await) } => match frame {
                    Ok(frame) => self.on_frame(&frame),
                    Err(cause) => self.on_claude_gone(&cause)?,
                },
            }
        }
    }

    fn options(&self) -> Value {
        let modes = MODES.map(|(value, name)| json!({"value": value, "name": name}));
        json!([
            {"id": "mode", "name": "Mode", "category": "mode", "type": "select", "currentValue": self.mode, "options": modes},
            {"id": "model", "name": "Model", "category": "model", "type": "select", "currentValue": self.model, "options": self.models},
        ])
    }

    fn update(&mut self, update: &Value) {
        self.peer.notify("session/update", &json!({"sessionId": self.session, "update": update}));
    }

    /// Forwards a frame that ACP has no message for, as Claude's own adapter does.
    fn pass_on(&mut self, frame: &Value) {
        self.peer.notify(SDK_MESSAGE, &json!({"sessionId": self.session, "message": frame}));
    }

    fn control(&mut self, request: Value, pending: PendingControl) {
        let id = crate::base::random::id();
        self.send(&json!({"type": "control_request", "request_id": id, "request": request}));
        self.controls.insert(id, pending);
    }

    fn respond_to_control(&mut self, response: Value) {
        self.send(&json!({"type": "control_response", "response": response}));
    }

    fn send(&mut self, frame: &Value) {
        self.claude.iter_mut().for_each(|claude| claude.send(frame));
    }
}
