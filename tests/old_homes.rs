//! Today's binary on the whole homes that earlier releases left, which are recorded in `testkit/releases`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::testkit::*;

fn old_homes() -> impl Iterator<Item = (Computer, Value)> {
    recorded_releases().into_iter().map(|release| Computer::with_home_of(&release))
}

#[test]
fn old_devices_keep_their_access_and_see_what_they_saw() {
    for (computer, recorded) in old_homes() {
        let [phone, viewer, revoked] =
            ["phone", "viewer", "revoked"].map(|name| computer.api_with(text(&recorded["tokens"][name])));
        // One of these answers holds the key that signs pushes.
        for (path, answer) in recorded["answers"].as_object().unwrap() {
            assert_within(&phone.get(path), answer, path);
        }
        let session = computer.open(text(&recorded["session"]));
        let attachment = session.path(&format!("/attachments/{}", text(&recorded["attachment"]["id"])));
        let bytes = phone.send("GET", &attachment, b"").into_body().read_to_vec().unwrap();
        assert_eq!(data_encoding::BASE64.encode(&bytes), recorded["attachment"]["base64"]);

        viewer.get(&session.path(""));
        viewer.expect(403, "PATCH", &session.path(""), &json!({"title": "Mine"}));
        revoked.expect(401, "GET", &session.path(""), &Value::Null);
    }
}

#[test]
fn an_old_turn_is_undone_and_its_session_goes_on_with_its_secret_and_rules() {
    for (computer, recorded) in old_homes() {
        let (session, turn) = (computer.open(text(&recorded["session"])), text(&recorded["turn"]));
        assert_eq!(
            session.listed(&format!("/changes?turn={turn}"), &["path", "status"]),
            json!([["new.txt", "added"], ["notes.txt", "modified"], ["old.txt", "deleted"]])
        );
        session.undo_all(turn);
        // A later turn changed the last of these, and that change stays.
        let files = ["notes.txt", "old.txt", "later.txt"].map(|name| computer.read(name));
        assert_eq!(files, ["Before\n", "Still needed\n", "Two\n"]);
        assert!(!computer.work.join("new.txt").exists());

        // The rules are one for the project, one for this session, and one that denies everywhere.
        let before = session.said();
        let asks = ["cargo test", "npm test", "make deploy"].map(|command| json!(["ask", shell(command)]));
        assert_eq!(session.turn(json!(asks)), "end_turn");
        assert_eq!(session.said(), format!("{before}[allow_once][allow_once][reject_once]"));
        assert_eq!([computer.received("session/resume").len(), computer.received("session/new").len()], [1, 0]);
        assert_eq!(computer.journal()[0]["env"]["API_KEY"], recorded["secret"]);

        let new_turn = session.change("echo Again > notes.txt", &["notes.txt"]);
        session.undo_all(&new_turn);
        assert_eq!(computer.read("notes.txt"), "Before\n");
        assert_has(&fs::read_to_string(computer.home.join("config.toml")).unwrap(), "# My own comment");
    }
}

#[test]
fn an_old_worktree_keeps_its_work_and_is_still_linked_to_its_project() {
    for (computer, recorded) in old_homes() {
        let session = computer.open(text(&recorded["worktreeSession"]));
        let worktree = session.state()["worktree"].take();
        let (folder, branch) = (Path::new(text(&worktree["path"])), text(&worktree["branch"]));
        assert_eq!(session.listed("/changes", &["path"]), json!([["draft.txt"], ["notes.txt"]]));
        assert_eq!(fs::read_to_string(folder.join("draft.txt")).unwrap(), "Draft\n");
        computer.api().refusal(409, "DELETE", &session.path(""), &Value::Null);

        session.undo_all(text(&recorded["worktreeTurn"]));
        assert!(!folder.join("draft.txt").exists());
        session
            .change("echo More >> notes.txt; git -c user.name=Me -c user.email=me@example.com commit -qam Three", &[]);
        assert_eq!(computer.sh(&format!("git show {branch}:notes.txt")), "Committed\nMore\n");

        computer.api().expect(204, "DELETE", &session.path("?worktree=discard"), &Value::Null);
        assert!(!folder.exists());
        assert_eq!(computer.sh("git branch"), "* main\n");
    }
}
