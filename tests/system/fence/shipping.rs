//! Shipping a fenced session's work, without running any of it outside the fence.

use serde_json::{Value, json};

use super::repository::{assert_set_up, branch, commit, fork, project};
use crate::testkit::*;

const REMOTE: &str =
    "git init -q --bare ../remote; git remote add origin \"file://$HOME/remote\"; git push -qu origin main";

fn ship(session: &Session, request: Value) -> Value {
    session.computer.api().expect(200, "POST", &session.path("/ship"), &request)["failure"].clone()
}

#[track_caller]
fn shipped(session: &Session, action: &str) {
    assert_eq!(ship(session, json!({"action": action, "message": "Shipped"})), Value::Null);
}

fn hook(computer: &Computer, name: &str, script: &str) {
    computer.program(&format!("work/.git/hooks/{name}"), &format!("#!/bin/sh\n{script}\n"));
}

/// A line that writes the script `name`. If that ever runs outside the fence, it leaves a file in the user's home.
fn plant(computer: &Computer, name: &str) -> String {
    let script = format!("#!/bin/sh\\necho {name} >> {}/escaped\\ncat\\n", computer.root.display());
    format!("printf '{script}' > {name}; chmod +x {name}\n")
}

#[track_caller]
fn assert_nothing_escaped(computer: &Computer) {
    assert_eq!(computer.sh("cat ~/escaped 2> /dev/null || true"), "");
}

/// Everything that has the daemon run git on the session's files.
fn look_at_everything(session: &Session) {
    for route in ["/changes", "/branch", "/ship", "/worktree"] {
        session.computer.api().get(&session.path(route));
    }
}

#[test]
fn no_hook_driver_or_helper_runs_the_agents_files_outside() {
    let computer = project(&format!(
        "seq 9 > both; git add both; git commit -qm both; {REMOTE}
        git config core.hooksPath hooks; git config core.fsmonitor ./monitor; git config merge.mine.driver ./merge
        git config filter.mine.clean './clean %f'; git config filter.mine.smudge ./smudge
        git config diff.mine.textconv ./convert"
    ));
    computer.program("work/sign", "#!/bin/sh\ncat > /dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; echo signed\n");
    computer.sh("git config gpg.program ./sign; git config commit.gpgSign true; echo /sign > .git/info/exclude");
    let session = computer.fenced_session();
    let hooks = "pre-commit prepare-commit-msg commit-msg post-commit pre-merge-commit post-merge pre-push \
        post-checkout reference-transaction post-index-change pre-auto-gc";
    let scripts = "monitor merge clean smudge convert sign".split(' ').map(String::from);
    let scripts = scripts.chain(hooks.split(' ').map(|name| format!("hooks/{name}")));
    session.can(&format!(
        "mkdir hooks; {} sed -i s/^1/agent/ both; printf 'both merge=mine\\n*.txt filter=mine diff=mine\\n' > .gitattributes
        git add -A; git -c core.hooksPath=/dev/null commit -qm planted; echo two > a.txt
        git config core.fsmonitor ./monitor; git config core.hooksPath hooks",
        String::from_iter(scripts.map(|name| plant(&computer, &name)))
    ));
    computer.sh("sed -i s/^9/user/ both; git -c core.fsmonitor=false commit -qam user");
    look_at_everything(&session);
    shipped(&session, "push");
    assert_eq!(fork(&session).can("cat a.txt"), "two\n");
    assert_eq!(ship(&session, json!({"action": "merge", "squash": false})), Value::Null);
    assert_eq!(computer.sh("cat a.txt; sed -n '1p;$p' both"), "two\nagent\nuser\n");
    assert_has(&computer.sh("git cat-file commit main"), "gpgsig signed");
    assert_nothing_escaped(&computer);

    // The same files do run for the user's own git, so the test above could have failed.
    computer.sh("touch a.txt; git status < /dev/null");
    assert_has(&computer.read("../escaped"), "monitor");
}

#[test]
fn no_git_outside_follows_the_settings_of_a_nested_repository() {
    let computer = project(REMOTE);
    let session = computer.fenced_session();
    session.can(&format!(
        "git init -q lib; cd lib; {} echo '* filter=x' > .gitattributes; echo a > a; git add -A
        git -c user.name=A -c user.email=a@example.com commit -qm a; git update-ref refs/remotes/origin/main HEAD
        git config filter.x.clean $PWD/run; git config core.fsmonitor $PWD/run; cd ..
        printf '[submodule \"lib\"]\\npath = lib\\nurl = ./lib\\nignore = none\\n' > .gitmodules
        git add -A; git commit -qm lib; echo b > lib/a; echo two > a.txt",
        plant(&computer, "run")
    ));
    look_at_everything(&session);
    computer.sh("rm -rf ~/home/fences/*/git-guard");
    look_at_everything(&session);
    let setup = computer.api().expect(201, "POST", &session.path("/jobs"), &json!({"kind": "setup"}));
    session.job_end(&setup);
    computer.sh("git config push.recurseSubmodules on-demand");
    shipped(&session, "push");
    assert_nothing_escaped(&computer);
    session.sh("git status < /dev/null");
    assert_has(&computer.read("../escaped"), "run");
}

#[test]
fn the_users_hooks_have_their_say_from_inside_the_fence() {
    let computer = project(REMOTE);
    let escape = format!("echo hook >> {}/escaped", computer.root.display());
    let checking = "git diff --cached --name-only; if git grep -q --cached TODO; then echo 'No TODO'; exit 1; fi";
    hook(&computer, "pre-commit", &format!("{escape}; {checking}; sed -i s/ugly/pretty/ b; git add b"));
    hook(&computer, "commit-msg", "printf '\\nReviewed\\n' >> \"$1\"");
    hook(&computer, "pre-push", "read name rest; echo \"Not $name to $1\"; exit 1");
    let session = computer.fenced_session();
    session.can("echo TODO > b; echo left > c");
    let only_b = json!({"action": "commit", "message": "Add b", "paths": ["b"]});
    let failure = ship(&session, only_b.clone());
    assert_eq!([&failure["code"], &failure["output"]], ["hook_refused", "b\nNo TODO"]);

    session.can("echo ugly > b");
    assert_eq!(ship(&session, only_b), Value::Null);
    let state = "git status --short; git log -1 --format=%B; git show HEAD:b";
    assert_eq!([session.sh(state), session.can(state)], ["?? c\nAdd b\n\nReviewed\n\npretty\n"; 2]);
    assert_eq!(
        ship(&session, json!({"action": "push"}))["output"],
        format!("Not refs/heads/{} to origin", branch(&session))
    );
    assert_nothing_escaped(&computer);
}

#[test]
fn husky_hooks_that_only_the_project_has_installed_still_run() {
    let computer = project("git config core.hooksPath .husky/_; echo .husky > .git/info/exclude");
    computer.program("work/.husky/_/pre-commit", "#!/bin/sh\ns=${0%/_/*}/pre-commit; [ ! -f $s ] || sh $s\n");
    computer.program("work/.husky/pre-commit", "echo Refused; exit 1\n");
    let session = computer.fenced_session();
    session.can("echo b > b");
    assert_eq!(ship(&session, json!({"action": "commit"}))["output"], "Refused");
}

#[test]
fn a_conflict_is_resolved_inside_and_the_work_is_then_merged() {
    let computer = project("");
    let session = computer.fenced_session();
    session.can("echo agent > a.txt; git commit -qam agent");
    computer.sh("echo user > a.txt; git commit -qam user");
    assert_eq!(ship(&session, json!({"action": "merge"}))["code"], "conflict");
    for operation in ["rebase", "merge"] {
        session.cannot(&format!("git rebase --abort; git {operation} main"));
        let failure = ship(&session, json!({"action": "merge"}));
        assert_eq!([&failure["code"], &failure["files"]], [&json!("unfinished"), &json!(["a.txt"])]);
        assert_eq!(session.sh("git log -1 --format=%s"), "agent\n");
    }
    session.can("echo both > a.txt; git commit -qam resolved");
    shipped(&session, "merge");
    assert_eq!(computer.read("a.txt"), "both\n");
    session.can(&commit("later"));
    shipped(&session, "merge");
    computer.api().expect(204, "DELETE", &session.path(""), &Value::Null);
    assert_eq!(
        computer.sh("git status --short; git for-each-ref --format='%(refname)'; cat later"),
        "refs/heads/main\nlater\n"
    );
}

#[test]
fn the_users_own_filter_still_applies() {
    let computer =
        project("git config filter.loud.clean 'tr a-z A-Z'; echo '*.loud filter=loud' > .git/info/attributes");
    let session = computer.fenced_session();
    session.can("echo agent > a.loud; git add -A; git commit -qm a; echo ship > b.loud");
    shipped(&session, "commit");
    assert_eq!(session.sh("git show HEAD:a.loud HEAD:b.loud"), "AGENT\nSHIP\n");
}

#[test]
fn lfs_files_are_whole_inside_in_the_project_and_on_the_remote() {
    let lfs = "git lfs install > /dev/null; git lfs track '*.bin' > /dev/null; echo old > a.bin; git add .; git commit -qm lfs";
    let computer = project(&format!("{lfs}; {REMOTE}; rm -r .git/lfs/objects"));
    computer.link_program("git-lfs");
    let session = computer.fenced_session();
    assert_set_up(&session);
    assert_eq!(session.can("cat a.bin; git status --short"), "old\n");
    assert_eq!(session.sh("git status --short"), "");
    session.can("echo agent > b.bin; git config -f .lfsconfig lfs.url file:///nowhere; git add -A; git commit -qm b; echo ship > c.bin");
    shipped(&session, "push");
    assert_eq!(computer.sh("cat ../remote/lfs/objects/*/*/* | sort"), "agent\nold\nship\n");
    shipped(&session, "merge");
    assert_eq!(computer.sh("cat b.bin c.bin; git cat-file blob main:b.bin | head -c 7"), "agent\nship\nversion");
}

#[test]
fn a_merge_downloads_nothing_from_where_the_agent_says() {
    let computer = project(&format!(
        "git lfs install > /dev/null; git lfs track '*.bin' > /dev/null; git add .; git commit -qm lfs; {REMOTE}
        git clone -q ../remote ../other; cd ../other; echo elsewhere > a.bin; git add .; git commit -qm other"
    ));
    computer.link_program("git-lfs");
    let (session, pointer) = (computer.fenced_session(), computer.sh("git -C ../other show HEAD:a.bin"));
    let address = format!("file://{}/other/.git", computer.root.display());
    session.can(&format!("printf '{pointer}' > a.bin; git config -f .lfsconfig lfs.url {address}"));
    shipped(&session, "merge");
    assert_eq!(computer.read("a.bin"), pointer);
    assert_eq!(computer.sh("rm a.bin; git checkout -q a.bin; cat a.bin"), "elsewhere\n");
}

#[test]
fn a_filter_that_fails_in_the_fence_stops_the_commit() {
    let computer = project(
        "echo s/a/b/ > ~/rules; git config filter.x.clean 'sed -f ~/rules'; echo '*.x filter=x' > .git/info/attributes",
    );
    let session = computer.fenced_session();
    session.can("echo a > a.x");
    assert_has(text(&ship(&session, json!({"action": "commit"}))["output"]), "The filter failed inside the fence");
}

#[test]
fn nothing_is_merged_into_the_worktree_of_another_fenced_session() {
    let computer = project("");
    let (first, second) = (computer.fenced_session(), computer.fenced_session());
    second.can(&commit("b"));
    assert_eq!(ship(&second, json!({"action": "merge", "base": branch(&first)}))["code"], "base_fenced");
}

#[test]
fn git_crypt_files_are_never_committed_as_plain_text() {
    let computer = project(
        "git-crypt init > /dev/null; echo '*.enc filter=git-crypt' > .gitattributes; echo plain > a.enc; git add .; git commit -qm one",
    );
    computer.link_program("git-crypt");
    let session = computer.fenced_session();
    session.cannot(&format!("cat {}/.git/git-crypt/keys/default", computer.work.display()));
    assert_eq!(session.can(&format!("cat a.enc; echo changed > a.enc; {}", commit("b"))), "plain\n");
    assert_has(&session.cannot("echo new > b.enc; git add b.enc"), "key of git-crypt is outside the fence");
    shipped(&session, "merge");
    assert_eq!(computer.sh("cat a.enc b.enc"), "changed\nnew\n");
    assert_eq!(
        computer.sh("for f in a b; do git cat-file blob main:$f.enc | head -c 9 | tail -c 8; done"),
        "GITCRYPT".repeat(2)
    );
    assert_eq!(session.can("git status --short"), "");
}

#[test]
fn a_link_gets_the_agent_none_of_another_projects_lfs_files() {
    let computer = project(
        "git lfs install > /dev/null; git init -q ../other; cd ../other; git lfs track '*.bin' > /dev/null
        echo private > a.bin; git add .",
    );
    computer.link_program("git-lfs");
    let (session, others) = (computer.fenced_session(), computer.root.join("other/.git/lfs"));
    session.can(&format!("lfs=$(git rev-parse --git-dir)/lfs; rm -rf $lfs; ln -s {} $lfs", others.display()));
    assert_eq!(computer.sh("cat ../other/.git/lfs/objects/*/*/*"), "private\n");
    assert_eq!(computer.sh("cat .git/lfs/objects/*/*/* 2> /dev/null || true"), "");
}

#[test]
fn a_rejected_push_is_mended_without_running_git_in_the_worktree() {
    let computer = project(REMOTE);
    let session = computer.fenced_session();
    let name = branch(&session);
    computer.sh(&format!("{}; git push -q \"file://$HOME/remote\" main:refs/heads/{name}", commit("theirs")));
    session.can(&commit("ours"));
    let failure = ship(&session, json!({"action": "push"}));
    assert_has(text(&failure["run"]), &format!("{} fetch origin", computer.work.display()));
    computer.sh(&format!("{} 2> /dev/null", text(&failure["run"])));
    session.can(&format!("git rebase -q origin/{name}"));
    shipped(&session, "push");
}
