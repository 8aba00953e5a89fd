//! Moving a session from its project's own folder into a worktree.

use serde_json::{Value, json};

use crate::testkit::*;

const FILES: &str =
    "for name in a b c d e f; do echo $name > $name; done; echo .env > .gitignore; git add .; git commit -qm one";

fn move_to_worktree(session: &Session, body: Value) -> Value {
    session.computer.api().expect(200, "POST", &session.path("/worktree"), &body)
}

#[test]
fn the_sessions_work_goes_along_and_everyone_elses_stays() {
    let computer =
        Computer::with_repository(&format!("{FILES}; echo mine >> b; echo mine > draft; echo mine >> f; git add f"));
    let session = computer.session();
    let work = "echo its >> a; echo its >> b; echo its >> c; rm d; echo generated >> e; mkdir new; echo its > new/tool
        chmod 750 new/tool; ln -s a link";
    let turn = session.change(work, &["a", "b", "c", "d", "new/tool", "link"]);
    computer.sh("echo mine >> c");
    assert_eq!(
        session.listed("/worktree/preview", &["path", "changedBy", "transfer"]),
        json!([
            ["a", "session", "move"],
            ["d", "session", "move"],
            ["link", "session", "move"],
            ["new/tool", "session", "move"],
            ["e", "unreported", "copy"],
            ["b", "both", "copy"],
            ["c", "both", "copy"],
            ["draft", "others", "leave"],
            ["f", "others", "leave"]
        ])
    );

    assert_eq!(move_to_worktree(&session, json!({}))["worktree"]["base"], "main");
    assert_eq!(
        computer.sh("git status --short; ls; git stash list"),
        " M b\n M c\n M e\nM  f\n?? draft\na\nb\nc\nd\ndraft\ne\nf\n"
    );
    assert_eq!(session.sh("git status --short"), " M a\n M b\n M c\n D d\n M e\n?? link\n?? new/\n");
    assert_eq!(session.sh("cat link; ls -l new/tool | cut -c-10"), "a\nits\n-rwxr-x---\n");

    assert_eq!(session.undo(json!({"turn": turn, "paths": ["a"]})).0, 200);
    assert_eq!(session.sh("cat a"), "a\n");
}

#[test]
fn the_setup_runs_and_the_agent_is_told_its_new_folder() {
    let computer = Computer::with_repository(&format!("{FILES}; echo A=1 > .env"));
    computer.set_project("setup = 'cat .env > ready'\ncopy = ['.env']", "");
    let session = computer.session();
    session.ended(&session.post(json!({"text": "Tidy the form"})));
    let moved = move_to_worktree(&session, json!({}));
    assert_eq!(moved["worktree"]["branch"], "longleash/tidy-the-form");

    session.change("test -s ready", &[]);
    let told = computer.received("session/prompt").pop().unwrap()["prompt"][0]["text"].clone();
    assert_has(text(&told), "Tidy the form");
    assert_has(
        text(&told),
        &format!("Your working folder is now {}, and no longer {}", moved["cwd"], json!(computer.work)),
    );
    assert_eq!(computer.received("session/new").pop().unwrap()["cwd"], moved["cwd"]);
}

#[test]
fn work_that_was_committed_no_longer_makes_a_file_the_sessions() {
    let computer = Computer::with_repository(FILES);
    let session = computer.session();
    session.change("echo its >> a; echo its >> b", &["a", "b"]);
    computer.sh("git commit -qam two; echo mine >> a");
    session.change("echo more >> b; git add b", &["b"]);
    assert_eq!(session.listed("/worktree/preview", &["path", "transfer"]), json!([["b", "move"], ["a", "leave"]]));
    move_to_worktree(&session, json!({}));
    assert_eq!((&*computer.sh("git status --short"), &*session.sh("cat b")), (" M a\n", "b\nits\nmore\n"));
}

#[test]
fn a_refusal_changes_nothing_and_leaves_the_agent_running() {
    let computer =
        Computer::with_repository(&format!("{FILES}; git init -q inner; git -C inner commit -qm x --allow-empty"));
    let session = computer.session();
    session.change("echo staged > a; git add a; echo later > a", &["a"]);
    let before = computer.files();
    for (body, status, complaint) in [
        (json!({"branch": "main"}), 409, "already"),
        (json!({"files": {"a": "move"}}), 422, "partly staged"),
        (json!({"files": {"inner": "copy"}}), 422, "repository"),
        (json!({"files": {"../.gitconfig": "copy"}}), 422, "no uncommitted changes"),
    ] {
        assert_has(&computer.api().refusal(status, "POST", &session.path("/worktree"), &body), complaint);
    }
    computer.assert_files(&before);
    assert_eq!(session.state()["status"], "idle");

    let gate = computer.gate("turn");
    let turn = session.prompt(json!([["until", gate]]));
    session.reaches("running");
    assert_has(&computer.api().refusal(409, "POST", &session.path("/worktree"), &json!({})), "A turn is running");
    open_gate(&gate);
    assert_eq!(session.ended(&turn), "end_turn");

    move_to_worktree(&session, json!({}));
    assert_eq!(computer.sh("git show :a; cat a"), "staged\nlater\n");
    assert_has(&computer.api().refusal(409, "POST", &session.path("/worktree"), &json!({})), "has a worktree");
}

#[test]
fn what_took_a_deleted_files_place_is_never_lost_or_written_through() {
    let computer = Computer::with_repository(&format!("mkdir ../outside; ln -s ~/outside link; {FILES}"));
    let session = computer.session();
    session.change("rm a link; mkdir a link; echo its > a/x; echo its > link/x", &["a", "a/x", "link", "link/x"]);
    computer.sh("echo A=1 > a/.env");

    let through_the_link = json!({"files": {"link": "leave", "link/x": "move"}});
    assert_has(&computer.api().refusal(422, "POST", &session.path("/worktree"), &through_the_link), "link/x");
    assert_eq!(computer.sh("ls ~/outside; git branch; cat link/x"), "* main\nits\n");

    move_to_worktree(&session, json!({"files": {"a": "move", "a/x": "move", "link": "move", "link/x": "move"}}));
    assert_eq!(session.sh("cat a/x link/x"), "its\nits\n");
    assert_eq!(computer.sh("cat a/.env; git status --short"), "A=1\n D a\n");
}

#[test]
fn a_session_can_move_again_after_a_crash_left_a_worktree_behind() {
    let computer = Computer::with_repository(FILES);
    let session = computer.session();
    computer.sh(&format!("git worktree add -q -b left ../home/worktrees/work-{:.8}", session.id));
    move_to_worktree(&session, json!({}));
    assert_eq!(session.sh("cat a"), "a\n");
}

#[test]
fn the_command_line_shows_the_files_and_asks() {
    let computer = Computer::with_repository(&format!("{FILES}; echo mine >> b"));
    let session = computer.session();
    session.change("echo its >> a", &["a"]);
    let asked = computer.run(&["move", &session.id, "--worktree"]);
    assert_has(&asked.stdout, "move    a     modified  this session");
    assert_has(&asked.stderr, "--yes");

    let moved = computer.output(&["move", &session.id, "--worktree", "--branch", "fix/a", "--copy", "b", "--yes"]);
    assert_has(&moved, "on the branch fix/a");
    assert_eq!((&*computer.sh("git status --short"), &*session.sh("git status --short")), (" M b\n", " M a\n M b\n"));
}
