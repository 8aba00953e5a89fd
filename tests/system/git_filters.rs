//! A new worktree gets its Git LFS and git-crypt files, from the real programs.

use serde_json::{Value, json};

use crate::testkit::*;

const LFS: &str = "git lfs install > /dev/null; git lfs track '*.bin' > /dev/null
    echo large > a.bin; echo more > b.bin; git add .; git commit -qm one";

fn with_program(program: &str, setup: &str) -> Computer {
    let computer = Computer::with_repository(setup);
    computer.link_program(program);
    // Git LFS starts its helper for a local remote through a shell.
    computer.link_program("sh");
    computer
}

#[track_caller]
fn assert_filled(session: &Session) {
    let (state, output) = session.last_job_end();
    assert_eq!(state, "passed", "{output}");
}

#[test]
fn lfs_files_come_from_the_project_and_a_fork_keeps_one_deleted() {
    let computer = with_program("git-lfs", LFS);
    let session = computer.session_apart("");
    assert_filled(&session);
    assert_eq!(session.sh("cat a.bin; git status --short --ignored"), "large\n");

    let turn = session.change("rm b.bin", &[]);
    let fork = computer.api().expect(201, "POST", &session.path("/fork"), &json!({"turn": turn}));
    let fork = computer.open(text(&fork["id"]));
    assert_filled(&fork);
    assert_eq!(fork.sh("cat a.bin; git status --short"), "large\n D b.bin\n");
}

#[test]
fn lfs_files_that_the_project_lacks_are_downloaded_by_the_setup() {
    let remote = "git init -q --bare ../remote; git remote add origin \"file://$HOME/remote\"; git push -q origin main";
    let computer = with_program("git-lfs", &format!("{LFS}; {remote}; rm -r .git/lfs/objects; mv ../remote ../away"));
    let session = computer.session_apart("");
    let (state, output) = session.last_job_end();
    assert_eq!(state, "failed");
    assert_has(&output, "Can't get the Git LFS files");

    computer.sh("mv ../away ../remote");
    computer.api().expect(201, "POST", &session.path("/jobs"), &json!({"kind": "setup"}));
    assert_filled(&session);
    assert_eq!(session.sh("cat a.bin; git status --short"), "large\n");
}

#[test]
fn a_submodules_lfs_files_come_from_the_projects_copy() {
    let setup = format!(
        "git init -q ../lib; (cd ../lib; {LFS})
        git -c protocol.file.allow=always submodule -q add \"file://$HOME/lib\" lib; git commit -qm lib; rm -rf ../lib"
    );
    let computer = with_program("git-lfs", &setup);
    let session = computer.session_apart("");
    assert_filled(&session);
    assert_eq!(session.sh("cat lib/a.bin; git status --short"), "large\n");
}

#[test]
fn git_crypt_files_are_readable_and_the_key_outlasts_the_worktree() {
    let computer = with_program(
        "git-crypt",
        "git-crypt init; echo 'secret filter=git-crypt' > .gitattributes; echo plain > secret; git add .; git commit -qm one",
    );
    let session = computer.session_apart("");
    assert_eq!(session.sh("cat secret; git status --short"), "plain\n");
    assert_has(&session.sh("echo changed > secret; git add secret; git cat-file blob :secret"), "GITCRYPT");

    computer.api().expect(204, "DELETE", &session.path("?worktree=discard"), &Value::Null);
    assert_eq!(computer.sh("rm secret; git checkout -q secret; cat secret"), "plain\n");
}
