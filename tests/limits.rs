//! Input that is wrong, or past a stated limit.

use serde_json::{Value, json};

use crate::testkit::*;

const MIB: usize = 1 << 20;

#[test]
fn a_line_past_64_mib_fails_the_turn_and_nothing_else() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    assert_eq!(session.turn(json!([["say", "a"], ["big", 64 * MIB]])), "error");
    assert_has(&session.notice("limit_reached"), "64 MiB");
    assert_eq!((session.turn(json!([["say", "b"]])).as_str(), session.said().as_str()), ("end_turn", "ab"));
}

#[test]
fn a_prompt_is_at_most_1_mib_however_it_is_spelled() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    assert_eq!(session.ended(&session.post(json!({"text": "\u{1}".repeat(MIB)}))), "end_turn");
    for text in ["x".repeat(MIB + 1), "가".repeat(MIB / 2), "x".repeat(20 * MIB)] {
        assert_has(&computer.api().refusal(413, "POST", &session.path("/prompts"), &json!({"text": text})), "1 MiB");
    }
}

#[test]
fn a_queue_holds_100_prompts_and_a_retry_is_not_one_more() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.prompt(json!([["sleep", 600]]));
    let prompt = |id: usize| json!({"text": "next", "id": id.to_string()});
    for id in (0..100).chain([7]) {
        session.post(prompt(id));
    }
    assert_has(&computer.api().refusal(413, "POST", &session.path("/prompts"), &prompt(100)), "100 prompts");
}

#[test]
fn an_agent_cannot_fill_the_inbox_without_end() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.turn((0..101).map(|id| json!(["post", id, {}])).collect());
    assert_has(&session.notice("limit_reached"), "100 approvals");
    assert_eq!(computer.approvals().len(), 100);
}

#[test]
fn a_bad_request_is_told_its_cause() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let (prompts, events) = (session.path("/prompts"), session.path("/events?after=soon"));
    for (status, method, path, body, words) in [
        (422, "POST", "/v1/sessions", json!({"agent": "nobody", "cwd": "/"}), "only: script, demo"),
        (422, "POST", "/v1/sessions", json!({"agent": "script", "cwd": "work"}), "absolute"),
        (422, "POST", "/v1/sessions", json!({"agent": "script", "cwd": "/no/such"}), "no folder"),
        (422, "POST", "/v1/sessions", json!({"agent": 7, "cwd": "/"}), "agent: invalid type"),
        (422, "POST", "/v1/sessions", json!(["script", "/"]), "an object"),
        (400, "POST", "/v1/sessions", Value::Null, "no JSON"),
        (422, "POST", &prompts, json!({"text": " "}), "empty"),
        (422, "POST", &prompts, json!({"text": "a", "id": ""}), "`id`"),
        (422, "POST", &prompts, json!({"text": "a", "steer": true, "interrupt": true}), "not both"),
        (422, "POST", &prompts, json!({"content": [{"type": "smell"}]}), "content[0]"),
        (422, "GET", &events, Value::Null, "after"),
        (404, "POST", "/v1/sessions/nope/prompts", json!({"text": "a"}), "no session"),
        (404, "GET", "/v1/stream?session=nope", Value::Null, "no session"),
        (404, "POST", "/v1/approvals/nope", json!({"decision": "allow"}), "no approval"),
        (404, "GET", "/v1/nope", Value::Null, "no such route"),
        (405, "DELETE", "/v1/agents", Value::Null, "another method"),
    ] {
        assert_has(&computer.api().refusal(status, method, path, &body), words);
    }
}

#[test]
fn a_replay_is_no_part_of_what_a_turn_may_write() {
    let computer = Computer::with_agent("--caps load --quirk long-replay", "[limits]\noutput_mib = 1");
    let session = computer.session();
    session.turn(json!([]));
    session.act("stop");
    session.reaches("asleep");
    assert_eq!((session.turn(json!([])).as_str(), computer.received("session/load").len()), ("end_turn", 1));
}
