//! Pull requests, with the real `gh` against a mock of GitHub's API. `TEST_GH` names another `gh` to test with.

mod feedback;
mod github;
mod merging;

use std::fs;

use github::{GitHub, job, written};
use serde_json::{Value, json};

use crate::testkit::*;

#[test]
fn shipping_opens_one_pull_request_and_then_updates_it() {
    let github = GitHub::new();
    let session = github.session();
    assert_has(&github.computer.complaint(&["pr", &session.id]), "has no pull request");
    assert_eq!(github.ship(&session)["failure"], Value::Null);
    let (state, created) = (session.state(), github.asked("createPullRequest"));
    let (first, input) = (&state["pullRequest"], &created[0]["input"]);
    assert_eq!((text(&first["url"]), text(&first["state"])), ("https://github.test/acme/app/pull/1", "open"));
    assert_eq!((text(&input["title"]), text(&input["body"]).trim()), ("--Add a line", "It was missing."));
    assert_eq!((&input["headRefName"], text(&input["baseRefName"])), (&state["worktree"]["branch"], "main"));
    assert_eq!(github.details(&session)["unshipped"], false);

    session.change("echo three >> a.txt", &["a.txt"]);
    assert_eq!(github.details(&session)["unshipped"], true);
    let shipped = github.computer.output(&["ship", &session.id, "--pr", "--message", "Add more", "--yes"]);
    assert_has(&shipped, "https://github.test/acme/app/pull/1");
    assert_ne!(session.state()["pullRequest"]["head"], first["head"]);
    assert_eq!((github.asked("createPullRequest").len(), &github.details(&session)["unshipped"]), (1, &json!(false)));
}

#[test]
fn a_forks_pull_request_goes_upstream_and_is_not_confused_with_anothers() {
    let github = GitHub::new();
    let session = github.session();
    let branch = text(&session.state()["worktree"]["branch"]).to_owned();
    github.computer.sh(&format!(
        "for owner in me other; do git clone -q --bare . ~/github/$owner/app.git; done
         git remote set-url origin git@github.test:me/app.git; git remote add upstream git@github.test:acme/app.git
         ~/bin/gh pr create --repo github.test/acme/app --head other:{branch} --base main --title Theirs --body ''"
    ));
    for _ in 0..2 {
        assert_eq!(github.ship(&session)["failure"], Value::Null);
        assert_eq!(session.state()["pullRequest"]["url"], "https://github.test/acme/app/pull/2");
    }
    assert_eq!(github.asked("createPullRequest")[1]["input"]["headRefName"], format!("me:{branch}"));
}

#[test]
fn a_failure_of_gh_names_its_cause_and_a_retry_works() {
    let github = GitHub::new();
    let (session, root) = (github.session(), &github.computer.root);
    let code_of_details = || github.computer.api().expect(424, "GET", &session.path("/pull-request"), &Value::Null);
    for is_open in [false, true] {
        let expect = |shipping: &str, looking: &str, words: &str| {
            let failure =
                if is_open { code_of_details()["error"].take() } else { github.ship(&session)["failure"].take() };
            assert_eq!(failure["code"], if is_open { looking } else { shipping }, "{failure}");
            assert_has(&failure.to_string(), words);
        };
        fs::rename(root.join("bin/gh"), root.join("gh")).unwrap();
        expect("no_gh", "gh_missing", "gh");
        fs::rename(root.join("gh"), root.join("bin/gh")).unwrap();

        github.computer.sh("cd ~/github; mv token good; echo expired > token");
        expect("sign_in_needed", "gh_signed_out", "gh auth login");
        github.computer.sh("cd ~/github; mv good token");

        github.set(json!({"fail": 502}));
        expect("pull_request_failed", "gh_failed", "502");
        github.set(json!({}));
        assert_eq!(github.ship(&session)["failure"], Value::Null);
    }
    assert_eq!(github.asked("createPullRequest").len(), 1);
    assert!(!(github.computer.log() + &json!(session.events()).to_string()).contains("made-up-token"));
}

#[test]
fn it_is_polled_while_open_and_each_piece_of_news_notifies_once() {
    let (mut github, webhook) = (GitHub::new(), Receiver::answering(&[]));
    let settings = format!("[webhook]\nurl = '{}'\nformat = 'json'", webhook.origin);
    github.computer.configure(&(github.computer.agent("script", "") + &settings));
    let id = github.opened().id;
    let next = || loop {
        let message: Value = serde_json::from_slice(&webhook.next().body).unwrap();
        if message["kind"] == "pull_request" {
            assert_eq!((text(&message["body"]), text(&message["session"])), ("#1 --Add a line", id.as_str()));
            break text(&message["title"]).split(" · ").next().unwrap().to_owned();
        }
    };
    github.set(json!({"checks": [job(1, "test", Some("FAILURE")), job(2, "lint", None)]}));
    assert_eq!(next(), "A pull request's check failed");

    // From here on the test asks for each refresh, so that it needn't wait for the next poll.
    let look = |state: Value| {
        github.set(state);
        github.details(&github.computer.open(&id));
    };
    look(json!({"checks": [job(1, "test", Some("FAILURE")), job(2, "lint", Some("FAILURE"))]}));
    look(json!({"checks": [job(1, "test", Some("SUCCESS"))]}));
    assert_eq!(next(), "A pull request's checks passed");
    let bot = written(1, "Deployed.", json!({"author": {"__typename": "Bot", "login": "preview"}}));
    look(json!({"comments": [bot, written(2, "Mine.", json!({"viewerDidAuthor": true}))]}));
    look(json!({"reviews": [written(3, "No.", json!({"state": "CHANGES_REQUESTED"}))]}));
    assert_eq!(next(), "Changes requested");
    look(json!({"reviews": [written(4, "Why?", json!({"state": "COMMENTED"}))]}));
    assert_eq!(next(), "New comment on a pull request");
    look(json!({"reviews": [written(5, "", json!({"state": "APPROVED"}))]}));
    assert_eq!(next(), "Pull request approved");

    github.computer.output(&["shutdown", "--yes"]);
    github.computer.kill();
    github.set(json!({"pull": {"state": "CLOSED"}}));
    github.computer.start(&[]);
    assert_eq!(next(), "Pull request closed");

    // A daemon polls every open pull request as it starts, so the second is asked about only after the first would be.
    github.set(json!({}));
    github.computer.kill();
    let polls =
        |github: &GitHub, number: u32| github.asked("query Status").iter().filter(|it| it["number"] == number).count();
    let before = polls(&github, 1);
    github.computer.start(&[]);
    github.opened();
    until("a poll of the second pull request", || (polls(&github, 2) > 1).then_some(()));
    assert_eq!(polls(&github, 1), before);
}
