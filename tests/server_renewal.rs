//! A running session gets the MCP servers that are added later, by a restart of its agent that loses nothing.

use serde_json::{Value, json};

use crate::testkit::*;

fn add_server(computer: &Computer) {
    computer.output(&["mcp", "add", "files", "--yes", "--", "no-such-server"]);
}

/// The names of the servers that each resumed agent was given.
fn resumed_with(computer: &Computer) -> Value {
    let names =
        |params: &Value| Value::from_iter(params["mcpServers"].as_array().unwrap().iter().map(|it| it["name"].clone()));
    computer.received("session/resume").iter().map(names).collect()
}

fn restarts(session: &Session, count: usize) {
    until("the restart", || (session.events_of("run_started").len() == count + 1).then_some(()));
}

#[test]
fn an_idle_agent_is_restarted_when_a_server_is_added_mended_or_removed() {
    let computer = Computer::with_agent("--caps=http,resume", "");
    let session = computer.session();
    session.turn(json!([["say", "Hello"]]));
    add_server(&computer);
    assert_has(&session.notice("servers_renewed"), "files");
    restarts(&session, 1);

    // A rule holds at the gateway, so it needs no restart.
    computer.output(&["mcp", "edit", "files", "--deny", "wipe"]);
    session.turn(json!([["say", "Again"]]));
    assert_eq!(resumed_with(&computer), json!([["files"]]));
    computer.output(&["mcp", "edit", "files", "--yes", "--", "mended-server"]);
    restarts(&session, 2);
    computer.output(&["mcp", "remove", "files"]);
    restarts(&session, 3);
    assert_eq!(resumed_with(&computer), json!([["files"], ["files"], []]));
}

#[test]
fn the_restart_waits_for_the_turn_and_comes_before_the_next_prompt() {
    let mut computer = Computer::with_agent("--caps=http,resume", "");
    let (id, gate) = (computer.session().id, computer.gate("turn"));
    let first = computer.open(&id).prompt(json!([["say", "Busy"], ["until", gate]]));
    computer.open(&id).says("Busy");
    add_server(&computer);
    assert_has(&computer.open(&id).notice("servers_changed"), "once it is idle");
    computer.crash();

    let session = computer.open(&id);
    let second = session.prompt(json!([["say", "Next"]]));
    assert_eq!(resumed_with(&computer), json!([]));
    open_gate(&gate);
    assert_eq!([session.ended(&first), session.ended(&second)], ["end_turn"; 2]);
    let order = session.events().into_iter().map(|event| text(&event["type"]).to_owned());
    let order = Vec::from_iter(order.filter(|kind| kind.ends_with("_started") || kind == "notice"));
    assert_eq!(order, ["run_started", "turn_started", "notice", "notice", "run_started", "turn_started"]);
    assert_eq!(resumed_with(&computer), json!([["files"]]));
}

#[test]
fn an_agent_that_would_forget_or_was_removed_is_left_running() {
    let computer = Computer::with_agent("--caps=http", "");
    let session = computer.session();
    session.turn(json!([["say", "Hello"]]));
    add_server(&computer);
    assert_has(&session.notice("servers_changed"), "would forget the conversation");
    assert_eq!(session.turn(json!([["say", "Again"]])), "end_turn");
    assert_eq!((session.events_of("run_started").len(), session.events_of("notice").len()), (1, 1));

    let fresh = computer.session();
    fresh.reaches("idle");
    computer.api().expect(204, "DELETE", "/v1/agents/script", &Value::Null);
    assert_eq!(fresh.turn(json!([["say", "Still here"]])), "end_turn");
    assert_eq!(fresh.events_of("notice"), [Value::Null; 0]);
}

#[test]
fn a_server_is_mended_by_its_secret_too_and_a_crash_does_not_forget_that() {
    let mut computer =
        Computer::with_agent("--caps=http,resume", "[mcp.files]\ncommand = 'x'\nenv.K.secret = 'later'\n");
    let (id, gate) = (computer.session().id, computer.gate("turn"));
    computer.open(&id).prompt(json!([["say", "Busy"], ["until", gate]]));
    computer.open(&id).says("Busy");
    assert!(finish(computer.spawn(&["secret", "set", "later"], "a key")).succeeded);
    assert_has(&computer.open(&id).notice("servers_changed"), "once it is idle");
    computer.crash();

    open_gate(&gate);
    restarts(&computer.open(&id), 1);
}
