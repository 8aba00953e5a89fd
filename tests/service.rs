//! `longleash service` against stand-ins for the managers, and the daemon's log.

use std::fs;

use serde_json::{Value, json};

use crate::testkit::*;

const MIB: usize = 1 << 20;

fn status(computer: &Computer) -> Value {
    computer.json(&["service", "status"])
}

#[track_caller]
fn assert_runs_as_service(computer: &Computer) {
    let status = status(computer);
    assert_eq!([&status["running"], &status["pid"]], [&json!(true), &computer.contact()["pid"]], "{status}");
}

#[test]
fn the_service_has_the_login_shells_environment_and_odd_paths_stay_whole() {
    for (tools, folder) in [(SYSTEMD, ODD_NAME), (SYSTEMD, ODDEST_NAME), (LAUNCHD, ODDEST_NAME)] {
        let mut computer = Computer::managed_by(tools);
        computer.rename_home(&format!("home {ODDEST_NAME}"));
        fs::write(computer.root.join(".profile"), "export PROFILE_KEY=sk-of-the-profile\n").unwrap();
        let program = computer.install_service_from(folder);
        assert_runs_as_service(&computer);

        let report = status(&computer);
        assert_eq!([&report["program"], &report["problem"]], [&json!(program), &Value::Null]);
        assert!(!fs::read_to_string(text(&report["file"])).unwrap().contains("sk-of"));
        computer.session().reaches("idle");
        let environment = &computer.journal()[0]["env"];
        assert_eq!([&environment["PROFILE_KEY"], &environment["API_KEY"]], [&json!("sk-of-the-profile"), &Value::Null]);
    }
}

#[test]
fn it_outlasts_a_second_install_a_restart_and_a_shutdown_until_it_is_uninstalled() {
    for tools in [SYSTEMD, LAUNCHD] {
        let computer = Computer::managed_by(tools);
        computer.output(&["service", "install"]);
        let pid = computer.contact()["pid"].take();
        assert_has(&computer.output(&["service", "install"]), "already running");
        computer.output(&["restart"]);
        assert_eq!(status(&computer)["pid"], pid);

        computer.output(&["shutdown"]);
        assert_has(&computer.output(&["service", "status"]), "installed, and not running");
        assert_has(&computer.run(&["sessions"]).stderr, "Started the service.");
        assert_runs_as_service(&computer);
        computer.output(&["shutdown"]);
        computer.output(&["service", "install"]);
        assert_runs_as_service(&computer);

        let (session, pid) = (computer.session(), computer.contact()["pid"].take());
        session.prompt(json!([["sleep", 600]]));
        session.reaches("running");
        assert_has(&computer.complaint(&["service", "uninstall"]), "--yes");
        computer.output(&["service", "uninstall", "--yes"]);
        assert!(!is_alive(&pid));
        assert_eq!(status(&computer)["installed"], false);
        assert_has(&computer.output(&["service", "uninstall"]), "not installed");
    }
}

#[test]
fn uninstalling_ends_the_agents_of_a_daemon_that_has_crashed() {
    let computer = Computer::managed_by(LAUNCHD);
    computer.output(&["service", "install"]);
    computer.session().reaches("idle");
    let (daemon, agent) = (computer.contact()["pid"].take(), computer.pids("started").remove(0));
    signal(&daemon, nix::sys::signal::SIGKILL);
    until("the crash", || (!is_alive(&daemon)).then_some(()));
    assert!(is_alive(&agent));
    computer.output(&["service", "uninstall"]);
    assert!(!is_alive(&agent));
}

#[test]
fn a_unit_that_would_end_the_agents_is_upgraded_if_it_is_ours_and_otherwise_reported() {
    let computer = Computer::managed_by(SYSTEMD);
    computer.output(&["service", "install"]);
    let file = text(&status(&computer)["file"]).to_owned();
    let current = fs::read_to_string(&file).unwrap() + "# The user's own line.\n";
    fs::write(&file, as_released(&current)).unwrap();
    fs::write(computer.root.join("manager/kill-mode"), "mixed").unwrap();
    assert_has(text(&status(&computer)["problem"]), "KillMode=mixed");
    computer.output(&["restart"]);
    until("the reload", || status(&computer)["problem"].is_null().then_some(()));
    assert_eq!(fs::read_to_string(&file).unwrap(), current);

    let edited = current.replace("KillMode=process", "KillMode=control-group");
    fs::write(&file, &edited).unwrap();
    fs::write(computer.root.join("manager/kill-mode"), "control-group").unwrap();
    computer.output(&["restart"]);
    let journal = || fs::read_to_string(computer.root.join("manager/journal")).unwrap();
    until("the warning", || journal().contains("KillMode=control-group").then_some(()));
    assert_eq!(fs::read_to_string(&file).unwrap(), edited);
    assert_has(text(&status(&computer)["problem"]), "longleash service install");
    computer.output(&["service", "install"]);
    assert_eq!(status(&computer)["problem"], Value::Null);
}

#[test]
fn a_daemon_at_work_is_left_alone_and_an_idle_one_makes_way() {
    let mut computer = Computer::managed_by(SYSTEMD);
    computer.start(&[]);
    let (session, gate) = (computer.session(), computer.gate("turn"));
    let prompt = session.prompt(json!([["until", gate]]));
    session.reaches("running");
    let said = computer.output(&["service", "install"]);
    ["left alone", "loginctl enable-linger"].into_iter().for_each(|part| assert_has(&said, part));
    assert_has(text(&status(&computer)["problem"]), "Another daemon runs");
    let beside = computer.run(&["service", "run"]);
    assert!(beside.succeeded && beside.stderr.contains("already running"), "{}", beside.stderr);

    open_gate(&gate);
    assert_eq!(session.ended(&prompt), "end_turn");
    session.reaches("idle");
    fs::write(computer.root.join("manager/lingers"), "").unwrap();
    assert!(!computer.output(&["service", "install"]).contains("linger"));
    assert_runs_as_service(&computer);
}

#[test]
fn broken_settings_and_a_moved_program_are_named() {
    let computer = Computer::managed_by(SYSTEMD);
    let program = computer.install_service_from("old");
    computer.output(&["shutdown"]);
    computer.configure("[limit]");
    let service = computer.run(&["service", "run"]);
    assert!(service.succeeded, "a failure would be restarted");
    for report in [&service.stderr, text(&status(&computer)["problem"]), &computer.complaint(&["service", "install"])] {
        assert_has(report, "unknown key `limit`");
    }

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = format!("[server]\nlisten = \"{}\"", taken.local_addr().unwrap());
    fs::write(computer.home.join("config.toml"), settings).unwrap();
    assert_has(text(&status(&computer)["problem"]), "Can't listen on");

    computer.configure("");
    fs::remove_file(program).unwrap();
    assert_has(&computer.output(&["service", "status"]), "old/longleash, is gone");
    assert_has(&computer.run(&["sessions"]).stderr, "Started the daemon in the background");
    computer.output(&["service", "install"]);
    assert_runs_as_service(&computer);
}

#[test]
fn with_no_manager_to_reach_the_cause_is_named_and_commands_still_work() {
    let bare = Computer::new();
    assert_has(&bare.complaint(&["service", "install"]), "Neither `systemctl` nor `launchctl`");
    assert_eq!(status(&bare)["installed"], false);

    let computer = Computer::managed_by(SYSTEMD);
    fs::write(computer.root.join("manager/unreachable"), "").unwrap();
    for report in [&computer.complaint(&["service", "install"]), text(&status(&computer)["problem"])] {
        assert_has(report, "Failed to connect to bus");
    }
    assert_eq!(computer.output(&["run", "script", "hi"]), "ok\n");
    computer.output(&["service", "uninstall"]);
    assert_eq!([&status(&computer)["installed"], &computer.json(&["status"])["running"]], [false, true]);
}

#[test]
fn the_xdg_folders_of_the_install_are_kept_whatever_the_profile_says() {
    let mut computer = Computer::managed_by(LAUNCHD);
    let (settings, state) = (computer.root.join("settings"), computer.root.join("state"));
    fs::create_dir(&settings).unwrap();
    fs::rename(std::mem::replace(&mut computer.home, state.join("longleash")), settings.join("longleash")).unwrap();
    fs::write(computer.root.join(".profile"), "export XDG_STATE_HOME=$HOME/other\n").unwrap();
    let mut install = computer.command(&["service", "install"]);
    install.env_remove("LONGLEASH_HOME").env("XDG_CONFIG_HOME", settings).env("XDG_STATE_HOME", state);
    assert!(install.output().unwrap().status.success());
    assert_eq!(computer.session().turn(json!([])), "end_turn");
}

#[test]
fn the_log_of_a_running_daemon_stays_within_its_bounds() {
    let computer = Computer::new();
    let (log, older) = (computer.home.join("daemon.log"), computer.home.join("daemon.log.1"));
    fs::write(&log, "x".repeat(3 * MIB) + "the end\n").unwrap();
    computer.output(&["sessions"]);
    computer.output(&["restart"]);
    until("the second start", || (fs::read_to_string(&log).ok()?.matches("is running").count() == 2).then_some(()));
    let kept = fs::read_to_string(&older).unwrap();
    assert!(kept.len() == MIB && kept.ends_with("the end\n"));

    // Each new mistake in the settings is logged, with the key that is at fault. Two of these fit.
    fs::write(&log, "x\n".repeat(MIB / 2 - 15_000)).unwrap();
    for round in 0..3 {
        computer.configure(&format!("\"{round}{}\" = 1", "열".repeat(5000)));
        computer.api().get("/v1/daemon");
    }
    let [log, older] = [log, older].map(|file| fs::read_to_string(file).unwrap());
    assert!(log.len() <= MIB && older.len() <= MIB);
    assert!(older.contains("`0열") && log.contains("`2열"));
    assert!(log.lines().all(|line| line.chars().count() <= 4001));
}
