//! Keeping the computer awake, with stand-ins for the system's programs.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::testkit::*;

/// Notes its process and arguments, refuses those that match `refused`, and else becomes the command.
fn install_inhibitor(computer: &Computer, name: &str, refused: &str) {
    let script = format!(
        "#!/bin/sh\necho $$ $1 >> \"$HOME/inhibitors\"\ncase $1 in {refused}) echo Access denied >&2; exit 1;; esac\n\
         for command; do :; done\nexec $command\n"
    );
    computer.program(&format!("bin/{name}"), &script);
}

fn draw_from(computer: &Computer, source: &str) {
    computer.program("bin/pmset", &format!("#!/bin/sh\necho \"Now drawing from '{source} Power'\"\n"));
}

fn computer_on(source: &str) -> Computer {
    let computer = Computer::with_server("", "");
    install_inhibitor(&computer, "systemd-inhibit", "none");
    draw_from(&computer, source);
    computer
}

/// The process and first argument of the latest.
fn inhibitor(computer: &Computer) -> (Value, String) {
    let all = fs::read_to_string(computer.root.join("inhibitors")).unwrap();
    let (pid, flag) = all.lines().last().unwrap().split_once(' ').unwrap();
    (pid.parse().unwrap(), flag.into())
}

#[track_caller]
fn comes_to_be_held(computer: &Computer, held: bool) {
    until("the inhibitor", || (computer.api().get("/v1/daemon")["awake"]["held"] == held).then_some(()));
    assert_eq!(is_alive(&inhibitor(computer).0), held);
}

#[track_caller]
fn status_says(computer: &Computer, part: &str) {
    until(part, || computer.output(&["status"]).contains(part).then_some(()));
}

#[test]
fn on_a_battery_it_is_awake_only_while_a_turn_or_the_gate_waits() {
    let computer = computer_on("Battery");
    status_says(&computer, "may sleep");
    assert!(!computer.root.join("inhibitors").exists());
    let call = computer.route("files").begin("wipe");
    let approval = computer.next_approval();
    comes_to_be_held(&computer, true);
    assert_eq!(inhibitor(&computer).1, "--what=idle:sleep");
    computer.answer(&approval, "allow");
    call.join().unwrap().unwrap();
    comes_to_be_held(&computer, false);

    install_inhibitor(&computer, "caffeinate", "none");
    let (session, gate) = (computer.session(), computer.gate("turn"));
    session.prompt(json!([["until", gate]]));
    session.reaches("running");
    comes_to_be_held(&computer, true);
    assert_eq!(inhibitor(&computer).1, "-i");
    open_gate(&gate);
    comes_to_be_held(&computer, false);
}

#[test]
fn on_mains_it_stays_awake_through_a_restart_until_the_set_time_is_up() {
    let computer = computer_on("AC");
    computer.session().turn(json!([]));
    comes_to_be_held(&computer, true);
    let (before, _) = inhibitor(&computer);
    computer.output(&["restart"]);
    comes_to_be_held(&computer, true);
    assert!(!is_alive(&before));

    computer.list_server("", "[awake]\nafter_seconds = 1");
    comes_to_be_held(&computer, false);
}

#[test]
fn on_mains_it_stays_awake_for_a_prompt_that_is_due_within_twelve_hours() {
    let computer = computer_on("AC");
    computer.list_server("", "[awake]\nafter_seconds = 0");
    let session = computer.session();
    session.reaches("idle");
    let in_hours = |hours| jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours);
    status_says(&computer, "may sleep");
    let later = session.post(json!({"text": "later", "notBefore": in_hours(11)}));
    comes_to_be_held(&computer, true);
    let path = session.path(&format!("/prompts/{later}"));
    computer.api().expect(204, "PATCH", &path, &json!({"notBefore": in_hours(13)}));
    comes_to_be_held(&computer, false);
}

#[test]
fn it_lets_go_when_turned_off_and_when_the_daemon_is_killed() {
    let mut computer = computer_on("AC");
    computer.session().prompt(json!([["ask", shell("make")]]));
    comes_to_be_held(&computer, true);
    computer.list_server("", "[awake]\nenabled = false");
    comes_to_be_held(&computer, false);
    status_says(&computer, "turned off");

    computer.list_server("", "");
    comes_to_be_held(&computer, true);
    computer.kill();
    until("its end", || (!is_alive(&inhibitor(&computer).0)).then_some(()));
}

#[test]
fn a_missing_refusing_or_ended_inhibitor_is_reported_and_turns_go_on() {
    let computer = Computer::with_agent("", "");
    draw_from(&computer, "AC");
    let session = computer.session();
    let during_a_turn = |part: &str| {
        let prompt = session.prompt(json!([["ask", shell("make")]]));
        let approval = computer.next_approval();
        status_says(&computer, part);
        computer.answer(&approval, "allow");
        assert_eq!(session.ended(&prompt), "end_turn");
    };
    during_a_turn("is not on the daemon's PATH");
    install_inhibitor(&computer, "systemd-inhibit", "*");
    during_a_turn("not being kept awake: `systemd-inhibit` failed: Access denied");
    install_inhibitor(&computer, "systemd-inhibit", "*sleep");
    during_a_turn("kept awake, but only idling is held off");

    signal(&inhibitor(&computer).0, Signal::SIGKILL);
    status_says(&computer, "`systemd-inhibit` was ended");
}
