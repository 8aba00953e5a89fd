//! Which files are committed, and the user's identity, hooks and signing.

use super::*;

fn commit() -> Value {
    json!({"action": "commit", "message": "Mend it"})
}

#[test]
fn with_no_worktree_only_the_sessions_files_are_committed() {
    let computer = project("echo staged > a; git add a; echo unstaged >> a; echo mine > mine; echo mine > n1");
    let session = computer.session();
    let turn = session.change("mv b moved; echo new > 'n*'", &["b", "moved", "n*"]);
    assert_eq!(
        session.listed("/ship", &["path", "selected"]),
        json!([["a", false], ["b", true], ["mine", false], ["moved", true], ["n*", true], ["n1", false]])
    );
    hook(&computer, "pre-commit", "exit 1");
    let before = checkout_state(&computer);
    refused(&session, commit(), "hook_refused");
    assert_eq!(checkout_state(&computer), before);

    hook(&computer, "pre-commit", "echo formatted >> moved; git add moved");
    shipped(&session, commit());
    assert_eq!(
        computer.sh("git ls-tree --name-only HEAD; git show HEAD:moved"),
        ".gitignore\na\nmoved\nn*\nb\nformatted\n"
    );
    assert_eq!(computer.sh("git status --short; git show :a"), "MM a\n?? mine\n?? n1\nstaged\n");
    refused(&session, commit(), "nothing_to_ship");
    assert_eq!(session.listed(&format!("/changes?turn={turn}"), &["path"]), json!([["moved"], ["n*"]]));

    hook(&computer, "pre-commit", "");
    computer.output(&["ship", &session.id, "--file", "mine", "--yes"]);
    assert_eq!(computer.sh("git status --short"), "MM a\n?? n1\n");
}

#[test]
fn a_bad_request_is_refused_before_anything_happens() {
    let computer = project("");
    let session = computer.session();
    session.change("echo 2 > b; git init -q inner", &[]);
    for (request, naming) in [
        (json!({"action": "merge"}), "no worktree"),
        (json!({"action": "commit", "message": " \n"}), "message"),
        (json!({"action": "commit", "paths": ["../b"]}), "../b"),
        (json!({"action": "commit", "paths": ["inner/"]}), "inner/"),
        (json!({"action": "commit", "path": ["b"]}), "path"),
    ] {
        assert_has(&computer.api().refusal(422, "POST", &session.path("/ship"), &request), naming);
    }
    assert_has(&computer.complaint(&["ship", &session.id]), "--yes");
    assert_has(&computer.output(&["ship", &session.id, "--dry-run"]), "[x] b modified");
    assert!(session.events_of("ship_started").is_empty());
}

#[test]
fn a_first_commit_needs_no_history_but_a_branch_and_an_identity() {
    let computer =
        Computer::with_repository("git config user.useConfigOnly true; git config --global --unset user.email");
    let session = computer.session();
    session.change("echo 1 > a", &[]);
    assert_has(text(&refused(&session, commit(), "no_identity")["run"]), "user.email");
    computer.sh("git config user.email me@example.com");
    shipped(&session, commit());
    assert_eq!(computer.sh("git log --format=%ae; git switch -q --detach"), "me@example.com\n");
    session.change("echo 2 > a", &[]);
    refused(&session, commit(), "detached");
}

#[test]
fn a_worktree_commits_what_the_agent_staged_and_what_it_did_not() {
    let computer = project("");
    let session = worked(&computer, "git rm -q --cached b; echo /b >> .gitignore; rm a; mkdir a; echo 1 > a/inner");
    shipped(&session, merge());
    assert_eq!(computer.sh("git ls-files; git status --short"), ".gitignore\na/inner\n");
    assert_eq!(unmerged(&session), json!([0, 0]));
}

#[test]
fn secret_files_are_shipped_only_when_asked_for() {
    let computer = project(REMOTE);
    let session = worked(
        &computer,
        "echo k > old.pem; git add .; git commit -qm key; git rm -q old.pem; git commit -qm gone; echo k > .env.local; echo 2 > b",
    );
    assert_eq!(session.listed("/ship", &["path", "caution"]), json!([[".env.local", "secret"], ["b", null]]));
    assert_eq!(refused(&session, json!({"action": "push"}), "secret_files")["files"], json!(["old.pem"]));
    shipped(&session, merge());
    assert_eq!(computer.sh("git ls-files"), ".gitignore\na\nb\n");

    session.change("git add .; git commit -qm env", &[]);
    assert_has(&computer.complaint(&["ship", &session.id, "--merge", "--yes"]), "--allow-secrets");
    computer.output(&["ship", &session.id, "--merge", "--yes", "--allow-secrets"]);
    assert_eq!(computer.read(".env.local"), "k\n");
}

#[test]
fn hooks_judge_the_merge_whoever_made_the_commits() {
    let computer = project("");
    for (name, script) in [("x", "echo 1 > x"), ("y", "echo 1 > y; git add y; git commit -qnm y")] {
        let session = worked(&computer, script);
        hook(&computer, "pre-commit", "echo lint is unhappy; exit 1");
        let before = checkout_state(&computer);
        assert_eq!(refused(&session, merge(), "hook_refused")["output"], "lint is unhappy");
        assert_eq!(checkout_state(&computer), before);
        assert_eq!(session.events_of("ship_ended")[0]["failure"]["output"], Value::Null);
        computer.api().expect(202, "POST", &session.path("/ship/resolve"), &json!({}));
        let asked = session.events_of("prompt").pop().unwrap();
        assert_has(text(&asked["text"]), "    lint is unhappy");
        session.ended(text(&asked["promptId"]));

        hook(&computer, "pre-commit", "");
        hook(&computer, "commit-msg", "printf '\\nTicket: 7\\n' >> \"$1\"");
        shipped(&session, merge());
        assert_eq!(computer.sh("git show --format=%B --name-only"), format!("Mend it\n\nTicket: 7\n\n\n{name}\n"));
    }
}

#[test]
fn hooks_in_an_ignored_folder_of_the_project_run_for_its_worktrees() {
    let computer = project("git config core.hooksPath deps/hooks");
    computer.program("work/deps/hooks/pre-commit", "#!/bin/sh\ncat b; exit 1\n");
    assert_eq!(refused(&worked(&computer, "echo 2 > b"), commit(), "hook_refused")["output"], "2");
}

#[test]
fn commits_are_signed_and_a_signer_gets_no_terminal() {
    let computer = project("git config commit.gpgSign true; git config gpg.program signer");
    let session = worked(&computer, "echo 2 > b");
    computer.program("bin/signer", "#!/bin/sh\nread passphrase < /dev/tty\n");
    assert_has(text(&refused(&session, merge(), "signing_failed")["run"]), "commit-tree -S");
    let signature = "-----BEGIN PGP SIGNATURE-----\\n\\nsigned\\n-----END PGP SIGNATURE-----\\n";
    computer.program(
        "bin/signer",
        &format!("#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '{signature}'\n"),
    );
    shipped(&session, merge());
    for name in ["main".into(), branch(&session)] {
        assert_has(&computer.sh(&format!("git cat-file commit {name}")), "gpgsig");
    }
}
