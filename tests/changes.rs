//! What a turn or a session changed, and deleting a session.

use serde_json::{Value, json};

use crate::testkit::*;

#[test]
fn each_kind_of_change_is_listed_and_has_its_diff() {
    let computer =
        Computer::with_repository("seq 30 > old; echo 1 > gone; echo 1 > run; printf 'a\\0' > image; echo 1 > text");
    let session = computer.session();
    let turn = session.change(
        "mv old new; echo 31 >> new; rm gone; chmod +x run; printf 'b\\0' > image; seq 300000 > huge; ln -s run link; echo 한 > text",
        &["text"],
    );
    assert_eq!(
        session.listed(
            &format!("/changes?turn={turn}"),
            &["path", "oldPath", "status", "added", "removed", "omitted", "mode", "reported"]
        ),
        json!([
            ["gone", null, "deleted", 0, 1, null, null, false],
            ["huge", null, "added", 300_000, 0, null, null, false],
            ["image", null, "modified", 0, 0, "binary", null, false],
            ["link", null, "added", 1, 0, null, "symlink", false],
            ["new", "old", "renamed", 1, 0, null, null, false],
            ["run", null, "modified", 0, 0, null, "executable", false],
            ["text", null, "modified", 1, 1, null, null, true],
        ])
    );
    assert_eq!(session.events_of("turn_ended")[0]["changes"], json!({"files": 7, "added": 300_003, "removed": 2}));
    let diff =
        |path: &str| computer.api().call("GET", &session.path(&format!("/diff?turn={turn}&path={path}")), &Value::Null);
    assert_eq!(diff("text").1["patch"], "@@ -1 +1 @@\n-1\n+한\n");
    assert_eq!(diff("new").1["patch"], "@@ -28,3 +28,4 @@\n 28\n 29\n 30\n+31\n");
    assert_eq!([&diff("huge").1["omitted"], &diff("image").1["omitted"]], ["too_large", "binary"]);
    assert_eq!(diff("../home/daemon.json").0, 404);
}

#[test]
fn a_turn_that_changes_nothing_adds_no_checkpoint() {
    let computer = Computer::with_repository("echo 1 > a");
    let session = computer.session();
    session.change("sleep 1", &[]);
    assert_eq!(session.events_of("turn_started")[0]["checkpoint"], session.events_of("turn_ended")[0]["checkpoint"]);
}

#[test]
fn the_whole_session_leaves_out_what_the_user_changed_between_turns() {
    let computer = Computer::with_repository("echo .env > .gitignore; echo 1 > .env; seq 3 > old");
    let session = computer.session();
    session.change("echo 1 > a; echo 1 > passing; echo 1 > unwanted", &["a"]);
    computer.sh("echo mine > mine; echo mine >> a; echo mine >> old; echo 2 > .env; rm unwanted");
    session.change("echo 2 >> a; rm passing; echo 3 > b; echo 4 >> old", &[]);
    assert_eq!(
        session.listed("/changes", &["path", "added", "reported"]),
        json!([["a", 2, true], ["b", 1, false], ["old", 1, false]])
    );
    assert_eq!(computer.api().get(&session.path("/diff?path=a"))["patch"], "@@ -1 +1,3 @@\n+1\n mine\n+2\n");
}

#[test]
fn a_file_that_replaced_a_folder_has_only_its_own_diff() {
    let computer = Computer::with_repository("mkdir docs; echo old > docs/a; echo file > src");
    let session = computer.session();
    session.change("rm -r docs src; echo f > docs; mkdir src; echo g > src/b", &[]);
    let patch = |path: &str| computer.api().get(&session.path(&format!("/diff?path={path}")))["patch"].clone();
    assert_eq!(["docs", "src"].map(patch), ["@@ -0,0 +1 @@\n+f\n", "@@ -1 +0,0 @@\n-file\n"]);
}

#[test]
fn changes_that_no_checkpoint_holds_are_listed_with_no_diff() {
    let computer = Computer::with_repository(
        "printf '.env\n*.key\nbuild/\n' > .gitignore; echo 1 > .env; echo 1 > same.key; dd if=/dev/null of=video bs=1024k seek=60
         git init -q ../lib; echo 1 > ../lib/a; git -C ../lib add a; git -C ../lib commit -qm one
         for name in lib same; do git -c protocol.file.allow=always submodule -q add \"$HOME/lib\" $name; done",
    );
    let session = computer.session();
    session.change(
        "echo 2 > .env; echo 2 > lib/a; echo 1 >> video; git init -q site; mkdir build; touch build/a new.key",
        &[],
    );
    assert_eq!(
        session.listed("/changes", &["path", "status", "omitted"]),
        json!([
            [".env", "modified", "ignored"],
            ["lib", "modified", "repository"],
            ["video", "modified", "too_large"],
            ["build", "added", "ignored"],
            ["new.key", "added", "ignored"],
            ["site", "added", "repository"]
        ])
    );
    assert_eq!(session.events_of("turn_ended")[0]["changes"]["files"], 6);
}

#[test]
fn outside_git_there_are_the_reported_diffs_and_no_undo() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let edit = |id: &str| json!({"toolCallId": id, "kind": "edit", "content": [{"type": "diff", "path": computer.work.join(id), "oldText": "a\n", "newText": "b\n"}]});
    let output = json!({"sessionUpdate": "tool_call_update", "toolCallId": "yes", "status": "completed", "content": [{"type": "content"}]});
    let turn = session.prompt(json!([["ask", edit("yes")], ["update", output], ["ask", edit("no")]]));
    for decision in ["allow", "deny"] {
        computer.answer(&computer.next_approval(), decision);
    }
    session.ended(&turn);

    assert_eq!(computer.api().get(&session.path("/changes"))["git"], false);
    assert_eq!(session.listed("/changes", &["path", "added", "removed"]), json!([["yes", 1, 1]]));
    assert_eq!(computer.api().get(&session.path("/diff?path=yes"))["patch"], "@@ -1 +1 @@\n-a\n+b\n");
    assert_has(&computer.output(&["diff"]), "only the edits that the agent reported are known");
    assert_has(&computer.complaint(&["undo", "--yes"]), "Undo needs git");
    assert_eq!(computer.api().get(&session.path("/folder"))["git"], false);
}

#[test]
fn a_turn_runs_though_git_fails() {
    let computer = Computer::with_repository("echo '[broken' >> .git/config");
    let session = computer.session();
    session.change("echo 1 > a", &[]);
    assert_has(&session.notice("checkpoint_failed"), "bad config");
}

#[test]
fn deleting_a_session_deletes_its_checkpoints_and_no_others() {
    let computer = Computer::with_repository("");
    let (first, second) = (computer.session(), computer.session());
    let kept = second.change("echo kept > kept", &[]);
    first.change("echo passing secret > a", &[]);
    let blob = computer.sh("git hash-object a");
    first.change("rm a", &[]);
    let holds_it = || {
        computer.sh(&format!("git --git-dir \"$(echo ../home/checkpoints/*)\" cat-file -t {} || true", blob.trim()))
            == "blob\n"
    };
    assert!(holds_it());

    let stream = computer.api().stream(&format!("session={}", first.id));
    computer.output(&["delete", &first.id, "--yes"]);
    assert!(stream.count() > 0, "its stream ends");
    assert!(!holds_it());
    assert!(!is_alive(&computer.pids("started")[0]) || !is_alive(&computer.pids("started")[1]));
    computer.api().refusal(404, "GET", &first.path("/events"), &Value::Null);
    assert!(
        computer.api().get("/v1/audit")["entries"]
            .as_array()
            .unwrap()
            .iter()
            .all(|entry| entry["session"] == second.id)
    );

    second.undo_all(&kept);
    assert!(!computer.work.join("kept").exists());
    computer.api().expect(204, "DELETE", &second.path(""), &Value::Null);
    assert_eq!(computer.home.join("checkpoints").read_dir().unwrap().count(), 0);
}
