//! The MCP servers that are passed to a session's agent.

use std::path::Path;
use std::sync::Arc;

use agent_client_protocol_schema::v1::McpServer;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::phrase::{Phrase, phrase};
use crate::model::event::{Abilities, Notice, NoticeCode};
use crate::process::{Mask, looks_like_a_key, names_a_key};

/// The servers that a client gave, in the form of ACP's `mcpServers`, and the gateway's. They may hold secrets, so this
/// type has no `Debug`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionServers {
    given: Arc<[Value]>,
    routes: Vec<GatewayRoute>,
    /// How a bridge that the agent starts reaches the daemon, if the agent is fenced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bridge: Option<GatewayRoute>,
}

/// How the agent reaches one of the gateway's servers.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct GatewayRoute {
    pub name: String,
    /// The daemon's URL, with no path.
    pub daemon: String,
    pub token: String,
}

impl GatewayRoute {
    pub const DAEMON_VARIABLE: &str = "LONGLEASH_URL";
    pub const TOKEN_VARIABLE: &str = "LONGLEASH_TOKEN";
    pub const BRIDGE_TOKEN_VARIABLE: &str = "LONGLEASH_BRIDGE_TOKEN";

    fn entry(&self, agent: Abilities, own_program: &Path) -> Value {
        let (Self { name, daemon, token }, pair) = (self, |name, value: &str| json!({"name": name, "value": value}));
        if agent.mcp_http {
            let headers = [pair("Authorization", &format!("Bearer {token}"))];
            return json!({"type": "http", "name": name, "url": format!("{daemon}/mcp/{name}"), "headers": headers});
        }
        let env = [pair(Self::DAEMON_VARIABLE, daemon), pair(Self::TOKEN_VARIABLE, token)];
        json!({"name": name, "command": own_program.to_string_lossy(), "args": ["mcp", "connect", name], "env": env})
    }
}

impl SessionServers {
    /// Validates a client's list. The error gives only the index of a bad entry, which may hold secrets.
    pub fn new(list: Vec<Value>) -> Result<Self, Phrase> {
        match list.iter().position(|server| McpServer::deserialize(server).is_err()) {
            Some(at) => Err(phrase!(
                not_an_mcp_server,
                "`mcpServers[{at}]` is no MCP server. It needs `name`, `command`, `args` and `env`; or `type`, \
                 `name`, `url` and `headers`.",
                at
            )),
            None => Ok(Self { given: list.into(), ..Self::default() }),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    /// Sets the gateway's servers. Each replaces a client's server of the same name, which would bypass the rules.
    pub fn with(self, routes: Vec<GatewayRoute>) -> Self {
        let given = self.given.iter().filter(|server| routes.iter().all(|route| server["name"] != route.name));
        Self { given: given.cloned().collect(), routes, ..self }
    }

    pub fn with_bridge(self, bridge: Option<GatewayRoute>) -> Self {
        Self { bridge, ..self }
    }

    /// What the agent's environment needs for `longleash mcp` to work in a fence.
    pub(super) fn bridge_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.bridge.iter().flat_map(|route| {
            [(GatewayRoute::DAEMON_VARIABLE, &*route.daemon), (GatewayRoute::BRIDGE_TOKEN_VARIABLE, &route.token)]
        })
    }

    fn daemon(&self) -> Option<url::Url> {
        self.routes.first().or(self.bridge.as_ref())?.daemon.parse().ok()
    }

    /// The daemon's port, if the agent has any use for it.
    pub fn gateway_port(&self) -> Option<u16> {
        self.daemon()?.port_or_known_default()
    }

    /// The servers whose transport the agent supports, and a notice that names the others.
    pub(super) fn supported_by(&self, agent: Abilities, own_program: &Path) -> (Vec<Value>, Option<Notice>) {
        let (mut taken, left): (Vec<_>, Vec<_>) =
            self.given.iter().cloned().partition(|server| match server["type"].as_str() {
                Some("http") => agent.mcp_http,
                Some("sse") => agent.mcp_sse,
                _ => true,
            });
        taken.extend(self.routes.iter().map(|route| route.entry(agent, own_program)));
        let names: Vec<_> = left.iter().filter_map(|server| server["name"].as_str()).collect();
        let message = phrase!(
            url_servers_skipped,
            "The agent can't reach an MCP server by such a URL, so it runs without: {names}.",
            names = names.join(", ")
        );
        (taken, (!left.is_empty()).then(|| NoticeCode::ServersSkipped.saying(message)))
    }

    /// The entries for an agent's own interface. Their secrets are added to `mask`.
    pub fn for_terminal(&self, mask: &mut Mask, own_program: &Path) -> Vec<Value> {
        self.add_secrets_to(mask);
        self.supported_by(Abilities { mcp_http: true, ..Abilities::default() }, own_program).0
    }

    /// The host at which the agent reaches the gateway. The `listen` setting may name any loopback address.
    pub(super) fn gateway_host(&self) -> Option<String> {
        Some(self.daemon()?.host_str()?.trim_matches(['[', ']']).to_owned())
    }

    pub(super) fn add_secrets_to(&self, mask: &mut Mask) {
        self.routes.iter().chain(&self.bridge).for_each(|route| mask.add(&route.token));
        let list =
            |key: &'static str| self.given.iter().flat_map(move |server| server[key].as_array().into_iter().flatten());
        let named = list("env").chain(list("headers")).filter_map(|it| it["name"].as_str().zip(it["value"].as_str()));
        let words = list("args").chain(self.given.iter().map(|server| &server["url"])).filter_map(Value::as_str);
        for (name, value) in named.chain(words.map(|word| word.split_once('=').unwrap_or(("", word)))) {
            if name.eq_ignore_ascii_case("authorization") {
                mask.add(value.rsplit(' ').next().unwrap_or(value));
            } else if names_a_key(name) || looks_like_a_key(value) {
                mask.add(value);
            } else {
                mask.add_doubtful(value);
            }
        }
    }
}

/// `params` for the trace, if they list MCP servers: only the names stay, as any other part may be a secret.
pub(super) fn redacted(params: &Value) -> Option<Value> {
    let servers = params["mcpServers"].as_array().filter(|servers| !servers.is_empty())?;
    let mut redacted = params.clone();
    redacted["mcpServers"] = servers.iter().map(|server| server["name"].clone()).collect();
    Some(redacted)
}
