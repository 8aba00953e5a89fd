//! A local file in the format of the ACP registry.

use std::fs;

use serde_json::{Value, json};

use super::{Computer, Ran};

/// Writes a registry with these ids and distributions, and with one entry that can't be read.
pub fn publish(computer: &Computer, entries: &[(&str, Value)]) {
    let entry = |(id, distribution): &(&str, Value)| json!({"id": id, "name": "My Agent", "version": "1.2.3", "description": "코딩 helper", "distribution": distribution, "later": 1});
    let agents: Vec<_> = entries.iter().map(entry).chain([json!({"id": "unreadable"})]).collect();
    fs::write(
        computer.work.join("registry.json"),
        format!("\u{feff}{}", json!({"version": "1.0.0", "agents": agents})),
    )
    .unwrap();
}

pub fn install(computer: &Computer, args: &[&str]) -> Ran {
    computer.run(&[&["agent", "install", "--registry", "registry.json"], args].concat())
}

/// A distribution that has this archive for every platform.
pub fn binary(archive: &str, cmd: &str, sha256: &str) -> Value {
    let build =
        json!({"archive": archive, "cmd": cmd, "sha256": sha256, "args": ["--start", "banner"], "env": {"A": "b"}});
    json!({"binary": {"linux-x86_64": build, "linux-aarch64": build, "darwin-x86_64": build, "darwin-aarch64": build}})
}
