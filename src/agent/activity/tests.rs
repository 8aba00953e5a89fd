use serde_json::json;

use super::*;
use crate::model::update::ToolCall;

fn update(fields: Value) -> RunReport {
    RunReport::Update(serde_json::from_value(fields).unwrap())
}

fn chunk() -> RunReport {
    update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "a"}}))
}

fn call(kind: &str, id: &str, status: &str) -> RunReport {
    update(json!({"sessionUpdate": kind, "toolCallId": id, "status": status}))
}

fn after_a_turn() -> (Activity, Instant) {
    let mut activity = Activity::default();
    activity.prompted();
    (activity, Instant::now())
}

#[test]
fn a_stray_chunk_and_news_of_earlier_calls_are_no_work() {
    let (mut activity, now) = after_a_turn();
    activity.note_call(&serde_json::from_value(json!({"sessionUpdate": "tool_call", "toolCallId": "old"})).unwrap());
    for report in [
        call("tool_call", "old", "in_progress"),
        call("tool_call_update", "unknown", "in_progress"),
        call("tool_call", "done", "completed"),
        update(json!({"sessionUpdate": "usage_update"})),
    ] {
        assert!(matches!(activity.pass(report, now)[..], [RunReport::Update(_)]));
    }
    assert_eq!(activity.deadline(), None);
    // A burst is one late answer, however many chunks it has.
    assert!((0..10).all(|_| activity.pass(chunk(), now).is_empty()));
    assert_eq!((activity.deadline(), activity.expire().len()), (Some(now + SUSTAINED), 10));
    assert_eq!((activity.is_working(), activity.deadline()), (false, None));
}

#[test]
fn what_comes_before_the_first_prompt_may_be_a_replay() {
    let (mut activity, now) = (Activity::default(), Instant::now());
    activity.pass(call("tool_call", "a", "pending"), now);
    (0..5).for_each(|step| drop(activity.pass(chunk(), now + SUSTAINED * step)));
    assert!(!activity.is_working());
}

#[test]
fn a_sustained_stream_is_work_from_its_first_chunk() {
    let (mut activity, now) = after_a_turn();
    let reports: Vec<_> = (0..3).flat_map(|step| activity.pass(chunk(), now + SUSTAINED / 2 * step)).collect();
    assert!(matches!(reports[..], [RunReport::WorkBegan, _, _, _]), "{reports:?}");
    assert_eq!(activity.deadline(), Some(now + SUSTAINED + QUIET));
    assert!(matches!(activity.expire()[..], [RunReport::WorkEnded]));
}

#[test]
fn an_open_call_delays_the_end_and_only_a_request_or_the_agents_word_lifts_the_bound() {
    let (mut activity, now) = after_a_turn();
    assert!(matches!(activity.pass(call("tool_call", "a", "pending"), now)[..], [RunReport::WorkBegan, _]));
    activity.pass(call("tool_call_update", "server", "in_progress"), now + QUIET);
    assert_eq!(activity.deadline(), Some(now + ABANDONED));

    let asked: ToolCall = serde_json::from_value(json!({"toolCallId": "a"})).unwrap();
    activity.pass(RunReport::Asked { request: json!(1), call: asked, options: Vec::new() }, now);
    assert_eq!(activity.deadline(), None);
    activity.answered(&json!(1), true, now);
    assert_eq!(activity.deadline(), Some(now + QUIET));

    activity.set_busy(true);
    assert_eq!(activity.deadline(), None);
    assert!(matches!(activity.set_busy(false)[..], [RunReport::WorkEnded]));
}

#[test]
fn a_cancel_ends_work_with_open_calls_and_winding_down_begins_none() {
    let (mut activity, now) = after_a_turn();
    activity.pass(call("tool_call", "a", "in_progress"), now);
    activity.cancelled(now);
    assert_eq!(activity.deadline(), Some(now + QUIET_AFTER_CANCEL));

    activity.prompted();
    activity.set_busy(true);
    activity.cancelled(now);
    assert!(activity.announced(now).is_empty());
    activity.set_busy(false);
    assert!(matches!(activity.announced(now)[..], [RunReport::WorkBegan]));
}
