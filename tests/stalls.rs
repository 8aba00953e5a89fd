//! What waits for a disk or a lock holds up nobody else, and is whole though its client leaves meanwhile.

use std::io::Read;
use std::net::{Shutdown, TcpStream};

use serde_json::{Value, json};

use crate::testkit::*;

/// Only Linux shows which process is waiting for a lock.
#[cfg(target_os = "linux")]
#[test]
fn an_edit_that_waits_for_the_settings_holds_up_no_other_request() {
    let computer = Computer::with_agent("", "");
    let (api, folder) = (computer.api(), std::fs::File::open(&computer.home).unwrap());
    folder.lock().unwrap();
    let rule = json!({"action": "allow", "command": "make"});
    let editing = std::thread::spawn(move || api.expect(201, "POST", "/v1/policy/rules", &rule));
    // A waiter's line reads `1: -> FLOCK ADVISORY WRITE PID …`.
    let pid = format!(" {} ", computer.contact()["pid"]);
    until("the daemon to wait for the lock", || {
        let locks = std::fs::read_to_string("/proc/locks").unwrap();
        locks.lines().any(|line| line.contains("-> FLOCK") && line.contains(&pid)).then_some(())
    });

    let session = computer.session();
    assert_eq!(session.ended(&session.prompt(json!([["say", "here"]]))), "end_turn");
    assert!(!editing.is_finished());
    folder.unlock().unwrap();
    assert_eq!(editing.join().unwrap()["rule"]["command"], "make");
}

fn has_answer(connection: &TcpStream) -> bool {
    connection.set_nonblocking(true).unwrap();
    let peeked = connection.peek(&mut [0]);
    connection.set_nonblocking(false).unwrap();
    peeked.is_ok()
}

#[test]
fn a_device_that_hung_up_while_its_token_was_written_can_be_revoked() {
    let computer = Computer::with_agent("", "");
    let pairing = json!({"code": computer.json(&["pair"])["code"], "name": "left"});
    let db = rusqlite::Connection::open(computer.home.join("longleash.db")).unwrap();
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    // A code works once. So when one of two requests is refused, the other has used it and waits for the database.
    let both = [(); 2].map(|()| computer.api_with("").post_unread("/v1/pair", &pairing));
    let refused = until("a refusal", || both.iter().position(has_answer));
    let (mut waiting, mut answer) = (&both[1 - refused], String::new());
    waiting.shutdown(Shutdown::Write).unwrap();
    waiting.read_to_string(&mut answer).unwrap();
    assert_eq!(answer, "", "the daemon should have dropped the request unanswered");
    drop(db);

    // Writes keep their order, so the first is over after this one.
    computer.output(&["token", "create", "--scope", "view"]);
    let listed = computer.api().get("/v1/devices");
    let devices = listed["devices"].as_array().unwrap();
    assert!(devices.iter().any(|device| device["name"] == "left"), "{listed}");
    for device in devices {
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
