//! What outlives a restart of the daemon on a client's connection, and what doesn't.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::limits::MCP_SETUP_BYTES;
use crate::rpc::wire::{self, INTERNAL_ERROR};

/// The ids of replayed requests begin with this. Their responses are not for the client.
pub const REPLAY_ID_PREFIX: &str = "longleash/replay/";

/// The lasting requests of an old client: its handshake, its log level and its subscriptions.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientSetup {
    initialize: Option<Value>,
    log_level: Option<Value>,
    resources: BTreeSet<String>,
}

impl ClientSetup {
    pub fn is_changed_by(method: &str) -> bool {
        matches!(method, "initialize" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe")
    }

    pub fn version(&self) -> Option<&str> {
        self.initialize.as_ref()?["protocolVersion"].as_str()
    }

    /// Takes note of a request, unless that would make the setup too large.
    pub fn note(&mut self, method: &str, params: &Value) {
        let mut next = self.clone();
        match (method, params["uri"].as_str()) {
            ("initialize", _) => {
                // The rest, such as the client's icons, can be large and changes nothing at the gateway.
                let client = &params["clientInfo"];
                next.initialize = Some(json!({
                    "protocolVersion": params["protocolVersion"],
                    "capabilities": params["capabilities"],
                    "clientInfo": {"name": client["name"], "version": client["version"]},
                }));
            }
            ("logging/setLevel", _) => next.log_level = Some(params["level"].clone()),
            ("resources/subscribe", Some(uri)) => _ = next.resources.insert(uri.into()),
            ("resources/unsubscribe", Some(uri)) => _ = next.resources.remove(uri),
            _ => {}
        }
        if json!(next).to_string().len() <= MCP_SETUP_BYTES {
            *self = next;
        }
    }

    /// The messages that set a new connection up in the same way. There are none if the client made no handshake.
    pub fn replay(&self) -> Vec<Value> {
        let Some(initialize) = &self.initialize else { return Vec::new() };
        let request = |name: &str, method: &str, params: Value| {
            let id = format!("{REPLAY_ID_PREFIX}{name}");
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        };
        let initialized = wire::notification("notifications/initialized", &json!({}));
        let level = self.log_level.iter().map(|level| request("level", "logging/setLevel", json!({"level": level})));
        let resources = self.resources.iter().map(|uri| request(uri, "resources/subscribe", json!({"uri": uri})));
        let handshake = [request("initialize", "initialize", initialize.clone()), initialized];
        handshake.into_iter().chain(level).chain(resources).collect()
    }
}

/// The response to a request that was cut off. Its code is not -32000, which makes Claude Code send the request again.
pub fn cut_off(id: &Value) -> Value {
    let message = "The connection to Longleash ended before this call's result came, as it does when the daemon \
                   restarts. The call may or may not have run, and is not repeated. Check before you call again.";
    wire::refusal(id, INTERNAL_ERROR, message)
}
