//! Installing from a local copy of the ACP registry's format. The test that needs `curl` is in `system/download.rs`.

use std::fs;

use serde_json::json;

use crate::testkit::registry::{binary, install, publish};
use crate::testkit::*;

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
