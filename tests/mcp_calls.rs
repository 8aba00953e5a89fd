//! A plain tool call is not carried by `rmcp`'s server. Nothing but the time may show that.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Command;

use serde_json::{Value, json};

use crate::testkit::*;

const ROUTE: &str = "/mcp/files";
const PLAIN: &str = "application/json";
/// It means the same, and only `rmcp` knows that.
const WORDY: &str = "application/json; charset=utf-8";

type Headers = Vec<(&'static str, String)>;

fn call(id: u32, tool: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

/// An old session whose calls take the shortcut, which alone gives its events no id.
fn old_session(route: &Route) -> Api {
    let api = route.initialized();
    until("the shortcut", || {
        let mut answer = api.send("POST", ROUTE, call(1, "echo", json!({})).to_string().as_bytes());
        (!answer.body_mut().read_to_string().unwrap().contains("id: ")).then_some(())
    });
    api
}

/// A call as it should be, in `session` or else in the new era.
fn in_order(session: Option<&str>, mut call: Value) -> (Headers, Value) {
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

fn sender(route: &Route, content_type: &str, headers: &Headers) -> Api {
    headers.iter().fold(route.bare().with("content-type", content_type), |api, (name, value)| api.with(name, value))
}

fn send_unread(route: &Route, (headers, body): (Headers, Value)) -> TcpStream {
    sender(route, PLAIN, &headers).post_unread(ROUTE, &body)
}

/// Sends it both ways. Gives how often its tool ran each time.
#[track_caller]
fn compare(computer: &Computer, route: &Route, (headers, call): &(Headers, Value)) -> usize {
    let [short, long] = [PLAIN, WORDY].map(|kind| {
        let api = sender(route, kind, headers);
        let before = computer.served("files", "tools/call").len();
        let (head, body) = api.send("POST", ROUTE, call.to_string().as_bytes()).into_parts();
        let form = ["content-type", "cache-control", "x-accel-buffering"].map(|name| head.headers.get(name).cloned());
        (head.status, form, messages(body), computer.served("files", "tools/call").len() - before)
    });
    assert_eq!(short, long, "{headers:?} {call}");
    short.3
}

#[test]
fn an_answer_is_the_same_either_way() {
    for flags in ["", "--new"] {
        let computer = Computer::with_server(flags, "tools = { wipe = 'deny' }");
        let route = computer.route("files");
        let old = old_session(&route);
        for session in [Some(old.header("mcp-session-id")), None] {
            for (tool, arguments, runs) in [
                ("echo", json!({"line": "한\n\ndata: {}"}), 1),
                ("echo", json!({"result": {"structuredContent": [1], "_meta": {"a": 1}}}), 1),
                ("echo", json!({"result": {"isError": true}}), 1),
                ("progress", json!({}), 1),
                ("none", json!({}), 1),
                ("wipe", json!({}), 0),
            ] {
                let mut request = in_order(session, call(2, tool, arguments));
                request.1["params"]["_meta"]["progressToken"] = "ours".into();
                assert_eq!(compare(&computer, &route, &request), runs, "{tool}");
            }
        }
    }
}

#[test]
fn what_is_refused_one_way_is_refused_the_other_and_does_not_run() {
    let computer = Computer::with_server("--header", "");
    let (route, mut random, mut outcomes) = (computer.route("files"), fastrand::Rng::with_seed(8), [0, 0]);
    let old = old_session(&route);
    let id = old.header("mcp-session-id");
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
        let (mut headers, mut call) = in_order(random.bool().then_some(id), call(2, tool, json!({"uri": "a"})));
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
        outcomes[compare(&computer, &route, &(headers, call))] += 1;
    }
    assert!(outcomes.iter().all(|count| *count > 30), "{outcomes:?}");
}

#[test]
fn a_call_under_way_is_not_refused_for_a_header_that_its_tool_wants_by_then() {
    let computer = Computer::with_server("", "");
    let route = computer.route("files");
    route.call("change", json!({"description": "New", "header": true})).unwrap();
    // It finds the list outdated and its tool changed, so it asks, which hands it over.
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
    let (old, gate) = (old_session(&computer.route("files")), computer.gate("go"));
    let before = computer.served("files", "tools/call").len();
    let [cancelled, kept] = [2, 3].map(|id| {
        old.send("POST", ROUTE, call(id, "progress", json!({"after": gate})).to_string().as_bytes()).into_body()
    });
    until("both calls", || (computer.served("files", "tools/call").len() == before + 2).then_some(()));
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
    let old = old_session(&route);
    let hang_up = |session, id| {
        let _connection = send_unread(&route, in_order(session, call(id, "hang", json!({"id": id}))));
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
    // The next list waits for this pipe.
    assert!(Command::new("mkfifo").arg(&descriptions).status().unwrap().success());
    let mut connection = send_unread(&route, in_order(None, call(2, "echo", json!({}))));
    let mut pipe = File::create(&descriptions).unwrap();
    connection.shutdown(Shutdown::Write).unwrap();
    assert_eq!(connection.read(&mut [0]).unwrap(), 0);
    pipe.write_all(b"{}").unwrap();
    drop(pipe);
    until("its entry", || computer.output(&["audit"]).contains("echo").then_some(()));
    assert_eq!(computer.served("files", "tools/call").len(), 1, "only the crash ran");
}
