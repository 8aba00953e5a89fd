//! A steer joins the turn, where the agent can take one.

use serde_json::{Value, json};

use crate::testkit::*;

fn steer(session: &Session, text: &str) -> String {
    session.post(json!({"text": text, "steer": true}))
}

fn joined(session: &Session, count: usize) -> Vec<Value> {
    until("the steers to join", || Some(session.events_of("prompt_joined")).filter(|all| all.len() == count))
}

#[test]
fn steers_join_in_order_and_are_shown_where_they_joined() {
    let computer = Computer::with_agent("--caps steer", "");
    let (session, gate) = (computer.session(), computer.gate("turn"));
    let turn = session.prompt(json!([["say", "before"], ["until", gate], ["say", "after"]]));
    session.says("before");
    let steers = [steer(&session, "also the manual"), steer(&session, "and a test")];
    assert!(joined(&session, 2).iter().all(|event| event["turn"] == turn));
    assert_eq!(session.queue(), []);
    open_gate(&gate);

    assert_eq!(session.ended(&turn), "end_turn");
    assert_eq!(session.events_of("turn_ended")[0]["joined"], json!(steers));
    let counts = ["session/prompt", "_session/steering", "session/cancel"].map(|it| computer.received(it).len());
    assert_eq!(counts, [1, 2, 0]);
    let exported = computer.output(&["export"]);
    assert_has(&exported, "before\n\n## User, during the turn\n\n> also the manual");
    assert_has(&exported, "> and a test\n\n## Agent\n\nafter");
    assert_eq!(computer.api().get("/v1/search?q=manual")["hits"][0]["seq"], joined(&session, 2)[0]["seq"]);
}

#[test]
fn a_steer_that_the_agent_refuses_cancels_the_turn_and_runs_once() {
    let computer = Computer::with_agent("--caps steer --steer failed", "");
    let session = computer.session();
    let turn = session.prompt(json!([["say", "a"], ["sleep", 600]]));
    session.says("a");
    let steer = steer(&session, "instead");
    assert_eq!([session.ended(&turn), session.ended(&steer)], ["cancelled", "end_turn"]);
    assert_eq!((session.said().as_str(), session.events_of("prompt_joined").len()), ("aok", 0));
}

#[test]
fn a_steer_on_its_way_cannot_be_changed_and_is_held_if_the_agent_dies() {
    let computer = Computer::with_agent("--caps steer --steer never", "");
    let (session, gate) = (computer.session(), computer.gate("turn"));
    let turn = session.prompt(json!([["say", "a"], ["until", gate], ["exit", 1]]));
    session.says("a");
    let steer = steer(&session, "more");
    let path = session.path(&format!("/prompts/{steer}"));
    assert_has(&computer.api().refusal(409, "PATCH", &path, &json!({"text": "less"})), "on its way");
    computer.api().refusal(409, "DELETE", &path, &Value::Null);
    open_gate(&gate);
    assert_eq!((session.ended(&turn).as_str(), session.queue()), ("error", vec![(steer, true)]));
}

#[test]
fn a_steer_leaves_an_approval_open_and_the_reason_for_a_denial_joins_too() {
    let computer = Computer::with_agent("--caps steer", "");
    let (session, gate) = (computer.session(), computer.gate("turn"));
    let turn = session.prompt(json!([["ask", shell("make")], ["until", gate]]));
    let approval = computer.next_approval();
    steer(&session, "also the docs");
    joined(&session, 1);
    assert_eq!(computer.reply(&approval, json!({"decision": "deny", "reason": "Use ninja"})), 200);
    assert_eq!(joined(&session, 2)[1]["text"], "Use ninja");
    open_gate(&gate);

    assert_eq!((session.ended(&turn).as_str(), session.said().as_str()), ("end_turn", "[reject_once]"));
    assert_has(text(&computer.received("_session/steering")[1]["prompt"][0]["text"]), "I denied this: make");
}

#[test]
fn a_slash_command_and_a_stricter_mode_need_a_turn_of_their_own() {
    let computer = Computer::with_agent("--caps steer", "");
    let session = computer.session();
    for steer in
        [json!({"text": "/compact", "steer": true}), json!({"text": "a", "steer": true, "permissionMode": "plan"})]
    {
        let turn = session.prompt(json!([["ask", shell("make")]]));
        computer.next_approval();
        let steer = session.post(steer);
        assert_eq!([session.ended(&turn), session.ended(&steer)], ["cancelled", "end_turn"]);
    }
    assert!(computer.received("_session/steering").is_empty());
}
