//! A new worktree gets its ignored files and its submodules. Git LFS and git-crypt are in `system/git_filters.rs`.

use serde_json::{Value, json};

use crate::testkit::*;

/// `vendor/lib` has a submodule of its own. The project is at a commit of it that no local branch has.
const SUBMODULES: &str = "git config --global protocol.file.allow always
    for name in deep lib; do git init -q ../$name; echo $name > ../$name/file; git -C ../$name add .; git -C ../$name commit -qm one; done
    git -C ../lib submodule -q add ../deep deep; git -C ../lib commit -qm deep
    git submodule -q add ../lib vendor/lib; git -C ../lib commit -qm later --allow-empty
    git submodule -q update --remote; git commit -qam lib; git submodule -q update --init --recursive";

fn with_submodules(more: &str) -> Computer {
    Computer::with_repository(&format!("{SUBMODULES}\n{more}"))
}

#[track_caller]
fn filled<'a>(computer: &'a Computer, folder: &str) -> (Session<'a>, String) {
    let session = computer.session_apart(folder);
    let (state, output) = session.last_job_end();
    assert_eq!(state, "passed", "{output}");
    (session, output)
}

#[track_caller]
fn fill_again(session: &Session) -> (String, String) {
    session.job_end(&session.computer.api().expect(201, "POST", &session.path("/jobs"), &json!({"kind": "setup"})))
}

#[test]
fn the_listed_ignored_files_are_copied_with_their_modes_and_never_overwritten() {
    let computer = Computer::with_repository(
        r"printf '.env*\nnode_modules/\nprivate/\n.cache-*/\n*.log\n' > .gitignore
        printf '# Ours\n.env*\n!.env.prod\nprivate/key\n.cache-*/\ndraft\n' > .worktreeinclude
        git add .gitignore; git commit -qm one
        mkdir -p 한글 node_modules/pkg private .cache-a/deep; chmod 700 private
        touch .env.prod 한글/.env node_modules/pkg/.env private/key private/other .cache-a/deep/x debug.log draft
        echo A=1 > .env; chmod 600 .env; chmod 755 private/key; ln -s ../.gitconfig .env.link",
    );
    let before = computer.files();
    let (session, output) = filled(&computer, "");
    let files = session.sh("find . ! -type d ! -name '.git*' | LC_ALL=C sort");
    assert_eq!(files, "./.cache-a/deep/x\n./.env\n./private/key\n./한글/.env\n");
    assert_eq!(session.sh("ls -ld .env private private/key | cut -c-10"), "-rw-------\ndrwx------\n-rwxr-xr-x\n");
    assert_has(&output, "no pattern names them: node_modules");
    assert_has(&output, "links or repositories: .env.link");

    session.sh("echo A=2 > .env; rm private/key");
    assert_eq!(fill_again(&session).0, "passed");
    assert_eq!(session.sh("cat .env; ls private; git status --short"), "A=2\nkey\n");
    let is_kept = |(path, file)| computer.files().get(path) == Some(file);
    assert!(before.iter().all(is_kept));
}

#[test]
fn a_projects_own_patterns_are_relative_to_its_folder() {
    let computer = Computer::with_repository(
        "mkdir -p '[app]/a/conf' '[app]/conf'; printf '.env\n*.local\n' > .gitignore; touch '[app]/x'; git add .; git commit -qm one
        touch .env; cd '[app]'; touch .env a/.env conf/db.local a/conf/db.local",
    );
    let table = format!("[projects.'{}/[app]']\ncopy = ['.env', 'conf/db.local']", computer.work.display());
    computer.configure(&(computer.agent("script", "") + &table));
    let files = filled(&computer, "[app]").0.sh("cd ..; find . -name .env -o -name '*.local' | LC_ALL=C sort");
    assert_eq!(files, "./[app]/.env\n./[app]/a/.env\n./[app]/conf/db.local\n");
}

#[test]
fn nothing_is_copied_where_it_could_be_committed_or_through_a_link() {
    let computer = Computer::with_repository(
        "mkdir ../outside; ln -s ~/outside conf; echo db.local > .gitignore; git add .; git commit -qm one
        rm conf; mkdir conf; touch conf/db.local .env; echo .env >> .gitignore; cp .gitignore .worktreeinclude",
    );
    let (session, output) = filled(&computer, "");
    assert_has(&output, "doesn't list them: .env");
    assert_eq!(session.sh("git status --short --ignored; ls ~/outside"), "");
}

#[test]
fn submodules_come_from_the_projects_copies_and_count_as_no_work() {
    let computer = with_submodules("git config --global --unset protocol.file.allow; rm -rf ../lib ../deep");
    let config = computer.read(".git/config");
    let (session, _) = filled(&computer, "");
    assert_eq!(session.sh("cat vendor/lib/file vendor/lib/deep/file; git status --short"), "lib\ndeep\n");
    let origin = "cd vendor/lib; git remote get-url origin; git rev-parse HEAD origin/main";
    assert_eq!(session.sh(origin), computer.sh(origin));
    assert_eq!(computer.read(".git/config"), config);
    computer.api().expect(204, "DELETE", &session.path(""), &Value::Null);
    assert_eq!(computer.sh("git submodule foreach -q --recursive git fsck --no-dangling; git status --short"), "");
}

#[test]
fn a_submodule_that_the_project_lacks_is_cloned_and_after_a_failure_the_setup_still_runs() {
    let computer = with_submodules("git submodule -q deinit --all; rm -rf .git/modules; mv ../lib ../away");
    computer.set_project("setup = 'echo ready > installed'", "");
    let (config, session) = (computer.read(".git/config"), computer.session_apart(""));
    let (state, output) = session.last_job_end();
    assert_eq!(state, "failed");
    assert_has(&output, "Can't check out the submodule vendor/lib");
    assert_has(&output, "an earlier one failed");
    assert_eq!(session.sh("cat installed"), "ready\n");

    computer.sh("mv ../away ../lib");
    let (state, output) = fill_again(&session);
    assert_eq!(state, "passed", "{output}");
    assert_eq!(session.sh("cat vendor/lib/file vendor/lib/deep/file"), "lib\ndeep\n");
    assert_eq!(computer.read(".git/config"), config);
}

#[test]
fn filling_again_keeps_the_work_in_a_submodule() {
    let computer = with_submodules("");
    let (session, _) = filled(&computer, "");
    session.sh("cd vendor/lib; echo committed > file; git commit -qam own; echo edited > file");
    assert_eq!((&*fill_again(&session).0, &*session.sh("cat vendor/lib/file")), ("passed", "edited\n"));

    std::fs::remove_dir_all(text(&session.state()["worktree"]["path"])).unwrap();
    session.turn(json!([]));
    assert_eq!(session.sh("cat vendor/lib/file vendor/lib/deep/file"), "committed\ndeep\n");
}

#[test]
fn a_submodule_that_is_set_not_to_update_stays_empty() {
    let computer = with_submodules("git config submodule.vendor/lib.update none");
    assert_eq!(filled(&computer, "").0.sh("ls vendor/lib"), "");
}
