//! The repository that git has inside the fence, and how its commits reach the user's.

use serde_json::{Value, json};

use crate::testkit::*;

/// The project after `setup`, with the programs that these tests use inside the fence.
pub fn project(setup: &str) -> Computer {
    let computer = Computer::with_fence("");
    ["sh", "rm", "mkdir", "ln", "chmod", "tr"].into_iter().for_each(|tool| computer.link_program(tool));
    computer.sh(setup);
    computer
}

pub fn commit(name: &str) -> String {
    format!("echo {name} > {name}; git add -A; git commit -qm {name}")
}

pub fn branch(session: &Session) -> String {
    text(&session.state()["worktree"]["branch"]).into()
}

fn first_turn(session: &Session) -> Value {
    session.computer.api().get(&session.path("/changes"))["turns"][0]["id"].clone()
}

pub fn fork<'a>(session: &Session<'a>) -> Session<'a> {
    let fork =
        session.computer.api().expect(201, "POST", &session.path("/fork"), &json!({"turn": first_turn(session)}));
    session.computer.open(text(&fork["id"]))
}

#[track_caller]
pub fn assert_set_up(session: &Session) {
    let (state, output) = session.last_job_end();
    assert_eq!(state, "passed", "{output}");
}

fn worktree(session: &Session) -> Value {
    session.computer.api().get(&session.path("/worktree"))
}

fn set_leash(session: &Session, leash: &str) {
    let (status, answer) = session.computer.api().call("POST", &session.path("/leash"), &json!({"leash": leash}));
    assert!(status < 300, "{answer}");
}

#[test]
fn the_agent_commits_as_the_user_and_moves_only_its_own_branch() {
    let computer = project(
        "git tag v1; git branch other; git remote add origin https://me:hunter2@example.invalid/a.git
        git config http.extraHeader 'Authorization: hunter2'; echo '*.log' > .git/info/exclude",
    );
    let (refs, session) = ("git for-each-ref refs/heads/main refs/heads/other refs/tags", computer.fenced_session());
    let before = computer.sh(refs);
    assert_eq!(session.can("git log --format=%s v1 other main; git status --short"), "first\n");
    assert!(!session.can("git config --list; git remote -v").contains("hunter2"));
    session.cannot(&format!("cat {}/.git/config", computer.work.display()));
    session.cannot("echo x > .git || rm .git");
    session.can(&format!("touch a.log; {}; git tag -f v1; git branch -f main; git branch -D other", commit("b")));
    assert_eq!(computer.sh(refs), before);
    let shown = computer.sh(&format!("git show --format=%an:%s --name-only {}; git fsck", branch(&session)));
    assert_eq!(shown, "Me:b\n\nb\n");
    assert_eq!(session.sh("git status --short"), "");
}

#[test]
fn the_agent_sees_what_the_user_commits_on_the_base_and_in_the_worktree() {
    let computer = project("");
    let session = computer.fenced_session();
    session.can(&commit("agents"));
    computer.sh(&commit("base"));
    session.sh(&commit("users"));
    let seen = session.can("git status --short; git log -1 --format=%s main; git log --format=%s");
    assert_eq!(seen, "base\nusers\nagents\nfirst\n");
    session.can("git rebase -q main");
    assert_eq!(session.sh("git status --short; git log --format=%s"), "users\nagents\nbase\nfirst\n");
}

#[test]
fn if_both_sides_commit_at_once_neither_commit_is_lost() {
    let computer = project("");
    let session = computer.fenced_session();
    assert_eq!(session.job_end(&session.exec(&commit("inside"))).0, "passed");
    session.sh("echo users > users; git add users; git commit -qm users");
    let seen = session.can("git status --short; git log --format=%s; git log -1 --format=%s --branches='replaced-*'");
    assert_eq!(seen, "?? inside\nusers\nfirst\ninside\n");
}

#[test]
fn other_branches_and_stashes_count_as_work_survive_gc_and_become_branches_on_a_short_leash() {
    let computer = project(&format!("git switch -qc old; {}; git switch -q main", commit("old")));
    let session = computer.fenced_session();
    session
        .can(&format!("git switch -qc try/it old; {}; git switch -q -; echo two > a.txt; git stash -q", commit("b")));
    computer.sh("git branch -qD old; git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(
        session.can("git log --format=%s try/it; git fsck --no-dangling; git branch --list old"),
        "b\nold\nfirst\n"
    );
    assert_eq!(worktree(&session)["unmerged"], 4);
    computer.api().expect(409, "DELETE", &session.path(""), &Value::Null);

    set_leash(&session, "short");
    let (name, fences) = (branch(&session), computer.home.join("fences"));
    assert_eq!(computer.sh(&format!("git log -1 --format=%s --branches='{name}-try-it-*'")), "b\n");
    assert_eq!(
        computer.sh(&format!("git show $(git for-each-ref --format='%(refname)' 'refs/heads/{name}-stash-*'):a.txt")),
        "two\n"
    );
    assert_eq!(computer.sh(&format!("git for-each-ref refs/longleash; ls {}", fences.display())), "");
    session.sh("test ! -e ../.*.fenced");

    session.sh(&commit("short"));
    set_leash(&session, "long");
    assert_eq!(session.can("git log --format=%s; git status --short"), "short\nfirst\n");
    computer.api().expect(204, "DELETE", &session.path("?worktree=discard"), &Value::Null);
    assert_eq!(computer.sh(&format!("git for-each-ref refs/longleash; ls {}", fences.display())), "");
}

#[test]
fn a_branch_that_the_user_deletes_and_prunes_does_not_break_git_inside() {
    let computer = project(&format!("git switch -qc old; {}; git switch -q main", commit("old")));
    let session = computer.fenced_session();
    session.can("git log old");
    computer.sh("git branch -qD old; git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(session.can("git log --all --format=%s"), "first\n");
}

#[test]
fn a_malformed_commit_stays_inside_and_a_deleted_repository_comes_back() {
    let computer = project("");
    let session = computer.fenced_session();
    session.can(&commit("good"));
    let objects = computer.sh("find .git/objects -type f | sort");
    session.can(
        r#"tree=$(printf '040000 tree %s\t.git\n' $(git rev-parse HEAD^{tree}) | git mktree)
        git update-ref HEAD $(git commit-tree -p HEAD -m bad $tree)"#,
    );
    let (_, refusal) = computer.api().call("GET", &session.path("/ship"), &Value::Null);
    assert_has(&refusal.to_string(), "hasDotgit");
    assert_eq!(computer.sh("find .git/objects -type f | sort"), objects);

    session.can(r#"rm -rf "$(git rev-parse --git-dir)"/*"#);
    assert_eq!(session.can("git log --format=%s; git status --short"), "good\nfirst\n");
}

#[test]
fn a_fork_a_remade_worktree_and_a_moved_project_keep_the_commits() {
    let computer = project("");
    let session = computer.fenced_session();
    session.can(&format!("{}; echo more >> b", commit("b")));
    assert_eq!(fork(&session).can("git log --format=%s; git status --short"), "b\nfirst\n M b\n");

    computer.sh(&format!("rm -r {}; git worktree prune", text(&session.state()["cwd"])));
    session.can(&commit("c"));
    let moved = computer.root.join("moved");
    std::fs::rename(&computer.work, &moved).unwrap();
    std::fs::create_dir(&computer.work).unwrap();
    computer.output(&["move", &session.id, moved.to_str().unwrap()]);
    session.can(&commit("d"));
    assert_eq!(computer.sh(&format!("git -C ../moved log --format=%s {}", branch(&session))), "d\nc\nb\nfirst\n");
}

#[test]
fn a_shallow_clone_that_borrows_its_objects_works_too() {
    let computer = project(&format!(
        "{}; git clone -q --depth 1 file://$PWD ../shallow; rm -rf .git; cp -r ../shallow/.git .git
        rm -r .git/objects/pack/*; echo $HOME/shallow/.git/objects > .git/objects/info/alternates
        git config core.splitIndex true",
        commit("second")
    ));
    let session = computer.fenced_session();
    assert_eq!(session.can(&format!("{}; git log --format=%s", commit("b"))), "b\nsecond\n");
    assert_eq!(session.sh("git log --format=%s"), "b\nsecond\n");
}

const SUBMODULE: &str = "git init -q ../lib; (cd ../lib; echo lib > l; git add l; git commit -qm lib)
    git -c protocol.file.allow=always submodule -q add \"file://$HOME/lib\" lib; git commit -qm lib";

#[test]
fn a_submodule_is_checked_out_inside_and_its_work_is_counted() {
    let computer = project(SUBMODULE);
    let session = computer.fenced_session();
    assert_set_up(&session);
    assert_eq!(session.can("cat lib/l; git status --short"), "lib\n");
    let state = worktree(&session);
    assert_eq!([&state["uncommitted"], &state["unmerged"], &state["repositories"]], [&json!(0), &json!(0), &json!([])]);
    session.can("echo more > lib/l");
    assert_eq!(worktree(&session)["uncommitted"], 1);
    session.can("git -C lib commit -qam more; git commit -qam lib");
    let shipment = computer.api().expect(200, "POST", &session.path("/ship"), &json!({"action": "merge"}));
    assert_eq!(shipment["failure"]["code"], "submodule_unpushed", "{shipment}");
    assert_eq!(shipment["failure"]["run"], Value::Null);
}

#[test]
fn a_submodule_from_a_short_leash_still_works_on_a_long_one() {
    let computer = project(SUBMODULE);
    let session = computer.session_apart("");
    assert_set_up(&session);
    session.sh("echo more >> lib/l");
    set_leash(&session, "long");
    assert_eq!(session.can("cat lib/l; git status --short"), "lib\nmore\n m lib\n");
}

#[test]
fn a_link_or_a_list_of_the_agents_gets_it_none_of_the_users_files() {
    let computer = project("mkdir app; echo a > app/a; git add app; git commit -qm app; echo made-up > .env");
    let new = json!({"agent": "script", "cwd": computer.work.join("app"), "leash": "long"});
    let session = computer.open(text(&computer.api().expect(201, "POST", "/v1/sessions", &new)["id"]));
    let top = text(&session.state()["worktree"]["path"]).to_owned();
    session.can("echo .env > ../.worktreeinclude; touch ../.gitmodules");
    let setup = computer.api().expect(201, "POST", &session.path("/jobs"), &json!({"kind": "setup"}));
    assert_eq!(session.job_end(&setup).0, "passed");
    session.cannot("cat ../.env");

    session.can(&format!("cd ..; rm -r app; ln -s {} app", computer.work.display()));
    assert_eq!(computer.api().get(&session.path("/changes"))["root"], top);
    let (_, refusal) = computer.api().call("GET", &session.path("/file?path=a.txt"), &Value::Null);
    assert_has(&refusal.to_string(), "outside_project");
}

#[test]
fn an_undo_first_ends_what_the_agent_has_left_running() {
    let computer = project("");
    let session = computer.fenced_session();
    session.can("echo two > a.txt");
    let job = session.exec("echo started; sleep 600");
    session.job_prints(&job, "started");
    session.undo_all(text(&first_turn(&session)));
    assert_eq!(session.job_end(&job).0, "stopped");
    assert_eq!(session.can("cat a.txt"), "one\n");
}

#[test]
fn a_worktree_that_outlives_its_session_has_the_last_commits() {
    let computer = project("");
    let session = computer.fenced_session();
    assert_eq!(session.job_end(&session.exec(&commit("last"))).0, "passed");
    let name = branch(&session);
    computer.api().expect(204, "DELETE", &session.path("?worktree=keep"), &Value::Null);
    assert_eq!(computer.sh(&format!("git log -1 --format=%s {name}; ls ~/home/fences")), "last\n");
}

#[test]
fn a_stash_outlasts_the_deletion_of_the_private_repository() {
    let computer = project("");
    let session = computer.fenced_session();
    session.can("echo two > a.txt; git stash -q");
    session.can(r#"rm -rf "$(git rev-parse --git-dir)"/*"#);
    let show = |refs: &str| format!("git show $(git for-each-ref --format='%(refname)' '{refs}'):a.txt");
    assert_eq!(computer.sh(&show("refs/longleash")), "two\n");
    assert_eq!(session.can(&show("refs/heads/kept-*")), "two\n");
}

#[test]
fn a_commit_that_is_dropped_on_a_short_leash_stays_dropped_on_a_long_one() {
    let computer = project("");
    let session = computer.fenced_session();
    // With a worktree of the agent's own, the private repository outlasts the fence.
    session.can(&format!("git worktree add -q --detach /tmp/trial; {}", commit("dropped")));
    set_leash(&session, "short");
    session.sh("git reset -q --hard HEAD~");
    set_leash(&session, "long");
    let state = "git log --format=%s; git status --short";
    assert_eq!([session.can(state), session.sh(state)], ["first\n"; 2]);
}
