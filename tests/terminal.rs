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
