//! The gateway's clients go on after the daemon has restarted or crashed.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::{Value, json};

use crate::mcp_relay::StdioClient;
use crate::testkit::*;

const ROUTE: &str = "/mcp/files";
const CUT_OFF: &str = "may or may not have run";
const NOTE: &str = "script://note";

fn crash(computer: &mut Computer) {
    computer.kill();
    computer.start(&[]);
}

fn restart(computer: &mut Computer) {
    computer.output(&["restart"]);
}

pub fn request(id: &str, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn call(tool: &str, arguments: Value) -> Value {
    request(tool, "tools/call", json!({"name": tool, "arguments": arguments}))
}

/// A call that reports progress twice, and never ends.
fn endless_call() -> Value {
    let params = json!({"name": "progress", "arguments": {"hang": true}, "_meta": {"progressToken": 1}});
    request("endless", "tools/call", params)
}

fn calls_of(computer: &Computer, tool: &str) -> usize {
    computer.served("files", "tools/call").iter().filter(|call| call["params"]["name"] == tool).count()
}

/// The id and the message of each event in the response. With a null `body`, the request is a GET.
fn events(client: &Api, body: &Value) -> impl Iterator<Item = (String, Value)> + use<> {
    let (method, body) = if body.is_null() { ("GET", String::new()) } else { ("POST", body.to_string()) };
    let response = client.send(method, ROUTE, body.as_bytes());
    assert_eq!(response.status(), 200);
    let mut lines = BufReader::new(response.into_body().into_reader()).lines().map_while(Result::ok);
    std::iter::from_fn(move || {
        let event = Vec::from_iter(lines.by_ref().take_while(|line| !line.is_empty()));
        let field = |name| event.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default().trim();
        (!event.is_empty()).then(|| (field("id:").to_owned(), field("data:").parse().unwrap_or_default()))
    })
}

pub fn messages(client: &Api, body: &Value) -> impl Iterator<Item = Value> + use<> {
    events(client, body).map(|(_, message)| message).filter(|message| !message.is_null())
}

fn result_text(response: &Value) -> &str {
    text(&response["result"]["content"][0]["text"])
}

fn status(client: &Api) -> u16 {
    client.call("POST", ROUTE, &request("ping", "ping", json!({}))).0
}

#[track_caller]
fn assert_cut_off(response: &Value, id: &str) {
    assert_eq!(response["id"], id, "{response}");
    assert_has(text(&response["error"]["message"]), CUT_OFF);
}

#[test]
fn a_session_goes_on_as_its_client_set_it_up() {
    let mut computer = Computer::with_server("", "");
    let client = computer.route("files").initialized_as("2025-06-18", &json!({"elicitation": {}}));
    messages(&client, &request("a", "logging/setLevel", json!({"level": "error"}))).count();
    messages(&client, &request("b", "resources/subscribe", json!({"uri": NOTE}))).count();
    for outage in [crash, restart] {
        outage(&mut computer);
        // Several requests at once find the session gone.
        let echo = || messages(&client, &call("echo", json!({}))).last().unwrap();
        let listing = |id| messages(&client, &request(id, "tools/list", json!({}))).last().unwrap();
        thread::scope(|scope| {
            let lists = ["c", "d", "e"].map(|id| scope.spawn(move || listing(id)));
            assert_eq!(result_text(&echo()), "echo {}");
            assert!(lists.into_iter().all(|list| list.join().unwrap()["result"]["tools"].is_array()));
        });
        let hello = computer.served("files", "initialize").pop().unwrap()["params"].take();
        assert_eq!(hello["capabilities"], json!({"elicitation": {}}));

        let mut notices = messages(&client, &Value::Null).map(|mut notice| notice["params"].take());
        messages(&client, &call("log", json!({}))).count();
        assert_eq!(notices.next().unwrap()["data"], "Trouble");
        messages(&client, &call("touch", json!({}))).count();
        assert_eq!(notices.next().unwrap()["uri"], NOTE);
    }
}

#[test]
fn a_session_is_its_own_tokens_and_ends_for_good() {
    let mut computer = Computer::with_server("", "");
    let (route, other) = (computer.route("files"), computer.route("files"));
    let [kept, deleted, deleted_later] = [(); 3].map(|()| route.initialized());
    deleted.expect(202, "DELETE", ROUTE, &Value::Null);
    crash(&mut computer);
    let thief = other.bare().speaking_mcp().with("mcp-session-id", kept.header("mcp-session-id"));
    assert_eq!([status(&thief), thief.call("DELETE", ROUTE, &Value::Null).0], [404, 404]);
    deleted_later.expect(202, "DELETE", ROUTE, &Value::Null);
    crash(&mut computer);
    assert_eq!([&kept, &deleted, &deleted_later].map(status), [200, 404, 404]);
    // Restoring a session doesn't start its server.
    assert_eq!(computer.served("files", "started").len(), 1);

    let token = computer.api().get("/v1/devices")["devices"][0]["id"].take();
    computer.api().expect(204, "DELETE", &format!("/v1/devices/{}", text(&token)), &Value::Null);
    assert_eq!(status(&kept), 401);
    until("its rows to go", || (stored_rows(&computer) == 0).then_some(()));
}

fn stored_rows(computer: &Computer) -> u32 {
    let db = rusqlite::Connection::open(computer.home.join("longleash.db")).unwrap();
    let sql = "SELECT (SELECT count(*) FROM mcp_sessions) + (SELECT count(*) FROM listed_tools)";
    db.query_one(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_restart_fails_every_call_in_flight() {
    let mut computer = Computer::with_server("", "");
    let route = computer.route("files");
    let (client, new) = (route.initialized(), route.clone());
    let mut streaming = messages(&client, &endless_call());
    streaming.next();
    let silent = thread::spawn(move || client.send("POST", ROUTE, call("hang", json!({})).to_string().as_bytes()));
    let new = thread::spawn(move || new.request("tools/call", json!({"name": "hang"})).1);
    until("the calls", || (calls_of(&computer, "hang") == 2).then_some(()));
    restart(&mut computer);
    assert_cut_off(&streaming.last().unwrap(), "endless");
    assert_has(&silent.join().unwrap().into_body().read_to_string().unwrap(), CUT_OFF);
    assert_has(text(&new.join().unwrap()["error"]["message"]), CUT_OFF);
    assert_eq!(route.call("echo", json!({})), Ok("echo {}".into()));
    assert_eq!(["hang", "progress"].map(|tool| calls_of(&computer, tool)), [2, 1]);
}

#[test]
fn a_stream_that_a_crash_cut_resumes_with_an_error_and_never_with_another_calls_result() {
    let mut computer = Computer::with_server("", "");
    let client = computer.route("files").initialized_as("2025-11-25", &json!({}));
    let mut streaming = events(&client, &endless_call());
    let (reported, _) = streaming.next().unwrap();
    // A call that says nothing gets an empty event after a while, only so that it can be resumed.
    let mut silent = events(&client, &call("hang", json!({})));
    let (empty, _) = silent.next().unwrap();
    let resumed = |id: &str| messages(&client.clone().with("last-event-id", id), &Value::Null);
    assert_eq!(resumed(&reported).next().unwrap()["params"]["progress"], 2);

    crash(&mut computer);
    let mut later = endless_call();
    later["id"] = "later".into();
    let _later = messages(&client, &later);
    for (event, id) in [(reported, "endless"), (empty, "hang")] {
        let [response] = &Vec::from_iter(resumed(&event))[..] else { panic!("one message must come") };
        assert_cut_off(response, id);
    }
    assert_eq!(["hang", "progress"].map(|tool| calls_of(&computer, tool)), [1, 2]);
}

#[test]
fn a_late_answer_to_an_earlier_daemons_question_answers_no_other() {
    let mut computer = Computer::with_server("", "");
    let client = computer.route("files").initialized_as("2025-06-18", &json!({"elicitation": {}}));
    let ask = call("ask", json!({"kind": "elicitation"}));
    let old = messages(&client, &ask).next().unwrap();
    crash(&mut computer);
    let mut asking = messages(&client, &ask);
    for (question, action) in [(old, "accept"), (asking.next().unwrap(), "decline")] {
        let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action}});
        client.expect(202, "POST", ROUTE, &answer);
    }
    assert_has(result_text(&asking.last().unwrap()), "decline");
}

#[test]
fn an_agents_token_session_and_listed_tools_last_as_long_as_the_agent() {
    let mut computer = Computer::with_server("", "");
    let (session, route) = computer.session_with_route();
    let (id, client) = (session.id, route.initialized());
    route.tools();
    let ask =
        |tool: &str| json!([["ask", {"toolCallId": tool, "kind": "other", "title": format!("mcp__files__{tool}")}]]);
    for outage in [crash, restart] {
        // A client that is once told that its token or its session is unknown may never try again.
        let is_back = AtomicBool::new(false);
        let ping = request("ping", "ping", json!({})).to_string();
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_back.load(Ordering::Relaxed) {
                    let status = client.try_send("POST", ROUTE, ping.as_bytes()).map(|it| it.status().as_u16());
                    assert!(matches!(status, Ok(200 | 503) | Err(_)), "{status:?}");
                }
            });
            outage(&mut computer);
            is_back.store(true, Ordering::Relaxed);
        });
        assert_eq!(result_text(&messages(&client, &call("echo", json!({}))).last().unwrap()), "echo {}");

        // Only the gate asks about `wipe`. It wouldn't ask about `echo`, so the agent's own request for that waits.
        let session = computer.open(&id);
        assert_eq!(session.turn(ask("wipe")), "end_turn");
        let prompt = session.prompt(ask("echo"));
        computer.answer(&computer.next_approval(), "deny");
        session.ended(&prompt);
    }
    computer.open(&id).act("stop");
    computer.open(&id).reaches("asleep");
    until("its rows to go", || (stored_rows(&computer) == 0).then_some(()));
    assert_eq!(status(&client), 401);
}

#[test]
fn a_token_whose_agent_died_in_an_outage_is_forgotten() {
    let mut computer = Computer::with_server("", "");
    let route = computer.session_with_route().1;
    let (client, _) = (route.initialized(), route.tools());
    computer.kill();
    computer.output(&["shutdown"]);
    computer.start(&[]);
    assert_eq!([status(&client).into(), stored_rows(&computer)], [401, 0]);
}

#[test]
fn a_session_is_told_if_the_daemon_comes_back_at_another_address() {
    let mut computer = Computer::with_server("", "");
    let id = computer.session_with_route().0.id;
    let notices = |computer: &Computer| computer.open(&id).events_of("notice");
    crash(&mut computer);
    assert_eq!((computer.open(&id).turn(json!([["say", "a"]])), notices(&computer)), ("end_turn".into(), vec![]));

    let old = text(&computer.contact()["url"]).to_owned();
    computer.kill();
    let _taken = std::net::TcpListener::bind(old.replace("http://", ""));
    computer.start(&[]);
    assert_has(text(&until("a notice", || notices(&computer).pop())["message"]), &format!("MCP servers at {old}."));
}

fn connect(computer: &Computer, is_new: bool) -> StdioClient {
    let token = computer.output(&["token", "create", "--scope", "mcp:files"]);
    StdioClient::start(computer.command(&["mcp", "connect", "files"]).env("LONGLEASH_TOKEN", token), is_new)
}

fn call_on_stdio(client: &mut StdioClient, tool: &str, arguments: Value) -> Vec<Value> {
    client.request("tools/call", json!({"name": tool, "arguments": arguments}), &json!({"action": "decline"}))
}

#[test]
fn connect_fails_what_an_outage_cuts_and_then_goes_on_at_any_port() {
    let mut computer = Computer::with_server("", "");
    let (mut old, mut new) = (connect(&computer, false), connect(&computer, true));
    // This one makes no handshake. If it were still starting at the crash, it would start a daemon.
    new.request("tools/list", json!({}), &Value::Null);
    old.request("logging/setLevel", json!({"level": "error"}), &Value::Null);
    old.send(call("ask", json!({"kind": "elicitation"})));
    let question = old.receive();
    let address = text(&computer.contact()["url"]).replace("http://", "");
    computer.kill();
    assert_eq!(old.receive()["params"]["requestId"], question["id"]);
    assert_cut_off(&old.receive(), "ask");
    old.send(call("echo", json!({})));
    assert_has(text(&old.receive()["error"]["message"]), "this call was not made");

    let _taken = std::net::TcpListener::bind(address);
    computer.start(&[]);
    assert_has(&call_on_stdio(&mut old, "ask", json!({"kind": "elicitation"}))[1].to_string(), "decline");
    assert_eq!(call_on_stdio(&mut old, "log", json!({})).len(), 2);
    assert_has(&call_on_stdio(&mut new, "echo", json!({}))[0].to_string(), "echo {}");

    old.send(call("hang", json!({})));
    until("the call", || (calls_of(&computer, "hang") == 1).then_some(()));
    restart(&mut computer);
    let failed = old.receive();
    assert!(failed["id"] == "hang" && (failed["error"].is_object() || failed["result"]["isError"] == true), "{failed}");
    assert_has(&call_on_stdio(&mut old, "echo", json!({}))[0].to_string(), "echo {}");
    assert_eq!(["ask", "hang", "echo"].map(|tool| calls_of(&computer, tool)), [2, 1, 2]);
}

#[test]
fn connect_exits_when_its_token_ends_even_if_that_was_during_an_outage() {
    let mut computer = Computer::with_server("", "");
    let [mut revoked, mut removed] = [(); 2].map(|()| connect(&computer, false));
    let token = computer.api().get("/v1/devices")["devices"][0]["id"].take();
    computer.api().expect(204, "DELETE", &format!("/v1/devices/{}", text(&token)), &Value::Null);
    assert!(!until("its exit", || revoked.process.try_wait().unwrap()).success());

    computer.kill();
    computer.configure("");
    computer.start(&[]);
    assert!(!until("its exit", || removed.process.try_wait().unwrap()).success());
}

#[test]
fn the_bridge_of_a_sessions_agent_waits_for_the_daemon_and_starts_none() {
    let mut computer = Computer::with_agent("", "");
    computer.kill();
    let mut bridge = computer.command(&["mcp"]);
    let mut client = StdioClient::start(bridge.env("LONGLEASH_SESSION", "a").stderr(Stdio::null()), false);
    client.send(call("list_agents", json!({})));
    // This fails if another daemon holds the home.
    computer.start(&[]);
    assert_has(result_text(&client.receive()), "script");
}
