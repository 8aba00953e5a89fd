//! What a client sends on a bad connection arrives late, or without its knowing.

use serde_json::json;

use crate::testkit::*;

#[test]
fn a_late_steer_interrupt_or_cancel_leaves_a_later_turn_alone() {
    let computer = Computer::with_agent("", "");
    let (session, gate) = (computer.session(), computer.gate("end"));
    let seen = session.prompt(json!([["say", "a"]]));
    session.ended(&seen);
    assert_eq!(session.state()["turn"], json!(null));
    let later = session.prompt(json!([["say", "b"], ["until", gate]]));
    assert_eq!(session.state()["turn"], later);
    session.says("ab");

    let first = session.post(json!({"text": "one", "steer": true, "turn": seen}));
    let last = session.post(json!({"text": "two", "interrupt": true, "turn": ""}));
    let refusal = computer.api().refusal(409, "POST", &session.path(&format!("/cancel?turn={seen}")), &json!({}));
    assert_has(&refusal, "Nothing was cancelled");
    assert_eq!(session.queue(), [(first, false), (last.clone(), false)]);
    open_gate(&gate);
    assert_eq!(session.ended(&later), "end_turn");
    session.ended(&last);

    let endless = json!([["until", computer.gate("never")]]);
    let turn = session.prompt(endless.clone());
    let interrupt = session.post(json!({"text": script(endless), "interrupt": true, "turn": turn}));
    assert_eq!(session.ended(&turn), "cancelled");
    computer.api().expect(202, "POST", &session.path(&format!("/cancel?turn={interrupt}")), &json!({}));
    assert_eq!(session.ended(&interrupt), "cancelled");
}

#[test]
fn an_edited_prompt_replaces_its_earlier_versions_unless_one_has_started() {
    let computer = Computer::with_agent("", "");
    let (session, api) = (computer.session(), computer.api());
    let running = session.prompt(json!([["say", "a"], ["until", computer.gate("never")]]));
    session.says("a");

    session.post(json!({"id": "first", "text": "one"}));
    session.post(json!({"id": "second", "text": "two", "replaces": ["never arrived", "first"]}));
    for _ in 0..2 {
        session.post(json!({"id": "third", "text": "three", "replaces": ["first", "second"]}));
    }
    session.post(json!({"id": "never arrived", "text": "it was only slow"}));
    let (prompts, too_late) = (session.path("/prompts"), json!({"text": "x", "replaces": ["third", running]}));
    assert_has(&api.refusal(409, "POST", &prompts, &too_late), "earlier version");
    api.refusal(422, "POST", &prompts, &json!({"id": "third", "text": "x", "replaces": ["third"]}));
    assert_eq!(session.queue(), [("third".into(), false)]);
}

#[test]
fn a_prompt_that_its_removal_has_overtaken_does_not_run() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.prompt(json!([["say", "a"], ["until", computer.gate("never")]]));
    session.says("a");

    computer.api().refusal(409, "DELETE", &session.path("/prompts/slow"), &json!({}));
    session.post(json!({"id": "slow", "text": "one"}));
    session.post(json!({"id": "next", "text": "two"}));
    assert_eq!(session.queue(), [("next".into(), false)]);
}
