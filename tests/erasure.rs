//! The text of a deleted session is in no file of the home.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::testkit::*;

fn holding(computer: &Computer, words: &str) -> Vec<PathBuf> {
    let holds = |file: &PathBuf| fs::read(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(words));
    WalkDir::new(&computer.home).into_iter().flatten().map(|entry| entry.into_path()).filter(holds).collect()
}

#[track_caller]
fn assert_gone(computer: &Computer, words: &str) {
    until(&format!("{words} to leave the files"), || holding(computer, words).is_empty().then_some(()));
}

fn delete(session: &Session, computer: &Computer) {
    computer.api().expect(204, "DELETE", &session.path(""), &Value::Null);
}

#[test]
fn sessions_that_share_pages_leave_nothing_one_by_one() {
    let (computer, mut random) = (Computer::with_agent("", ""), fastrand::Rng::with_seed(16));
    let sessions = [(); 4].map(|()| computer.session());
    let mark = |number: usize| format!("zebra{number}word ");
    for _ in 0..60 {
        let number = random.usize(..sessions.len());
        let chunks = (0..random.usize(1..20)).map(|_| json!(["say", mark(number).repeat(random.usize(1..60))]));
        sessions[number].turn(chunks.collect());
    }
    for (number, session) in sessions.iter().enumerate() {
        computer.api().expect(201, "POST", &session.path("/attachments?name=a.json"), &json!(mark(number)));
        assert!(holding(&computer, &mark(number)).len() > 1);
        delete(session, &computer);
        assert_gone(&computer, &mark(number));
    }
}

#[test]
fn a_reader_or_a_kill_only_delays_it() {
    for is_killed in [false, true] {
        let mut computer = Computer::with_agent("", "");
        let session = computer.session();
        session.turn(json!([["say", "zebraword"]]));
        let reader =
            Connection::open_with_flags(computer.home.join("longleash.db"), rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY);
        let reader = reader.unwrap();
        reader.execute_batch("BEGIN; SELECT id FROM store").unwrap();
        delete(&session, &computer);
        // Closing the database's other files, as `holding` does, would drop this process's locks and so end the read.
        let wal = fs::read(computer.home.join("longleash.db-wal")).unwrap();
        assert!(String::from_utf8_lossy(&wal).contains("zebraword"));
        if is_killed {
            computer.kill();
        }
        drop(reader);
        if is_killed {
            computer.start(&[]);
        }
        assert_gone(&computer, "zebraword");
    }
}

#[test]
fn an_upgrade_wipes_what_format_1_left_and_retention_reaches_its_copy() {
    let (mut computer, release) = (Computer::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("testkit/releases"));
    let database = computer.home.join("longleash.db");
    fs::copy(release.join("format-1/longleash.db"), &database).unwrap();
    let left_behind = "INSERT INTO apps VALUES (replace(hex(zeroblob(5000)), '0', 'zebraword')); DELETE FROM apps;
                       UPDATE sessions SET active_at = '2020-01-01T00:00:00Z'";
    Connection::open(&database).unwrap().execute_batch(left_behind).unwrap();
    assert_eq!(holding(&computer, "zebraword"), [database.as_path()]);
    computer.start(&[]);
    assert_gone(&computer, "zebraword");

    let copy = computer.home.join("longleash.format-1.db");
    assert!(holding(&computer, "A finished turn").contains(&copy));
    computer.configure("[retention]\ndays = 30");
    computer.output(&["restart"]);
    assert_gone(&computer, "A finished turn");
    let sql = "SELECT user_version, (SELECT count(*) FROM sessions) FROM pragma_user_version";
    let left: (u8, u8) = Connection::open(copy).unwrap().query_one(sql, [], |row| row.try_into()).unwrap();
    assert_eq!(left, (1, 1), "the session with a queued prompt stays, for the older release to open");
}
