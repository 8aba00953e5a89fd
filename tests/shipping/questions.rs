//! What `longleash ship` asks at a terminal.

use rexpect::session::spawn_command;

use super::*;

#[test]
fn a_terminal_asks_before_each_step_and_the_default_is_no() {
    let computer = project("");
    computer.set_project("check = 'echo 2 tests are red; false'", "");
    let session = worked(&computer, "echo agent > b");
    let answer = |answers: &[(&str, &str)], end: &str| {
        let patience = PATIENCE.as_millis().try_into().ok();
        let mut ship = spawn_command(computer.command(&["ship", &session.id, "--merge"]), patience).unwrap();
        for (question, answer) in answers {
            ship.exp_string(question).unwrap();
            ship.send_line(answer).unwrap();
        }
        assert_has(&ship.exp_eof().unwrap(), end);
    };
    answer(&[("Go on?", "")], "Nothing was done.");
    answer(&[("Go on?", "y"), ("Go on anyway?", "")], "It was not shipped.");
    assert_eq!(computer.read("b"), "b\n");
    answer(&[("Go on?", "y"), ("Go on anyway?", "y")], "Merged into main");
    assert_eq!(computer.read("b"), "agent\n");

    session.change("echo again > b", &[]);
    computer.sh("echo user > b; git commit -qam user");
    answer(&[("Go on?", "y"), ("Have the agent resolve this?", "y")], "The agent has been asked.");
    assert_has(text(&session.events_of("prompt").pop().unwrap()["text"]), "`git merge main`");
}
