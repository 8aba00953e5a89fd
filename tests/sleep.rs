//! Stopping, sleeping and waking.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::testkit::*;

fn stop_and_wake(session: &Session) {
    session.act("stop");
    session.reaches("asleep");
    assert_eq!(session.turn(json!([["say", "b"]])), "end_turn");
}

fn ways_opened(session: &Session) -> Vec<Value> {
    session.events_of("run_started").iter().map(|run| run["opened"].clone()).collect()
}

#[test]
fn stop_leaves_no_process_even_one_that_resists() {
    let computer = Computer::with_agent("--linger --ignore-cancel", "");
    let session = computer.session();
    let prompt = session.prompt(json!([["child"], ["say", "a"], ["sleep", 600]]));
    session.says("a");
    assert_eq!(computer.json(&["stop", &session.id[..6]])["status"], "asleep");
    assert_eq!(session.ended(&prompt), "cancelled");
    assert_eq!([computer.pids("started"), computer.pids("child")].map(|pids| is_alive(&pids[0])), [false; 2]);
}

#[test]
fn an_agent_wakes_by_the_first_advertised_way_that_works() {
    for (flags, way) in [
        ("--caps load,resume", "resume"),
        ("--caps load", "load"),
        ("--caps load,resume --quirk broken-resume", "load"),
        ("--caps resume --quirk broken-resume", "new"),
    ] {
        let computer = Computer::with_agent(flags, "");
        let session = computer.session();
        session.turn(json!([["say", "a"]]));
        stop_and_wake(&session);
        assert_eq!((ways_opened(&session), session.said()), (vec![json!("new"), json!(way)], "ab".into()), "{flags}");
        match way {
            "new" => assert_has(&session.notice("context_lost"), "no such session"),
            _ => assert_eq!(session.events_of("notice"), [Value::Null; 0]),
        }
    }
}

#[test]
fn a_resume_that_hangs_does_not_end_the_session_for_good() {
    let computer = Computer::with_agent("--caps resume,load --quirk stuck-resume", "[limits]\nstart_seconds = 5");
    let session = computer.session();
    session.turn(json!([["say", "a"]]));
    stop_and_wake(&session);
    assert_eq!(ways_opened(&session), ["new", "load"]);
    assert!(!is_alive(&computer.pids("started")[1]));
}

#[test]
fn the_chosen_mode_is_selected_again_after_a_wake() {
    for (flags, id, method, field) in [
        ("", "mode", "session/set_mode", "modeId"),
        ("--quirk mode-option", "manner", "session/set_config_option", "value"),
    ] {
        let computer = Computer::with_agent(&format!("--caps resume {flags}"), "mode = 'auto'");
        let session = computer.session();
        session.reaches("idle");
        let choose =
            |value| computer.api().call("POST", &session.path("/options"), &json!({"id": id, "value": value})).0;
        assert_eq!([choose("reckless"), choose("careful")], [422, 202]);
        until("the mode", || (session.state()["options"][0]["value"] == "careful").then_some(()));

        stop_and_wake(&session);
        let selected: Vec<_> = computer.received(method).iter().map(|params| params[field].clone()).collect();
        assert_eq!(selected, ["auto", "careful", "careful"]);
    }
}

#[test]
fn an_idle_agent_sleeps_but_not_while_its_command_runs() {
    let computer = Computer::with_agent("--caps resume", "[limits]\nidle_seconds = 1");
    let session = computer.session();
    session.turn(json!([["child"]]));
    let command = &computer.pids("child")[0];
    assert_has(&session.notice("kept_awake"), &format!("sleep (pid {command})"));
    assert!(is_alive(command));

    signal(command, Signal::SIGKILL);
    session.reaches("asleep");
    assert!(!computer.pids("started").iter().any(is_alive));
}

#[test]
fn at_the_limit_the_longest_idle_agent_sleeps() {
    let computer = Computer::with_agent("", "[limits]\nlive_agents = 2");
    let [first, second] = [(); 2].map(|()| computer.session());
    second.turn(json!([]));
    first.turn(json!([]));
    computer.session().reaches("idle");
    second.reaches("asleep");
    assert_eq!(first.state()["status"], "idle");
}

#[test]
fn at_the_limit_with_none_idle_the_new_one_waits() {
    let computer = Computer::with_agent("", "[limits]\nlive_agents = 1");
    let (busy, gate) = (computer.session(), computer.gate("busy"));
    busy.prompt(json!([["until", gate]]));
    busy.reaches("running");
    let (given_up, patient) = (computer.session(), computer.session());
    let prompt = patient.prompt(json!([]));
    assert_has(&patient.notice("waiting_for_slot"), "live_agents");
    given_up.act("stop");
    given_up.reaches("asleep");
    assert_eq!(computer.pids("started").len(), 1);

    open_gate(&gate);
    assert_eq!(patient.ended(&prompt), "end_turn");
}

#[test]
fn a_shutdown_names_the_commands_that_it_ends() {
    let mut computer = Computer::with_agent("", "");
    let id = computer.session().id;
    computer.open(&id).turn(json!([["child"]]));
    computer.output(&["shutdown"]);
    computer.start(&[]);
    assert_has(&computer.open(&id).notice("processes_ended"), &format!("sleep (pid {})", computer.pids("child")[0]));
}
