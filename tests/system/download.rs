//! Installing an agent's archive, with the real `curl` and `tar`.

use std::fs;
use std::process::Command;

use sha2::Digest;

use crate::testkit::registry::{binary, install, publish};
use crate::testkit::*;

#[test]
fn an_archive_is_verified_unpacked_and_added_only_after_a_yes() {
    let computer = Computer::new();
    for program in ["curl", "gzip", "tar"] {
        computer.link_program(program);
    }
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
