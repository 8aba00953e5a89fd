//! A turn outlives the daemon, and nothing outlives it for good.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::testkit::*;

/// A session whose agent has left a command running, and now waits for the gate "go".
fn waiting_session(computer: &Computer, afterwards: Value) -> [String; 3] {
    let session = computer.session();
    let first = [json!(["child"]), json!(["say", "a"]), json!(["until", computer.gate("go")])];
    let turn = session.prompt([&first, afterwards.as_array().unwrap().as_slice()].concat().into());
    session.says("a");
    [session.id.clone(), turn, session.prompt(json!([["say", "next"]]))]
}

fn everything(computer: &Computer) -> Vec<Value> {
    [computer.hosts(), computer.pids("started"), computer.pids("child")].concat()
}

fn assert_no_files_are_left(computer: &Computer) {
    until("the hosts' files to go", || (fs::read_dir(computer.home.join("hosts")).unwrap().count() == 0).then_some(()));
}

#[test]
fn a_turn_its_approval_and_its_queue_go_on_through_a_restart_and_a_crash() {
    let mut computer = Computer::with_agent("", "");
    let [id, turn, queued] = waiting_session(&computer, json!([["count", 400, 0.005], ["ask", shell("make")]]));
    open_gate(&computer.gate("go"));
    computer.output(&["restart"]);
    computer.crash();
    let approval = computer.next_approval();
    computer.output(&["restart"]);
    computer.crash();

    assert_eq!(computer.approvals(), std::slice::from_ref(&approval));
    assert_eq!(computer.answer(&approval, "allow"), 200);
    let session = computer.open(&id);
    assert_eq!([session.ended(&turn), session.ended(&queued)], ["end_turn"; 2]);
    assert_eq!(session.said(), format!("a{}[allow_once]next", counted(400)));
    assert_eq!(Vec::from_iter(everything(&computer).iter().map(is_alive)), [true; 3]);
    assert_has(&computer.api().get(&session.path("/trace")).to_string(), "next");
    assert_eq!(session.events_of("notice"), [Value::Null; 0]);
}

#[test]
fn an_upgrade_in_mid_turn_keeps_the_old_builds_host() {
    let mut computer = Computer::new();
    computer.configure(&computer.agent("script", ""));
    let (installed, old) = (computer.root.join("longleash"), env!("CARGO_PKG_VERSION"));
    let install = |file: &std::path::Path| {
        let copy = r#"cp "$0" "$1.new" && chmod 755 "$1.new" && mv "$1.new" "$1""#;
        assert!(
            std::process::Command::new("/bin/sh")
                .args(["-c", copy])
                .args([file, &installed])
                .status()
                .unwrap()
                .success()
        );
    };
    install(BINARY.as_ref());
    computer.start_as(computer.command_of(&installed, &["serve"]));
    let [id, turn, queued] = waiting_session(&computer, json!([["ask", shell("make")]]));

    // Compiling a second time would take minutes, so the new build is this one with another version written into it.
    let (mut build, new) = (fs::read(BINARY).unwrap(), old.replacen('0', "9", 1));
    for place in Vec::from_iter(memchr::memmem::find_iter(&build, old)) {
        build[place..place + old.len()].copy_from_slice(new.as_bytes());
    }
    fs::write(computer.root.join("build"), build).unwrap();
    if cfg!(target_os = "macos") {
        let signed =
            std::process::Command::new("codesign").args(["-fs", "-"]).arg(computer.root.join("build")).status();
        assert!(signed.unwrap().success());
    }
    install(&computer.root.join("build"));
    let session = computer.open(&id);
    // Until the restart, the old daemon starts hosts of the new build.
    assert_eq!(computer.session().turn(json!([])), "end_turn");
    assert!(computer.command_of(&installed, &["restart"]).output().unwrap().status.success());
    assert_eq!(computer.contact()["version"], new);

    open_gate(&computer.gate("go"));
    computer.answer(&computer.next_approval(), "allow");
    assert_eq!([session.ended(&turn), session.ended(&queued)], ["end_turn"; 2]);
    assert_eq!((session.said().as_str(), computer.pids("started").len()), ("a[allow_once]next", 2));
}

#[test]
fn more_output_than_a_host_keeps_makes_the_agent_wait_and_none_is_dropped() {
    let mut computer = Computer::with_agent("", "");
    let big = |count| vec![json!(["big", 1_000_000]); count];
    let [id, turn, _] =
        waiting_session(&computer, [big(8), vec![json!(["sh", "touch full"])], big(12)].concat().into());
    computer.kill();
    open_gate(&computer.gate("go"));
    until("the host to fill up", || computer.work.join("full").exists().then_some(()));

    computer.start(&[]);
    assert_eq!(computer.open(&id).ended(&turn), "end_turn");
    assert_eq!(computer.open(&id).said().trim_end_matches("next").len(), 20_000_001);
}

#[test]
fn a_turn_that_ends_and_an_agent_that_dies_in_an_outage_are_recorded_and_the_queue_runs_on() {
    let mut computer = Computer::with_agent("", "");
    let [id, turn, queued] = waiting_session(&computer, json!([["say", "b"], ["late", "c"]]));
    computer.kill();
    open_gate(&computer.gate("go"));
    let trace_of_host = || {
        use std::io::{Read, Write};
        let socket = fs::read_dir(computer.home.join("hosts")).unwrap().next().unwrap().unwrap().path();
        let (mut host, mut trace) = (std::os::unix::net::UnixStream::connect(socket).unwrap(), String::new());
        host.write_all(b"\"Trace\"\n").and_then(|()| host.read_to_string(&mut trace)).unwrap();
        trace
    };
    until("the turn to end", || trace_of_host().contains("end_turn").then_some(()));
    signal(&computer.pids("started")[0], Signal::SIGKILL);
    all_end(&everything(&computer));

    computer.start(&[]);
    let session = computer.open(&id);
    assert_eq!([session.ended(&turn), session.ended(&queued)], ["end_turn"; 2]);
    assert_has(&session.notice("agent_exited"), "SIGKILL");
    assert!(session.said().starts_with("ab") && session.said().ends_with("next"));
}

#[test]
fn an_agent_that_dies_in_mid_turn_in_an_outage_fails_that_turn_with_its_last_words() {
    let mut computer = Computer::with_agent("", "");
    let [id, turn, queued] = waiting_session(&computer, json!([["say", "b"], ["stderr", "out of luck"], ["exit", 3]]));
    computer.kill();
    open_gate(&computer.gate("go"));
    all_end(&everything(&computer));

    computer.start(&[]);
    let session = computer.open(&id);
    assert_eq!((&session.state()["status"], session.queue()), (&json!("failed"), vec![(queued, true)]));
    assert_eq!([session.ended(&turn), session.said()], ["error", "ab"]);
    assert_has(&session.notice("agent_exited"), "out of luck");
    assert_has(&computer.api().get(&session.path("/trace")).to_string(), "out of luck");
    assert_no_files_are_left(&computer);
}

#[test]
fn an_answer_that_a_crash_kept_from_the_agent_is_sent_once_and_a_lost_form_is_asked_again() {
    let mut computer = Computer::with_agent("", "");
    let form =
        json!({"mode": "form", "message": "Key?", "requestedSchema": {"properties": {"key": {"type": "string"}}}});
    let call =
        json!({"toolCallId": "big", "kind": "execute", "rawInput": {"command": "make", "x": "x".repeat(900_000)}});
    let session = computer.session();
    let (id, turn) =
        (session.id.clone(), session.prompt(json!([["post", "big", call], ["call", "elicitation/create", form]])));
    let asked = until("both requests", || Some(computer.approvals()).filter(|asked| asked.len() == 2));
    // The stopped host reads nothing, so the large answer fills the socket, and the form's stays behind it.
    let host = computer.hosts().remove(0);
    signal(&host, Signal::SIGSTOP);
    assert_eq!(computer.answer(&asked[0], "allow"), 200);
    assert_eq!(computer.reply(&asked[1], json!({"decision": "allow", "content": {"key": "first-hunter2"}})), 200);
    computer.crash();
    signal(&host, Signal::SIGCONT);

    let again = computer.next_approval();
    assert_eq!(again["question"], asked[1]["question"]);
    computer.reply(&again, json!({"decision": "allow", "content": {"key": "second-hunter2"}}));
    assert_eq!(computer.open(&id).ended(&turn), "end_turn");
    assert_eq!(computer.pids("answered"), [json!({"action": "accept", "content": {"key": "second-hunter2"}})]);
    assert_eq!(computer.journal().iter().filter(|entry| entry["id"] == "big").count(), 1);
    for file in ["longleash.db", "longleash.db-wal"] {
        assert_eq!(memchr::memmem::find(&fs::read(computer.home.join(file)).unwrap(), b"hunter2"), None);
    }
}

#[test]
fn a_request_after_a_crash_is_shown_with_what_the_agent_said_of_its_call_before() {
    let mut computer = Computer::with_agent("", "");
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "c", "kind": "execute", "rawInput": {"command": "make all"}});
    let session = computer.session();
    session
        .prompt(json!([["update", call], ["say", "a"], ["until", computer.gate("go")], ["ask", {"toolCallId": "c"}]]));
    session.says("a");
    computer.crash();
    open_gate(&computer.gate("go"));
    assert_eq!(computer.next_approval()["toolCall"]["rawInput"]["command"], "make all");
}

#[test]
fn a_session_that_waited_for_a_place_still_waits_and_then_runs() {
    let mut computer = Computer::with_agent("", "[limits]\nlive_agents = 1");
    let [first, ..] = waiting_session(&computer, json!([]));
    let waiting = computer.session();
    let (id, turn) = (waiting.id.clone(), waiting.prompt(json!([["say", "mine"]])));
    computer.crash();
    computer.open(&id).notice("waiting_for_slot");
    assert_eq!(computer.pids("started").len(), 1);

    computer.open(&first).act("stop");
    assert_eq!(computer.open(&id).ended(&turn), "end_turn");
}

#[test]
fn a_stop_a_shutdown_and_ctrl_c_end_everything_also_after_a_restart() {
    for way in ["stop", "shutdown", "ctrl-c", "shutdown after a crash"] {
        let mut computer = Computer::with_agent("--linger", "");
        let [id, turn, _] = waiting_session(&computer, json!([]));
        computer.output(&["restart"]);
        let (pids, daemon) = (everything(&computer), computer.contact()["pid"].take());
        match way {
            "stop" => drop(computer.output(&["stop", &id])),
            "ctrl-c" => signal(&daemon, Signal::SIGINT),
            "shutdown" => drop(computer.output(&["shutdown"])),
            _ => {
                computer.kill();
                assert_has(&computer.output(&["shutdown"]), "now ended: 1");
            }
        }
        all_end(&pids);
        if way != "stop" {
            all_end(&[daemon]);
            computer.start(&[]);
        }
        assert_eq!(computer.open(&id).ended(&turn), if way == "stop" { "cancelled" } else { "interrupted" }, "{way}");
        assert_no_files_are_left(&computer);
        let host = nix::unistd::Pid::from_raw(pids[0].as_i64().unwrap() as i32);
        until("the host to be reaped", || (way != "stop" || nix::sys::signal::kill(host, None).is_err()).then_some(()));
    }
}

#[test]
fn an_agent_whose_daemon_stays_away_is_ended_and_its_output_is_kept() {
    let mut computer = Computer::with_agent("--linger", "[limits]\nwithout_daemon_seconds = 1");
    let [id, turn, queued] = waiting_session(&computer, json!([]));
    computer.kill();
    all_end(&everything(&computer));

    computer.start(&[]);
    let session = computer.open(&id);
    assert_eq!((&session.state()["status"], session.queue()), (&json!("asleep"), vec![(queued, true)]));
    assert_eq!([session.ended(&turn), session.said()], ["interrupted", "a"]);
}

#[test]
fn an_agent_whose_home_is_deleted_is_ended() {
    let mut computer = Computer::with_agent("--linger", "");
    waiting_session(&computer, json!([]));
    let pids = everything(&computer);
    computer.kill();
    fs::remove_dir_all(&computer.home).unwrap();
    all_end(&pids);
    assert!(!computer.home.exists());
}

#[test]
fn a_host_that_is_killed_or_hangs_takes_its_agent_with_it() {
    for fault in [Signal::SIGKILL, Signal::SIGSTOP] {
        let computer = Computer::with_agent("--linger", "");
        let [id, turn, _] = waiting_session(&computer, json!([]));
        let (session, pids) = (computer.open(&id), everything(&computer));
        signal(&pids[0], fault);
        if fault == Signal::SIGSTOP {
            computer.output(&["restart"]);
            session.act("stop");
            assert_eq!(session.ended(&turn), "cancelled");
        } else {
            assert_eq!(session.ended(&turn), "error");
            assert_has(&session.notice("agent_exited"), "`longleash host`");
        }
        assert!(!pids.iter().any(is_alive));
        assert_eq!(session.turn(json!([])), "end_turn");
    }
}

#[test]
fn a_home_may_be_deeper_than_a_sockets_address_is_long() {
    let mut computer = Computer::new();
    computer.home = computer.root.join("deep".repeat(40));
    fs::create_dir(&computer.home).unwrap();
    computer.configure(&computer.agent("script", ""));
    computer.start(&[]);
    let [id, turn, _] = waiting_session(&computer, json!([]));
    computer.crash();
    open_gate(&computer.gate("go"));
    assert_eq!(computer.open(&id).ended(&turn), "end_turn");
}

#[test]
fn a_daemon_that_an_agents_command_started_is_not_ended_with_that_agent() {
    let mut computer = Computer::with_agent("", "");
    let [other, turn, _] = waiting_session(&computer, json!([]));
    let starter = computer.session();
    let id = starter.id.clone();
    starter.prompt(json!([["say", "a"], ["until", computer.gate("start")], ["sh", format!("'{BINARY}' serve")]]));
    starter.says("a");
    let first = computer.contact()["pid"].take();
    computer.kill();
    open_gate(&computer.gate("start"));
    until("the new daemon", || (computer.contact()["pid"] != first).then_some(()));

    computer.open(&id).act("stop");
    computer.open(&id).reaches("asleep");
    open_gate(&computer.gate("go"));
    assert_eq!(computer.open(&other).ended(&turn), "end_turn");
}
