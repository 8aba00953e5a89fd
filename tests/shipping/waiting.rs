//! Files that change while a shipment waits for another in the same repository.

use std::fs::File;

use super::*;

#[test]
fn what_changed_during_the_wait_is_not_shipped() {
    for code in ["turn_running", "check_failed"] {
        let computer = project("");
        computer.set_project("check = '[ \"$(cat b)\" = 2 ]'\ncheck_after_turns = false", "");
        let session = worked(&computer, "echo 2 > b");
        let lock = File::create(computer.work.join(".git/longleash-shipping")).unwrap();
        lock.lock().unwrap();
        let _asking = computer.api().post_unread(&session.path("/ship"), &merge());
        until("the check's result", || (session.state()["check"]["state"] == "passed").then_some(()));
        if code == "turn_running" {
            session.change("echo new > c", &[]);
        } else {
            computer.sh(&format!("echo broken > {}/b", session.state()["cwd"]));
        }
        drop(lock);
        let ended = until("the shipment's end", || session.events_of("ship_ended").pop());
        assert_eq!(ended["failure"]["code"], code);
        assert_eq!(computer.sh("git log --format=%s --branches"), "first\n");
    }
}
