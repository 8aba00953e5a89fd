//! What waits for a disk or a lock holds up nobody else, and is whole though its client leaves meanwhile.

use std::fs::File;
use std::io::Read;
use std::net::Shutdown;
use std::thread::{self, sleep};
use std::time::Duration;

use serde_json::{Value, json};

use crate::testkit::*;

/// For a request to get as far as its wait. If it doesn't, the test only proves less.
const HEAD_START: Duration = Duration::from_millis(300);

#[test]
fn an_edit_that_waits_for_the_settings_holds_up_no_other_request() {
    let computer = Computer::with_agent("", "");
    let (api, folder) = (computer.api(), File::open(&computer.home).unwrap());
    folder.lock().unwrap();
    let rule = json!({"action": "allow", "command": "make"});
    let editing = thread::spawn(move || api.expect(201, "POST", "/v1/policy/rules", &rule));
    sleep(HEAD_START);

    let session = computer.session();
    assert_eq!(session.ended(&session.prompt(json!([["say", "here"]]))), "end_turn");
    assert!(!editing.is_finished());
    folder.unlock().unwrap();
    assert_eq!(editing.join().unwrap()["rule"]["command"], "make");
}

#[test]
fn a_token_whose_maker_left_during_its_write_can_be_revoked() {
    let computer = Computer::with_agent("", "");
    let db = rusqlite::Connection::open(computer.home.join("longleash.db")).unwrap();
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut connection = computer.api().post_unread("/v1/tokens", &json!({"name": "left", "scope": "view"}));
    sleep(HEAD_START);
    connection.shutdown(Shutdown::Write).unwrap();
    connection.read_to_end(&mut Vec::new()).unwrap();
    drop(db);

    // Writes keep their order, so the first is over after this one.
    computer.output(&["token", "create", "--scope", "view"]);
    for device in computer.api().get("/v1/devices")["devices"].as_array().unwrap() {
        computer.api().expect(204, "DELETE", &format!("/v1/devices/{}", text(&device["id"])), &Value::Null);
    }
    assert_eq!(computer.api().get("/v1/devices")["devices"], json!([]));
}

#[test]
fn commits_that_need_no_sync_are_still_folded_into_the_database() {
    let computer = Computer::with_server("", "");
    let (route, size) = (computer.route("files"), |name| computer.home.join(name).metadata().unwrap().len());
    let before = size("longleash.db");
    for _ in 0..600 {
        route.call("echo", json!({})).unwrap();
    }
    assert!(size("longleash.db") > before);
    assert!(size("longleash.db-wal") < 6 << 20, "{}", size("longleash.db-wal"));
}
