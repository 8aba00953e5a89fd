//! Merging a worktree into its base.

use super::*;

#[test]
fn work_is_squashed_onto_a_moved_base_around_the_users_own_changes() {
    let computer = project("git config merge.autoStash true; git config branch.main.mergeOptions '--squash'");
    let session = worked(&computer, "sed -i.bak s/^1$/one/ a; rm a.bak; git commit -qam one; echo new > '[n]ew 파일'");
    computer.sh("sed -i.bak s/^20$/twenty/ a; rm a.bak; git commit -qam moved
         echo staged > b; git add b; echo unstaged >> b; echo mine > mine; echo KEY=1 > .env");
    let mine = || computer.sh("git status --short --ignored; git diff; git diff --cached; git stash list");
    let before = mine();

    let said = computer.output(&["ship", &session.id, "--merge", "-m", "#1 Mend it", "--yes", "--clean-up"]);
    assert_has(&said, "Merged into main");
    assert_eq!(computer.sh("git log --format=%s/%an; git branch"), "#1 Mend it/Me\nmoved/Me\nfirst/Me\n* main\n");
    assert_eq!(computer.sh("sed -n '1p;$p' a; cat ?n?ew*"), "one\ntwenty\nnew\n");
    assert_eq!(mine(), before);
    let state = session.state();
    assert_eq!(json!([state["archived"], state["worktree"], state["shipped"]["base"]]), json!([true, null, "main"]));
}

#[test]
fn the_base_may_be_checked_out_elsewhere_or_nowhere() {
    let computer = project("");
    for (name, away) in [
        ("x", "git switch -qc other"),
        ("y", "git switch -q --detach"),
        ("z", "git switch -q other; git worktree add -q ../second main"),
    ] {
        computer.sh("git switch -q main");
        let session = worked(&computer, &format!("echo new > {name}"));
        let here = || computer.sh("git rev-parse HEAD --symbolic-full-name HEAD; git status --short; ls");
        computer.sh(away);
        let before = here();
        shipped(&session, json!({"action": "merge", "base": "main"}));
        assert_eq!((here(), computer.sh(&format!("git show main:{name}"))), (before, "new\n".into()));
    }
    assert_eq!(computer.sh("cd ../second; git status --short; cat z"), "new\n");
}

#[test]
fn a_conflict_changes_nothing_and_the_agent_can_resolve_it() {
    let computer = project("");
    let session = worked(&computer, "echo agent > b");
    computer.sh("echo user > b; git commit -qam user");
    let before = computer.files();
    assert_eq!(plan(&session)["actions"][1]["obstacle"]["files"], json!(["b"]));
    let complaint = computer.complaint(&["ship", &session.id, "--merge", "--yes"]);
    assert_has(&complaint, "conflicts with main, which is unchanged.\n    b\n");
    assert_has(&complaint, "--resolve");
    computer.assert_files(&before);

    computer.output(&["ship", &session.id, "--resolve"]);
    let asked = session.events_of("prompt").pop().unwrap();
    assert_has(text(&asked["text"]), "`git merge main`");
    session.ended(text(&asked["promptId"]));
    session.change("git commit -qam agent; git merge main || true", &[]);
    assert_eq!(refused(&session, merge(), "unfinished")["files"], json!(["b"]));
    session.change("echo both > b; git add b", &[]);
    shipped(&session, merge());
    assert_eq!(computer.sh("git log --format=%s; cat b"), "Mend it\nuser\nfirst\nboth\n");
    computer.api().refusal(409, "POST", &session.path("/ship/resolve"), &json!({}));
}

#[test]
fn the_users_files_in_the_way_stop_the_merge() {
    let computer = project("");
    let session = worked(&computer, "echo 2 > b; mkdir lib deps; echo 2 > lib/c; echo 2 > deps/d; git add -f deps");
    for (mine, file) in [
        ("echo mine > b", "b"),
        ("echo mine > b; git add b", "b"),
        ("rm b", "b"),
        ("mkdir lib; echo mine > lib/c", "lib/c"),
        ("echo mine > lib", "lib"),
        ("mkdir deps; echo mine > deps/d", "deps/d"),
    ] {
        computer.sh(mine);
        let before = checkout_state(&computer);
        assert_eq!(refused(&session, merge(), "overlap")["files"], json!([file]));
        assert_eq!(checkout_state(&computer), before);
        computer.sh("git reset -q --hard; git clean -qxdf");
    }
    // Only git itself sees these.
    for (mine, file) in [
        ("mkdir -p deps/d; echo mine > deps/d/e", "deps/d/e"),
        ("rm -r deps; git update-index --assume-unchanged b; echo mine > b", "b"),
    ] {
        computer.sh(mine);
        refused(&session, merge(), "overlap");
        assert_eq!(computer.sh(&format!("cat {file}; git log --format=%s")), "mine\nfirst\n");
    }
}

#[test]
fn a_base_that_the_user_is_rebasing_or_merging_is_left_alone() {
    let computer = project(
        "git switch -qc side; echo side > b; git commit -qam side; git switch -q main; echo main > b; git commit -qam main",
    );
    let session = worked(&computer, "echo new > c");
    for operation in ["rebase", "merge"] {
        computer.sh(&format!("git {operation} side || true"));
        refused(&session, merge(), "base_busy");
        computer.sh(&format!("git {operation} --abort"));
    }
    shipped(&session, merge());
}

#[test]
fn a_worktree_ships_again_after_a_squash_and_never_twice() {
    let computer = project("");
    let session = worked(&computer, "echo 2 > b");
    // Otherwise the squash could be the very commit that the branch has, if both are made in the same second.
    computer.sh("git commit -qm moved --allow-empty");
    let first = shipped(&session, merge());
    assert_eq!(shipped(&session, merge())["commit"], first["commit"]);
    assert_eq!(plan(&session)["merged"], true);

    let turn = session.change("echo 3 > b", &["b"]);
    assert_eq!(json!([session.state()["shipped"], plan(&session)["merged"]]), json!([null, false]));
    let again = json!({"action": "merge", "message": "Again", "id": "once"});
    let second = shipped(&session, again.clone());
    session.undo_all(&turn);
    assert_eq!(ship(&session, again), second);
    assert_eq!(computer.sh("git log --format=%s; cat b"), "Again\nMend it\nmoved\nfirst\n3\n");
    assert_eq!(session.listed("/ship", &["path", "status"]), json!([["b", "modified"]]));
}

#[test]
fn without_a_squash_the_commits_are_kept() {
    let computer = project("");
    let session = worked(&computer, "git checkout -q --detach; echo 2 > b; git commit -qam two");
    assert_eq!(plan(&session)["message"], "two");
    refused(&session, json!({"action": "push"}), "detached");
    computer.output(&["ship", &session.id, "--merge", "--no-squash", "-m", "Both", "--yes"]);
    assert_eq!(computer.sh("git log --topo-order --format=%s; cat b"), "Both\ntwo\nfirst\n2\n");
}

#[test]
fn a_base_that_is_only_a_guess_must_be_named() {
    let computer = project("git switch -q --detach");
    let session = worked(&computer, "echo 2 > b");
    assert_eq!(json!([plan(&session)["base"], plan(&session)["baseGuessed"]]), json!(["main", true]));
    assert_has(&computer.complaint(&["ship", &session.id, "--merge", "--yes"]), "--base");
    for base in ["nowhere", "main~0", "--all", "ma*"] {
        computer.api().refusal(422, "POST", &session.path("/ship"), &json!({"action": "merge", "base": base}));
    }
    computer.output(&["ship", &session.id, "--merge", "--base", "main", "--yes"]);
    assert_eq!(computer.sh("git show main:b; cat b"), "2\nb\n");
}

#[test]
fn other_peoples_commits_are_not_squashed_into_the_work() {
    let computer = project(&format!(
        "{REMOTE}; echo c > c; git add c; git commit -qm theirs; git push -q; git reset -q --hard HEAD~"
    ));
    let session = worked(&computer, "git merge -q origin/main; echo 2 > b");
    computer.sh("git commit -qm diverged --allow-empty");
    refused(&session, merge(), "base_behind");
    computer.sh("git reset -q --hard HEAD~");
    shipped(&session, merge());
    assert_eq!(computer.sh("git log --format=%s; git status --short"), "Mend it\ntheirs\nfirst\n");
}

#[test]
fn a_failing_check_or_a_running_turn_stops_it() {
    let computer = project("");
    let check = format!("[projects.{}]\ncheck = 'echo 2 tests are red; false'\n", json!(computer.work));
    computer.configure(&(computer.agent("script", "") + &check));
    let session = worked(&computer, "echo 2 > b");
    let before = checkout_state(&computer);
    assert_has(&computer.complaint(&["ship", &session.id, "--merge", "--yes"]), "2 tests are red");
    assert!(plan(&session)["last"]["failure"]["jobId"].is_string());

    let gate = computer.gate("turn");
    let turn = session.prompt(json!([["sh", format!("until [ -e {} ]; do sleep 0.05; done", gate.display())]]));
    session.reaches("running");
    refused(&session, json!({"action": "merge", "skipCheck": true}), "turn_running");
    assert_eq!(checkout_state(&computer), before);
    open_gate(&gate);
    session.ended(&turn);
    computer.output(&["ship", &session.id, "--merge", "--no-check", "--yes"]);
    assert_eq!(computer.read("b"), "2\n");
}

#[test]
fn a_submodules_commits_must_outlive_the_worktree() {
    let computer = project(
        "git config --global protocol.file.allow always; git init -q ../lib; git -C ../lib commit -qm one --allow-empty
         git submodule -q add \"$HOME/lib\" lib; git commit -qm lib",
    );
    let session = worked(&computer, "git submodule -q update --init; echo x > lib/x");
    assert_eq!(session.listed("/ship", &["path", "selected", "caution"]), json!([["lib", false, "submodule"]]));
    session.change("cd lib; git add x; git commit -qm x", &[]);
    assert_eq!(refused(&session, merge(), "submodule_unpushed")["files"], json!(["lib"]));
    session.change("git -C lib push -q origin HEAD:refs/heads/x", &[]);
    shipped(&session, merge());
    assert_eq!(computer.sh("git rev-parse main:lib"), computer.sh("git -C ../lib rev-parse x"));
}

#[test]
fn an_old_git_is_named_as_the_reason() {
    let computer = project("");
    let session = worked(&computer, "echo 2 > b");
    let real = find_program("git");
    std::fs::remove_file(computer.root.join("bin/git")).unwrap();
    let old = format!(
        "#!/bin/sh\ncase \"$*\" in *' version') echo git version 2.34.1;; *) exec {} \"$@\";; esac\n",
        real.display()
    );
    computer.program("bin/git", &old);
    assert_has(text(&refused(&session, merge(), "old_git")["message"]), "2.38");
}
