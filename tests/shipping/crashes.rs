//! A client that hangs up, a daemon that is killed, and a git that stops half way.

use nix::sys::signal::Signal;

use super::*;

/// A script that tells its parent's process id, and then waits for the gate `go`.
fn pause(computer: &Computer) -> String {
    let go = computer.gate("go");
    format!(
        "echo $PPID > ~/pid; mv ~/pid ~/paused; until [ -e {} ] || [ ! -e ~/paused ]; do sleep 0.05; done",
        go.display()
    )
}

fn paused(computer: &Computer) -> Value {
    until("git pauses", || std::fs::read_to_string(computer.root.join("paused")).ok()).trim().parse().unwrap()
}

fn first_try() -> Value {
    json!({"action": "merge", "message": "Mend it", "id": "first"})
}

/// The worktree adds `z`, which git writes last and through `script`.
fn filtered(computer: &Computer, script: &str) -> String {
    let id = worked(computer, "echo 2 > a; rm b; mkdir lib; echo 2 > lib/c; echo 2 > z").id;
    computer.program("bin/smudge", &format!("#!/bin/sh\n{script}\n"));
    computer.sh("mkdir -p .git/info; echo 'z filter=slow' > .git/info/attributes; echo mine > mine
         git config filter.slow.smudge smudge; git config filter.slow.clean cat; git config filter.slow.required true");
    id
}

#[test]
fn a_shipment_outlasts_its_client_and_the_base_may_move_meanwhile() {
    let computer = project("");
    let session = worked(&computer, "echo 2 > b; git commit -qam two");
    hook(&computer, "commit-msg", &pause(&computer));
    let client = computer.api().post_unread(&session.path("/ship"), &first_try());
    paused(&computer);
    drop(client);
    assert_eq!(session.state()["shipping"]["action"], "merge");
    computer.api().refusal(409, "POST", &session.path("/ship"), &merge());
    computer.api().refusal(409, "DELETE", &session.path("?worktree=discard"), &Value::Null);
    computer.sh("echo c > c; git add c; git commit -qnm meanwhile");
    open_gate(&computer.gate("go"));
    shipped(&session, first_try());
    assert_eq!(computer.sh("git log --format=%s; git status --short; cat b c"), "Mend it\nmeanwhile\nfirst\n2\nc\n");
}

#[test]
fn two_sessions_merge_at_once() {
    let computer = project("");
    let sessions = ["echo 1 > x", "echo 1 > y"].map(|script| worked(&computer, script));
    let clients = sessions.each_ref().map(|it| computer.spawn(&["ship", &it.id, "--merge", "--yes"], ""));
    assert_eq!(clients.map(|client| finish(client).stderr), ["", ""]);
    assert_eq!(computer.sh("git status --short; git rev-list --count main; cat x y"), "3\n1\n1\n");
}

#[test]
fn a_killed_daemon_ships_once_whenever_it_is_killed() {
    for (name, has_landed) in [("pre-commit", false), ("post-commit", false), ("post-merge", true), ("smudge", true)] {
        let mut computer = project("");
        let id =
            filtered(&computer, &format!("{}\ncat", if name == "smudge" { pause(&computer) } else { String::new() }));
        hook(&computer, name, &pause(&computer));
        let _client = computer.api().post_unread(&computer.open(&id).path("/ship"), &first_try());
        paused(&computer);
        computer.kill();
        computer.start(&[]);
        open_gate(&computer.gate("go"));

        let session = computer.open(&id);
        assert_eq!(
            ship(&session, first_try())["failure"]["code"],
            json!((!has_landed).then_some("interrupted")),
            "{name}"
        );
        shipped(&session, merge());
        assert_eq!(
            computer.sh("git log --format=%s; git status --short; cat z"),
            "Mend it\nfirst\n?? mine\n2\n",
            "{name}"
        );
        assert_eq!(json!([session.state()["shipping"], unmerged(&session)]), json!([null, [0, 0]]));
    }
}

#[test]
fn a_checkout_that_fails_half_way_is_taken_back() {
    let computer = project("");
    let session = computer.open(&filtered(&computer, "echo no such object >&2; exit 1"));
    let before = computer.sh("git status --short; ls");
    assert_has(text(&refused(&session, merge(), "git_failed")["output"]), "no such object");
    assert_eq!(computer.sh("git status --short; ls"), before);

    // Here git has written the files and the index, and only the branch doesn't move.
    computer.program("bin/smudge", "#!/bin/sh\ncat\n");
    computer.sh("touch .git/refs/heads/main.lock");
    refused(&session, merge(), "git_failed");
    assert_eq!(computer.sh("git status --short; ls"), before);
    computer.sh("rm .git/refs/heads/main.lock");
    shipped(&session, merge());
}

#[test]
fn a_checkout_that_is_killed_with_the_daemon_is_taken_back() {
    let mut computer = project("");
    let id = filtered(&computer, &format!("{}\ncat", pause(&computer)));
    let before = computer.sh("git status --short; ls");
    let _client = computer.api().post_unread(&computer.open(&id).path("/ship"), &first_try());
    let git = paused(&computer);
    computer.kill();
    signal(&git, Signal::SIGKILL);
    open_gate(&computer.gate("go"));
    assert_ne!(computer.sh("git status --short; ls"), before);

    computer.start(&[]);
    let session = computer.open(&id);
    refused(&session, first_try(), "interrupted");
    assert_eq!(computer.sh("git status --short; ls"), before);
    assert_has(text(&refused(&session, merge(), "git_failed")["output"]), "index.lock");
    computer.sh("rm .git/index.lock");
    shipped(&session, merge());
}
