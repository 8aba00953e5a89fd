//! Pushing a session's branch.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::*;

fn push() -> Value {
    json!({"action": "push", "message": "Mend it"})
}

#[test]
fn only_the_branch_is_pushed_and_never_by_force() {
    let computer = project(&format!("{REMOTE}; git config push.default matching; git commit -qm local --allow-empty"));
    let session = worked(&computer, "echo 2 > b");
    let (branch, on_remote) = (branch(&session), || computer.sh("git -C ../remote branch --format='%(subject)'"));
    assert_has(&computer.output(&["ship", &session.id, "--push", "-m", "Mend it", "--yes"]), "to origin");
    assert_eq!((on_remote(), unmerged(&session)), ("Mend it\nfirst\n".into(), json!([0, 0])));
    assert_eq!(computer.sh(&format!("git config branch.{branch}.remote")), "origin\n");
    shipped(&session, push());

    computer.sh(&format!(
        "git clone -q -b {branch} ../remote ../other; cd ../other; git commit -qm theirs --allow-empty; git push -q"
    ));
    session.change("echo 3 > b", &[]);
    let shipment = ship(&session, push());
    assert_eq!(shipment["failure"]["code"], "push_rejected");
    assert_has(text(&shipment["failure"]["run"]), "pull --rebase origin");
    assert_eq!(text(&shipment["commit"]), computer.sh(&format!("git rev-parse {branch}")).trim());
    assert_eq!(on_remote(), "theirs\nfirst\n");
}

#[test]
fn a_refusal_says_who_refused() {
    let computer = project("");
    let session = computer.session();
    session.change("echo 2 > b", &[]);
    refused(&session, push(), "no_remote");
    computer.sh(REMOTE);
    refused(&session, json!({"action": "pull_request"}), "no_base");
    computer.sh("git switch -qc topic");
    refused(&session, json!({"action": "pull_request"}), "no_gh");
    hook(&computer, "pre-push", "echo tests first >&2; exit 1");
    assert_has(text(&refused(&session, push(), "hook_refused")["output"]), "tests first");
    hook(&computer, "pre-push", "");
    computer.program("remote/hooks/pre-receive", "#!/bin/sh\necho protected; exit 1\n");
    assert_has(text(&refused(&session, push(), "push_rejected")["output"]), "protected");
}

#[test]
fn a_password_is_neither_asked_for_nor_shown() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            let challenge = "WWW-Authenticate: Basic realm=\"git\"\r\nContent-Length: 0\r\nConnection: close";
            let _ = write!(client, "HTTP/1.1 401 Unauthorized\r\n{challenge}\r\n\r\n");
        }
    });
    let computer = project("git remote add origin none; git config core.askPass ask");
    computer.program("bin/ask", "#!/bin/sh\ntouch ~/asked\n");
    let session = worked(&computer, "echo 2 > b");
    for user in ["", "hunter2-token@", "me:hunter2@"] {
        computer.sh(&format!("git remote set-url origin http://{user}{address}/a.git"));
        let failure = refused(&session, push(), "sign_in_needed");
        assert_has(text(&failure["run"]), "push origin");
        assert!(!failure.to_string().contains("hunter2"), "{failure}");
    }
    assert!(!computer.root.join("asked").exists());
}
