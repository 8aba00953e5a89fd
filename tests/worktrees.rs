//! A session's own worktree and branch.

use std::path::Path;

use serde_json::{Value, json};

use crate::testkit::*;

const SETUP: &str =
    "mkdir app; echo 1 > app/a; echo deps/ > .gitignore; git add .; git commit -qm one; mkdir -p .git/hooks
    printf '#!/bin/sh\\ntouch ~/hook-ran\\n' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout";

#[test]
fn sessions_work_in_parallel_under_their_projects_rules() {
    let computer = Computer::with_repository(SETUP);
    computer.output(&["policy", "add", "allow", "--kind", "edit", "--project", "app"]);
    let (first, second, before) =
        (computer.session_apart("app"), computer.session_apart("app"), computer.read("app/a"));
    let turn = first.change("echo first > a", &["a"]);
    second.change("echo second > b", &["b"]);

    assert_eq!(first.listed("/changes", &["path", "reported"]), json!([["app/a", true]]));
    assert_eq!(second.listed("/changes", &["path"]), json!([["app/b"]]));
    assert_eq!(computer.read("app/a"), before);
    assert!(!computer.root.join("hook-ran").exists());
    first.turn(
        json!([["ask", {"kind": "edit", "locations": [{"path": Path::new(text(&first.state()["cwd"])).join("a")}]}]]),
    );
    assert_has(&first.said(), "[allow_once]");

    first.undo_all(&turn);
    computer.api().expect(204, "DELETE", &first.path(""), &Value::Null);
    assert_eq!(
        computer.sh("git worktree list | wc -l; git branch | wc -l").split_whitespace().collect::<Vec<_>>(),
        ["2", "2"]
    );
}

#[test]
fn unmerged_work_goes_only_with_a_clear_yes() {
    let computer = Computer::with_repository(SETUP);
    for work in [
        "echo 2 > a",
        "echo 2 > new",
        "git update-index --skip-worktree a; echo 2 > a",
        "git init -q lib; git -C lib commit -qm own --allow-empty; git add lib; git commit -qm lib; git tag merged",
        "git clone -q .. deps/lib; git -C deps/lib commit -qm own --allow-empty",
        "git worktree add -q --detach deps/other; echo 2 > deps/other/app/a",
        "git init -q --bare deps/remote",
        "git worktree add -q --detach exp; git -C exp commit -qm own --allow-empty; git add exp; git commit -qm exp; git tag exp",
        "cd ..; rm .git; git init -q; git add .; git commit -qm afresh",
        "echo 2 > a; rm ../.git",
        "echo 2 > a; git commit -qam two",
        "git checkout -q --detach; echo 3 > a; git commit -qam three",
    ] {
        let session = computer.session_apart("app");
        session.change(work, &[]);
        let path = session.state()["worktree"]["path"].clone();
        for route in ["", "/worktree"] {
            assert_eq!(
                computer.api().expect(409, "DELETE", &session.path(route), &Value::Null)["error"]["code"],
                "unmerged"
            );
        }
        assert_has(&computer.complaint(&["delete", &session.id, "--yes"]), "--discard");
        assert!(Path::new(text(&path)).exists());
        computer.output(&["delete", &session.id, "--yes", "--discard"]);
        assert!(!Path::new(text(&path)).exists());
    }
    assert_eq!(computer.sh("git branch; git worktree list | grep -c ."), "* main\n1\n");
}

#[test]
fn a_commit_on_no_branch_is_work_though_the_folder_is_gone() {
    let computer = Computer::with_repository(SETUP);
    let session = computer.session_apart("app");
    session.change("git checkout -q --detach; echo 3 > a; git commit -qam three", &[]);
    std::fs::remove_dir_all(text(&session.state()["worktree"]["path"])).unwrap();
    assert_eq!(computer.api().get(&session.path("/worktree"))["unmerged"], 1);
}

#[test]
fn commits_in_a_submodule_are_work_and_outlast_a_deleted_folder() {
    let computer = Computer::with_repository(&format!(
        "{SETUP}; git config --global protocol.file.allow always; git init -q ../lib; git -C ../lib commit -qm one --allow-empty
         git submodule -q add \"$HOME/lib\" app/lib; git commit -qm lib"
    ));
    let session = computer.session_apart("app");
    let unmerged = || computer.api().get(&session.path("/worktree"))["unmerged"].clone();
    session.change("git submodule -q update --init", &[]);
    assert_eq!(unmerged(), 0);
    session.change("git -C lib commit -qm own --allow-empty", &[]);
    assert_eq!(unmerged(), 1);
    session.change("git submodule -q deinit -f lib", &[]);
    assert_eq!(unmerged(), 1);
    std::fs::remove_dir_all(text(&session.state()["worktree"]["path"])).unwrap();
    session.change("test -f a", &[]);
    assert_eq!(unmerged(), 1);
}

#[test]
fn a_failed_checkout_leaves_nothing_behind() {
    let computer = Computer::with_repository(
        "echo 1 > a; echo 'a filter=absent' > .gitattributes; git add .; git commit -qm one
         git config filter.absent.smudge false; git config filter.absent.required true",
    );
    let new = json!({"agent": "script", "cwd": computer.work, "worktree": true});
    assert_has(&computer.api().refusal(422, "POST", "/v1/sessions", &new), "filter");
    assert_eq!(computer.sh("git branch; git worktree list | grep -c .; ls ../home/worktrees"), "* main\n1\n");
}

#[test]
fn read_only_folders_go_with_the_worktree_and_nothing_outside_it_is_unlocked() {
    let mut computer = Computer::with_repository(&format!("{SETUP}; mkdir ../outside; chmod 500 ../outside"));
    computer.restart_without_root();
    let session = computer.session_apart("app");
    session.change(
        "mkdir -p deps/mod/deep; echo x > deps/mod/deep/f; ln -s ~/outside deps/link; chmod -R a-w deps/mod",
        &[],
    );
    let path = session.state()["worktree"]["path"].clone();
    computer.api().expect(204, "DELETE", &session.path(""), &Value::Null);
    assert!(!Path::new(text(&path)).exists());
    assert_has(&computer.sh("ls -ld ../outside"), "dr-x------");
}

#[test]
fn merged_work_needs_no_yes_and_a_worktree_can_be_kept() {
    let computer = Computer::with_repository(SETUP);
    let (merged, kept) = (computer.session_apart("app"), computer.session_apart("app"));
    let turn = merged.change("echo 2 > a; git commit -qam two", &[]);
    computer.sh(&format!("git merge -q {}", text(&merged.state()["worktree"]["branch"])));
    computer.api().expect(204, "DELETE", &merged.path("/worktree"), &Value::Null);
    assert_eq!(merged.state()["worktree"], Value::Null);
    assert_eq!(merged.listed(&format!("/changes?turn={turn}"), &["path"]), json!([["app/a"]]));
    computer.api().expect(204, "DELETE", &merged.path(""), &Value::Null);

    kept.change("echo mine > b", &[]);
    let file = Path::new(text(&kept.state()["cwd"])).join("b");
    computer.output(&["delete", &kept.id, "--yes", "--keep-worktree"]);
    assert!(file.exists());
}

#[test]
fn a_worktree_needs_a_commit() {
    let computer = Computer::with_repository("");
    let refusal = |cwd: &Path| {
        computer.api().refusal(422, "POST", "/v1/sessions", &json!({"agent": "script", "cwd": cwd, "worktree": true}))
    };
    assert_has(&refusal(&computer.work), "no commit yet");
    assert_has(&refusal(&computer.root.join("bin")), "not in a git repository");
}

#[test]
fn a_session_can_be_deleted_after_its_project_has_moved() {
    let computer = Computer::with_repository(SETUP);
    let sessions = [computer.session_apart("app"), computer.session(), computer.session()];
    sessions.iter().for_each(|session| _ = session.change("echo 2 > b", &[]));
    std::fs::rename(&computer.work, computer.root.join("moved")).unwrap();
    assert_has(&computer.api().refusal(409, "DELETE", &sessions[0].path(""), &Value::Null), "Can't tell what");
    for session in &sessions {
        computer.api().expect(204, "DELETE", &session.path("?worktree=discard"), &Value::Null);
    }
    std::fs::create_dir(&computer.work).unwrap();
}
