//! A tool call through the gateway over HTTP: its result, its audit entry, and what happens when it is refused or cut.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Command;

use serde_json::{Value, json};

use crate::testkit::*;

const ROUTE: &str = "/mcp/files";

type Headers = Vec<(&'static str, String)>;

fn call(id: u32, tool: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

/// The headers and body of a valid call, in the old MCP session `session` or else in revision 2026-07-28.
fn valid_request(session: Option<&str>, mut call: Value) -> (Headers, Value) {
    let mut headers = vec![("accept", "application/json, text/event-stream")];
    let tool = text(&call["params"]["name"]).to_owned();
    match session {
        Some(id) => headers.extend([("mcp-protocol-version", "2025-06-18"), ("mcp-session-id", id)]),
        None => {
            headers.extend([("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", &tool)]);
            call["params"]["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
    }
    (headers.into_iter().map(|(name, value)| (name, value.into())).collect(), call)
}

fn messages(mut body: ureq::Body) -> Vec<Value> {
    let body = body.read_to_string().unwrap();
    body.lines().filter_map(|line| serde_json::from_str(line.trim_start_matches("data: ")).ok()).collect()
}

fn sender(route: &Route, headers: &Headers) -> Api {
    let api = route.bare().with("content-type", "application/json");
    headers.iter().fold(api, |api, (name, value)| api.with(name, value))
}

fn send_unread(route: &Route, (headers, body): (Headers, Value)) -> TcpStream {
    sender(route, &headers).post_unread(ROUTE, &body)
}

/// Returns the messages of the response, and how many calls reached the server.
fn send(computer: &Computer, route: &Route, (headers, call): &(Headers, Value)) -> (Vec<Value>, usize) {
    let before = computer.served("files", "tools/call").len();
    let messages = messages(sender(route, headers).send("POST", ROUTE, call.to_string().as_bytes()).into_body());
    (messages, computer.served("files", "tools/call").len() - before)
}

#[test]
fn a_call_gets_its_progress_and_result_in_every_pairing_of_revisions() {
    for flags in ["", "--new"] {
        let computer = Computer::with_server(flags, "tools = { wipe = 'deny' }");
        let route = computer.route("files");
        let old = route.initialized();
        for session in [Some(old.header("mcp-session-id")), None] {
            let response = |tool, arguments, runs| {
                let mut request = valid_request(session, call(2, tool, arguments));
                request.1["params"]["_meta"]["progressToken"] = "ours".into();
                let (messages, ran) = send(&computer, &route, &request);
                assert_eq!(ran, runs, "{tool}");
                messages
            };
            let result = |sent: &Value| response("echo", json!({"result": sent}), 1)[0]["result"].take();

            // As text, so that the order of the keys and the digits of the number count.
            let sent = r#"{"content":[{"text":"한\n\ndata: {}","type":"text"}],"z":25000000000000000001,"isError":true,"a":1.0}"#;
            let mut arrived = result(&sent.parse().unwrap());
            arrived.as_object_mut().unwrap().shift_remove("resultType");
            assert_eq!(arrived.to_string(), sent);

            // The old revisions allow only an object as structured output, so any other value becomes text.
            let arrived = result(&json!({"content": [], "structuredContent": [1], "_meta": {"a": 1}}));
            let expected = if session.is_some() { json!([null, "[1]", 1]) } else { json!([[1], null, 1]) };
            assert_eq!(
                json!([arrived["structuredContent"], arrived["content"][0]["text"], arrived["_meta"]["a"]]),
                expected
            );

            let [first, second, done] = response("progress", json!({}), 1).try_into().unwrap();
            assert_eq!([&first["params"]["message"], &second["params"]["message"]], ["Step 1", "Step 2"]);
            assert_eq!(done["result"]["content"][0]["text"], "done");
            assert_eq!(response("none", json!({}), 1)[0]["error"]["message"], "Nothing is named none");
            assert_eq!(response("wipe", json!({}), 0)[0]["result"]["isError"], true);
        }
    }
}

#[test]
fn a_call_is_in_the_audit_by_the_time_the_server_receives_it() {
    let mut computer = Computer::new();
    computer.list_server(&format!("--audit {}", computer.home.join("longleash.db").display()), "");
    computer.start(&[]);
    let route = computer.route("files");
    let old = route.initialized();
    for (id, session) in [(1, None), (2, Some(old.header("mcp-session-id")))] {
        assert_eq!(send(&computer, &route, &valid_request(session, call(id, "echo", json!({"id": id})))).1, 1);
    }
    let seen = Value::from_iter(computer.served("files", "audited").iter().map(|entry| entry["audited"].clone()));
    let (first, second) = (r#"files: echo {"id":1}"#, r#"files: echo {"id":2}"#);
    assert_eq!(seen, json!([[first], [first, second]]));
}

#[test]
fn a_call_that_cannot_be_audited_is_not_made() {
    let computer = Computer::with_server("", "");
    let route = computer.route("files");
    let db = rusqlite::Connection::open(computer.home.join("longleash.db")).unwrap();
    db.execute_batch("CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT raise(ABORT, 'no room'); END").unwrap();
    // The first tool is allowed, and the second would wait for approval.
    for tool in ["echo", "wipe"] {
        let error = route.call(tool, json!({})).unwrap_err();
        assert_has(&error, "was not made, as it can't be stored in the audit. The database failed: no room");
    }
    db.execute_batch("DROP TRIGGER full").unwrap();
    route.call("echo", json!({})).unwrap();
    assert_eq!(computer.served("files", "tools/call").len(), 1);
}

#[test]
fn a_request_that_is_refused_does_not_run_its_tool() {
    let computer = Computer::with_server("--header", "");
    let (route, mut random, mut outcomes) = (computer.route("files"), fastrand::Rng::with_seed(8), [0, 0]);
    let old = route.initialized();
    let id = old.header("mcp-session-id");
    route.tools();
    let strays = [
        ("accept", "application/json"),
        ("accept", "application/json, text/event-stream;q=0"),
        ("mcp-protocol-version", "2025-06-18"),
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-protocol-version", "2099-01-01"),
        ("mcp-method", "tools/list"),
        ("mcp-name", "echo"),
        ("mcp-name", "=?base64?ZWNobw==?="),
        ("mcp-param-uri", "a"),
        ("mcp-param-uri", "b"),
        ("mcp-session-id", id),
        ("mcp-session-id", "none"),
    ];
    let faults = [
        ("/jsonrpc", json!("1.0")),
        ("/id", json!(null)),
        ("", json!(["2.0", "tools/call", 2, {"name": "echo"}])),
        ("/params", json!([null, "echo", {}])),
        ("/params", json!({"name": "echo", "deep": (0..200).fold(json!(0), |inner, _| json!([inner]))})),
        ("/params/arguments", json!(null)),
        ("/params/_meta/io.modelcontextprotocol~1protocolVersion", json!("2099-01-01")),
        ("/params/_meta/io.modelcontextprotocol~1clientCapabilities", json!(7)),
    ];
    for _ in 0..300 {
        let tool = random.choice(["echo", "echo", "touch"]).unwrap();
        let (mut headers, mut call) = valid_request(random.bool().then_some(id), call(2, tool, json!({"uri": "a"})));
        for _ in 0..random.usize(1..3) {
            let ((name, value), (path, wrong)) = (random.choice(strays).unwrap(), random.choice(&faults).unwrap());
            match random.usize(..4) {
                0 => drop(headers.remove(random.usize(..headers.len()))),
                1 => call.pointer_mut(path).into_iter().for_each(|field| field.clone_from(wrong)),
                way => {
                    headers.retain(|(other, _)| way == 2 || *other != name);
                    headers.push((name, value.into()));
                }
            }
        }
        let request = (headers, call);
        let (messages, runs) = send(&computer, &route, &request);
        assert_eq!(runs, messages.iter().filter(|message| message["result"].is_object()).count(), "{request:?}");
        outcomes[runs] += 1;
    }
    assert!(outcomes.iter().all(|count| *count > 30), "{outcomes:?}");
}

#[test]
fn a_call_under_way_is_not_refused_for_a_header_that_its_tool_wants_by_then() {
    let computer = Computer::with_server("", "");
    let route = computer.route("files");
    route.call("change", json!({"description": "New", "header": true})).unwrap();
    // The gateway learns of the header only when this call makes it list the tools again.
    let calling = std::thread::spawn(move || route.call("touch", json!({"uri": "a"})));
    until("its end", || {
        computer.approvals().iter().for_each(|approval| _ = computer.answer(approval, "allow"));
        calling.is_finished().then_some(())
    });
    assert_eq!(calling.join().unwrap().unwrap(), "touched");
    assert_eq!(computer.served("files", "tools/call").len(), 2);
}

#[test]
fn a_cancellation_ends_its_call_and_the_others_go_on() {
    let computer = Computer::with_server("", "");
    let (old, gate) = (computer.route("files").initialized(), computer.gate("go"));
    let [cancelled, kept] = [2, 3].map(|id| {
        old.send("POST", ROUTE, call(id, "progress", json!({"after": gate})).to_string().as_bytes()).into_body()
    });
    until("both calls", || (computer.served("files", "tools/call").len() == 2).then_some(()));
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}});
    old.expect(202, "POST", ROUTE, &cancel);
    until("the server's end of it", || computer.served("files", "cancelled").pop());
    open_gate(&gate);
    assert_eq!(messages(kept)[0]["result"]["content"][0]["text"], "done");
    assert_eq!(messages(cancelled), [Value::Null; 0]);
}

#[test]
fn a_lost_connection_cancels_only_a_new_clients_call_and_both_are_audited() {
    let computer = Computer::with_server("", "");
    let route = computer.route("files");
    let old = route.initialized();
    let hang_up = |session, id| {
        let _connection = send_unread(&route, valid_request(session, call(id, "hang", json!({"id": id}))));
        let is_ours = |call: &Value| call["params"]["arguments"]["id"] == id;
        until("the call", || computer.served("files", "tools/call").into_iter().find(is_ours))["id"].take()
    };
    let cancelled = |count| {
        let all =
            until("a cancellation", || Some(computer.served("files", "cancelled")).filter(|it| it.len() >= count));
        Vec::from_iter(all.iter().map(|entry| entry["cancelled"].clone()))
    };
    let (of_old, of_new) = (hang_up(Some(old.header("mcp-session-id")), 2), hang_up(None, 3));
    assert_eq!(cancelled(1), std::slice::from_ref(&of_new));
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}});
    old.expect(202, "POST", ROUTE, &cancel);
    assert_eq!(cancelled(2), [of_new, of_old]);
    until("both entries", || (computer.output(&["audit"]).matches("hang").count() == 2).then_some(()));
}

#[test]
fn a_call_is_audited_though_its_caller_leaves_before_it_is_decided() {
    let mut computer = Computer::new();
    let descriptions = computer.root.join("descriptions");
    computer.list_server(&format!("--tools {}", descriptions.display()), "");
    computer.start(&[]);
    let route = computer.route("files");
    route.call("crash", json!({})).unwrap_err();
    // The server's next `tools/list` blocks on this pipe, which holds up the gate's decision.
    assert!(Command::new("mkfifo").arg(&descriptions).status().unwrap().success());
    let mut connection = send_unread(&route, valid_request(None, call(2, "echo", json!({}))));
    let mut pipe = File::create(&descriptions).unwrap();
    connection.shutdown(Shutdown::Write).unwrap();
    assert_eq!(connection.read(&mut [0]).unwrap(), 0);
    pipe.write_all(b"{}").unwrap();
    drop(pipe);
    until("its entry", || computer.output(&["audit"]).contains("echo").then_some(()));
    assert_eq!(computer.served("files", "tools/call").len(), 1, "only the crash ran");
}
