//! Installing from a local copy of the ACP registry's format.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use sha2::Digest;

use crate::testkit::*;

fn publish(computer: &Computer, entries: &[(&str, Value)]) {
    let entry = |(id, distribution): &(&str, Value)| json!({"id": id, "name": "My Agent", "version": "1.2.3", "description": "코딩 helper", "distribution": distribution, "later": 1});
    let agents: Vec<_> = entries.iter().map(entry).chain([json!({"id": "unreadable"})]).collect();
    fs::write(
        computer.work.join("registry.json"),
        format!("\u{feff}{}", json!({"version": "1.0.0", "agents": agents})),
    )
    .unwrap();
}

fn install(computer: &Computer, args: &[&str]) -> Ran {
    computer.run(&[&["agent", "install", "--registry", "registry.json"], args].concat())
}

fn binary(archive: &str, cmd: &str, sha256: &str) -> Value {
    let build =
        json!({"archive": archive, "cmd": cmd, "sha256": sha256, "args": ["--start", "banner"], "env": {"A": "b"}});
    json!({"binary": {"linux-x86_64": build, "linux-aarch64": build, "darwin-x86_64": build, "darwin-aarch64": build}})
}

#[test]
fn an_archive_is_verified_unpacked_and_added_only_after_a_yes() {
    let computer = Computer::new();
    computer.program("dist/agent", &computer.wrapper(""));
    assert!(
        Command::new("tar")
            .args(["-czf", "agent.tar.gz", "dist"])
            .current_dir(&computer.root)
            .status()
            .unwrap()
            .success()
    );
    let archive = computer.root.join("agent.tar.gz");
    let sha256: String =
        sha2::Sha256::digest(fs::read(&archive).unwrap()).iter().map(|byte| format!("{byte:02x}")).collect();
    let url = format!("file://{}", archive.display());
    publish(
        &computer,
        &[("mine", binary(&url, "./dist/agent", &sha256)), ("spoilt", binary(&url, "./dist/agent", "00"))],
    );
    assert_eq!(
        computer.json(&["agent", "search", "코딩", "MINE", "--registry", "registry.json"]).as_array().unwrap().len(),
        1
    );

    let unasked = install(&computer, &["mine"]);
    assert_has(&unasked.stdout, &url);
    assert_has(&install(&computer, &["spoilt", "--yes"]).stderr, "SHA-256");
    assert_eq!((unasked.succeeded, fs::read_dir(computer.home.join("agents")).unwrap().count()), (false, 0));

    assert!(install(&computer, &["mine", "--yes"]).succeeded);
    assert_has(&computer.output(&["doctor", "mine"]), "Welcome to Script Agent");
    assert_eq!(computer.journal()[0]["env"]["A"], "b");
}

#[test]
fn a_package_is_installed_at_its_pinned_version_and_keeps_its_preset() {
    let computer = Computer::new();
    let folder = "home/agents/codex-acp-1.2.3/node_modules";
    let program = computer.program(&format!("{folder}/.bin/codex-acp"), "");
    computer.program(&format!("{folder}/@some/codex/package.json"), r#"{"bin": {"codex-acp": "x.js"}}"#);
    // A stand-in, since tests reach no package registry.
    computer.program("bin/npm", "#!/bin/sh\necho \"npm was given $5\"\n");
    publish(&computer, &[("codex-acp", json!({"npx": {"package": "@some/codex@latest"}}))]);

    assert_has(&install(&computer, &["codex", "--yes"]).stdout, "npm was given @some/codex@1.2.3");
    let settings = fs::read_to_string(computer.home.join("config.toml")).unwrap();
    assert_has(&settings, &format!("[agents.codex]\npreset = \"codex\"\ncommand = {}\n", json!(program)));
}

#[test]
fn an_entry_cannot_smuggle_in_a_flag_or_a_path() {
    let computer = Computer::new();
    let entries = [
        ("flag", json!({"npx": {"package": "--global"}})),
        ("git", json!({"uvx": {"package": "git+https://example.com/x"}})),
        ("plain", binary("http://example.com/a.zip", "a", "00")),
        ("escape", binary("file:///none.zip", "../../bin/sh", "00")),
        ("../up", json!({"npx": {"package": "a"}})),
        ("windows", json!({"binary": {}})),
    ];
    publish(&computer, &entries);
    for (id, _) in entries {
        assert_has(&install(&computer, &[id]).stderr, "Can't install");
    }
}
