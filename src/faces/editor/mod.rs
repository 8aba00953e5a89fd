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
use serde_json::{Value, json};
use session::{Order, Thread};
use tokio::sync::mpsc;

use crate::agent::AUTH_REQUIRED;
use crate::base::daemon_log::log;
use crate::base::limits::{LINE_BYTES, MIB};
use crate::faces::client::{Client, segment};
use crate::model::event::Abilities;
use crate::rpc::peer::Peer;
use crate::rpc::sender::RpcSender;
use crate::rpc::wire::{Incoming, METHOD_NOT_FOUND, NOT_FOUND, PARSE_ERROR, RequestError, without_nulls};
use crate::store::sessions::SessionList;

/// For a prompt or a cancel that came just before the end, which may first have to start the daemon.
const LAST_ORDERS: Duration = Duration::from_secs(10);

/// The open sessions. Each has a task of its own, so a long replay holds up no other.
type Threads = Arc<Mutex<HashMap<String, mpsc::UnboundedSender<Order>>>>;

#[derive(Clone)]
struct Editor {
    connection: RpcSender,
    daemon: Client,
    agent: String,
    takes_forms: bool,
    takes_notices: bool,
    threads: Threads,
}

/// Returns when the editor closes our stdin.
pub async fn serve(daemon: Client, agent: String) {
    let mut peer = Peer::new(tokio::io::stdin(), tokio::io::stdout());
    let Some(connection) = peer.sender().cloned() else { return };
    let mut editor =
        Editor { connection, daemon, agent, takes_forms: false, takes_notices: false, threads: Threads::default() };
    while peer.read().await {
        while let Some(incoming) = peer.take() {
            editor.receive(incoming).await;
        }
    }
    editor.threads.lock().clear();
    drop(editor);
    let _ = tokio::time::timeout(LAST_ORDERS, peer.finish()).await;
}

impl Editor {
    async fn receive(&mut self, incoming: Incoming) {
        let parsed =
            |params: &serde_json::value::RawValue| serde_json::from_str::<Value>(params.get()).unwrap_or_default();
        match incoming {
            Incoming::Request { id, method, params } => {
                if let Err(failure) = self.request(&id, &method, parsed(&params)) {
                    self.connection.respond(&id, Err(failure)).await;
                }
            }
            Incoming::Notification { method, params } => match method.as_str() {
                "session/cancel" => drop(self.order(&parsed(&params), Order::Cancel { request: None })),
                "$/cancel_request" => {
                    self.order_all(|| Order::Cancel { request: Some(parsed(&params)["requestId"].take()) })
                }
                _ => {}
            },
            // An editor that can't show a request leaves it to the inbox.
            Incoming::Response(response) => {
                let result = response.outcome.unwrap_or_default();
                self.order_all(|| Order::Answered { request: response.id.clone(), result: result.clone() });
            }
            Incoming::Noise(_) => {
                self.connection
                    .respond(&Value::Null, Err(RequestError::new(PARSE_ERROR, "That line is no JSON-RPC.")))
                    .await
            }
            Incoming::TooLong => log(format_args!("A message of more than {} MiB was skipped.", LINE_BYTES / MIB)),
        }
    }

    /// Unless it fails at once, something else answers.
    fn request(&mut self, id: &Value, method: &str, params: Value) -> Result<(), RequestError> {
        let (request, editor) = (id.clone(), self.clone());
        match method {
            "initialize" => {
                self.meet(&params);
                let editor = self.clone();
                tokio::spawn(async move { editor.connection.respond(&request, Ok(editor.greeting().await)).await });
            }
            "session/new" => drop(tokio::spawn(opening::begin(editor, request, params))),
            "session/list" => drop(tokio::spawn(async move {
                editor.connection.respond(&request, editor.list(&params).await).await;
            })),
            "session/load" | "session/resume" => {
                let session = text(&params, "sessionId")?.to_owned();
                let open =
                    Order::Open { request, servers: opening::servers(&params)?, replays: method == "session/load" };
                if self.threads.lock().get(&session).is_none_or(|orders| orders.is_closed()) {
                    tokio::spawn(Thread::new(editor, session).run());
                }
                self.order(&params, open)?;
            }
            "session/prompt" => self.order(&params, Order::Prompt { request, blocks: params["prompt"].clone() })?,
            "session/set_mode" => {
                self.order(&params, Order::Choose { request, option: None, value: text(&params, "modeId")?.into() })?;
            }
            "session/set_config_option" => {
                let (option, value) = (Some(text(&params, "configId")?.into()), text(&params, "value")?.into());
                self.order(&params, Order::Choose { request, option, value })?;
            }
            _ => return Err(RequestError::new(METHOD_NOT_FOUND, format!("Longleash has no method {method:?}."))),
        }
        Ok(())
    }

    fn meet(&mut self, params: &Value) {
        let (can, who) = (&params["clientCapabilities"], &params["clientInfo"]);
        self.takes_forms = can["elicitation"]["form"].is_object();
        self.takes_notices = can["session"]["notices"].is_object();
        self.daemon = self.daemon.acting_for(who["title"].as_str().or(who["name"].as_str()).unwrap_or("editor"));
    }

    async fn greeting(&self) -> Value {
        // Old conversations open whatever is wrong with the agent, and `session/new` says what that is.
        let asked = self.daemon.patient().get::<Abilities>(&format!("/v1/stdio/agents/{}", segment(&self.agent))).await;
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

    /// Every agent's, as a session begun anywhere can go on here.
    async fn list(&self, params: &Value) -> Result<Value, RequestError> {
        let cwd = params["cwd"].as_str().map(|cwd| format!("&cwd={}", segment(cwd))).unwrap_or_default();
        let before = params["cursor"].as_str().map(|cursor| format!("&before={}", segment(cursor))).unwrap_or_default();
        let page: SessionList = self.daemon.get(&format!("/v1/sessions?limit=100{cwd}{before}")).await?;
        let sessions = page
            .sessions
            .iter()
            .map(|it| json!({"sessionId": it.id, "cwd": it.cwd, "title": it.title, "updatedAt": it.active_at}));
        let next = page.next.map(|next| next.to_string());
        Ok(without_nulls(json!({"sessions": sessions.collect::<Vec<_>>(), "nextCursor": next})))
    }

    fn order(&self, params: &Value, order: Order) -> Result<(), RequestError> {
        let session = text(params, "sessionId")?;
        let sent = self.threads.lock().get(session).and_then(|orders| orders.send(order).ok());
        sent.ok_or_else(|| RequestError::new(NOT_FOUND, format!("No session {session:?} is open here. Load it first.")))
    }

    fn order_all(&self, order: impl Fn() -> Order) {
        self.threads.lock().retain(|_, orders| orders.send(order()).is_ok());
    }
}

/// The error for a failure called `name`, which is a notice's code or the name of another cause.
fn named_error(name: &str, message: String) -> RequestError {
    if name == "auth_required" { RequestError::new(AUTH_REQUIRED, message) } else { RequestError::internal(message) }
}

fn text<'a>(params: &'a Value, name: &str) -> Result<&'a str, RequestError> {
    params[name].as_str().ok_or_else(|| RequestError::invalid_params(format!("`{name}` must be a string.")))
}
