//! Messages pass through the gateway unchanged, except that the server's keys are masked.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::testkit::*;

const KEY: &str = "made/up\"Zq81hhx0PLm3";

/// A daemon whose server `files` has `KEY`, and answers as the file `plan` says.
struct Relay {
    computer: Computer,
    remote: Option<Child>,
}

impl Relay {
    /// One daemon for each transport and era of the server.
    fn all() -> impl Iterator<Item = Self> {
        ["", "--new", "--http", "--http --new"].into_iter().map(Self::start)
    }

    fn start(flags: &str) -> Self {
        let mut it = Self { computer: Computer::new(), remote: None };
        it.plan(&json!({}));
        let (computer, flags) = (&mut it.computer, format!("{flags} --plan=ROOT/plan"));
        let flags = flags.replace("ROOT", computer.root.to_str().unwrap());
        finish(computer.spawn(&["secret", "set", "key"], KEY));
        if flags.contains("--http") {
            let mut server = Command::new(&*PYTHON);
            server.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/script_mcp.py"));
            server.arg(computer.root.join("files.journal")).args(flags.split_whitespace());
            let server = it.remote.insert(server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
            let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
            let headers = "{ X-Key = { secret = 'key' }, Authorization = 'Bearer pasted-into-the-settings' }";
            computer.configure(&format!("[mcp.files]\nurl = '{url}'\nheaders = {headers}"));
        } else {
            computer
                .list_server(&flags, "env = { A = { secret = 'key' }, DB = 'pg://me:pasted-into-the-settings@db/a' }");
        }
        computer.start(&[]);
        it
    }

    fn plan(&self, plan: &Value) {
        fs::write(self.computer.root.join("plan"), plan.to_string()).unwrap();
    }

    fn client(&self, is_new: bool) -> StdioClient {
        let token = self.computer.output(&["token", "create", "--scope", "mcp:files"]);
        StdioClient::start(self.computer.command(&["mcp", "connect", "files"]).env("LONGLEASH_TOKEN", token), is_new)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        // `wait` closes the process's stdin, which makes it exit.
        self.remote.iter_mut().for_each(|server| _ = server.wait());
    }
}

/// Integers that neither 64 bits nor a float can hold, and fractions that must stay fractions.
fn numbers() -> Value {
    let digits = format!("[25000000000000000001, -9223372036854775809, {}, 0.1, 1.0]", "9".repeat(60));
    digits.parse().unwrap()
}

/// Removes the fields by which the eras differ.
fn payload(mut value: Value) -> Value {
    let fields = value.as_object_mut().unwrap();
    fields.retain(|name, _| !["resultType", "ttlMs", "cacheScope"].contains(&name.as_str()));
    fields.get_mut("_meta").and_then(Value::as_object_mut).map(|meta| meta.remove("progressToken"));
    fields.retain(|name, value| name != "_meta" || *value != json!({}));
    value
}

/// For each method: its `params`, and a result that holds `odd` and values that `rmcp` doesn't know.
fn exchanges(odd: &Value) -> [(&'static str, Value, Value); 8] {
    let blocks = json!([{"type": "text", "text": "ok", "annotations": {"audience": ["model"]}}, {"type": "hologram", "odd": odd}]);
    let icons = json!([{"src": "https://a.example/a.png", "theme": "sepia"}]);
    let tool = json!({"name": "echo", "inputSchema": {"type": "object", "enum": [odd]}, "icons": icons, "odd": odd});
    let completing = json!({"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "name", "value": ""}});
    [
        ("tools/list", json!({}), json!({"tools": [tool]})),
        (
            "tools/call",
            json!({"name": "echo", "arguments": {"numbers": numbers()}}),
            json!({"content": blocks, "structuredContent": {"odd": odd}, "odd": odd, "_meta": {"odd": odd}}),
        ),
        ("prompts/list", json!({}), json!({"prompts": [{"name": "greet", "icons": icons, "odd": odd}]})),
        ("prompts/get", json!({"name": "greet"}), json!({"messages": [{"role": "system", "content": blocks[1]}]})),
        ("resources/list", json!({}), json!({"resources": [{"uri": "a://b", "name": "b", "odd": odd}]})),
        ("resources/templates/list", json!({}), json!({"resourceTemplates": [{"uriTemplate": "a://{b}", "odd": odd}]})),
        ("resources/read", json!({"uri": "a://b"}), json!({"contents": [{"uri": "a://b", "odd": odd}]})),
        ("completion/complete", completing, json!({"completion": {"values": [], "odd": odd}})),
    ]
}

/// What a server sends during a call: progress, a log and a question.
fn side_messages(odd: &Value) -> [Value; 3] {
    let form = json!({"type": "object", "properties": {"a": {"type": "string", "pattern": "^a", "odd": odd}}});
    [
        json!({"method": "notifications/progress", "params": {"progressToken": "ours", "progress": 1, "odd": odd}}),
        json!({"method": "notifications/message", "params": {"level": "warn", "data": odd}}),
        json!({"method": "elicitation/create", "params": {"message": "Which?", "requestedSchema": form}}),
    ]
}

/// The server puts `sent` into all that it says, and every kind of client must find `expected` there.
fn relays(sent: &Value, expected: &Value) {
    for relay in Relay::all() {
        let results = exchanges(sent).map(|(method, _, result)| (method, json!({"result": result})));
        relay.plan(&Value::from_iter(results));
        let route = relay.computer.route("files");
        let (old, mut on_stdio) = (route.initialized(), [false, true].map(|is_new| relay.client(is_new)));
        for (method, params, result) in exchanges(expected) {
            assert_eq!(payload(route.request(method, params.clone()).1["result"].take()), result);
            let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
            let events = old.send("POST", "/mcp/files", request.as_bytes()).into_body().read_to_string().unwrap();
            let answer = events.lines().find_map(|line| line.strip_prefix("data:")?.parse::<Value>().ok());
            assert_eq!(answer.unwrap()["result"], result);
            for client in &mut on_stdio {
                assert_eq!(payload(client.request(method, params.clone(), &Value::Null).remove(0)), result);
            }
        }
        let calls = relay.computer.served("files", "tools/call");
        assert_eq!(Vec::from_iter(calls.iter().map(|call| &call["params"]["arguments"]["numbers"])), [&numbers(); 4]);

        let [progress, log, question] = side_messages(sent);
        let answer = json!({"action": "accept", "content": {"a": numbers()}, "unknown": true});
        for client in &mut on_stdio {
            let call = json!({"name": "echo", "_meta": {"progressToken": "ours"}});
            let mut received = Vec::new();
            for mut planned in [json!({"notices": [progress, log]}), json!({"question": question})] {
                planned["result"] = json!({"content": []});
                let mut plan =
                    Value::from_iter(exchanges(sent).map(|(method, _, result)| (method, json!({"result": result}))));
                plan["tools/call"] = planned;
                relay.plan(&plan);
                received.extend(client.request("tools/call", call.clone(), &answer).into_iter().map(payload));
                received.pop();
            }
            assert_eq!(received, side_messages(expected).map(|mut message| message["params"].take()));
        }
        let journal = fs::read_to_string(relay.computer.root.join("files.journal")).unwrap();
        let is_answer = |it: &Value| it["result"] == answer || it["params"]["inputResponses"]["question"] == answer;
        assert_eq!(journal.lines().filter(|line| is_answer(&line.parse().unwrap())).count(), 2);
    }
}

#[test]
fn unknown_values_and_wide_numbers_cross_in_every_pairing() {
    relays(&numbers(), &numbers());
}

#[test]
fn a_servers_keys_are_masked_in_all_that_it_says() {
    let in_url = "https://a.example/?key=made%2Fup%22Zq81hhx0PLm3";
    let sent = json!([format!("key={KEY}"), json!({"key": KEY}).to_string(), in_url, "pasted-into-the-settings"]);
    relays(&sent, &json!(["key=[secret]", r#"{"key":"[secret]"}"#, "https://a.example/?key=[secret]", "[secret]"]));
}

#[test]
fn a_wide_number_is_shown_and_audited_as_it_will_be_sent() {
    let computer = Computer::with_server("", "");
    let route = computer.route("files");
    let calling = std::thread::spawn(move || route.call("wipe", json!({"amount": numbers()[0]})));
    let approval = computer.next_approval();
    assert_has(&computer.output(&["approvals"]), "25000000000000000001");
    computer.answer(&approval, "allow");
    assert_has(&calling.join().unwrap().unwrap(), "25000000000000000001");
    assert_has(&computer.output(&["audit"]), "25000000000000000001");
}

/// An MCP client on a program's stdio, of either era. It offers roots and elicitation.
pub struct StdioClient {
    pub process: Child,
    lines: std::io::Lines<BufReader<ChildStdout>>,
    is_new: bool,
}

impl StdioClient {
    pub fn start(command: &mut Command, is_new: bool) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { lines: BufReader::new(process.stdout.take().unwrap()).lines(), process, is_new };
        if !is_new {
            let hello = json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"roots": {}, "elicitation": {}},
                "clientInfo": {"name": "a", "version": "1"},
            });
            client.request("initialize", hello, &Value::Null);
            client.send(json!({"method": "notifications/initialized"}));
        }
        client
    }

    pub fn receive(&mut self) -> Value {
        self.lines.next().unwrap().unwrap().parse().unwrap()
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.process.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// Returns the `params` of each notification and question, and last the result. Every question gets `answer`.
    pub fn request(&mut self, method: &str, mut params: Value, answer: &Value) -> Vec<Value> {
        if self.is_new {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({"roots": {}, "elicitation": {}});
            params["_meta"]["io.modelcontextprotocol/logLevel"] = "debug".into();
        }
        let mut received = Vec::new();
        self.send(json!({"id": 1, "method": method, "params": params}));
        loop {
            let mut message = self.receive();
            assert_eq!(message["error"], Value::Null);
            if let Some(questions) = message["result"]["inputRequests"].as_object() {
                received.extend(questions.values().map(|question| question["params"].clone()));
                params["inputResponses"] = Value::from_iter(questions.keys().map(|name| (name, answer.clone())));
                if let Some(state) = message["result"].get("requestState") {
                    params["requestState"] = state.clone();
                }
                self.send(json!({"id": 2, "method": method, "params": params}));
            } else if message["method"].is_null() {
                received.push(message["result"].take());
                return received;
            } else {
                received.push(message["params"].take());
                message.get("id").inspect(|id| self.send(json!({"id": id, "result": answer})));
            }
        }
    }
}

impl Drop for StdioClient {
    fn drop(&mut self) {
        // `wait` closes the process's stdin, which makes it exit.
        let _ = self.process.wait();
    }
}
