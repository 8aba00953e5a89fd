//! The queue, and the ways to cut a turn short.

use serde_json::{Value, json};

use crate::testkit::*;

fn call(status: &str) -> Value {
    json!(["update", {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Build", "status": status}])
}

#[test]
fn queued_prompts_run_in_order_and_a_retry_runs_once() {
    let computer = Computer::with_agent("", "");
    let (session, gate) = (computer.session(), computer.gate("first"));
    session.prompt(json!([["until", gate], ["say", "a"]]));
    let send = |letter| session.post(json!({"id": letter, "text": script(json!([["say", letter]]))}));
    for letter in ["b", "c", "b"] {
        send(letter);
    }
    open_gate(&gate);
    session.ended("c");
    send("b");
    session.turn(json!([["say", "d"]]));
    assert_eq!(session.said(), "abcd");
}

#[test]
fn cancel_holds_the_queue_and_a_new_prompt_passes_it() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let first = session.prompt(json!([["ask", shell("make")]]));
    let approval = computer.next_approval();
    let held = session.prompt(json!([["say", " held"]]));

    session.act("cancel");
    session.turn(json!([["say", " new"]]));
    assert_eq!((session.ended(&first).as_str(), computer.answer(&approval, "allow")), ("cancelled", 409));
    assert_eq!(session.queue(), [(held.clone(), true)]);

    session.act("continue");
    session.ended(&held);
    assert_eq!(session.said(), "[cancelled] new held");
}

#[test]
fn an_interrupt_goes_first_and_holds_nothing() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let first = session.prompt(json!([call("in_progress"), ["say", "a"], ["sleep", 600]]));
    session.says("a");
    let last = session.prompt(json!([["say", "c"]]));
    session.post(json!({"text": script(json!([["say", "b"]])), "interrupt": true}));
    session.ended(&last);
    assert_eq!((session.ended(&first).as_str(), session.said().as_str()), ("cancelled", "abc"));
}

#[test]
fn a_steer_waits_for_the_running_tool_call() {
    let computer = Computer::with_agent("", "");
    let (session, gate) = (computer.session(), computer.gate("call"));
    let first = session.prompt(json!([
        call("pending"),
        ["say", "a"],
        ["until", gate],
        ["say", "b"],
        call("completed"),
        ["sleep", 600]
    ]));
    session.says("a");
    let last = session.prompt(json!([["say", "d"]]));
    let steer = session.post(json!({"text": script(json!([["say", "c"]])), "steer": true}));
    assert_eq!(session.queue(), [(steer, false), (last.clone(), false)]);

    open_gate(&gate);
    session.ended(&last);
    assert_eq!((session.ended(&first).as_str(), session.said().as_str()), ("cancelled", "abcd"));
}

#[test]
fn a_steer_does_not_wait_for_a_call_that_waits_for_a_person() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.prompt(json!([call("in_progress"), ["ask", {"toolCallId": "t"}]]));
    computer.next_approval();
    session.ended(&session.post(json!({"text": "why?", "steer": true})));
    assert_eq!(session.said(), "[cancelled]ok");
}

#[test]
fn content_blocks_reach_the_agent_unless_it_takes_none_such() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let blocks = json!([{"type": "text", "text": "a\u{2028}b"}, {"type": "resource_link", "name": "a.rs", "uri": "file:///a.rs"}]);
    session.ended(&session.post(json!({"content": blocks})));
    assert_eq!(computer.received("session/prompt")[0]["prompt"], blocks);
    assert_eq!(session.events_of("prompt")[0]["text"], "a\u{2028}b\n[a.rs]");

    let image = session.post(json!({"content": [{"type": "image", "data": "", "mimeType": "image/png"}]}));
    assert_eq!(session.ended(&image), "error");
    assert_has(&session.notice("turn_failed"), "takes no image");
}

#[test]
fn a_turn_with_no_answer_says_why() {
    let computer = Computer::with_agent("", "");
    let failure = json!({"error": {"code": -32603, "message": "Internal error", "data": {"details": "out of quota"}}});
    for (outcome, reason, code, words) in [
        (json!({"result": {"stopReason": "refusal"}}), "refusal", "no_answer", "it refused"),
        (json!({"result": {"stopReason": "sunspots"}}), "sunspots", "no_answer", "sunspots"),
        (json!({"result": null}), "end_turn", "no_answer", "no reason"),
        (failure, "error", "turn_failed", "out of quota"),
        (json!({"error": {"code": -32000, "message": "Log in"}}), "error", "auth_required", "Log in"),
    ] {
        let session = computer.session();
        assert_eq!(session.turn(json!([["end", outcome]])), reason);
        assert_has(&session.notice(code), words);
    }
}

#[test]
fn sessions_are_listed_by_activity_in_pages() {
    let computer = Computer::with_agent("", "");
    let [first, second, third] = [(); 3].map(|()| computer.session());
    first.ended(&first.post(json!({"text": "\nFix the login\nand more"})));

    let page = computer.api().get("/v1/sessions?limit=2");
    let rest = computer.api().get(&format!("/v1/sessions?limit=2&before={}", page["next"]));
    let ids = |page: &Value| {
        page["sessions"].as_array().unwrap().iter().map(|it| text(&it["id"]).to_owned()).collect::<Vec<_>>()
    };
    assert_eq!((ids(&page), ids(&rest), &rest["next"]), (vec![first.id, third.id], vec![second.id], &Value::Null));
    assert_eq!([&page["sessions"][0]["title"], &page["sessions"][0]["activity"]], ["Fix the login", "ok"]);
}

#[test]
fn an_agent_can_be_set_to_work_at_the_repositorys_root() {
    let computer = Computer::with_agent("", "cwd = 'git-root'\nenv = { COLOUR = 'green' }");
    for folder in [".git", "src"] {
        std::fs::create_dir(computer.work.join(folder)).unwrap();
    }
    let made = computer.api().expect(
        201,
        "POST",
        "/v1/sessions",
        &json!({"agent": "script", "cwd": computer.work.join("src")}),
    );
    computer.open(text(&made["id"])).reaches("idle");
    let started = &computer.journal()[0];
    assert_eq!(
        [&made["cwd"], &started["cwd"], &computer.received("session/new")[0]["cwd"]],
        [&json!(computer.work); 3]
    );
    assert_eq!(started["env"]["COLOUR"], "green");
}

fn prompts_sent(computer: &Computer) -> Vec<Value> {
    computer.received("session/prompt").iter().map(|params| params["prompt"][0]["text"].clone()).collect()
}

#[test]
fn a_second_steer_does_not_wait_for_the_firsts_whole_turn() {
    let computer = Computer::with_agent("", "");
    let (session, gate) = (computer.session(), computer.gate("call"));
    session.prompt(json!([call("in_progress"), ["say", "a"], ["until", gate], call("completed"), ["sleep", 600]]));
    session.says("a");
    let long = script(json!([["sleep", 600]]));
    let [_, second] = [long.as_str(), "stop there"].map(|text| session.post(json!({"text": text, "steer": true})));
    open_gate(&gate);
    assert_eq!(session.ended(&second), "end_turn");
    assert_eq!(prompts_sent(&computer)[1..], [long.as_str(), "stop there"]);
}

#[test]
fn an_interrupt_during_the_start_keeps_the_earlier_prompt_in_the_conversation() {
    let computer = Computer::with_agent("", "[limits]\nlive_agents = 1");
    let blocker = computer.session();
    blocker.prompt(json!([["sleep", 600]]));
    blocker.reaches("running");
    let session = computer.session();
    let first = session.post(json!({"text": "do it"}));
    let second = session.post(json!({"text": "in TypeScript", "interrupt": true}));
    blocker.act("stop");
    assert_eq!([session.ended(&first), session.ended(&second)], ["cancelled", "end_turn"]);
    assert_eq!(prompts_sent(&computer)[1..], ["do it", "in TypeScript"]);
}

#[test]
fn cancel_reaches_an_agent_that_goes_on_between_turns() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.turn(json!([["late", "more"]]));
    session.says("more");
    session.act("cancel");
    until("the cancel", || computer.received("session/cancel").pop());
}
