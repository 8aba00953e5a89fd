//! What the screen of a terminal shows in `longleash run`, and what its keys do.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::testkit::*;

/// The screen is tall, so that nothing scrolls off it.
const ROWS: u16 = 300;
const COLUMNS: u16 = 60;

struct Terminal {
    pty: Arc<File>,
    child: Child,
    written: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    fn open(computer: &Computer, args: &[&str]) -> Self {
        let ends = openpty(&Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        // Unlike the originals, the copies are not inherited.
        let [pty, tty] = [ends.master, ends.slave].map(|end| File::from(end.try_clone().unwrap()));
        let mut command = computer.command(args);
        command.stdin(tty.try_clone().unwrap()).stdout(tty.try_clone().unwrap()).stderr(tty);
        // Ctrl-Z stops a whole process group, which must not be the tests' own.
        let child = command.process_group(0).spawn().unwrap();
        let it = Self { pty: Arc::new(pty), child, written: Arc::default() };
        let (pty, written) = (it.pty.clone(), it.written.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = (&*pty).read(&mut bytes) {
                written.lock().unwrap().extend(&bytes[..count]);
            }
        });
        it.ends_with("\n>");
        it
    }

    fn press(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    /// Has the scripted agent take these steps, with a prompt that is pasted in.
    fn prompt(&self, steps: Value) {
        self.press(&format!("\x1b[200~{}\x1b[201~\r", script(steps)));
    }

    fn screen(&self) -> String {
        let [rows, columns] = [ROWS, COLUMNS].map(|size| NonZeroU16::new(size).unwrap());
        let mut parser = vt100::Parser::new(rows, columns, 0);
        parser.process(&self.written.lock().unwrap());
        Vec::from_iter(parser.screen().contents().lines().map(str::trim_end)).join("\n")
    }

    #[track_caller]
    fn wait(&self, what: &str, is_there: impl Fn(&str) -> bool) -> String {
        let began = Instant::now();
        loop {
            let screen = self.screen();
            if is_there(&screen) {
                return screen;
            }
            assert!(began.elapsed() < PATIENCE, "{what:?} is not on the screen:\n{screen}");
            std::thread::sleep(PATIENCE / 1000);
        }
    }

    #[track_caller]
    fn shows(&self, text: &str) -> String {
        self.wait(text, |screen| screen.contains(text))
    }

    #[track_caller]
    fn ends_with(&self, text: &str) -> String {
        self.wait(text, |screen| screen.trim_end().ends_with(text))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A terminal on a new session, which the test can also prompt as the phone would.
fn attached(computer: &Computer) -> (Session<'_>, Terminal) {
    let session = computer.session();
    session.reaches("idle");
    (session, Terminal::open(computer, &["attach"]))
}

fn last_prompt(session: &Session, count: usize) -> Value {
    until("the prompt", || session.events_of("prompt").get(count - 1).map(|event| event["text"].clone()))
}

#[test]
fn escape_cancels_the_turn_and_keeps_the_line_while_other_sequences_edit_it() {
    let computer = Computer::with_agent("", "");
    let (session, terminal) = attached(&computer);
    let [first, never] = ["first", "never"].map(|name| computer.gate(name));
    let turn = session.prompt(json!([["say", "One\n"], ["until", first], ["say", "Two\n"], ["until", never]]));
    terminal.shows("\nOne\n");
    // The left arrow, and then Alt-B, which goes back a word.
    terminal.press("한글 half tped\x1b[D\x1b[D\x1b[Dy\x1bbor ");
    terminal.ends_with("> 한글 half or typed");
    open_gate(&first);
    terminal.ends_with("One\nTwo\n> 한글 half or typed");
    assert_eq!(session.state()["status"], "running");

    terminal.press("\x1b");
    terminal.ends_with("── cancelled\n> 한글 half or typed");
    assert_eq!(session.ended(&turn), "cancelled");
    terminal.press("\x1b\r\r");
    assert_eq!(last_prompt(&session, 2), "한글 half or \ntyped");
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_the_job_goes_on() {
    let computer = Computer::with_agent("", "");
    let (session, terminal) = attached(&computer);
    let pid = Pid::from_raw(terminal.child.id() as i32);
    let is_raw = || !tcgetattr(&*terminal.pty).unwrap().local_flags.contains(LocalFlags::ICANON);
    terminal.press("kept\x1a");
    assert_eq!(waitpid(pid, Some(WaitPidFlag::WUNTRACED)), Ok(WaitStatus::Stopped(pid, Signal::SIGTSTP)));
    assert!(!is_raw());
    kill(pid, Signal::SIGCONT).unwrap();
    until("raw mode", || is_raw().then_some(()));
    terminal.press(" line\r");
    assert_eq!(last_prompt(&session, 1), "kept line");
}

#[test]
fn a_prompt_is_shown_once_above_its_answer_and_can_be_recalled() {
    let computer = Computer::with_agent("", "");
    let terminal = Terminal::open(&computer, &["run", "script", "First words"]);
    terminal.ends_with("\nok\n── done\n>");
    let (session, gate) = (computer.open(&computer.first_session()), computer.gate("end"));
    terminal.press("Second words\r");
    terminal.ends_with("› Second words\nok\n── done\n>");
    terminal.prompt(json!([["say", "Busy\n"], ["until", gate]]));
    terminal.shows("\nBusy\n");
    terminal.press("Third words\r");
    terminal.shows("Queued.");
    open_gate(&gate);
    let screen = terminal.ends_with("› Third words\nok\n── done\n>");
    assert_eq!(screen.matches(" words").count(), 3, "{screen}");

    terminal.press("draft\x1b[A\x1b[B!");
    terminal.ends_with("> draft!");
    terminal.press("\x1b[A again\r");
    assert_eq!(last_prompt(&session, 5), "Third words again");
}

#[test]
fn answers_output_edits_and_plans_are_rendered_and_stay_text() {
    let computer = Computer::with_agent("", "");
    let (session, terminal) = attached(&computer);
    let plan = |first: &str, second: &str| {
        let entries = json!([{"content": "Build", "status": first}, {"content": "Test", "status": second}]);
        json!(["update", {"sessionUpdate": "plan", "entries": entries}])
    };
    let call = |title: &str, status: &str, content: Value| {
        let call = json!({"sessionUpdate": "tool_call", "toolCallId": title, "title": title, "status": status, "content": [content]});
        json!(["update", call])
    };
    let output: String = (1..=100).map(|line| format!("line {line}\n")).collect();
    let output = format!("```\n{output}10%\r  \x1b[31merror\x1b]0;title\x07\n```");
    session.turn(json!([
        plan("in_progress", "pending"),
        plan("in_progress", "pending"),
        call("make", "failed", json!({"type": "content", "content": {"type": "text", "text": output}})),
        plan("completed", "in_progress"),
        call("Edit", "completed", json!({"type": "diff", "path": "/a", "oldText": "old\n", "newText": "new\x1b[2J\n"})),
        ["say", "## Res"],
        ["say", "ult\n- **bo"],
        ["say", "ld** &#27;]0;title\x07\n\n| 이름 | n |\n|---|--:|\n| a | 10 |\n\n```sh\nls *.rs *.md\n```"],
    ]));
    let screen = terminal.ends_with(
        "Result\n• bold <U+001B>]0;title<U+0007>\n\n이름 │  n\n─────┼───\na    │ 10\n\nls *.rs *.md\n── done\n>",
    );
    assert_has(&screen, "\n[>] Build\n[ ] Test\n✗ make\n  … 81 lines left out\n  line 82\n");
    assert_has(&screen, "  line 100\n    error\nPlan: 1 of 2 done. Now: Test\n✓ Edit\n  /a\n");
    assert_has(&screen, "\n  -old\n  +new<U+001B>[2J\n");
    let written = String::from_utf8(terminal.written.lock().unwrap().clone()).unwrap();
    assert_has(&written, "\x1b[1mbold\x1b[0m");
    assert!(!["\x1b]", "\x1b[2J", "\x07"].iter().any(|sequence| written.contains(sequence)), "{written:?}");
}

#[test]
fn a_request_says_what_ended_it_and_its_call_has_not_failed() {
    let computer = Computer::with_agent("", "");
    let (session, terminal) = attached(&computer);
    let call = json!({"toolCallId": "1", "kind": "execute", "title": "make", "rawInput": {"command": "make"}});
    let failed = json!(["update", {"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "failed"}]);
    session.prompt(json!([["ask", call], failed, ["ask", shell("make all")]]));
    computer.answer(&computer.next_approval(), "deny");
    terminal.shows("• make (denied)");
    computer.next_approval();
    session.act("cancel");
    terminal.shows("Not answered (cancelled with its turn in the terminal)");
}

#[test]
fn tab_completes_commands_and_files_while_output_goes_on() {
    let computer = Computer::with_repository("touch 'my notes.md' note.rs \"$(printf 'note\\033[2J')\"");
    let (session, terminal) = attached(&computer);
    let commands =
        json!([{"name": "review all", "description": "Look it over"}, {"name": "diff", "description": "Mine"}]);
    session.turn(json!([["update", {"sessionUpdate": "available_commands_update", "availableCommands": commands}]]));
    terminal.shows("── done");
    terminal.press("/review a");
    terminal.ends_with("> /review a\n  /review all      Look it over");
    terminal.press("\t@note\t");
    terminal.ends_with("> /review all @note.rs\n› @note.rs\n  @\"my notes.md\"");
    session.turn(json!([["say", "Meanwhile"]]));
    terminal.ends_with("\nMeanwhile\n── done\n> /review all @note.rs\n› @note.rs\n  @\"my notes.md\"");
    terminal.press("\t\r");
    assert_eq!(last_prompt(&session, 3), "/review all @\"my notes.md\"");

    terminal.press("/dif\t\t");
    terminal.ends_with("› //diff           Mine");
    terminal.press("\r");
    assert_eq!(last_prompt(&session, 4), "/diff");
}

#[test]
fn a_person_reviews_undoes_and_ships_without_leaving() {
    let computer = Computer::with_repository("echo old > a; git add a; git commit -qm First");
    let (session, terminal) = attached(&computer);
    session.edit(&[("a", "good\n")], "");
    session.edit(&[("a", "bad\n")], "");
    terminal.press("/diff --turn last\r");
    terminal.shows("\n-good\n+bad\n");
    terminal.press("/undo --nonsense\r");
    terminal.shows("unexpected argument '--nonsense'");

    terminal.press("/undo\r");
    terminal.shows("Go on? [y/N]");
    terminal.press("\x1b");
    terminal.shows("Nothing was done.");
    assert_eq!(computer.read("a"), "bad\n");
    terminal.press("/undo\r");
    terminal.ends_with("Go on? [y/N]\n>");
    terminal.press("y\r");
    terminal.shows("The agent is told");
    terminal.shows("Undone by");
    assert_eq!(computer.read("a"), "good\n");

    terminal.press("/ship -m 'Make it good'\r");
    terminal.ends_with("Go on? [y/N]\n>");
    terminal.press("y\r");
    terminal.shows("Committed ");
    assert_has(&computer.sh("git show"), "Make it good");
}

#[test]
fn a_yes_to_undo_does_not_allow_a_request_that_came_meanwhile() {
    let computer = Computer::with_repository("echo old > a; git add a; git commit -qm First");
    let (session, terminal) = attached(&computer);
    session.edit(&[("a", "new\n")], "");
    terminal.press("/undo\r");
    terminal.shows("Go on? [y/N]");
    session.prompt(json!([["ask", shell("make deploy")]]));
    computer.next_approval();
    terminal.press("y\r");
    terminal.shows("y allows");
    assert_eq!(computer.approvals().len(), 1);
}

#[test]
fn attach_chooses_the_model_and_the_mode() {
    let computer = Computer::with_agent("--models small large", "");
    let session = computer.session();
    session.reaches("idle");
    assert_has(&computer.complaint(&["attach", "--model", "huge"]), "large");
    let _terminal = Terminal::open(&computer, &["attach", "--model", "large", "--mode", "careful"]);
    until("the choices", || {
        let options = session.state()["options"].clone();
        let values: Vec<_> = options.as_array()?.iter().map(|option| text(&option["value"])).collect();
        (values.contains(&"large") && values.contains(&"careful")).then_some(())
    });
}
