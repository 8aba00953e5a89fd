//! A session whose folder is deleted or moved goes on.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::testkit::*;

const SETUP: &str = "mkdir app; echo 1 > app/a; git add .; git commit -qm one";

fn last_note(session: &Session) -> String {
    text(&session.events_of("turn_started").pop().unwrap()["note"]).into()
}

#[test]
fn a_session_whose_worktree_is_removed_goes_on_in_its_project_with_its_turns() {
    let computer = Computer::with_repository(SETUP);
    let session = computer.session_apart("app");
    let merged = session.edit(&[("a", "2\n")], "git commit -qam two");
    computer.sh(&format!("git merge -q {}", text(&session.state()["worktree"]["branch"])));
    computer.output(&["delete", &session.id, "--worktree-only", "--yes"]);

    session.change("echo new > b", &["b"]);
    assert_eq!(computer.read("app/b"), "new\n");
    assert_has(&last_note(&session), &format!("goes on in `{}`", computer.work.join("app").display()));
    assert_eq!(session.listed("/changes", &["path", "reported"]), json!([["app/a", true], ["app/b", true]]));
    assert_eq!(session.undo(json!({"turn": merged})).0, 200);
    assert_eq!(computer.read("app/a"), "1\n");
    assert_eq!(computer.home.join("checkpoints").read_dir().unwrap().count(), 1);
}

#[test]
fn a_worktree_that_was_deleted_by_hand_is_made_again() {
    let computer = Computer::with_repository(SETUP);
    for (work, meanwhile, found) in [
        ("echo 2 > a; git commit -qam two", "", "2\n"),
        ("echo 7 > a; git add a", "mkdir -p $CWD", "7\n"),
        ("echo 3 > a; git commit -qam three", "git worktree prune", "3\n"),
        ("git checkout -qb own; echo 4 > a; git commit -qam four", "", "4\n"),
        ("git checkout -q --detach; echo 5 > a; git commit -qam five", "", "5\n"),
        ("echo 6 > a", "git worktree prune; git branch -qD $BRANCH", "1\n"),
    ] {
        let session = computer.session_apart("app");
        session.change(work, &[]);
        let state = session.state();
        fs::remove_dir_all(text(&state["worktree"]["path"])).unwrap();
        computer
            .sh(&meanwhile.replace("$CWD", text(&state["cwd"])).replace("$BRANCH", text(&state["worktree"]["branch"])));

        let turn = session.change("cp a copy", &["copy"]);
        assert_eq!(fs::read_to_string(Path::new(text(&state["cwd"])).join("copy")).unwrap(), found);
        assert_eq!(session.listed(&format!("/changes?turn={turn}"), &["path"]), json!([["app/copy"]]));
        assert_eq!(session.events_of("worktree_restored")[0]["head"].is_null(), found == "1\n");
    }

    let session = computer.session_apart("app");
    session.change("cd ..; mv app web", &[]);
    session.change("test -d web", &[]);
    assert_eq!(session.state()["cwd"], session.state()["worktree"]["path"]);
}

#[test]
fn a_session_follows_its_branch_into_the_project() {
    let computer = Computer::with_repository(SETUP);
    let session = computer.session_apart("app");
    session.change("echo 2 > a; git commit -qam two", &[]);
    let worktree = &session.state()["worktree"];
    computer.sh(&format!(
        "git worktree remove {}; git checkout -q {}",
        text(&worktree["path"]),
        text(&worktree["branch"])
    ));
    session.turn(json!([["sh", "cp a copy"]]));
    assert_eq!(computer.read("app/copy"), "2\n");
}

#[test]
fn a_session_that_moves_into_an_inner_repository_has_checkpoints_of_that() {
    let computer = Computer::with_repository("git init -q lib; echo 1 > lib/a");
    let session = computer.session();
    session.change("true", &[]);
    computer.output(&["move", &session.id, "lib"]);
    session.undo_all(&session.change("rm a", &[]));
    assert_eq!(computer.read("lib/a"), "1\n");
}

#[test]
fn a_renamed_project_is_reported_and_its_sessions_can_follow_it() {
    let computer = Computer::with_repository(SETUP);
    let (plain, apart) = (computer.session(), computer.session_apart("app"));
    let turns = [&plain, &apart].map(|session| session.edit(&[("b", "2\n")], ""));
    let moved = computer.root.join("moved");
    fs::rename(&computer.work, &moved).unwrap();
    let missing = |session: &Session| computer.api().get(&session.path("/folder"))["missing"].clone();
    for (session, folder) in [(&plain, computer.work.clone()), (&apart, computer.work.join("app"))] {
        assert_has(
            &computer.api().refusal(409, "POST", &session.path("/prompts"), &json!({"text": "Hi"})),
            "longleash move",
        );
        assert_eq!(missing(session), json!(folder));
    }
    assert!(!computer.work.exists());

    fs::create_dir(&computer.work).unwrap();
    computer.sh("git init -q");
    assert_has(&computer.complaint(&["move", &apart.id, "."]), "is not the project of this session's worktree");
    computer.output(&["move", &apart.id, "../moved/app"]);
    computer.output(&["move", &plain.id, "../moved"]);
    for (session, turn) in [&plain, &apart].into_iter().zip(turns) {
        assert_eq!(missing(session), Value::Null);
        session.change("echo 3 > c", &["c"]);
        assert_eq!(session.listed("/changes", &["reported"]), json!([[true], [true]]));
        assert_eq!(session.undo(json!({"turn": turn})).0, 200);
    }
    assert_eq!(["b", "c"].map(|name| moved.join(name).exists()), [false, true]);
    computer.output(&["delete", &apart.id, "--yes", "--discard"]);
    assert_eq!(computer.sh("git -C ../moved branch"), "* main\n");
}

#[test]
fn a_queued_turn_says_that_its_folder_has_gone() {
    let computer = Computer::with_repository(SETUP);
    let (session, gate) = (computer.session(), computer.gate("renamed"));
    session.prompt(json!([["say", "begun"], ["until", gate]]));
    let queued = session.prompt(json!([["say", "."]]));
    session.says("begun");
    fs::rename(&computer.work, computer.root.join("moved")).unwrap();
    open_gate(&gate);
    session.ended(&queued);
    fs::create_dir(&computer.work).unwrap();

    let notices = session.events_of("notice");
    assert_eq!(notices.len(), 2);
    notices.iter().for_each(|notice| assert_has(text(&notice["message"]), "point this session at its new place"));
}
