//! `longleash acp`: an ACP agent for editors, in front of the daemon's sessions. It holds nothing that a turn needs, so
//! closing the editor changes nothing.

mod approvals;
mod opening;
mod output;
mod prompts;
mod session;
mod updates;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use session::{EditorMessage, OpenSession, SessionRequest};
use tokio::sync::mpsc;

use crate::agent::AUTH_REQUIRED;
use crate::base::daemon_log::log;
use crate::base::limits::{LINE_BYTES, MIB};
use crate::faces::client::{Client, segment};
use crate::model::event::Abilities;
use crate::rpc::peer::Peer;
use crate::rpc::sender::RpcSender;
use crate::rpc::wire::{Incoming, METHOD_NOT_FOUND, NOT_FOUND, PARSE_ERROR, RequestError, without_nulls};
use crate::store::sessions::{Session, SessionList};

/// How long to wait after stdin closes, so that a last prompt or cancel is delivered. It may have to start the daemon.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);

/// The open sessions, by id. Each has its own task, so a long replay doesn't delay the others.
type OpenSessions = Arc<Mutex<HashMap<String, mpsc::UnboundedSender<EditorMessage>>>>;

#[derive(Clone)]
struct Editor {
    /// Sending waits for a slow editor. That delays only this process, as the log keeps what the editor has yet to see.
    connection: RpcSender,
    daemon: Client,
    agent: String,
    supports_forms: bool,
    supports_notices: bool,
    sessions: OpenSessions,
}

/// Returns when the editor closes our stdin.
pub async fn serve(daemon: Client, agent: String) {
    let mut peer = Peer::new(tokio::io::stdin(), tokio::io::stdout());
    let Some(connection) = peer.sender().cloned() else { return };
    let sessions = OpenSessions::default();
    let mut editor = Editor { connection, daemon, agent, supports_forms: false, supports_notices: false, sessions };
    while peer.read().await {
        while let Some(incoming) = peer.take() {
            editor.receive(incoming).await;
        }
    }
    editor.sessions.lock().clear();
    drop(editor);
    let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, peer.finish()).await;
}

impl Editor {
    async fn receive(&mut self, incoming: Incoming) {
        let parsed = |params: &RawValue| serde_json::from_str::<Value>(params.get()).unwrap_or_default();
        match incoming {
            Incoming::Request { id, method, params } => {
                if let Err(failure) = self.request(&id, &method, parsed(&params)) {
                    self.connection.respond(&id, Err(failure)).await;
                }
            }
            Incoming::Notification { method, params } => match method.as_str() {
                "session/cancel" => drop(self.send_to_session(&parsed(&params), EditorMessage::Cancel(None))),
                "$/cancel_request" => {
                    self.send_to_all(|| EditorMessage::Cancel(Some(parsed(&params)["requestId"].take())))
                }
                _ => {}
            },
            // An error counts as no answer, so a request that the editor can't show stays in the inbox.
            Incoming::Response(response) => {
                let result = response.outcome.unwrap_or_default();
                self.send_to_all(|| EditorMessage::Response { id: response.id.clone(), result: result.clone() });
            }
            Incoming::Noise(_) => {
                let error = RequestError::new(PARSE_ERROR, "That line is no JSON-RPC.");
                self.connection.respond(&Value::Null, Err(error)).await;
            }
            Incoming::TooLong => log(format_args!("A message of more than {} MiB was skipped.", LINE_BYTES / MIB)),
        }
    }

    /// Starts handling a request. If this returns `Ok`, another task sends the response.
    fn request(&mut self, id: &Value, method: &str, params: Value) -> Result<(), RequestError> {
        if method == "initialize" {
            self.note_client_capabilities(&params);
        }
        let (id, editor) = (id.clone(), self.clone());
        match method {
            "initialize" => tokio::spawn(async move { editor.connection.respond(&id, Ok(editor.hello().await)).await }),
            "session/new" => tokio::spawn(opening::begin(editor, id, params)),
            "session/list" => {
                tokio::spawn(async move { editor.connection.respond(&id, editor.list(&params).await).await })
            }
            _ => {
                let request = self.session_request(method, &params)?;
                return self.send_to_session(&params, EditorMessage::Request(id, request));
            }
        };
        Ok(())
    }

    /// Parses a request about one session. For a load or a resume, it also starts that session's task.
    fn session_request(&self, method: &str, params: &Value) -> Result<SessionRequest, RequestError> {
        let field = |name| text(params, name).map(str::to_owned);
        Ok(match method {
            "session/load" | "session/resume" => {
                let (session, servers) = (field("sessionId")?, opening::servers(params)?);
                if self.sessions.lock().get(&session).is_none_or(|messages| messages.is_closed()) {
                    tokio::spawn(OpenSession::new(self.clone(), session).run());
                }
                SessionRequest::Open { servers, replays: method == "session/load" }
            }
            "session/prompt" => SessionRequest::Prompt(params["prompt"].clone()),
            "session/set_mode" => SessionRequest::SetMode(field("modeId")?),
            "session/set_config_option" => SessionRequest::SetOption { id: field("configId")?, value: field("value")? },
            _ => return Err(RequestError::new(METHOD_NOT_FOUND, format!("Longleash has no method {method:?}."))),
        })
    }

    fn note_client_capabilities(&mut self, params: &Value) {
        let (can, who) = (&params["clientCapabilities"], &params["clientInfo"]);
        self.supports_forms = can["elicitation"]["form"].is_object();
        self.supports_notices = can["session"]["notices"].is_object();
        self.daemon = self.daemon.acting_for(who["title"].as_str().or(who["name"].as_str()).unwrap_or("editor"));
    }

    /// The result of `initialize`.
    async fn hello(&self) -> Value {
        // An error is only logged: old sessions can be opened without the agent, and `session/new` reports the problem.
        let asked =
            self.daemon.without_timeout().get::<Abilities>(&format!("/v1/stdio/agents/{}", segment(&self.agent))).await;
        let agent = asked.inspect_err(|error| log(format_args!("{error:#}"))).unwrap_or_default();
        json!({
            "protocolVersion": 1,
            "agentInfo": {"name": "longleash", "title": "Longleash", "version": crate::base::VERSION},
            "authMethods": [],
            "agentCapabilities": {
                "loadSession": true,
                "sessionCapabilities": {"list": {}, "resume": {}},
                "promptCapabilities": {"image": agent.image, "audio": agent.audio, "embeddedContext": agent.embedded_context},
                "mcpCapabilities": {"http": agent.mcp_http, "sse": agent.mcp_sse},
            },
        })
    }

    /// Lists the sessions of every agent, since a session begun anywhere can be continued in the editor.
    async fn list(&self, params: &Value) -> Result<Value, RequestError> {
        let cwd = params["cwd"].as_str().map(|cwd| format!("&cwd={}", segment(cwd))).unwrap_or_default();
        let before = params["cursor"].as_str().map(|cursor| format!("&before={}", segment(cursor))).unwrap_or_default();
        let page: SessionList = self.daemon.get(&format!("/v1/sessions?limit=100{cwd}{before}")).await?;
        let entry =
            |it: &Session| json!({"sessionId": it.id, "cwd": it.cwd, "title": it.title, "updatedAt": it.active_at});
        let next = page.next.map(|next| next.to_string());
        Ok(without_nulls(json!({"sessions": Vec::from_iter(page.sessions.iter().map(entry)), "nextCursor": next})))
    }

    fn send_to_session(&self, params: &Value, message: EditorMessage) -> Result<(), RequestError> {
        let session = text(params, "sessionId")?;
        let sent = self.sessions.lock().get(session).and_then(|messages| messages.send(message).ok());
        sent.ok_or_else(|| RequestError::new(NOT_FOUND, format!("No session {session:?} is open here. Load it first.")))
    }

    fn send_to_all(&self, message: impl Fn() -> EditorMessage) {
        self.sessions.lock().retain(|_, messages| messages.send(message()).is_ok());
    }
}

/// The error for a failure called `name`, which is a notice's code or the name of another cause.
fn named_error(name: &str, message: String) -> RequestError {
    if name == "auth_required" { RequestError::new(AUTH_REQUIRED, message) } else { RequestError::internal(message) }
}

fn text<'a>(params: &'a Value, name: &str) -> Result<&'a str, RequestError> {
    params[name].as_str().ok_or_else(|| RequestError::invalid_params(format!("`{name}` must be a string.")))
}
