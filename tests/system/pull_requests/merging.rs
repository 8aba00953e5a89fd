//! Merging and closing.

use serde_json::{Value, json};

use super::github::{GitHub, job, written};
use crate::testkit::*;

#[test]
fn only_a_green_pull_request_is_merged() {
    let github = GitHub::new();
    let session = github.opened();
    let head = session.state()["pullRequest"]["head"].clone();
    let many = (0..100).map(|number| job(number, &number.to_string(), Some("SUCCESS")));
    let many = Vec::from_iter(many.chain([job(100, "beyond the first page", Some("FAILURE"))]));
    for (blocker, state) in [
        ("draft", json!({"pull": {"isDraft": true}})),
        ("conflicts", json!({"pull": {"mergeable": "CONFLICTING"}})),
        ("checks_failed", json!({"checks": [job(1, "test", Some("A_NEW_KIND_OF_RESULT"))]})),
        ("checks_failed", json!({"checks": many})),
        ("checks_pending", json!({"checks": [job(1, "test", None)]})),
        ("changes_requested", json!({"reviews": [written(1, "", json!({"state": "CHANGES_REQUESTED"}))]})),
        ("review_required", json!({"pull": {"reviewDecision": "REVIEW_REQUIRED"}})),
        ("behind", json!({"pull": {"mergeStateStatus": "BEHIND"}})),
        ("blocked", json!({"pull": {"mergeStateStatus": "BLOCKED"}})),
    ] {
        github.set(state);
        assert_eq!(github.post(&session, "merge", json!({"head": head})).0, 409, "{blocker}");
        assert_eq!(session.state()["pullRequest"]["blocker"], blocker);
    }
    github.set(json!({"repository": {"squashMergeAllowed": false}}));
    assert_has(&github.computer.complaint(&["pr", "merge", &session.id]), "Nothing was done.");
    assert_has(&github.computer.complaint(&["pr", "merge", &session.id, "--method=squash", "-y"]), "merge, rebase");
    assert!(github.asked("mergePullRequest").is_empty());

    assert_has(&github.computer.output(&["pr", "merge", &session.id, "--yes"]), "Merged into main");
    assert_eq!(github.post(&session, "merge", json!({"head": head})).1["state"], "merged");
    let merges = github.asked("mergePullRequest");
    assert_eq!((merges.len(), text(&merges[0]["input"]["mergeMethod"])), (1, "MERGE"));
}

#[test]
fn a_commit_that_was_not_shown_is_never_merged_and_merged_work_can_be_cleaned_up() {
    let github = GitHub::new();
    let session = github.opened();
    let seen = session.state()["pullRequest"]["head"].clone();
    let adding = format!("cd ~/github/acme/app.git; git commit-tree -m Theirs -p {seen} {seen}^{{tree}}");
    let theirs = github.computer.sh(&adding).trim().to_owned();
    github.set(json!({"push_before_merge": theirs}));
    // The first time, the push comes after our own look. The second time, we see it.
    for _ in 0..2 {
        let (status, answer) = github.post(&session, "merge", json!({"head": seen}));
        assert_eq!((status, github.asked("mergePullRequest").len()), (409, 1));
        assert_has(text(&answer["error"]["message"]), "not the one that you saw");
    }
    let before = github.computer.sh("git rev-parse main; git status --short");
    assert_eq!(github.post(&session, "merge", json!({"head": theirs})).1["state"], "merged");
    assert_eq!(github.computer.sh("git -C ~/github/acme/app.git show main:a.txt"), "one\ntwo\n");
    assert_eq!(github.computer.sh("git rev-parse main; git status --short"), before);

    // Nothing in this repository shows the merge: it has neither the remote's branch, nor `theirs`, nor the squash.
    github.computer.sh("git remote prune origin");
    let unmerged = || github.computer.api().get(&session.path("/worktree"))["unmerged"].clone();
    assert_eq!(unmerged(), 0);
    let cwd = session.state()["cwd"].clone();
    github.computer.sh(&format!("cd {cwd}; echo later > b.txt; git add .; git commit -qm Later"));
    assert_eq!(unmerged(), 1);
    github.computer.sh(&format!("cd {cwd}; git reset -q --hard HEAD^"));
    github.computer.output(&["pr", "merge", &session.id, "--clean-up"]);
    assert_eq!((&session.state()["worktree"], &session.state()["archived"]), (&Value::Null, &json!(true)));
    assert_eq!(github.details(&session)["pullRequest"]["state"], "merged");
}

#[test]
fn a_commit_whose_checks_are_not_listed_yet_is_not_green() {
    for has_workflows in [true, false] {
        let github = GitHub::new();
        let session = github.session();
        if has_workflows {
            github.computer.sh(&format!("mkdir -p {}/.github/workflows", session.state()["cwd"]));
        } else {
            github.set(json!({"checks": [job(1, "test", Some("FAILURE"))]}));
            github.ship(&session);
            // Just after a push, GitHub may still answer with the commit before.
            let pull = json!({"headRefOid": session.state()["pullRequest"]["head"]});
            github.set(json!({"checks": [job(1, "test", Some("FAILURE"))], "pull": pull}));
            session.change("echo fix >> a.txt", &["a.txt"]);
        }
        assert_eq!(github.ship(&session)["failure"], Value::Null);
        github.set(json!({}));
        for _ in 0..2 {
            assert_eq!(github.details(&session)["pullRequest"]["blocker"], "checks_pending");
        }
        github.set(json!({"checks": [job(2, "test", Some("SUCCESS"))]}));
        assert_eq!(github.details(&session)["pullRequest"]["blocker"], Value::Null);
    }
}

#[test]
fn a_closed_pull_request_is_not_merged_and_shipping_opens_another() {
    let github = GitHub::new();
    let session = github.opened();
    github.computer.output(&["pr", "close", &session.id, "--yes"]);
    assert_eq!(github.post(&session, "close", Value::Null).1["state"], "closed");
    assert_eq!(github.asked("closePullRequest").len(), 1);
    assert_has(&github.computer.complaint(&["pr", "merge", &session.id, "--yes"]), "It is closed.");

    assert_eq!(github.ship(&session)["failure"], Value::Null);
    assert_eq!(session.state()["pullRequest"]["number"], 2);
}
