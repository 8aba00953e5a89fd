//! The unit file that `longleash service install` writes, as systemd itself reads it.

use std::process::Command;

use crate::testkit::*;

/// `systemd-analyze` only reads the file. It fails on an unknown key, and on a program that it can't find.
#[test]
fn systemd_accepts_the_unit_however_odd_its_paths_are() {
    for folder in [ODD_NAME, ODDEST_NAME] {
        let mut computer = Computer::managed_by(SYSTEMD);
        computer.rename_home(&format!("home {ODDEST_NAME}"));
        computer.install_service_from(folder);
        let status = computer.json(&["service", "status"]);

        let mut verify = Command::new(find_program("systemd-analyze"));
        verify.args(["--user", "verify", "--recursive-errors=no", text(&status["file"])]).env_clear();
        let ran = verify.env("HOME", &computer.root).env("XDG_RUNTIME_DIR", &computer.work).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    }
}
