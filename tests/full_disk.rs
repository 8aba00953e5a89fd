//! A home on a small file system of its own, which really fills up.

use std::fs::{self, File};
use std::io::{self, Read};
use std::process::Command;

use serde_json::json;

use crate::testkit::*;

const INSIDE: &str = "LONGLEASH_TEST_MAY_MOUNT";

#[test]
fn a_full_disk_refuses_work_approves_nothing_unrecorded_and_is_recovered_from() {
    if std::env::var_os(INSIDE).is_some() {
        return fill_and_recover();
    }
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount"]);
        command
    };
    if !unshare().arg("true").status().is_ok_and(|status| status.success()) {
        return eprintln!("Skipped: `unshare` can't make a mount namespace here.");
    }
    let (folder, test) = (tempfile::tempdir().unwrap(), std::thread::current().name().unwrap().to_owned());
    let mut again = unshare();
    again.arg(std::env::current_exe().unwrap()).args(["--exact", &test]).env(INSIDE, "1").env("TMPDIR", folder.path());
    assert_has(&String::from_utf8_lossy(&again.output().unwrap().stdout), "test result: ok. 1 passed");
}

fn fill_and_recover() {
    let mut computer = Computer::new();
    assert!(
        Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=16m", "tmpfs"])
            .arg(&computer.home)
            .status()
            .unwrap()
            .success()
    );
    computer.configure(&computer.agent("script", ""));
    computer.start(&[]);
    let (asking, talking, gate) = (computer.session(), computer.session(), computer.gate("talk"));
    let asked = asking.prompt(json!([["ask", shell("make")]]));
    let talked = talking.prompt(json!([["say", "a"], ["until", gate], ["say", "b"], ["sh", "touch said"]]));
    let approval = computer.next_approval();
    talking.says("a");

    let ballast = computer.home.join("ballast");
    let filled = io::copy(&mut io::repeat(1).take(32 << 20), &mut File::create(&ballast).unwrap());
    assert_eq!(filled.unwrap_err().kind(), io::ErrorKind::StorageFull);
    open_gate(&gate);
    until("the agent's words", || computer.work.join("said").exists().then_some(()));
    for (path, body) in [
        (format!("/v1/approvals/{}", text(&approval["id"])), json!({"decision": "allow"})),
        (asking.path("/prompts"), json!({"text": "refused"})),
        ("/v1/sessions".into(), json!({"agent": "script", "cwd": computer.work})),
    ] {
        assert_has(&computer.api().refusal(503, "POST", &path, &body), "disk is full");
    }
    assert_eq!((talking.said().as_str(), computer.approvals().len()), ("a", 1));

    fs::remove_file(ballast).unwrap();
    assert_eq!(computer.answer(&approval, "deny"), 200);
    assert_eq!([asking.ended(&asked), talking.ended(&talked), asking.turn(json!([]))], ["end_turn"; 3]);
    assert_eq!([asking.said(), talking.said()], ["[reject_once]", "ab"]);
    assert_eq!(computer.received("session/prompt").len(), 3);
}
