//! How a message reaches an agent in mid-turn, and what comes of each answer that the agent can give.

use serde_json::{Value, json};

use crate::testkit::*;

fn steer(session: &Session, text: &str) -> String {
    session.post(json!({"text": text, "steer": true}))
}

fn joined(session: &Session) -> Vec<Value> {
    session.events_of("prompt_joined").iter().map(|event| event["promptId"].clone()).collect()
}

/// Steers a running turn, lets that turn end once the agent has the message, and gives the ids of both prompts.
fn steered_turn(computer: &Computer, session: &Session) -> (String, String) {
    let gate = computer.gate("end");
    let turn = session.prompt(json!([["say", "a"], ["until", gate]]));
    session.says("a");
    let message = steer(session, "also the docs");
    until("the steer", || computer.received("_session/steering").pop());
    open_gate(&gate);
    (turn, message)
}

#[test]
fn a_steer_that_is_answered_after_the_turns_end_has_still_joined_it() {
    let computer = Computer::with_agent("--caps steer --steer late", "");
    let session = computer.session();
    let (turn, message) = steered_turn(&computer, &session);
    assert_eq!(session.ended(&turn), "end_turn");
    assert_eq!((joined(&session), computer.received("session/prompt").len()), (vec![json!(message)], 1));
    assert_eq!(computer.received("_session/steering")[0]["_meta"]["steering"]["idleBehavior"], "promptRequired");
}

#[test]
fn a_steer_that_the_agent_does_not_take_is_sent_as_a_prompt() {
    for answer in ["promptRequired", "failed", "error"] {
        let computer = Computer::with_agent(&format!("--caps steer --steer {answer}"), "");
        let session = computer.session();
        let (_, message) = steered_turn(&computer, &session);
        assert_eq!(session.ended(&message), "end_turn", "{answer}");
        assert_eq!(computer.received("session/prompt")[1]["prompt"][0]["text"], "also the docs");
        assert!(joined(&session).is_empty(), "{answer}");
    }
}

#[test]
fn a_steer_that_the_agent_never_answers_is_not_sent_twice() {
    let computer = Computer::with_agent("--caps steer --steer never", "");
    let session = computer.session();
    let (turn, _) = steered_turn(&computer, &session);
    assert_eq!(session.ended(&turn), "end_turn");
    assert_has(&session.notice("agent_notice"), "didn't say whether it read the message");
    assert_eq!((computer.received("session/prompt").len(), session.queue()), (1, vec![]));
}

#[test]
fn a_message_that_the_agent_drops_by_cancelling_its_own_turn_is_sent_again() {
    let gives_up = json!(["end", {"result": {"stopReason": "cancelled"}}]);
    for (last_step, end, prompts) in [(json!(["sleep", 0]), "end_turn", 2), (json!(["say", "Noted"]), "cancelled", 1)] {
        let computer = Computer::with_agent("--caps steer", "");
        let (session, gate) = (computer.session(), computer.gate("end"));
        let turn = session.prompt(json!([["say", "a"], ["until", gate], gives_up, last_step]));
        session.says("a");
        steer(&session, "also the docs");
        until("the join", || joined(&session).pop());
        open_gate(&gate);
        assert_eq!((session.ended(&turn).as_str(), computer.received("session/prompt").len()), (end, prompts));
    }
}

#[test]
fn with_opencode_the_turn_lasts_until_the_second_prompt_is_answered_too() {
    let computer = Computer::with_agent("--name OpenCode", "");
    let (session, first, second) = (computer.session(), computer.gate("first"), computer.gate("second"));
    let turn = session.prompt(json!([["say", "a"], ["until", first], ["after", ["say", "b"]]]));
    session.says("a");
    let message = steer(&session, &script(json!([["until", second], ["say", "c"]])));
    until("the second prompt", || computer.received("session/prompt").get(1).cloned());
    open_gate(&first);
    session.says("ab");
    assert!(session.events_of("turn_ended").is_empty());
    open_gate(&second);
    assert_eq!((session.ended(&turn), session.said()), ("end_turn".into(), "abc".into()));
    assert_eq!((joined(&session), computer.received("session/cancel")), (vec![json!(message)], vec![]));
}

fn claude_in_a_turn(computer: &Computer) -> (Session<'_>, String) {
    let session = computer.session_of("claude");
    let says = json!({"type": "assistant", "user_message_uuid": "$UUID", "message": {"id": "m", "content": [{"type": "text", "text": "a"}]}});
    let turn = session.post(json!({"text": json!([says]).to_string()}));
    session.says("a");
    (session, turn)
}

#[test]
fn claude_codes_turn_ends_only_with_the_result_that_answers_the_joined_message() {
    let mut computer = Computer::new();
    computer.install_claude();
    computer.start(&[]);
    let (session, turn) = claude_in_a_turn(&computer);
    let frames = json!([
        {"type": "result", "user_message_uuids": ["the prompt"]},
        {"type": "command_lifecycle", "command_uuid": "$UUID", "state": "started"},
        {"type": "result", "user_message_uuids": ["$UUID"], "stop_reason": "max_tokens"},
    ]);
    steer(&session, &frames.to_string());
    assert_eq!((session.ended(&turn).as_str(), joined(&session).len()), ("max_tokens", 1));

    let (session, turn) = claude_in_a_turn(&computer);
    let frames = json!([
        {"type": "result", "user_message_uuids": ["the prompt"]},
        {"type": "command_lifecycle", "command_uuid": "$UUID", "state": "cancelled"},
    ]);
    steer(&session, &frames.to_string());
    assert_eq!(session.ended(&turn), "end_turn");
    assert_has(&session.notice("agent_notice"), "before Claude read the message");
}

#[test]
fn the_demo_answers_a_steer_at_the_end_of_its_tour() {
    let computer = Computer::with_agent("", "");
    let session = computer.session_of("demo");
    let turn = session.post(json!({"text": "Hello"}));
    let approval = computer.next_approval();
    steer(&session, "also the docs");
    until("the join", || joined(&session).pop());
    computer.answer(&approval, "deny");
    computer.answer(&computer.next_approval(), "deny");
    assert_eq!(session.ended(&turn), "end_turn");
    assert_has(&session.said(), "Your message joined this turn");
}
