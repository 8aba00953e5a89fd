//! The daemon in the places where people run it: with a bare `PATH`, with few open files, and across an upgrade.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::testkit::*;

/// `computer.command(args)`, but by another program.
fn command_by(computer: &Computer, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> Command {
    let (usual, mut command) = (computer.command(args), Command::new(program));
    command.args(args).current_dir(&computer.work).env_clear();
    command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

#[test]
fn git_finds_its_filters_on_the_login_shells_path_and_never_in_the_project() {
    let mut computer = Computer::with_repository(
        "echo '*.bin filter=large' > .gitattributes; echo pointer > a.bin; git add .; git commit -qm one
        git config filter.large.smudge git-large; git config filter.large.required true",
    );
    computer.program("brew/git-large", "#!/bin/sh\ncat > /dev/null; echo whole\n");
    computer.program("work/git", "#!/bin/sh\ntouch \"$HOME/project-ran\"\n");
    fs::write(computer.root.join(".profile"), "PATH=.:$HOME/brew:$PATH\n").unwrap();
    computer.kill();
    computer.start(&[]);

    let new = json!({"agent": "script", "cwd": computer.work, "worktree": true});
    let session = computer.api().expect(201, "POST", "/v1/sessions", &new);
    assert_eq!(fs::read_to_string(format!("{}/a.bin", text(&session["cwd"]))).unwrap(), "whole\n");
    assert!(!computer.root.join("project-ran").exists());
}

#[test]
fn the_daemon_outgrows_a_low_limit_on_open_files_and_agents_keep_it_across_a_restart() {
    let mut computer = Computer::new();
    computer.configure(&computer.agent("script", ""));
    computer.start_as(command_by(&computer, "/bin/sh", &["-c", "ulimit -Sn 64; exec \"$0\" serve", BINARY]));
    for _ in 0..2 {
        let viewers: Vec<_> = (0..80).map(|_| computer.api().stream("after=0")).collect();
        assert_eq!(computer.session().turn(json!([["sh", "ulimit -Sn > limit"]])), "end_turn");
        assert_eq!(computer.read("limit"), "64\n");
        drop(viewers);
        computer.output(&["restart"]);
    }
}

#[test]
fn an_open_editor_starts_the_daemon_after_an_upgrade_has_moved_the_link() {
    let computer = Computer::new();
    computer.configure(&computer.agent("script", ""));
    let link = computer.root.join("longleash");
    let install = |version: &str| {
        computer.sh(&format!("mkdir ~/{version}; cp '{BINARY}' ~/{version}; rm -f ~/longleash"));
        symlink(computer.root.join(version).join("longleash"), &link).unwrap();
    };
    install("old");
    let mut editor = command_by(&computer, &link, &["acp", "--agent", "script"]);
    let mut editor = editor.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) = (editor.stdin.take().unwrap(), BufReader::new(editor.stdout.take().unwrap()).lines());
    let mut call = move |method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})).unwrap();
        let mut messages = output.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        messages.find(|message| message["id"] == method).unwrap()
    };
    call("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));

    install("new");
    fs::remove_dir_all(computer.root.join("old")).unwrap();
    computer.output(&["shutdown"]);
    let opened = call("session/new", json!({"cwd": computer.work, "mcpServers": []}));
    assert!(opened["result"]["sessionId"].is_string(), "{opened}");
    drop(call);
    editor.wait().unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn a_restart_tries_the_keychain_and_names_what_it_withholds() {
    let computer = Computer::with_agent("", "");
    let (before, secrets) = (computer.contact(), json!({"locked": "keychain", "plain": {"file": "sk-1"}}));
    fs::write(computer.home.join("secrets.json"), secrets.to_string()).unwrap();
    let no_bus = format!("unix:path={}/no-bus", computer.root.display());
    let ran = computer.command(&["restart"]).env("DBUS_SESSION_BUS_ADDRESS", no_bus).output().unwrap();
    assert_has(&String::from_utf8_lossy(&ran.stderr), "did not hand over these secrets: locked.");
    assert!(ran.status.success() && computer.contact()["token"] != before["token"]);
}

/// An empty environment stands in for macOS, which hides the environment of its own programs.
#[test]
fn stop_finds_a_command_with_no_readable_mark_by_its_process_session() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let leave = "import os, subprocess; os.setsid(); subprocess.Popen(['sleep', '120']); \
        print(subprocess.Popen(['/bin/sleep', '120'], env={}).pid)";
    session.turn(json!([["sh", format!("'{}' -c \"{leave}\" > pid", *PYTHON)]]));
    let hidden: Value = serde_json::from_str(&computer.read("pid")).unwrap();
    assert!(is_alive(&hidden));
    computer.output(&["stop", &session.id]);
    assert!(!is_alive(&hidden));
}
