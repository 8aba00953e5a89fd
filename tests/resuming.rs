//! A session whose work stopped early: its attention, and resuming it through the API and the command line.

use std::fs;

use serde_json::{Value, json};

use crate::forks::last_told;
use crate::testkit::*;

/// A time that no test lives to see, and that a prompt may still wait for.
pub fn next_week() -> jiff::Timestamp {
    jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 7 * 24 * 3600).unwrap()
}

/// The steps of a turn that stops at a usage limit, as Claude's adapter reports one.
pub fn out_of_quota(resets_at: jiff::Timestamp) -> Value {
    let limit = json!({"status": "rejected", "rateLimitType": "seven_day", "resetsAt": resets_at.as_second()});
    let raw = |message: Value| json!(["notify", "_claude/sdkMessage", {"message": message}]);
    json!([
        raw(json!({"type": "rate_limit_event", "rate_limit_info": limit})),
        raw(json!({"type": "result", "is_error": true, "api_error": "usage_limit_reached"})),
        ["end", {"error": {"code": -32603, "message": "You've hit your limit"}}]
    ])
}

fn failed(computer: &Computer) -> Session<'_> {
    let session = computer.session();
    assert_eq!(session.turn(json!([["say", "Half."], ["exit", 3]])), "error");
    session
}

fn resume(computer: &Computer, session: &Session, body: Value) -> String {
    text(&computer.api().expect(202, "POST", &session.path("/resume"), &body)["id"]).to_owned()
}

fn needy(computer: &Computer) -> Vec<Value> {
    let list = computer.api().get("/v1/sessions?attention=only");
    list["sessions"].as_array().unwrap().iter().map(|it| it["id"].clone()).collect()
}

#[test]
fn a_failure_needs_the_user_until_they_do_something_about_it() {
    let mut computer = Computer::new();
    computer.configure(&(computer.agent("script", "") + &computer.agent("other", "")));
    computer.start(&[]);
    let fine = computer.session();
    fine.turn(json!([]));
    let prompt = fine.prompt(json!([["say", "a"], ["sleep", 60]]));
    fine.says("a");
    fine.act("cancel");
    fine.ended(&prompt);
    assert_eq!(fine.state()["attention"], Value::Null);
    assert_has(&computer.api().refusal(409, "POST", &fine.path("/resume"), &json!({})), "no work to resume");

    for (status, method, path, body) in [
        (202, "POST", "/prompts", json!({"text": "Again"})),
        (200, "POST", "/handover", json!({"agent": "other"})),
        (200, "PATCH", "", json!({"archived": true})),
        (204, "DELETE", "/attention", Value::Null),
    ] {
        let session = failed(&computer);
        assert_eq!(session.state()["attention"], json!({"reason": "failed", "resetsAt": null}));
        assert_eq!(needy(&computer), [json!(session.id)]);
        computer.api().expect(status, method, &session.path(path), &body);
        computer.api().expect(200, "PATCH", &session.path(""), &json!({"archived": false}));
        assert_eq!((session.state()["attention"].take(), needy(&computer)), (Value::Null, vec![]), "{method} {path}");
    }
    assert!(computer.api().stream("after=0").any(|event| event["type"] == "attention_dismissed"));
}

#[test]
fn many_taps_send_one_resume_which_reminds_the_agent_and_releases_the_queue() {
    let mut computer = Computer::with_agent("", "");
    let session = computer.session();
    let request = script(json!([["say", "Half."], ["sleep", 60]]));
    session.post(json!({"text": request, "permissionMode": "plan"}));
    session.says("Half.");
    let (id, queued) = (session.id.clone(), session.prompt(json!([["say", " Queued."]])));
    computer.output(&["shutdown", "--yes"]);
    computer.kill();
    computer.start(&[]);
    let (session, gate) = (computer.open(&id), computer.gate("resumed"));
    assert_eq!(session.state()["attention"]["reason"], "interrupted");

    let wording = script(json!([["until", gate], ["ask", shell("make")]]));
    let ids = std::thread::scope(|threads| {
        let (computer, session, wording) = (&computer, &session, &wording);
        let tap =
            |id: &'static str| threads.spawn(move || resume(computer, session, json!({"id": id, "text": wording})));
        ["a", "b", "c", "d"].map(tap).map(|thread| thread.join().unwrap())
    });
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");
    assert_eq!(session.state()["attention"], Value::Null);
    open_gate(&gate);
    session.ended(&queued);
    assert_eq!(resume(&computer, &session, json!({"id": ids[0]})), ids[0]);
    // Plan mode still denies the command.
    assert_eq!(session.said(), "Half.[reject_once] Queued.");
    assert_eq!(session.events_of("turn_started")[1]["text"], wording);
    let told = computer.received("session/prompt");
    assert_eq!(told.len(), 3);
    for part in [format!("<request>\n{request}\n</request>"), "<transcript>".into()] {
        assert_has(text(&told[1]["prompt"][0]["text"]), &part);
    }
}

#[test]
fn a_resume_that_fails_too_still_names_the_first_request() {
    let computer = Computer::with_agent("--caps resume", "");
    let session = failed(&computer);
    for _ in 0..2 {
        assert_eq!(session.ended(&resume(&computer, &session, json!({}))), "error");
        let told = last_told(&computer);
        assert!(told.ends_with("Go on from where you stopped.") && !told.contains("<transcript>"), "{told}");
        assert_eq!((told.matches("Half.").count(), told.matches("<request>").count()), (1, 1));
    }
}

#[test]
fn a_prompt_that_no_agent_got_is_sent_again() {
    let mut computer = Computer::new();
    computer.configure(&computer.agent("script", "--start crash"));
    computer.start(&[]);
    let (empty, session) = (computer.session(), computer.session());
    empty.reaches("failed");
    assert_eq!(empty.state()["attention"]["reason"], "failed");
    let file = computer.api().expect(201, "POST", &session.path("/attachments?name=a.txt"), &json!("a"));
    assert_eq!(session.ended(&session.post(json!({"text": "Fix it", "attachments": [file["id"]]}))), "error");
    assert_eq!(session.ended(&resume(&computer, &session, json!({}))), "error");

    computer.configure(&computer.agent("script", ""));
    assert_eq!(session.ended(&resume(&computer, &session, json!({"text": "Go on"}))), "end_turn");
    assert_eq!(last_told(&computer), "Fix it");
    assert_eq!(session.events_of("turn_started")[2]["attachments"], json!([file]));

    assert_eq!(computer.api().expect(202, "POST", &empty.path("/resume"), &json!({})), json!({"id": null}));
    empty.reaches("idle");
    assert_eq!((needy(&computer), empty.events_of("prompt")), (vec![], vec![]));
}

#[test]
fn a_prompt_that_a_signed_out_agent_refused_is_sent_again() {
    let mut computer = Computer::new();
    let steps = computer.root.join("steps");
    computer.configure(&computer.agent("script", &format!("--script={}", steps.display())));
    computer.start(&[]);
    let session = computer.session();
    let signed_out = json!(["end", {"error": {"code": -32000, "message": "Authentication required"}}]);
    let call =
        json!(["update", {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Edit", "status": "completed"}]);
    for (first, is_resent) in [(json!(["say", "Please log in"]), true), (call, false)] {
        fs::write(&steps, json!([first, signed_out]).to_string()).unwrap();
        assert_eq!(session.ended(&session.post(json!({"text": "Fix it"}))), "error");
        fs::write(&steps, "[]").unwrap();
        assert_eq!(session.ended(&resume(&computer, &session, json!({}))), "end_turn");
        assert_eq!(last_told(&computer) == "Fix it", is_resent);
    }
}

#[test]
fn the_command_line_waits_for_a_usage_limit_and_changes_its_mind() {
    let (computer, reset) = (Computer::with_agent("", ""), next_week());
    assert_has(&computer.complaint(&["resume"]), "No session has stopped early");
    let session = computer.session();
    session.turn(out_of_quota(reset));
    let attention = json!({"reason": "usage_limit", "resetsAt": reset});
    assert_eq!(session.state()["attention"], attention);
    let in_seoul = reset.to_zoned_datetime(jiff::tz::offset(9).to_time_zone()).strftime("%F %R KST").to_string();
    for command in ["sessions", "status"] {
        let shown =
            String::from_utf8(computer.command(&[command]).env("TZ", "KST-9").output().unwrap().stdout).unwrap();
        assert_has(&shown, &format!("stopped at a usage limit that resets at {in_seoul}"));
        assert_has(&shown, &format!("Quota of script (seven day): used up, resets at {in_seoul}"));
    }

    let id = computer.json(&["resume"])["id"].take();
    assert_has(&computer.complaint(&["resume", &session.id]), "`longleash queue`");
    let state = session.state();
    assert_eq!((&state["attention"], &state["queue"][0]["notBefore"]), (&Value::Null, &json!(reset)));
    computer.output(&["queue", "remove", text(&id)]);
    assert_eq!(session.state()["attention"], attention);

    computer.output(&["resume", "--at", "2h"]);
    let now = computer.json(&["resume", &session.id, "--at", "now"]);
    session.ended(text(&now["id"]));
    assert_eq!((session.queue(), computer.received("session/prompt").len()), (vec![], 2));
    computer.output(&["dismiss"]);
    assert_eq!(computer.json(&["status"])["attention"], json!([]));
}

#[test]
fn a_delayed_prompt_is_listed_changed_and_answered_in_a_script() {
    let computer = Computer::with_agent("", "");
    assert_has(&computer.complaint(&["run", "script", "a", "--not-before", "soon"]), "such as 15:00");
    let delayed = || {
        let run = computer.spawn(&["run", "script", "Later", "--not-before", "1d"], "");
        let waiting = until("the prompt", || computer.json(&["queue"])["sessions"].get(0).cloned());
        (run, computer.open(text(&waiting["id"])), text(&waiting["queue"][0]["id"]).to_owned())
    };
    let (run, session, id) = delayed();
    assert_has(&computer.output(&["queue"]), "Later");
    let other = computer.json(&["queue", "add", &session.id, &script(json!([["say", "For another"]]))]);
    session.ended(text(&other["id"]));
    // The hold that a cancel puts on the queue is not the delayed prompt's.
    let (_, held) = (session.prompt(json!([["sleep", 600]])), session.prompt(json!([])));
    session.act("cancel");
    computer.output(&["queue", "remove", &held]);
    computer.output(&["queue", "edit", &id[..8], "--text", &script(json!([["say", "Mine"]]))]);
    assert_eq!(session.queue().len(), 1);
    computer.output(&["queue", "edit", &id[..8], "--not-before", "now"]);
    let ran = finish(run);
    assert_eq!((ran.succeeded, ran.stdout.as_str()), (true, "Mine\n"));
    assert_has(&computer.complaint(&["queue", "remove", &id]), "No waiting prompt");

    let (run, _, id) = delayed();
    computer.output(&["queue", "remove", &id]);
    assert_has(&finish(run).stderr, "removed from the queue");
}

#[test]
fn a_command_left_running_is_listed_and_stopped() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.turn(json!([["child"], ["child"]]));
    let count = |n: usize| session.state()["tasks"].as_array().filter(|tasks| tasks.len() == n).cloned();
    let (id, children) = (until("both tasks", || count(2))[0]["id"].take(), computer.pids("child"));
    assert_has(&computer.output(&["tasks"]), "sleep 120");
    assert_has(&computer.complaint(&["tasks", "stop", &session.id, "nope"]), "`longleash tasks` lists them");
    computer.api().expect(404, "POST", &session.path("/tasks/nope/stop"), &Value::Null);

    computer.output(&["tasks", "stop", &session.id, text(&id)]);
    assert_ne!(until("one task", || count(1))[0]["id"], id);
    assert_eq!(children.iter().filter(|pid| is_alive(pid)).count(), 1);
    computer.output(&["stop", &session.id]);
    assert_eq!(computer.json(&["tasks"]), json!({"sessions": []}));
}

#[test]
fn an_upgraded_database_has_attention_only_for_what_stopped_lately() {
    let mut computer = Computer::new();
    let old = rusqlite::Connection::open(computer.home.join("longleash.db")).unwrap();
    old.execute_batch(concat!(include_str!("../src/store/migrations/1-log.sql"), "PRAGMA user_version = 1;")).unwrap();
    let (now, long_ago) = (jiff::Timestamp::now().to_string(), "2026-01-01T00:00:00Z");
    for (seq, id, at, stop) in
        [(1, "old", long_ago, "error"), (2, "fine", &now, "end_turn"), (3, "cut", &now, "interrupted")]
    {
        let end =
            json!({"seq": seq, "session": id, "at": at, "type": "turn_ended", "promptId": "p", "stopReason": stop});
        old.execute("INSERT INTO events VALUES (?, ?, 0, ?)", (seq, id, end.to_string())).unwrap();
        let sql = "INSERT INTO sessions (id, agent, cwd, status, created_at, active_at, active_seq, adopting)
                   VALUES (?1, 'demo', '/', 'asleep', ?2, ?2, ?3, 0)";
        old.execute(sql, (id, at, seq)).unwrap();
    }
    drop(old);
    computer.start(&[]);
    assert_eq!(needy(&computer), ["cut"]);
    assert_eq!(computer.open("cut").state()["attention"]["reason"], "interrupted");
}
