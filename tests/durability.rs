//! Nothing that was shown or acknowledged is lost.

use serde_json::{Value, json};

use crate::testkit::*;

/// A session in mid-turn, with an approval pending, a command running and a prompt queued.
fn busy_session(computer: &Computer) -> [String; 3] {
    let session = computer.session();
    let running = session.prompt(json!([["count", 50], ["child"], ["ask", shell("make")]]));
    computer.next_approval();
    [session.id.clone(), running, session.prompt(json!([["say", "later"]]))]
}

fn assert_cut_and_goes_on(computer: &Computer, [id, running, queued]: [String; 3]) {
    let session = computer.open(&id);
    assert_eq!((session.ended(&running).as_str(), computer.approvals()), ("interrupted", vec![]));
    assert_eq!((session.queue(), &session.state()["status"]), (vec![(queued.clone(), true)], &json!("asleep")));
    assert_eq!([computer.pids("started"), computer.pids("child")].map(|pids| is_alive(&pids[0])), [false; 2]);
    session.act("continue");
    assert_eq!(session.ended(&queued), "end_turn");
    assert_eq!(computer.received("session/resume").len(), 1);
}

#[test]
fn after_a_kill_of_daemon_and_host_the_log_is_whole_the_orphans_are_ended_and_the_session_goes_on() {
    let mut computer = Computer::with_agent("--caps resume --linger", "");
    let ids = busy_session(&computer);
    let shown = computer.open(&ids[0]).events();
    computer.kill_with_hosts();
    assert!(is_alive(&computer.pids("child")[0]));

    computer.start(&[]);
    let events = computer.open(&ids[0]).events();
    assert_eq!(events[..shown.len()], shown);
    let seq = |event: &Value| event["seq"].as_u64().unwrap();
    assert!(
        seq(&events[shown.len()]) > seq(&shown[shown.len() - 1]) + 1000,
        "a seq lost to a power cut is not used again"
    );
    assert_cut_and_goes_on(&computer, ids);
}

#[test]
fn shutdown_says_what_it_cuts() {
    let mut computer = Computer::with_agent("--caps resume", "");
    let ids = busy_session(&computer);
    assert_has(&computer.output(&["shutdown"]), &ids[0][..8]);
    computer.start(&[]);
    assert_cut_and_goes_on(&computer, ids);
}

#[test]
fn restart_swaps_the_daemon_in_place() {
    let computer = Computer::with_agent("", "");
    let before = computer.contact();
    // Scripts pass this flag, from when a restart asked first.
    computer.output(&["restart", "--yes"]);

    let after = computer.contact();
    assert_eq!((&after["url"], after["token"] != before["token"]), (&before["url"], true));
}

#[test]
fn restart_when_idle_cuts_nothing() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let prompt = session.prompt(json!([["ask", shell("make")]]));
    let (approval, token) = (computer.next_approval(), computer.contact()["token"].clone());
    computer.api().expect(202, "POST", "/v1/daemon/restart", &json!({"program": BINARY, "whenIdle": true}));

    assert_eq!(computer.answer(&approval, "allow"), 200);
    until("the new daemon", || computer.contact().get("token").filter(|new| **new != token).map(drop));
    assert_eq!(session.ended(&prompt), "end_turn");
}

#[test]
fn a_dropped_stream_resumes_with_no_gap_and_no_repeat() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    session.prompt(json!([["count", 200, 0.002]]));
    let mut seen: Vec<Value> = Vec::new();
    while seen.last().is_none_or(|event| event["type"] != "turn_ended") {
        let last = seen.last().map_or(0.into(), |event| event["seq"].clone());
        let stream =
            computer.api().with("last-event-id", &last.to_string()).stream(&format!("session={}&after=0", session.id));
        for event in stream.take(7) {
            seen.push(event);
            if seen[seen.len() - 1]["type"] == "turn_ended" {
                break;
            }
        }
    }
    assert_eq!(seen, session.events()[..seen.len()]);
    assert_eq!(said(&seen), counted(200));
}

#[test]
fn a_cursor_from_another_database_is_refused() {
    let computer = Computer::with_agent("", "");
    let store = computer.api().get("/v1/daemon")["store"].clone();
    assert_eq!(
        computer.api().send("GET", &format!("/v1/stream?store={}", text(&store)), b"").headers()["longleash-store"],
        text(&store)
    );
    assert_has(&computer.api().refusal(409, "GET", "/v1/stream?store=other", &Value::Null), "another database");
}

#[test]
fn a_viewer_that_never_reads_holds_nobody_up() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let _stalled = computer.api().stream(&format!("session={}", session.id));
    assert_eq!(session.turn(Value::Array(vec![json!(["big", 1_000_000]); 12])), "end_turn");
    assert_eq!(session.said().len(), 12_000_000);
}

#[test]
fn what_cannot_be_stored_is_refused_and_has_no_effect() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let prompt = session.prompt(json!([["ask", shell("make")]]));
    let approval = computer.next_approval();
    let db = rusqlite::Connection::open(computer.home.join("longleash.db")).unwrap();
    db.execute_batch("CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ROLLBACK, 'no room'); END")
        .unwrap();
    assert_eq!(computer.answer(&approval, "allow"), 503);
    assert_has(&computer.api().refusal(503, "POST", &session.path("/prompts"), &json!({"text": "lost"})), "no room");

    db.execute_batch("DROP TRIGGER full").unwrap();
    assert_eq!(computer.answer(&approval, "deny"), 200);
    session.ended(&prompt);
    session.turn(json!([]));
    assert_eq!(session.said(), "[reject_once]");
}

#[test]
fn a_signal_during_a_restart_ends_the_daemon_and_its_agents() {
    let computer = Computer::with_agent("--linger", "");
    let (session, daemon) = (computer.session(), computer.contact()["pid"].take());
    session.reaches("idle");
    // The daemon can't close its database while we hold the write lock, so the signal comes before the new daemon.
    let db = rusqlite::Connection::open(computer.home.join("longleash.db")).unwrap();
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    let api = computer.api();
    api.expect(202, "POST", "/v1/daemon/restart", &json!({"program": BINARY, "whenIdle": false}));
    until("it to stop serving", || api.try_send("GET", "/health", b"").err());
    signal(&daemon, nix::sys::signal::Signal::SIGTERM);
    drop(db);
    all_end(&[vec![daemon], computer.pids("started")].concat());
}
