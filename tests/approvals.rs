//! Each permission request is one approval, and gets one answer.

use serde_json::{Value, json};

use crate::testkit::*;

/// What the agent was told of its request: an option's id, or `cancelled`.
fn told(computer: &Computer, request: u8) -> Value {
    let answer =
        until("the answer", || computer.journal().into_iter().find(|it| it["id"] == request && it["method"].is_null()));
    let outcome = &answer["result"]["outcome"];
    outcome.get("optionId").unwrap_or(&outcome["outcome"]).clone()
}

#[test]
fn of_racing_answers_one_wins() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let prompt = session.prompt(json!([["ask", shell("make")]]));
    let approval = computer.next_approval();
    let (computer, approval) = (&computer, &approval);
    let answers = std::thread::scope(|threads| {
        let racing =
            ["allow", "deny", "allow", "deny"].map(|it| threads.spawn(move || (it, computer.answer(approval, it))));
        racing.map(|thread| thread.join().unwrap())
    });

    let (won, lost): (Vec<_>, Vec<_>) = answers.into_iter().partition(|(_, status)| *status == 200);
    assert_eq!(lost.iter().map(|(_, status)| *status).collect::<Vec<_>>(), [409; 3]);
    session.ended(&prompt);
    assert_eq!(session.said(), if won[0].0 == "allow" { "[allow_once]" } else { "[reject_once]" });
}

#[test]
fn an_approval_shows_all_that_is_known_of_its_call_and_keeps_what_it_stated() {
    let computer = Computer::with_agent("", "");
    let (session, gate) = (computer.session(), computer.gate("more"));
    let update = |fields: Value| json!(["update", {"sessionUpdate": "tool_call_update", "toolCallId": "t", "title": fields[0], "rawInput": fields[1]}]);
    session.prompt(json!([
        update(json!(["Earlier", null])),
        ["post", 1, {"toolCallId": "t", "title": null, "rawInput": {"command": "ls"}}],
        ["until", gate],
        update(json!(["Later", {"command": "rm x"}])),
        ["say", "sent"],
    ]));
    let shown = |title| json!({"toolCallId": "t", "title": title, "rawInput": {"command": "ls"}});
    assert_eq!(computer.next_approval()["toolCall"], shown("Earlier"));
    open_gate(&gate);
    session.says("sent");
    let updated = computer.next_approval();
    assert_eq!(updated["toolCall"], shown("Later"));
    let allow_as_of = |revision: &Value| computer.reply(&updated, json!({"decision": "allow", "revision": revision}));
    assert_eq!([allow_as_of(&json!(0)), allow_as_of(&updated["revision"])], [409, 200]);
}

#[test]
fn an_approval_ends_when_the_agent_finishes_the_call_or_withdraws_it() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.turn(json!([
        ["post", 1, {"toolCallId": "a"}],
        ["post", 2, {"toolCallId": "b"}],
        ["post", 3, {"toolCallId": "c"}],
        ["update", {"sessionUpdate": "tool_call_update", "toolCallId": "a", "status": "failed"}],
        ["notify", "$/cancel_request", {"requestId": 2}],
    ]));
    assert_eq!([told(&computer, 1), told(&computer, 2)], ["cancelled"; 2]);
    let left: Vec<_> = computer.approvals().iter().map(|it| it["toolCall"]["toolCallId"].clone()).collect();
    assert_eq!((left, &session.state()["status"]), (vec![json!("c")], &json!("waiting")));
}

#[test]
fn what_an_agent_sends_while_a_call_is_being_judged_keeps_its_order() {
    let computer = Computer::with_agent("", "");
    computer.api().expect(201, "POST", "/v1/policy/rules", &json!({"action": "deny", "command": "rm"}));
    let session = computer.session();
    // The agent waits for no answer, so each message arrives before the verdict on the one before it.
    session.turn(json!([
        ["post", 1, {"toolCallId": "a", "kind": "execute"}],
        ["update", {"sessionUpdate": "tool_call_update", "toolCallId": "a", "rawInput": {"command": "rm x"}}],
        ["post", 2, shell("make")],
        ["notify", "$/cancel_request", {"requestId": 2}],
        ["say", "done"],
    ]));
    let events = session.events().into_iter().skip_while(|event| event["type"] != "approval_requested");
    let order = Vec::from_iter(events.map(|event| text(&event["type"]).to_owned()).filter(|kind| kind != "status"));
    let first = ["approval_requested", "update", "approval_updated", "approval_resolved"];
    assert_eq!(order, [first, ["approval_requested", "approval_resolved", "update", "turn_ended"]].concat());
    assert_eq!([told(&computer, 1), told(&computer, 2)], ["o2", "cancelled"]);
}

#[test]
fn an_answer_is_never_more_than_what_was_decided() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.turn(json!([["post", 1, {}, ["allow_always"]], ["post", 2, {}, ["reject_once"]]]));
    let approvals = computer.approvals();
    assert_eq!([computer.answer(&approvals[0], "deny"), computer.answer(&approvals[1], "allow")], [200, 422]);
    assert_eq!([computer.answer(&approvals[1], "cancelled"), computer.answer(&approvals[1], "deny")], [422, 200]);
    assert_eq!([told(&computer, 1), told(&computer, 2)], ["cancelled", "o2"]);
}

#[test]
fn the_demo_does_each_thing_only_if_allowed() {
    let mut computer = Computer::new();
    computer.start(&[]);
    let session = computer.session_of("demo");
    let made = || ["hello.txt", "last-run.txt"].map(|name| computer.home.join("demo").join(name).exists());
    for (answers, expected) in
        [(["deny", "deny"], [false, false]), (["allow", "deny"], [true, false]), (["deny", "allow"], [true, true])]
    {
        let prompt = session.post(json!({"text": "again"}));
        for (kind, answer) in ["edit", "execute"].into_iter().zip(answers) {
            let approval = computer.next_approval();
            assert_eq!(approval["toolCall"]["kind"], kind);
            computer.answer(&approval, answer);
        }
        assert_eq!((session.ended(&prompt).as_str(), made()), ("end_turn", expected));
    }
    assert_eq!(std::fs::read_dir(&computer.work).unwrap().count(), 0, "it keeps to its scratch folder");
}
