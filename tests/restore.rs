//! `longleash restore`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::revoking::Granted;
use crate::testkit::*;

fn back_up(computer: &Computer, name: &str) -> String {
    let folder = computer.root.join(name).to_str().unwrap().to_owned();
    computer.output(&["backup", &folder]);
    folder
}

/// Gives what the command said, with a daemon running on the restored home.
fn restore(computer: &mut Computer, folder: &str) -> String {
    computer.output(&["shutdown"]);
    let said = computer.output(&["restore", folder]);
    computer.start(&[]);
    said
}

fn replaced(computer: &Computer) -> Vec<PathBuf> {
    let all = fs::read_dir(&computer.home).unwrap().flatten();
    all.filter(|it| it.file_name().to_string_lossy().starts_with("replaced-")).map(|it| it.path()).collect()
}

#[test]
fn a_restore_keeps_what_it_replaces_and_can_be_taken_back() {
    let mut computer = Computer::with_repository("git commit -qm one --allow-empty");
    let attach = |session: &Session| {
        let upload = computer.api().expect(201, "POST", &session.path("/attachments?name=a.json"), &json!({"a": 1}));
        session.path(&format!("/attachments/{}", text(&upload["id"])))
    };
    let early = computer.session();
    let turn = early.change("echo 1 > a", &["a"]);
    let (early_file, backup) = (attach(&early), back_up(&computer, "백업 1"));
    let (early, late_file) = (early.id, attach(&computer.session()));
    computer.api().expect(201, "POST", "/v1/policy/rules", &json!({"action": "deny", "command": "make"}));
    assert_has(&computer.complaint(&["restore", &backup]), "longleash shutdown");

    restore(&mut computer, &backup);
    assert_eq!(computer.api().get(&early_file), json!({"a": 1}));
    computer.api().expect(404, "GET", &late_file, &Value::Null);
    assert_eq!(computer.api().get("/v1/policy")["rules"], json!([]));
    assert_has(&computer.api().get("/v1/announcements").to_string(), "policy_changed");
    computer.open(&early).undo_all(&turn);
    assert!(!computer.work.join("a").exists());

    let kept = replaced(&computer).pop().unwrap();
    restore(&mut computer, kept.to_str().unwrap());
    assert_eq!(computer.api().get(&late_file), json!({"a": 1}));
    assert_has(&computer.output(&["policy", "list"]), "make");
}

#[test]
fn no_order_of_restores_brings_a_revoked_device_back() {
    let mut computer = Computer::with_agent("", "");
    let [kept, first] = ["Kept", "First"].map(|name| Granted::by(&computer.api(), name));
    let older = back_up(&computer, "older");
    let second = Granted::by(&computer.api(), "Second");
    let newer = back_up(&computer, "newer");
    first.revoke(&computer);
    second.revoke(&computer);
    let working = |computer: &Computer| [&kept, &first, &second].map(|it| it.works(computer));
    for backup in [&older, &newer] {
        assert_has(restore(&mut computer, backup).split("These have access").next().unwrap(), "First");
        assert_eq!(working(&computer), [true, false, false]);
    }

    computer.output(&["shutdown"]);
    fs::copy(Path::new(&newer).join("longleash.db"), computer.home.join("longleash.db")).unwrap();
    computer.start(&[]);
    assert_eq!(working(&computer), [true, false, false], "after a copy by hand");
}

#[test]
fn a_sessions_rule_that_was_removed_stays_removed() {
    let mut computer = Computer::with_agent("", "");
    let session = computer.session();
    for command in ["make deploy", "cargo test"] {
        let turn = session.prompt(json!([["ask", shell(command)]]));
        computer.reply(&computer.next_approval(), json!({"decision": "allow", "remember": "session"}));
        session.ended(&turn);
    }
    let backup = back_up(&computer, "backup");
    let rules = |computer: &Computer| computer.api().get("/v1/policy")["rules"].as_array().unwrap().clone();
    let [removed, kept] = &rules(&computer)[..] else { panic!("each answer makes one rule") };
    computer.output(&["policy", "remove", text(&removed["id"])]);
    restore(&mut computer, &backup);
    assert_eq!(rules(&computer), std::slice::from_ref(kept));
}

#[test]
fn a_damaged_database_is_replaced_and_revives_nothing() {
    // Format 1 kept no list of revocations.
    for (damage, has_list) in
        [(Some(vec![7; 5000]), true), (Some(vec![]), true), (None, true), (Some(vec![7; 5000]), false)]
    {
        let mut computer = Computer::with_agent("", "");
        let [kept, lost] = ["Kept", "Lost"].map(|name| Granted::by(&computer.api(), name));
        let (backup, database) = (back_up(&computer, "backup"), computer.home.join("longleash.db"));
        lost.revoke(&computer);
        computer.output(&["shutdown"]);
        damage.as_ref().map_or_else(|| fs::remove_file(&database), |bytes| fs::write(&database, bytes)).unwrap();
        if !has_list {
            fs::remove_file(computer.home.join("revoked")).unwrap();
        }

        assert_eq!(restore(&mut computer, &backup).contains("must pair again:"), !has_list);
        assert_eq!([kept, lost].map(|it| it.works(&computer)), [has_list, false]);
        assert_eq!(fs::read(replaced(&computer)[0].join("longleash.db")).ok(), damage);
    }
}

#[test]
fn a_backup_of_format_1_is_restored_and_only_read() {
    let release = Path::new(env!("CARGO_MANIFEST_DIR")).join("testkit/releases/format-1");
    let recorded: Value = serde_json::from_slice(&fs::read(release.join("answers.json")).unwrap()).unwrap();
    let (mut computer, original) = (Computer::new(), fs::read(release.join("longleash.db")).unwrap());
    let backup = computer.work.join("longleash.db");
    fs::write(&backup, &original).unwrap();
    restore(&mut computer, ".");
    let phone = computer.api_with(text(&recorded["token"]));
    phone.get(&format!("/v1/sessions/{}", text(&recorded["session"])));

    let id = phone.get("/v1/devices")["devices"][0]["id"].take();
    computer.output(&["devices", "revoke", text(&id)]);
    // As in format 1, only the log knows of it.
    fs::remove_file(computer.home.join("revoked")).unwrap();
    restore(&mut computer, ".");
    computer.api_with(text(&recorded["token"])).expect(401, "GET", "/v1/sessions", &Value::Null);
    assert!(fs::read(backup).unwrap() == original);
}

#[test]
fn a_bad_backup_changes_nothing() {
    let computer = Computer::with_agent("", "");
    let backup = back_up(&computer, "backup");
    computer.output(&["shutdown"]);
    let (path, present) = (Path::new(&backup).join("longleash.db"), computer.home.join("longleash.db"));
    let before = fs::read(&present).unwrap();
    assert_has(&computer.complaint(&["restore", "."]), "holds no longleash.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert_has(&computer.complaint(&["restore", &backup]), "a newer Longleash");
    for content in [vec![7; 5000], vec![]] {
        fs::write(&path, content).unwrap();
        assert_has(&computer.complaint(&["restore", &backup]), "Nothing was restored");
    }
    assert!(fs::read(present).unwrap() == before && replaced(&computer).is_empty());
}

#[test]
fn what_a_revoked_device_made_comes_back_only_if_it_was_kept() {
    let mut computer = Computer::with_agent("", "");
    let phone = Granted::by(&computer.api(), "Phone");
    let kept = Granted::by(&phone.api(&computer), "Kept");
    let older = back_up(&computer, "older");
    let child = Granted::by(&phone.api(&computer), "Child");
    let newer = back_up(&computer, "newer");
    restore(&mut computer, &older);
    computer.output(&["devices", "revoke", &phone.id, "--keep", &kept.id]);
    let made_since = Granted::by(&kept.api(&computer), "Made since");
    let newest = back_up(&computer, "newest");
    let working = |computer: &Computer| [&phone, &kept, &child, &made_since].map(|it| it.works(computer));

    assert_has(restore(&mut computer, &newer).split("These have access").next().unwrap(), "Child");
    assert_eq!(working(&computer), [false, true, false, false]);
    restore(&mut computer, &newest);
    assert_eq!(working(&computer), [false, true, false, true]);
}

#[test]
fn restored_settings_start_a_daemon_and_delete_nothing() {
    let computer = Computer::with_agent("", "");
    let backup = back_up(&computer, "backup");
    computer.output(&["shutdown"]);
    let [theirs, ours] = [Path::new(&backup), computer.home.as_path()].map(|folder| folder.join("config.toml"));
    let [backed_up, present] = ["# Backed up", "# Present"].map(|mark| format!("{mark}\n[retention]\ndays = 1\n"));
    for (in_backup, in_home, restored, told) in [
        (Some(backed_up.as_str()), present.as_str(), "# Backed up", "are the backup's"),
        (Some("[[["), present.as_str(), "# Present", "The present settings stay"),
        (Some("[[["), "[[[", "", "both broken"),
        (None, present.as_str(), "", "has no config.toml"),
    ] {
        in_backup.map_or_else(|| fs::remove_file(&theirs), |text| fs::write(&theirs, text)).unwrap();
        fs::write(&ours, in_home).unwrap();
        assert_has(&computer.output(&["restore", &backup]), told);
        assert_eq!(fs::read_to_string(&ours).unwrap().trim(), restored);
    }
}
