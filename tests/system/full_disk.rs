//! A home on a small file system of its own, which really fills up.

use std::fs::{self, File};
use std::io::{self, Read};
use std::process::Command;

use serde_json::json;

use crate::testkit::*;

/// Set for the copy of this test that runs in its own mount namespace.
const INSIDE: &str = "LONGLEASH_TEST_MAY_MOUNT";

/// A process with threads can't enter a user namespace, so the test starts itself again inside one.
#[test]
fn a_full_disk_refuses_work_approves_nothing_unrecorded_and_is_recovered_from() {
    if std::env::var_os(INSIDE).is_some() {
        return fill_and_recover();
    }
    let (folder, test) = (tempfile::tempdir().unwrap(), std::thread::current().name().unwrap().to_owned());
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--mount"]).arg(std::env::current_exe().unwrap()).args(["--exact", &test]);
    let ran = again.env(INSIDE, "1").env("TMPDIR", folder.path()).output().expect("this test needs `unshare`");
    let printed = [ran.stdout, ran.stderr].concat();
    assert_has(&String::from_utf8_lossy(&printed), "test result: ok. 1 passed");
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
