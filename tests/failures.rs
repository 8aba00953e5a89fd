//! Agents that misbehave.

use serde_json::json;

use crate::testkit::*;

#[test]
fn a_failed_start_names_its_cause() {
    let mut computer = Computer::new();
    computer.configure(
        &[
            ["crash", "auth", "mcp"].map(|how| computer.agent(how, &format!("--start {how}"))).concat(),
            computer.agent("mode", "") + "mode = 'shy'\n",
            "[agents.gone]\ncommand = 'no-such-agent'\n".into(),
        ]
        .concat(),
    );
    computer.start(&[]);
    for (agent, code, words) in [
        ("crash", "start_failed", "stdin is not a terminal"),
        ("auth", "auth_required", "Authentication required"),
        ("mcp", "start_failed", "MCP server"),
        ("mode", "start_failed", "only: auto, careful"),
        ("gone", "start_failed", "`no-such-agent` is not on the daemon's PATH (/"),
    ] {
        let session = computer.session_of(agent);
        assert_eq!(session.turn(json!([])), "error");
        assert_has(&session.notice(code), words);
        session.reaches("failed");
    }
}

#[test]
fn a_silent_start_names_the_method_and_leaves_no_process() {
    let computer = Computer::with_agent("--start hang", "[limits]\nstart_seconds = 1");
    assert_has(&computer.session().notice("start_failed"), "left `initialize` unanswered");
    assert!(!computer.pids("started").iter().any(is_alive));
}

#[test]
fn a_crash_shows_its_stderr_and_holds_the_queue_and_the_session_goes_on() {
    let computer = Computer::with_agent("", "");
    let (session, gate) = (computer.session(), computer.gate("crash"));
    let first =
        session.prompt(json!([["until", gate], ["say", "a"], ["stderr", "\u{1b}[31mout of memory"], ["exit", 3]]));
    let held = session.prompt(json!([]));
    open_gate(&gate);
    assert_eq!(session.ended(&first), "error");
    assert_eq!(
        session.notice("agent_exited"),
        "Agent \"script\" ended (exit status: 3).\nThe end of its stderr:\nout of memory"
    );
    assert_eq!((session.queue(), &session.state()["status"]), (vec![(held, true)], &json!("failed")));

    assert_eq!(session.turn(json!([["say", "b"]])), "end_turn");
    assert_has(&session.notice("context_lost"), "neither resume nor load");
    assert_eq!(session.said(), "ab");
}

#[test]
fn an_agent_that_ignores_a_cancel_is_stopped() {
    let computer = Computer::with_agent("--ignore-cancel", "[limits]\ncancel_seconds = 1");
    let session = computer.session();
    let prompt = session.prompt(json!([["say", "a"], ["sleep", 600]]));
    session.says("a");
    session.act("cancel");
    assert_eq!(session.ended(&prompt), "cancelled");
    assert_has(&session.notice("cancel_ignored"), "did not stop");
    assert!(!computer.pids("started").iter().any(is_alive));
}

#[test]
fn noise_and_strange_messages_cost_nothing() {
    let computer = Computer::with_agent("--start banner", "");
    let session = computer.session();
    let future = json!({"sessionUpdate": "hologram", "depth": [1, {"a": null}]});
    let decorated =
        json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "b", "tone": "dry"}});
    // Bad bytes and a colour code, with no line end before the next message.
    let junk = "//4bWzBtIHs=";
    session.turn(json!([
        ["raw", junk],
        ["say", "a"],
        ["update", decorated],
        ["update", future],
        ["request", "vendor/x"]
    ]));

    assert_eq!(session.said(), "ab[-32601]");
    assert_has(&session.notice("stdout_noise"), "\nWelcome to Script Agent v1.0");
    let updates: Vec<_> = session.events_of("update").iter().map(|event| event["update"].clone()).collect();
    assert_eq!(updates[1..3], [decorated, future]);
}
