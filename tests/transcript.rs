//! The compacted log that the app pages through.

use serde_json::{Value, json};

use crate::testkit::*;

fn whole_transcript(computer: &Computer, session: &Session) -> Vec<Value> {
    let (mut entries, mut before) = (Vec::new(), json!(u64::MAX));
    while !before.is_null() {
        let page = computer.api().get(&session.path(&format!("/transcript?limit=2&before={before}")));
        entries.splice(..0, page["events"].as_array().unwrap().iter().cloned());
        before = page["before"].clone();
    }
    entries
}

#[test]
fn chunks_are_joined_and_calls_and_plans_keep_their_place() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let chunk = |text, id| json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}, "messageId": id});
    let call = |title| json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": title});
    let plan = |step| json!({"sessionUpdate": "plan", "entries": [{"content": step}]});
    let done = json!({"sessionUpdate": "tool_call_update", "toolCallId": "t", "title": null, "status": "completed"});
    let usage = json!({"sessionUpdate": "usage_update", "used": 1});
    let play = |updates: &[Value]| session.turn(updates.iter().map(|update| json!(["update", update])).collect());
    play(&[chunk("a", "1"), usage, chunk("b", "1"), chunk("c", "2"), plan("old"), call("First"), plan("new"), done]);
    play(&[call("Second"), plan("next"), chunk("d", "2")]);

    let shown: Vec<_> = whole_transcript(&computer, &session)
        .iter()
        .map(|it| it.get("update").unwrap_or(&it["type"]).clone())
        .collect();
    let merged = json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "First", "status": "completed"});
    let (start, end) = ("turn_started", "turn_ended");
    assert_eq!(
        json!(shown),
        json!([
            start,
            chunk("ab", "1"),
            chunk("c", "2"),
            plan("new"),
            merged,
            end,
            start,
            call("Second"),
            plan("next"),
            chunk("d", "2"),
            end
        ])
    );
}

#[test]
fn a_page_and_the_stream_after_it_miss_and_repeat_nothing() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.prompt(json!([["count", 1500, 0.001]]));
    until("some text", || (!session.said().is_empty()).then_some(()));

    let page = computer.api().get(&session.path("/transcript"));
    let mut events = page["events"].as_array().unwrap().clone();
    if events.iter().all(|event| event["type"] != "turn_ended") {
        let later = computer.api().stream(&format!("session={}&after={}", session.id, page["seq"]));
        events.extend(later.take_while(|event| event["type"] != "turn_ended"));
    }
    let all = counted(1500);
    assert_eq!([said(&events), said(&whole_transcript(&computer, &session))], [all.as_str(); 2]);
}

#[test]
fn streamed_output_adds_up_in_its_call_and_a_flood_keeps_its_end() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let output = |nth: usize| {
        let entries = whole_transcript(&computer, &session);
        let mut outputs = entries.iter().filter_map(|it| it.pointer("/update/_meta/terminal_output_delta/data"));
        text(outputs.nth(nth).unwrap()).to_owned()
    };
    let done = json!({"sessionUpdate": "tool_call_update", "toolCallId": "a", "status": "completed", "_meta": {"terminal_exit": {}}});
    let flood = printed("b", &"한".repeat(20_000));
    let updates = [printed("a", "one\n"), flood.clone(), printed("a", "two\n"), done, flood, printed("b", "end")];
    session.turn(updates.iter().map(|update| json!(["update", update])).collect());
    assert_eq!(output(0), "one\ntwo\n");
    assert_eq!(output(1), format!("…{}end", "한".repeat(21_843)));
}
