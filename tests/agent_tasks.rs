//! What the driver makes of subagents, of commands left running, and of a plan's usage limits.

use serde_json::{Value, json};

use crate::testkit::*;

fn lists(session: &Session, count: usize) -> Vec<Value> {
    let latest = || session.events_of("tasks").pop()?["tasks"].as_array().cloned();
    until("the tasks", || latest().filter(|tasks| tasks.len() == count))
}

fn stop(computer: &Computer, session: &Session, task: &Value) {
    computer.api().expect(202, "POST", &session.path(&format!("/tasks/{}/stop", text(&task["id"]))), &Value::Null);
}

/// Waits until this many turns have ended, and gives their ends.
fn ends(session: &Session, count: usize) -> Vec<Value> {
    until("the turns' ends", || Some(session.events_of("turn_ended")).filter(|ends| ends.len() == count))
}

fn child_is(state: &str) -> Value {
    let (can, state) = (json!({"cancel": {}}), json!({"state": state}));
    json!(["update", {"sessionUpdate": "subagent_update", "sessionId": "kid", "title": "Look", "capabilities": can, "state": state}])
}

fn child_says(text: &str) -> Value {
    let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}});
    json!(["notify", "session/update", {"sessionId": "kid", "update": update}])
}

fn claude(message: Value) -> Value {
    json!(["notify", "_claude/sdkMessage", {"message": message}])
}

fn claude_is(state: &str) -> Value {
    claude(json!({"type": "system", "subtype": "session_state_changed", "state": state}))
}

#[test]
fn a_subagent_that_outlives_its_turn_is_work_and_its_answer_is_its_calls_result() {
    let computer = Computer::with_agent("", "env = { API_KEY = 'sk-0123456789abcdefghij' }\n");
    let (session, gate) = (computer.session(), computer.gate("done"));
    let later = json!([
        "after",
        ["until", gate],
        child_says("Found sk-012345"),
        child_says("6789abcdefghij."),
        child_is("idle")
    ]);
    session.turn(json!([child_is("running"), ["say", "mine"], later]));
    assert_eq!(lists(&session, 1), [json!({"id": "kid", "kind": "subagent", "title": "Look", "stoppable": true})]);
    until("the work", || session.events_of("turn_started").into_iter().find(|it| it["origin"] == "agent"));
    open_gate(&gate);
    assert_eq!(ends(&session, 2)[1]["stopReason"], "end_turn");
    lists(&session, 0);
    let call = &session.events_of("update").pop().unwrap()["update"];
    assert_eq!([&call["title"], &call["status"]], ["Subagent: Look", "completed"]);
    assert_eq!((text(&call["content"][0]["content"]["text"]), session.said().as_str()), ("Found [secret].", "mine"));
}

#[test]
fn a_subagent_is_stopped_alone_or_by_its_parents_cancel() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.prompt(json!([child_is("running"), ["until", computer.gate("never")]]));
    let cancelled = |count: usize| {
        let all = until("the cancels", || Some(computer.received("session/cancel")).filter(|it| it.len() == count));
        all.iter().map(|cancel| cancel["sessionId"] == "kid").collect::<Vec<_>>()
    };
    stop(&computer, &session, &lists(&session, 1)[0]);
    assert_eq!(cancelled(1), [true]);
    session.act("cancel");
    assert_eq!(cancelled(3), [true, false, true]);
}

#[test]
fn claudes_own_turn_is_work_from_its_start_until_it_says_that_it_is_idle() {
    let computer = Computer::with_agent("", "");
    let (session, gate) = (computer.session(), computer.gate("idle"));
    let init = claude(json!({"type": "system", "subtype": "init"}));
    // It is still busy as the prompt's turn ends, which is no work.
    let later = json!([
        "after",
        claude_is("idle"),
        claude_is("running"),
        init,
        ["say", "b"],
        ["until", gate],
        claude_is("idle")
    ]);
    session.turn(json!([claude_is("running"), init, ["say", "a"], later]));
    session.says("ab");
    assert_eq!((&session.state()["status"], session.events_of("turn_started").len()), (&json!("running"), 2));
    open_gate(&gate);
    assert_eq!(ends(&session, 2)[1]["stopReason"], "end_turn");
}

#[test]
fn a_command_left_running_is_listed_until_it_is_stopped_or_ends() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.turn(json!([["child"], ["child"]]));
    let (tasks, pids) = (lists(&session, 2), computer.pids("child"));
    let first = json!({"id": format!("pid-{}", pids[0]), "kind": "command", "title": "sleep 120", "stoppable": true});
    assert!(tasks.contains(&first), "{tasks:?}");
    assert_eq!(session.state()["status"], "idle");
    stop(&computer, &session, &first);
    lists(&session, 1);
    assert_eq!([is_alive(&pids[0]), is_alive(&pids[1])], [false, true]);
    signal(&pids[1], nix::sys::signal::Signal::SIGKILL);
    lists(&session, 0);
    assert_eq!(session.events_of("tasks").len(), 3);
}

#[test]
fn a_commands_title_has_no_secret_and_one_that_ignores_sigterm_is_killed() {
    let computer = Computer::with_agent("", "env = { API_KEY = 'sk-0123456789abcdefghij' }\n");
    let session = computer.session();
    session.turn(json!([["sh", "trap '' TERM; touch $API_KEY; tail -f $API_KEY &"]]));
    let task = &lists(&session, 1)[0];
    assert_eq!(task["title"], "tail …");
    stop(&computer, &session, task);
    lists(&session, 0);
}

#[test]
fn claudes_usage_is_reported_when_it_changes_and_a_refusal_names_its_reset() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let limit = |status: &str, used: f64| {
        let info =
            json!({"status": status, "rateLimitType": "five_hour", "utilization": used, "resetsAt": 4_102_444_800_u64});
        claude(json!({"type": "rate_limit_event", "rate_limit_info": info}))
    };
    let fails = |status: u16| claude(json!({"type": "result", "is_error": true, "api_error_status": status}));
    let end = json!(["end", {"error": {"code": -32603, "message": "Failed"}}]);
    session.turn(json!([limit("allowed", 0.25), limit("allowed", 0.25), fails(429), end]));
    session.turn(json!([limit("rejected", 1.0), fails(429), end]));
    session.turn(json!([fails(429), end]));
    session.turn(json!([fails(500), end]));

    let reset = "2100-01-01T00:00:00Z";
    let window =
        |used: u8, reached| json!([{"name": "five_hour", "usedPercent": used, "resetsAt": reset, "reached": reached}]);
    let reported: Vec<_> = session.events_of("quota").iter().map(|event| event["windows"].clone()).collect();
    assert_eq!(reported, [window(25, false), window(100, true)]);
    let resets: Vec<_> = ends(&session, 4).iter().map(|end| end["usageLimit"]["resetsAt"].clone()).collect();
    assert_eq!(json!(resets), json!([null, reset, reset, null]));
}
