//! Agents that never stop or never listen. Beside each, another session takes a turn, and the daemon's memory is capped.

use serde_json::{Value, json};

use crate::testkit::*;

/// The most that the daemon has had resident.
fn peak_mib(computer: &Computer) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", computer.contact()["pid"])).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}

/// Gives the session that takes `steps`, and how its turn ends.
fn beside_another(computer: &Computer, steps: Value, cap_mib: u64) -> (Session<'_>, String) {
    let (runaway, other) = (computer.session(), computer.session());
    assert_eq!([runaway.turn(json!([])), other.turn(json!([]))], ["end_turn"; 2]);
    let (before, prompt) = (peak_mib(computer), runaway.prompt(steps));
    loop {
        assert_eq!(other.turn(json!([["say", "a"]])), "end_turn");
        if runaway.state()["status"] != "running" {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    let (end, growth) = (runaway.ended(&prompt), peak_mib(computer) - before);
    println!("The daemon grew by {growth} MiB, and the other session took {} turns.", other.said().len());
    assert!(growth < cap_mib, "it grew by {growth} MiB");
    (runaway, end)
}

fn last_notice(computer: &Computer, session: &Session) -> String {
    let page = computer.api().get(&session.path("/transcript?limit=3"));
    let notice = page["events"].as_array().unwrap().iter().rfind(|entry| entry["type"] == "notice");
    text(&notice.unwrap()["message"]).into()
}

#[test]
fn a_flood_without_end_is_ended_at_the_limit() {
    let computer = Computer::with_agent("", "[limits]\noutput_mib = 64");
    let (session, end) = beside_another(&computer, json!([["flood"]]), 32);
    assert_eq!(end, "error");
    assert_has(&last_notice(&computer, &session), "more than 64 MiB in one turn");
    assert_eq!(session.turn(json!([])), "end_turn");
}

#[test]
fn a_flood_holds_up_no_other_session_and_no_cancel() {
    let computer = Computer::with_agent("", "[limits]\ncancel_seconds = 1");
    let (runaway, other) = (computer.session(), computer.session());
    let prompt = runaway.prompt(json!([["flood"]]));
    computer.api().stream(&format!("session={}", runaway.id)).find(|event| event["type"] == "update");
    assert_eq!(other.turn(json!([["count", 100]])), "end_turn");
    runaway.act("cancel");
    assert_eq!(runaway.ended(&prompt), "cancelled");
}

#[test]
fn an_endless_line_is_not_kept() {
    let computer = Computer::with_agent("", "[limits]\noutput_mib = 256");
    let (session, end) = beside_another(&computer, json!([["endless_line"]]), 140);
    assert_eq!(end, "error");
    assert_has(&last_notice(&computer, &session), "more than 256 MiB in one turn");
}

#[test]
fn an_agent_that_never_reads_is_ended() {
    let computer = Computer::with_agent("", "");
    let (session, end) = beside_another(&computer, json!([["deafen"], ["pester"]]), 32);
    assert_eq!(end, "error");
    assert_has(&last_notice(&computer, &session), "stopped reading its stdin");
    assert_eq!(computer.pids("started").iter().filter(|pid| is_alive(pid)).count(), 1);
}

#[test]
fn an_agent_that_closes_its_stdout_and_lives_on_is_ended() {
    let computer = Computer::with_agent("--linger", "");
    let (session, end) = beside_another(&computer, json!([["close_stdout"]]), 32);
    assert_eq!(end, "error");
    assert_has(&last_notice(&computer, &session), "closed its stdout");
    assert_eq!(computer.pids("started").iter().filter(|pid| is_alive(pid)).count(), 1);
}

#[test]
fn output_that_is_repeated_in_300_updates_is_one_entry() {
    let computer = Computer::with_agent("", "");
    let (session, end) = beside_another(&computer, json!([["progress", 300, 1000]]), 32);
    assert_eq!(end, "end_turn");
    let page = computer.api().get(&session.path("/transcript"));
    let outputs = page["events"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|it| it["update"]["content"][0]["content"]["text"].as_str());
    assert_eq!(Vec::from_iter(outputs.map(str::len)), [300_000]);
}
