//! The service under a real `systemd --user`, which has a cgroup and namespaces of its own.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::testkit::*;

/// Moves into the cgroup `$0`, and makes that the only one in sight. An empty `/run` hides the machine's own systemd.
const BOOT: &str = r#"echo $$ > "$0/cgroup.procs" && exec unshare --cgroup --mount sh -ec '
    mount -t tmpfs tmpfs /run
    mkdir -p /run/systemd/system
    mount -t tmpfs tmpfs /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    exec /lib/systemd/systemd --user'"#;

struct Manager {
    process: Child,
    cgroup: PathBuf,
    systemctl: PathBuf,
}

impl Manager {
    /// Starts a manager that has none of the machine's units, and puts its `systemctl` on the computer's PATH.
    fn start(computer: &Computer) -> Self {
        let (units, runtime) = (computer.root.join(".config/systemd/user"), computer.root.join("run"));
        [&units, &runtime].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        for target in ["default", "basic"] {
            fs::write(units.join(format!("{target}.target")), "[Unit]\nDescription=Empty\n").unwrap();
        }
        let cgroup = own_cgroup().join(format!("longleash-test{}", computer.root.file_name().unwrap().display()));
        fs::create_dir(&cgroup).expect("this test needs the right to make a cgroup below its own");
        let mut boot = Command::new("/bin/sh");
        boot.args(["-c", BOOT]).arg(&cgroup).env_clear().env("PATH", "/usr/bin:/bin").env("HOME", &computer.root);
        boot.env("XDG_RUNTIME_DIR", &runtime).env("SYSTEMD_UNIT_PATH", &units).env("SYSTEMD_LOG_TARGET", "console");
        let process = boot.stderr(File::create(computer.root.join("systemd.log")).unwrap()).spawn().unwrap();
        let [runtime, nsenter, systemctl] =
            [runtime, find_program("nsenter"), find_program("systemctl")].map(|path| path.display().to_string());
        let pid = process.id();
        let wrapper = format!("#!/bin/sh\nXDG_RUNTIME_DIR='{runtime}' exec {nsenter} -m -t {pid} {systemctl} \"$@\"\n");
        let mut it = Self { process, cgroup, systemctl: computer.program("bin/systemctl", &wrapper) };
        until("systemd", || {
            let log = fs::read_to_string(computer.root.join("systemd.log")).unwrap();
            assert!(it.process.try_wait().unwrap().is_none(), "{log}");
            computer.root.join("run/systemd/private").exists().then_some(())
        });
        it
    }

    fn systemctl(&self, args: &[&str]) {
        assert!(Command::new(&self.systemctl).arg("--user").args(args).env_clear().status().unwrap().success());
    }

    /// This cgroup and all below it, the deepest first.
    fn cgroups(top: PathBuf) -> Vec<PathBuf> {
        let entries = fs::read_dir(&top).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut all = Vec::from_iter(entries.filter(|path| path.is_dir()).flat_map(Self::cgroups));
        all.push(top);
        all
    }

    fn wait_until_alone(&self) {
        let processes = |cgroup: PathBuf| fs::read_to_string(cgroup.join("cgroup.procs")).unwrap_or_default();
        let all = || String::from_iter(Self::cgroups(self.cgroup.clone()).into_iter().map(processes));
        until("every other process to end", || (all().trim() == self.process.id().to_string()).then_some(()));
    }
}

impl Drop for Manager {
    fn drop(&mut self) {
        fs::write(self.cgroup.join("cgroup.kill"), "1").unwrap();
        self.process.wait().unwrap();
        let remove = || Self::cgroups(self.cgroup.clone()).into_iter().try_for_each(fs::remove_dir).ok();
        until("the cgroup to be empty", remove);
    }
}

fn own_cgroup() -> PathBuf {
    let [mounts, cgroups] = ["mounts", "cgroup"].map(|file| fs::read_to_string(format!("/proc/self/{file}")).unwrap());
    let mounts = mounts.lines().map(|line| Vec::from_iter(line.split(' ')));
    let top = mounts.filter(|mount| mount[2] == "cgroup2").map(|mount| PathBuf::from(mount[1])).next();
    top.expect("this test needs cgroup v2").join(cgroups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap())
}

/// Starts a turn that leaves a command running and waits at `gate`, with an MCP server running too.
fn start_work<'a>(computer: &'a Computer, gate: &str) -> (Session<'a>, String) {
    let (session, route) = computer.session_with_route();
    let prompt = session.prompt(json!([["child"], ["say", "a"], ["until", computer.gate(gate)], ["say", "b"]]));
    until("the turn to be under way", || (session.said() == "a").then_some(()));
    route.call("echo", json!({})).unwrap();
    (session, prompt)
}

#[test]
fn agents_outlive_a_crash_and_a_restart_of_the_service_and_every_way_to_end_it_ends_them() {
    let computer = Computer::new();
    computer.list_server("", "");
    let manager = Manager::start(&computer);
    computer.output(&["service", "install"]);
    let status = || computer.json(&["service", "status"]);
    let file = PathBuf::from(text(&status()["file"]));
    let unit = file.file_name().unwrap().to_str().unwrap();

    // The service runs under the unit of an earlier release, and is then upgraded.
    fs::write(&file, as_released(&fs::read_to_string(&file).unwrap())).unwrap();
    manager.systemctl(&["daemon-reload"]);
    assert_has(text(&status()["problem"]), "KillMode=mixed");
    let (session, prompt) = start_work(&computer, "first");
    computer.output(&["restart"]);
    until("the unit's upgrade", || status()["problem"].is_null().then_some(()));

    let crashed = computer.contact()["pid"].take();
    signal(&crashed, Signal::SIGKILL);
    until("systemd's restart", || (computer.contact()["pid"] != crashed).then_some(()));
    assert_eq!(status()["pid"], computer.contact()["pid"]);
    open_gate(&computer.gate("first"));
    assert_eq!((session.ended(&prompt), session.said()), ("end_turn".into(), "ab".into()));
    assert_eq!(["started", "child"].map(|key| computer.pids(key).iter().map(is_alive).eq([true])), [true; 2]);
    assert_eq!(computer.handed("session/new").call("echo", json!({})), Ok("echo {}".into()));
    manager.systemctl(&["stop", unit]);
    manager.wait_until_alone();

    // The stop comes after a crash, while the next daemon is still waiting for the login shell.
    computer.output(&["sessions"]);
    start_work(&computer, "never");
    let (profile, waiting) = (computer.root.join(".profile"), computer.root.join("waiting"));
    fs::write(&profile, format!("touch '{}'; sleep 600", waiting.display())).unwrap();
    signal(&computer.contact()["pid"], Signal::SIGKILL);
    until("the login shell", || waiting.exists().then_some(()));
    fs::write(&profile, "").unwrap();
    manager.systemctl(&["stop", unit]);
    manager.wait_until_alone();

    for ending in [&["shutdown", "--yes"][..], &["service", "uninstall", "--yes"]] {
        computer.output(&["sessions"]);
        start_work(&computer, "never");
        computer.output(ending);
        manager.wait_until_alone();
    }
}
