//! The conversation, in a real terminal.

use rexpect::session::{PtySession, spawn_command};
use serde_json::json;

use crate::testkit::*;

fn terminal(computer: &Computer, args: &[&str]) -> PtySession {
    spawn_command(computer.command(args), PATIENCE.as_millis().try_into().ok()).unwrap()
}

#[test]
fn a_person_prompts_approves_and_follows_up() {
    let computer = Computer::with_agent("", "");
    let mut terminal = terminal(&computer, &["run", "script"]);
    terminal.exp_string("> ").unwrap();
    terminal.send_line(&script(json!([["ask", shell("make deploy")]]))).unwrap();
    terminal.exp_string("y allows").unwrap();
    // An answer within the first half second is turned down, so this one may take a few tries.
    loop {
        terminal.send_line("y").unwrap();
        if terminal.exp_regex("only just appeared|allow_once").unwrap().1 == "allow_once" {
            break;
        }
    }
    terminal.send_line("and now?").unwrap();
    terminal.exp_string("ok\r\n").unwrap();
    terminal.send_line("/quit").unwrap();
    assert_has(&terminal.exp_eof().unwrap(), "longleash attach");
}

#[test]
fn closing_the_terminal_cancels_nothing_and_attach_returns() {
    let computer = Computer::with_agent("", "");
    let mut first =
        terminal(&computer, &["run", "script", &script(json!([["say", "Before.\n"], ["ask", shell("make")]]))]);
    first.exp_string("y allows").unwrap();
    drop(first);

    let mut second = terminal(&computer, &["attach"]);
    for expected in ["Before.\r\n", "Run a command?", "y allows"] {
        second.exp_string(expected).unwrap();
    }
    assert_eq!(computer.answer(&computer.next_approval(), "deny"), 200);
    second.exp_string("[reject_once]").unwrap();
}

#[test]
fn pair_offers_the_ways_in_and_changes_nothing_without_an_answer() {
    let computer = Computer::with_agent("", "");
    for (answer, is_saved) in [("", false), ("4", true)] {
        let mut terminal = terminal(&computer, &["pair"]);
        terminal.exp_string("Which?").unwrap();
        terminal.send_line(answer).unwrap();
        terminal.exp_eof().unwrap();
        assert_eq!(
            std::fs::read_to_string(computer.home.join("config.toml")).unwrap().contains("lan = true"),
            is_saved
        );
    }
}

#[test]
fn a_commands_streamed_output_is_shown_under_it() {
    let computer = Computer::with_agent("", "");
    let steps = json!([
        ["update", {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Count"}],
        ["update", printed("t", "\u{1b}[31mfir")],
        ["update", printed("t", "st\u{1b}[0m\nsec")],
        ["update", printed("t", "ond\n")],
        ["update", {"sessionUpdate": "tool_call_update", "toolCallId": "t", "status": "completed"}],
    ]);
    let mut terminal = terminal(&computer, &["run", "script", &script(steps)]);
    for expected in ["first", "second"] {
        terminal.exp_string(expected).unwrap();
    }
}

#[test]
fn a_joined_message_and_a_turn_that_the_agent_began_are_shown_live_and_later() {
    let computer = Computer::with_agent("--caps steer", "");
    let gate = computer.gate("end");
    let steps = json!([["say", "Working\n"], ["until", gate], background(&gate, json!(["say", "Late\n"]))]);
    let mut live = terminal(&computer, &["run", "script", &script(steps)]);
    live.exp_string("Working\r\n").unwrap();
    live.send_line("/steer Also the docs").unwrap();
    live.exp_string("(joined the turn)").unwrap();
    open_gate(&gate);
    for expected in ["done", "went on by itself", "Late\r\n", "done"] {
        live.exp_string(expected).unwrap();
    }
    let mut later = terminal(&computer, &["attach"]);
    for expected in ["Also the docs", "(joined the turn)", "went on by itself", "Late\r\n"] {
        later.exp_string(expected).unwrap();
    }
}

#[test]
fn a_person_resumes_sends_later_and_takes_that_back() {
    let computer = Computer::with_agent("", "");
    let mut terminal = terminal(&computer, &["run", "script", &script(json!([["exit", 3]]))]);
    terminal.exp_string("/resume goes on").unwrap();
    let session = computer.open(&computer.first_session());
    let mut enter = |line: &str, expected: &str| {
        terminal.send_line(line).unwrap();
        terminal.exp_string(expected).unwrap();
    };
    enter("/resume 2h", "resumes at");
    enter(&format!("/queue remove {}", session.queue()[0].0), "Removed");
    enter("/dismiss", "> ");
    until("the dismissal", || session.events_of("attention_dismissed").pop());
    enter("/later Hello", "is no time");
    enter("/later 1d Hello", "waits until");
    let (id, _) = session.queue().remove(0);
    enter(&format!("/queue edit {id} Goodbye"), "Changed");
    enter("/queue", "RUNS");
    enter(&format!("/queue at {id} now"), "ok\r\n");
    assert_eq!((session.ended(&id).as_str(), session.queue()), ("end_turn", vec![]));
}

#[test]
fn run_and_attach_follow_a_turn_through_a_restart_and_a_crash() {
    let mut computer = Computer::with_agent("", "");
    let [first, second] = ["first", "second"].map(|name| computer.gate(name));
    let steps = json!([["count", 2], ["say", "\n"], ["until", first], ["say", "b\n"], ["until", second], ["count", 3]]);
    let run = computer.spawn(&["run", "script", &script(steps)], "");
    let id = computer.first_session();
    computer.open(&id).says("0 1 \n");
    let mut attached = terminal(&computer, &["attach"]);
    attached.exp_string("0 1\r\n").unwrap();
    computer.output(&["restart"]);
    open_gate(&first);
    let mut shown = attached.exp_string("b\r\n").unwrap();
    // `run` starts the next daemon itself.
    computer.kill();
    open_gate(&second);
    let ran = finish(run);
    assert_eq!((ran.succeeded, ran.stdout.as_str()), (true, "0 1 \nb\n0 1 2 \n"), "{}", ran.stderr);
    shown += &attached.exp_string("done").unwrap();
    assert_eq!((shown.matches("0 1").count(), shown.matches("b\r\n").count()), (1, 0), "{shown}");
}
