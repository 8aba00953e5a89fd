//! `longleash claude` from a real shell, with a stand-in for the interface. The interop tests drive the real ones.

use std::fs;

use rexpect::session::{PtySession, spawn_command};
use rustix::termios::{Winsize, tcsetwinsize};
use serde_json::{Value, json};

use crate::testkit::*;

pub fn computer() -> Computer {
    let mut computer = Computer::new();
    let stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/script_interface.py");
    computer.program("bin/claude", &format!("#!/bin/sh\nexec '{}' '{stand_in}' \"$@\"\n", *PYTHON));
    computer.link_program("stty");
    computer.configure(&computer.agent("script", ""));
    computer.start(&[]);
    computer
}

/// An interactive shell, so that job control is real.
pub struct Shell(PtySession);

impl Shell {
    pub fn of(computer: &Computer) -> Self {
        let mut bash = computer.command_of(&find_program("bash"), &["--norc", "--noprofile", "--noediting", "-i"]);
        bash.env("PS1", "shell$ ").env("LONGLEASH", BINARY);
        let mut shell = Self(spawn_command(bash, PATIENCE.as_millis().try_into().ok()).unwrap());
        shell.resize(100, 30);
        shell.sees("shell$ ");
        shell
    }

    fn with_interface(computer: &Computer, args: &str) -> Self {
        let mut shell = Self::of(computer);
        shell.enter(&format!("$LONGLEASH claude {args}"));
        shell.sees("<ready in work>");
        shell
    }

    pub fn enter(&mut self, line: &str) {
        self.0.send_line(line).unwrap();
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> String {
        self.0.exp_string(text).unwrap()
    }

    /// Gives what was printed before the shell's prompt.
    #[track_caller]
    pub fn ends_with_status(&mut self, status: u8) -> String {
        let printed = self.sees("shell$ ");
        self.enter("echo \"[$?]\"");
        self.sees(&format!("[{status}]"));
        self.sees("shell$ ");
        printed
    }

    fn resize(&self, columns: u16, rows: u16) {
        let size = Winsize { ws_col: columns, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(self.0.process().get_file_handle().unwrap(), size).unwrap();
    }
}

/// This is what closing the window does. An interactive shell ignores the SIGTERM that would be sent otherwise.
impl Drop for Shell {
    fn drop(&mut self) {
        let _ = self.0.process_mut().signal(rexpect::process::Signal::SIGHUP);
    }
}

pub fn sessions(computer: &Computer) -> Vec<Value> {
    computer.api().get("/v1/sessions")["sessions"].as_array().unwrap().clone()
}

#[test]
fn every_byte_and_the_size_reach_the_program_unchanged() {
    let computer = computer();
    let mut shell = Shell::with_interface(&computer, "");
    // Ctrl-C, Ctrl-Z, Ctrl-S, Ctrl-D, Enter, a paste and Korean.
    let keys = "\x03\x1a\x13\x04\r\x1b[200~한글\x1b[201~";
    shell.enter(keys);
    shell.sees(&format!("<{}>", data_encoding::HEXLOWER.encode(keys.as_bytes())));
    shell.enter(&"x".repeat(50_000));
    shell.sees(&format!("<{}>", "78".repeat(50_000)));
    shell.enter("size");
    shell.sees("<100x30>");
    shell.resize(61, 17);
    shell.sees("<resized 61x17>");
}

#[test]
fn the_exit_status_and_the_terminals_settings_are_as_without_us() {
    let computer = computer();
    let mut shell = Shell::of(&computer);
    shell.enter("before=$(stty -g)");
    for (line, status) in [("exit 0", 0), ("exit 7", 7), ("die", 137)] {
        shell.enter("$LONGLEASH claude");
        shell.sees("<ready in work>");
        shell.enter(line);
        shell.ends_with_status(status);
        shell.enter("test $before = $(stty -g)");
        shell.ends_with_status(0);
    }
    assert_eq!(sessions(&computer), [Value::Null; 0], "a session in which nothing was said is not kept");
}

#[test]
fn a_suspended_program_gives_the_shell_back_and_the_phone_is_told() {
    let computer = computer();
    let mut shell = Shell::with_interface(&computer, "");
    let session = computer.open(&computer.first_session());
    session.post(json!({"text": "Hello"}));
    assert_eq!(session.state()["terminal"], json!({"obstacle": "starting"}));
    shell.enter("suspend");
    assert_has(&shell.ends_with_status(128 + nix::sys::signal::Signal::SIGTSTP as u8), "Stopped");
    until("the obstacle", || (session.state()["terminal"]["obstacle"] == "suspended").then_some(()));
    assert_has(&computer.output(&["queue"]), "after `fg` in the terminal");
    assert_has(&computer.output(&["sessions"]), "Hello (in a terminal)");
    shell.resize(70, 20);
    shell.enter("fg");
    shell.sees("<back>");
    shell.enter("size");
    shell.sees("<70x20>");
    until("its end", || (session.state()["terminal"]["obstacle"] == "starting").then_some(()));
}

#[test]
fn arguments_are_passed_on_and_a_call_with_no_terminal_starts_nothing() {
    let computer = Computer::new();
    computer.program("first/claude", "#!/bin/sh\nexec longleash claude \"$@\"\n");
    computer.program("bin/claude", "#!/bin/sh\nprintf '[%s]' \"$@\"\nexit 3\n");
    let args = ["--", "--help", "-V", "한 글", "--session", "x"];
    for skipped in 0..3 {
        let args = &args[skipped..if skipped == 0 { 6 } else { 4 }];
        let mut command = computer.command(&[&["claude"], args].concat());
        let output = command.env("PATH", format!("{0}/first:{0}/bin", computer.root.display())).output().unwrap();
        let expected = format!("[{}]", args.join("]["));
        assert_eq!((output.status.code(), String::from_utf8(output.stdout).unwrap()), (Some(3), expected));
    }
    assert_eq!(computer.contact(), Value::Null);
    assert_has(&computer.complaint(&["codex"]), "`codex` is not on your PATH");
    assert_has(&computer.complaint(&["claude", "--session"]), "needs a session's id");
    assert_has(&computer.complaint(&["claude", "--session=abc"]), "needs a terminal");
}

#[test]
fn broken_settings_leave_the_agent_usable() {
    let computer = computer();
    std::fs::write(computer.home.join("config.toml"), "[oops").unwrap();
    let mut shell = Shell::of(&computer);
    shell.enter("$LONGLEASH claude");
    shell.sees("Going on without Longleash.");
    shell.sees("<ready in work>");
}

#[test]
fn the_terminal_outlives_the_daemon_and_only_a_stop_of_its_session_closes_it() {
    let mut computer = computer();
    let mut shell = Shell::with_interface(&computer, "");
    let id = computer.first_session();
    computer.api().expect(200, "PATCH", &format!("/v1/sessions/{id}"), &json!({"title": "Kept"}));
    for way in ["restart", "shutdown", "kill"] {
        match way {
            "kill" => computer.kill(),
            "restart" => drop(computer.output(&["restart"])),
            _ => {
                computer.api().expect(202, "POST", "/v1/daemon/shutdown", &json!({}));
                until("the daemon's end", || computer.contact().is_null().then_some(()));
                computer.kill();
                assert_eq!(computer.output(&["shutdown"]), "No daemon is running.\n");
            }
        }
        shell.enter("size");
        shell.sees("<100x30>");
        if way != "restart" {
            computer.start(&[]);
        }
        let state = computer.open(&id).state();
        assert_eq!((&state["status"], &state["terminal"]), (&json!("idle"), &json!({"obstacle": null})), "{way}");
    }
    computer.output(&["stop", &id]);
    let printed = shell.ends_with_status(143);
    assert_has(&printed, &format!("longleash claude --session {id:.8}"));
    // The program had no chance to turn the mouse off.
    assert_has(&printed, "\x1b[?1003l");
    assert_eq!(computer.open(&id).state()["terminal"], Value::Null);
}

#[test]
fn a_terminal_that_was_stopped_while_suspended_begins_no_new_run() {
    let computer = computer();
    let mut shell = Shell::with_interface(&computer, "");
    let session = computer.open(&computer.first_session());
    computer.api().expect(200, "PATCH", &session.path(""), &json!({"title": "Kept"}));
    shell.enter("suspend");
    shell.sees("shell$ ");
    computer.api().expect(202, "POST", &session.path("/stop"), &json!({}));
    session.reaches("asleep");
    shell.enter("fg");
    assert_has(&shell.ends_with_status(143), &format!("longleash claude --session {:.8}", session.id));
}

#[test]
fn closing_the_window_hangs_up_on_the_program() {
    let computer = computer();
    let shell = Shell::with_interface(&computer, "");
    let session = computer.open(&computer.first_session());
    computer.api().expect(200, "PATCH", &session.path(""), &json!({"title": "Kept"}));
    drop(shell);
    until("the hang-up", || computer.root.join("hung-up").exists().then_some(()));
    session.reaches("asleep");
    assert_eq!(session.state()["attention"], Value::Null);
}

#[test]
fn a_session_opens_in_its_own_folder_and_in_one_terminal_at_a_time() {
    let computer = computer();
    let mut first = Shell::with_interface(&computer, "");
    let session = computer.open(&computer.first_session());
    let id = &session.id;
    computer.api().expect(200, "PATCH", &session.path(""), &json!({"title": "Kept"}));
    computer.api().expect(409, "POST", &session.path("/options"), &json!({"id": "mode", "value": "plan"}));
    let mut second = Shell::of(&computer);
    for (session, cause) in [
        (id.clone(), "open in another terminal"),
        (computer.session().id, "has no interface that Longleash can follow"),
        ("nothing".into(), "No session has an id that starts with"),
    ] {
        second.enter(&format!("$LONGLEASH claude --session {session}"));
        assert_has(&second.ends_with_status(1), cause);
    }
    first.enter("exit 0");
    first.ends_with_status(0);
    second.enter(&format!("cd /; $LONGLEASH claude --session {id:.8}"));
    assert!(!second.sees("<ready in work>").contains(&id[..8]), "our option is not the program's");
    assert_eq!(session.state()["terminal"], json!({"obstacle": null}));
}

#[test]
fn the_phone_is_promised_only_if_the_daemon_can_run_the_agent() {
    let advice_after = |change: &dyn Fn(&mut Computer)| {
        let mut computer = computer();
        let mut shell = Shell::with_interface(&computer, "");
        let path = format!("/v1/sessions/{}", computer.first_session());
        computer.api().expect(200, "PATCH", &path, &json!({"title": "Kept"}));
        change(&mut computer);
        shell.enter("exit 0");
        shell.ends_with_status(0)
    };
    assert_has(&advice_after(&|_| ()), "Go on from your phone");
    assert_has(&advice_after(&Computer::kill), "the daemon doesn't answer");
    for settings in ["", "[agents.claude]\nname = 'Mine'\n"] {
        let advice = advice_after(&|computer| {
            computer.configure(settings);
            fs::remove_file(computer.root.join("bin/claude")).unwrap();
        });
        assert_has(&advice, "`longleash doctor claude` says how to add it");
    }
}
