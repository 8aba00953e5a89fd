//! The database's file: backups, retention, damage, and what earlier releases wrote.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::testkit::*;

fn database(computer: &Computer) -> rusqlite::Connection {
    rusqlite::Connection::open(computer.home.join("longleash.db")).unwrap()
}

/// Spoils a page in the middle of a long message.
fn tear(mut file: Vec<u8>) -> Vec<u8> {
    file.chunks_mut(4096).find(|page| page[4..].iter().all(|byte| *byte == b'x')).unwrap().fill(7);
    file
}

#[test]
fn a_backup_made_in_mid_turn_is_a_home_that_opens_and_leaves_the_first_alone() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let upload = computer.api().expect(201, "POST", &session.path("/attachments?name=a.json"), &json!({"a": 1}));
    let prompt = session.prompt(json!([["say", "a"], ["count", 1_000_000, 0.001]]));
    until("the answer", || session.said().starts_with('a').then_some(()));
    let (shown, mut restored) = (session.events(), Computer::new());
    restored.home = restored.root.join("백업 1/home");
    let folder = restored.home.to_str().unwrap().to_owned();
    computer.output(&["backup", &folder]);
    assert_has(&computer.complaint(&["backup", &folder]), "Name a new folder");

    restored.start(&[]);
    let copy = restored.open(&session.id);
    assert!(copy.events().starts_with(&shown));
    assert_eq!(copy.ended(&prompt), "interrupted");
    assert_eq!(restored.api().get(&copy.path(&format!("/attachments/{}", text(&upload["id"])))), json!({"a": 1}));
    assert_ne!(restored.api().get("/v1/daemon")["store"], computer.api().get("/v1/daemon")["store"]);
    assert_eq!(session.state()["status"], "running");
    assert!(is_alive(&computer.pids("started")[0]));
    assert_has(&Computer::new().complaint(&["backup", "none"]), "nothing to back up");
}

fn with_worktree(computer: &Computer) -> Session<'_> {
    let new = json!({"agent": "script", "cwd": computer.work, "worktree": true});
    computer.open(text(&computer.api().expect(201, "POST", "/v1/sessions", &new)["id"]))
}

#[test]
fn an_opened_backup_deletes_nothing_by_age_and_no_worktree_of_the_first_home() {
    let (computer, mut restored) = (Computer::with_repository("git commit -qm one --allow-empty"), Computer::new());
    let session = with_worktree(&computer);
    session.change("echo 1 > a", &["a"]);
    computer.configure("[retention]\r\ndays = 30 # a month");
    restored.home = restored.root.join("backup");
    computer.output(&["backup", restored.home.to_str().unwrap()]);
    assert!(!fs::read_to_string(restored.home.join("config.toml")).unwrap().contains("days"));

    restored.start(&[]);
    assert_eq!(restored.open(&session.id).listed("/changes", &["path"]), json!([]));
    let refusal = restored.api().refusal(409, "DELETE", &session.path("?worktree=discard"), &Value::Null);
    assert_has(&refusal, "another Longleash home");
    assert!(Path::new(text(&session.state()["cwd"])).join("a").exists());
}

#[test]
fn retention_deletes_what_is_old_unless_work_waits_in_it() {
    let mut computer = Computer::with_repository("git commit -qm one --allow-empty");
    computer.list_server("", "");
    computer.route("files").call("echo", json!({})).unwrap();
    let ([old, waiting, recent], apart) = ([(); 3].map(|()| computer.session().id), with_worktree(&computer).id);
    computer.open(&old).turn(json!([["say", "long ago"]]));
    let session = computer.open(&waiting);
    session.prompt(json!([["sleep", 600]]));
    session.prompt(json!([]));
    assert_has(&computer.output(&["audit", "--all"]), "echo");
    computer.output(&["shutdown", "--yes"]);
    let age = "UPDATE sessions SET active_at = strftime('%FT%TZ', 'now', iif(id = ?, '-29 days', '-31 days'))";
    database(&computer).execute(age, [&recent]).unwrap();
    database(&computer).execute("UPDATE audit SET at = strftime('%FT%TZ', 'now', '-31 days')", []).unwrap();

    computer.configure("[retention]\ndays = 0");
    assert_has(&computer.complaint(&["serve"]), "line 2: expected a whole number from 1");
    computer.configure("[retention]\ndays = 30");
    computer.start(&[]);
    until("the sweep's end", || (!computer.output(&["audit", "--all"]).contains("echo")).then_some(()));
    let status = |id| computer.api().call("GET", &format!("/v1/sessions/{id}"), &Value::Null).0;
    assert_eq!([&old, &waiting, &recent, &apart].map(status), [404, 200, 200, 200]);
    assert!(!computer.output(&["search", "long ago"]).contains(&old[..8]));
}

#[test]
fn damage_that_is_met_while_running_stops_all_writing() {
    let mut computer = Computer::with_agent("", "");
    let session = computer.session().id;
    computer.open(&session).turn(json!([["big", 200_000]]));
    computer.output(&["shutdown"]);
    computer.start(&[]);
    let path = computer.home.join("longleash.db");
    let torn = tear(fs::read(&path).unwrap());
    fs::write(&path, &torn).unwrap();

    let events = computer.open(&session).path("/events");
    assert_has(&computer.api().refusal(503, "GET", &events, &Value::Null), "is damaged");
    assert_has(&computer.complaint(&["run", "script", "hi"]), "is damaged");
    assert_has(&computer.output(&["status"]), "is damaged");
    computer.output(&["shutdown"]);
    assert_has(&computer.complaint(&["serve"]), "is damaged");
    assert!(fs::read(&path).unwrap() == torn);
}

#[test]
fn a_shutdown_leaves_all_in_the_one_file_though_a_reader_is_open() {
    let (computer, mut copy) = (Computer::with_agent("", ""), Computer::new());
    let (session, reader) = (computer.session(), database(&computer));
    session.turn(json!([["say", "kept"]]));
    reader.query_one("SELECT id FROM store", [], |_| Ok(())).unwrap();
    computer.output(&["shutdown"]);
    fs::copy(computer.home.join("longleash.db"), copy.home.join("longleash.db")).unwrap();
    copy.start(&[]);
    assert_eq!(copy.open(&session.id).said(), "kept");
}

#[test]
fn a_database_from_a_newer_release_or_a_damaged_one_is_refused_untouched() {
    let computer = Computer::with_agent("", "");
    computer.session().turn(json!([["big", 200_000]]));
    computer.output(&["shutdown"]);
    let path = computer.home.join("longleash.db");
    let sound = fs::read(&path).unwrap();
    database(&computer).pragma_update(None, "user_version", 99).unwrap();

    for (content, words) in [
        (fs::read(&path).unwrap(), "a newer Longleash"),
        (vec![7; 5000], "is damaged"),
        (tear(sound.clone()), "is damaged"),
        (Vec::new(), "is damaged"),
        (sound[..sound.len() / 2].to_vec(), "is damaged"),
    ] {
        fs::write(&path, &content).unwrap();
        assert_has(&computer.complaint(&["serve"]), words);
        assert!(fs::read(&path).unwrap() == content);
    }
}

#[test]
fn what_each_release_stored_opens_whole() {
    for folder in recorded_releases() {
        let mut computer = Computer::new();
        fs::copy(folder.join("longleash.db"), computer.home.join("longleash.db")).unwrap();
        computer.start(&[]);
        let recorded: Value = serde_json::from_slice(&fs::read(folder.join("answers.json")).unwrap()).unwrap();
        let phone = computer.api_with(text(&recorded["token"]));
        for (path, answer) in recorded["answers"].as_object().unwrap() {
            assert_within(&phone.get(path), answer, path);
        }
        let session = computer.open(text(&recorded["session"]));
        phone.expect(200, "PATCH", &session.path(""), &json!({"title": "Still writable"}));
    }
}
