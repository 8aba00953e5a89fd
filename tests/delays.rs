//! Prompts that wait for a time, and turns that stop at a usage limit.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::testkit::*;

fn in_hours(hours: i64) -> String {
    (Timestamp::now() + SignedDuration::from_hours(hours)).to_string()
}

fn say_at(session: &Session, words: &str, time: &str) -> String {
    session.post(json!({"text": script(json!([["say", words]])), "notBefore": time}))
}

#[test]
fn a_delayed_prompt_holds_nothing_up_is_never_held_and_wakes_no_agent() {
    let computer = Computer::with_agent("", "");
    let (session, time) = (computer.session(), in_hours(5));
    session.turn(json!([["say", "a"]]));
    session.act("stop");
    session.reaches("asleep");
    let later = say_at(&session, "never", &time);
    assert_eq!(
        (&session.state()["status"], &session.state()["queue"][0]["notBefore"]),
        (&json!("asleep"), &json!(time))
    );

    let turn = session.prompt(json!([["say", "b"], ["sleep", 600]]));
    session.says("ab");
    let held = session.prompt(json!([]));
    session.act("cancel");
    session.ended(&turn);
    assert_eq!(session.queue(), [(held.clone(), true), (later.clone(), false)]);

    let now = json!({"text": script(json!([["say", "c"]])), "notBefore": null});
    computer.api().expect(204, "PATCH", &session.path(&format!("/prompts/{later}")), &now);
    session.ended(&later);
    assert_eq!((session.said().as_str(), session.queue()), ("abc", vec![(held, true)]));
}

#[test]
fn it_runs_when_it_is_due_also_if_that_is_after_a_shutdown() {
    let mut computer = Computer::with_agent("", "");
    let soon = || Timestamp::now() + SignedDuration::from_secs(2);
    let (id, last, due) = {
        let session = computer.session();
        let [first, last] = ["a", "b"].map(|words| say_at(&session, words, &in_hours(5)));
        let move_to = |id: &str, time: Timestamp| {
            computer.api().expect(204, "PATCH", &session.path(&format!("/prompts/{id}")), &json!({"notBefore": time}));
            time
        };
        let due = move_to(&first, soon());
        session.ended(&first);
        assert!(Timestamp::now() >= due);
        let due = move_to(&last, soon() + SignedDuration::from_secs(3));
        (session.id, last, due)
    };
    computer.output(&["shutdown"]);
    computer.kill();
    until("its time", || (Timestamp::now() > due).then_some(()));
    computer.start(&[]);
    let session = computer.open(&id);
    session.ended(&last);
    assert_eq!(session.said(), "ab");
}

#[test]
fn a_past_time_means_now_and_a_senseless_one_is_refused() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    assert_eq!(session.ended(&say_at(&session, "a", "2001-01-01T09:00:00+09:00")), "end_turn");

    let refusal = |method, path: &str, body: Value| computer.api().refusal(422, method, &session.path(path), &body);
    assert_has(&refusal("POST", "/prompts", json!({"text": "a", "notBefore": in_hours(24 * 400)})), "366 days");
    assert_has(
        &refusal("POST", "/prompts", json!({"text": "a", "notBefore": in_hours(1), "steer": true})),
        "can't wait",
    );
    refusal("POST", "/prompts", json!({"text": "a", "notBefore": "2030-01-01T09:00:00"}));
    let path = format!("/prompts/{}", say_at(&session, "b", &in_hours(1)));
    assert_has(&refusal("PATCH", &path, json!({})), "nothing to change");
    assert_has(&refusal("PATCH", &path, json!({"text": "c", "notBefore": in_hours(24 * 400)})), "366 days");
    assert_has(text(&session.state()["queue"][0]["text"]), "\"b\"");
}

#[test]
fn a_prompt_whose_folder_is_gone_fails_when_it_is_due() {
    let computer = Computer::with_agent("", "");
    let folder = computer.work.join("project");
    std::fs::create_dir(&folder).unwrap();
    let created = computer.api().expect(201, "POST", "/v1/sessions", &json!({"agent": "script", "cwd": folder}));
    let session = computer.open(text(&created["id"]));
    session.act("stop");
    session.reaches("asleep");
    let later = say_at(&session, "a", &in_hours(1));
    std::fs::remove_dir_all(folder).unwrap();
    let soon = json!({"notBefore": Timestamp::now() + SignedDuration::from_secs(5)});
    computer.api().expect(204, "PATCH", &session.path(&format!("/prompts/{later}")), &soon);
    assert_eq!(session.ended(&later), "error");
}

#[test]
fn a_usage_limit_holds_the_queue_until_a_resume_starts() {
    let computer = Computer::with_agent("", "");
    let (session, gate) = (computer.session(), computer.gate("turn"));
    let claude = |message: Value| json!(["notify", "_claude/sdkMessage", {"message": message}]);
    let limit = json!({"status": "rejected", "rateLimitType": "five_hour", "resetsAt": 4_102_444_800_u64});
    let turn = session.prompt(json!([
        ["until", gate],
        claude(json!({"type": "rate_limit_event", "rate_limit_info": limit})),
        claude(json!({"type": "result", "is_error": true, "api_error": "usage_limit_reached"}))
    ]));
    let queued = session.prompt(json!([["say", "queued"]]));
    open_gate(&gate);
    session.ended(&turn);
    assert_eq!(session.events_of("turn_ended")[0]["usageLimit"], json!({"resetsAt": "2100-01-01T00:00:00Z"}));
    assert_eq!(session.queue(), [(queued.clone(), true)]);

    computer.api().expect(
        202,
        "POST",
        &session.path("/resume"),
        &json!({"text": script(json!([["say", "resumed "]]))}),
    );
    session.ended(&queued);
    assert_eq!(session.said(), "resumed queued");
}
