//! A session's branch against its base.

use serde_json::{Value, json};

use crate::testkit::*;

const SETUP: &str = "seq 30 > old; echo 1 > a; echo 1 > b; echo .env > .gitignore; git add .; git commit -qm one";

/// The base, the commits ahead and behind, and the changed paths.
#[track_caller]
fn standing(session: &Session, computer: &Computer) -> Value {
    let found = computer.api().get(&session.path("/branch"));
    let paths: Vec<_> = found["files"].as_array().unwrap().iter().map(|file| &file["path"]).collect();
    json!([found["base"], found["ahead"], found["behind"], paths])
}

#[test]
fn committed_and_uncommitted_work_is_shown_and_the_repository_is_only_read() {
    let computer = Computer::with_repository(SETUP);
    let session = computer.session_apart("");
    session.change(
        "echo 2 > a; echo 2 > b; git commit -qam two; echo 1 > b; mv old new; echo 31 >> new; echo 1 > .env
         echo 한 > '[id] 글'; printf 'a\\0' > image; ln -s a link; : > empty; git init -q site; echo 1 > run; chmod +x run
         dd if=/dev/null of=video bs=1024k seek=60",
        &[],
    );
    let before = computer.files();
    assert_eq!(
        session.listed("/branch", &["path", "oldPath", "status", "added", "removed", "omitted", "mode"]),
        json!([
            ["[id] 글", null, "added", 1, 0, null, null],
            ["a", null, "modified", 1, 1, null, null],
            ["empty", null, "added", 0, 0, null, null],
            ["image", null, "added", 0, 0, "binary", null],
            ["link", null, "added", 1, 0, null, "symlink"],
            ["new", "old", "renamed", 1, 0, null, null],
            ["run", null, "added", 1, 0, null, "executable"],
            ["site", null, "added", 0, 0, "repository", null],
            ["video", null, "added", 0, 0, "too_large", null],
        ])
    );
    let diff = |query: &str| computer.api().call("GET", &session.path(&format!("/branch/diff?{query}")), &Value::Null);
    assert_eq!(diff("path=a").1["patch"], "@@ -1 +1 @@\n-1\n+2\n");
    assert_eq!(diff("path=%5Bid%5D%20%EA%B8%80").1["patch"], "@@ -0,0 +1 @@\n+한\n");
    assert_eq!(diff("path=new&oldPath=old").1["patch"], "@@ -28,3 +28,4 @@\n 28\n 29\n 30\n+31\n");
    assert_eq!([&diff("path=site").1["omitted"], &diff("path=image").1["omitted"]], ["repository", "binary"]);
    for unlisted in ["b", ".env", "../../daemon.json", "", "%00", "*", "site/x"] {
        assert_eq!(diff(&format!("path={unlisted}")).0, 404, "{unlisted}");
    }
    for no_commit in ["--output=x", "main", "abcdef"] {
        assert_eq!(diff(&format!("path=a&mergeBase={no_commit}")).0, 422, "{no_commit}");
    }
    computer.assert_files(&before);
}

#[test]
fn what_the_base_gained_is_counted_but_never_listed() {
    let computer = Computer::with_repository(SETUP);
    let session = computer.session_apart("");
    session.change("echo mine > a; git commit -qam mine", &[]);
    computer.sh("echo 2 > b; git commit -qam two; echo 3 > c; git add c; git commit -qm three");
    assert_eq!(standing(&session, &computer), json!(["main", 1, 2, ["a"]]));
    let shown = computer.output(&["diff", &session.id, "--branch"]);
    assert_has(&shown, "-1\n+mine\n");
    assert_has(&shown, "against main: 1 file +1 -1\nCommits: 1 ahead of main, 2 behind.");

    session.change("git rebase -q main", &[]);
    assert_eq!(standing(&session, &computer), json!(["main", 1, 0, ["a"]]));

    computer.sh("echo theirs > a; echo 4 > b; git commit -qam four");
    session.change("git merge -q main || true", &[]);
    assert_eq!(standing(&session, &computer), json!(["main", 1, 1, ["a"]]), "in the middle of a conflict");
    assert_has(text(&computer.json(&["diff", &session.id, "--branch"])["files"][0]["patch"]), "+<<<<<<<");
}

#[test]
fn a_rebase_onto_the_remote_adds_none_of_its_work() {
    let computer = Computer::with_repository(&format!(
        "{SETUP}; git clone -q . ../origin; git remote add origin ../origin; git fetch -q; git branch -qu origin/main"
    ));
    let session = computer.session_apart("");
    session.change("echo mine > a; git commit -qam mine", &[]);
    computer.sh("echo 2 > ../origin/b; git -C ../origin commit -qam two; git fetch -q");
    assert_eq!(standing(&session, &computer), json!(["main", 1, 0, ["a"]]));
    session.change("git rebase -q origin/main", &[]);
    assert_eq!(standing(&session, &computer), json!(["main", 1, 0, ["a"]]));
}

#[test]
fn after_a_squash_only_the_later_work_is_listed() {
    let computer = Computer::with_repository(SETUP);
    let session = computer.session_apart("");
    session.change("echo mine > a; git commit -qam mine; echo later > b", &[]);
    computer.sh(&format!("git merge -q --squash {}; git commit -qm squashed", session.state()["worktree"]["branch"]));
    assert_eq!(standing(&session, &computer), json!(["main", 0, 1, ["b"]]));
}

#[test]
fn the_users_settings_and_attributes_neither_spoil_a_diff_nor_invent_one() {
    let computer = Computer::with_repository(
        "printf '*.txt text eol=crlf\n*.up filter=upper\n' > .gitattributes; git config filter.upper.clean '/usr/bin/tr a-z A-Z'
         printf '1\r\n\r\n2\r\n' > a.txt; echo same > b.up; git add .; git commit -qm one; git update-index --split-index
         for it in color.ui=always diff.external=false diff.context=0 diff.suppressBlankEmpty=true core.splitIndex=true \
             diff.autoRefreshIndex=false diff.orderFile=missing; do git config \"${it%=*}\" \"${it#*=}\"; done",
    );
    let session = computer.session();
    computer.sh("printf '1\r\n\r\n3\r\n' > a.txt; touch -t 202001010000 b.up; echo new > c");
    let before = computer.files();
    assert_eq!(standing(&session, &computer), json!(["main", 0, 0, ["a.txt", "c"]]));
    let patch = &computer.api().get(&session.path("/branch/diff?path=a.txt"))["patch"];
    assert_eq!(patch, "@@ -1,3 +1,3 @@\n 1\n \n-2\n+3\n");
    assert_has(&computer.output(&["diff", "--branch", "--stat"]), "Uncommitted on main: 2 files +2 -1");
    computer.assert_files(&before);
}

#[test]
fn a_changed_submodule_is_listed_with_no_diff() {
    let computer = Computer::with_repository(&format!(
        "{SETUP}; git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add \"$HOME/lib\" lib
         git commit -qm lib; echo 2 > lib/a; echo new > old"
    ));
    assert_eq!(
        computer.session().listed("/branch", &["path", "added", "omitted"]),
        json!([["lib", 0, "repository"], ["old", 1, null]])
    );
}

#[test]
fn with_no_worktree_the_base_is_the_default_branch() {
    let computer = Computer::with_repository("");
    let session = computer.session();
    let refusal = || computer.api().expect(409, "GET", &session.path("/branch"), &Value::Null)["error"]["code"].clone();
    assert_eq!(refusal(), "no_base", "there is no commit");

    computer.sh(&format!("{SETUP}; git switch -qc feature; echo 2 > a; git commit -qam two; echo 2 > b"));
    assert_eq!(standing(&session, &computer), json!(["main", 1, 0, ["a", "b"]]));
    computer.sh("git checkout -q --detach");
    assert_eq!(computer.api().get(&session.path("/branch"))["branch"], Value::Null);

    computer.sh("git checkout -q --orphan unrelated; git commit -qm unrelated");
    assert_eq!(refusal(), "no_base");
    computer.sh("rm -rf .git");
    assert_has(&computer.complaint(&["diff", "--branch"]), "not in a git repository");
}
