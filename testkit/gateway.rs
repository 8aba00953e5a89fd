//! Helpers for tests of the gateway: setting up `script_mcp.py`, and a client of revision 2026-07-28.

use std::fs;
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

use super::*;

/// A client of one server's route at the gateway, with a token for it.
#[derive(Clone)]
pub struct Route {
    api: Api,
    path: String,
}

impl Computer {
    /// A running daemon with the agent `script` and the server `files`. `more` is appended to that server's settings.
    pub fn with_server(flags: &str, more: &str) -> Self {
        let mut it = Self::new();
        it.list_server(flags, more);
        it.start(&[]);
        it
    }

    pub fn list_server(&self, flags: &str, more: &str) {
        self.configure(&format!("{}{}{more}", self.agent("script", "--caps=http,resume"), self.server("files", flags)));
    }

    pub fn server(&self, name: &str, flags: &str) -> String {
        let program = concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/script_mcp.py");
        let journal = format!("{}/{name}.journal", self.root.display());
        let args = Vec::from_iter([program, &journal].into_iter().chain(flags.split_whitespace()));
        format!("[mcp.{name}]\ncommand = {}\nargs = {}\n", json!(*PYTHON), json!(args))
    }

    /// The entries of the server's journal that have `what` as their method or as a key.
    pub fn served(&self, name: &str, what: &str) -> Vec<Value> {
        let journal = fs::read_to_string(self.root.join(format!("{name}.journal"))).unwrap_or_default();
        let entries = journal.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter(|entry| entry["method"] == what || entry.get(what).is_some()).collect()
    }

    pub fn route(&self, name: &str) -> Route {
        self.route_with(name, self.output(&["token", "create", "--scope", &format!("mcp:{name}")]).trim())
    }

    pub fn route_with(&self, name: &str, token: &str) -> Route {
        Route { api: self.api_with(token), path: format!("/mcp/{name}") }
    }

    /// A new session of `script`, and the route to `files` that its agent was handed.
    pub fn session_with_route(&self) -> (Session<'_>, Route) {
        let session = self.session();
        session.reaches("idle");
        (session, self.handed("session/new"))
    }

    pub fn handed(&self, method: &str) -> Route {
        let server = self.received(method).pop().unwrap()["mcpServers"][0].take();
        assert_eq!(server["url"], format!("{}/mcp/files", text(&self.contact()["url"])));
        self.route_with("files", text(&server["headers"][0]["value"]).strip_prefix("Bearer ").unwrap())
    }
}

impl Route {
    /// Returns the HTTP status and the JSON-RPC response.
    pub fn request(&self, method: &str, mut params: Value) -> (u16, Value) {
        let mut api = self.api.clone().with("mcp-protocol-version", "2026-07-28").with("mcp-method", method);
        if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            api = api.with("mcp-name", name);
        }
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
        });
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        api.speaking_mcp().call("POST", &self.path, &request)
    }

    pub fn status(&self) -> u16 {
        self.request("tools/list", json!({})).0
    }

    pub fn tools(&self) -> Vec<String> {
        let list = self.request("tools/list", json!({})).1;
        list["result"]["tools"].as_array().unwrap().iter().map(|tool| text(&tool["name"]).into()).collect()
    }

    /// Returns the text of the tool's result, as `Err` if the result is an error.
    pub fn call(&self, tool: &str, arguments: Value) -> Result<String, String> {
        let answer = self.request("tools/call", json!({"name": tool, "arguments": arguments})).1;
        let said = answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}")).into();
        if answer["result"]["isError"] == true { Err(said) } else { Ok(said) }
    }

    pub fn begin(&self, tool: &'static str) -> JoinHandle<Result<String, String>> {
        let route = self.clone();
        thread::spawn(move || route.call(tool, json!({"path": "a.txt"})))
    }

    /// A client with the same token, which sends none of MCP's headers.
    pub fn bare(&self) -> Api {
        self.api.clone()
    }

    /// A client with the same token, which has opened an MCP session of revision 2025-06-18.
    pub fn initialized(&self) -> Api {
        self.initialized_as("2025-06-18", &json!({}))
    }

    pub fn initialized_as(&self, version: &str, capabilities: &Value) -> Api {
        let client = json!({"name": "a", "version": "1"});
        let params = json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": client});
        let request = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}).to_string();
        let api = self.api.clone().speaking_mcp();
        let response = api.send("POST", &self.path, request.as_bytes());
        let session = response.headers()["mcp-session-id"].to_str().unwrap();
        let api = api.with("mcp-session-id", session);
        api.expect(202, "POST", &self.path, &json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        api
    }
}

impl Api {
    pub fn speaking_mcp(self) -> Self {
        self.with("accept", "application/json, text/event-stream").with("content-type", "application/json")
    }

    pub fn header(&self, name: &str) -> &str {
        &self.headers.iter().find(|(other, _)| *other == name).unwrap().1
    }
}
