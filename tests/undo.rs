//! Undo, on real repositories. Nothing is lost in any.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::testkit::*;

/// A turn runs `script`. Undoing it gives back every byte and mode, `.git` included; so does undoing that.
#[track_caller]
fn round_trip(setup: &str, script: &str) {
    let mut computer = Computer::with_repository(setup);
    computer.restart_without_root();
    let (session, before) = (computer.session(), computer.files());
    let turn = session.change(script, &[]);
    let after = computer.files();
    assert!(before != after);

    let undo = session.undo_all(&turn);
    computer.assert_files(&before);
    session.undo_all(&undo);
    computer.assert_files(&after);
}

#[test]
fn staged_and_unstaged_work_and_the_stash_are_kept() {
    round_trip(
        "echo 1 > a; echo 1 > b; git add .; git commit -qm one; echo stashed > b; git stash -q
         echo staged > a; git add a; echo unstaged >> a; echo new > c; git add c; rm b",
        "echo agent >> a; rm c; echo back > b",
    );
}

#[test]
fn untracked_files_come_back_and_ignored_ones_are_left() {
    round_trip(
        "printf 'target/\\n*.log\\n' > .gitignore; mkdir target; echo built > target/out; echo mine > notes; echo kept > forced.log
         git add .gitignore; git add -f forced.log; git commit -qm one; echo local > .git/info/exclude; echo l > local",
        "rm notes; mkdir -p deep/er; echo new > deep/er/file; echo agent > forced.log",
    );
}

#[test]
fn a_repository_needs_no_first_commit() {
    round_trip("", "echo first > a");
    round_trip("echo mine > a; git add a", "echo agent > a; echo more > b");
}

#[test]
fn a_merge_in_progress_stays_in_progress() {
    round_trip(
        "echo base > a; git add a; git commit -qm base; git checkout -qb other; echo theirs > a; git commit -qam theirs
         git checkout -q main; echo ours > a; git commit -qam ours; ! git merge -q other; grep -q '<<<<' a",
        "echo resolved > a",
    );
}

#[test]
fn any_name_will_do() {
    round_trip(
        "mkdir 문서; seq 20 > '문서/회의 기록.md'; echo 1 > ./-rf; echo 1 > ':(top)*'; echo 1 > 'two\nlines'; git add .; git commit -qm one",
        "mv '문서/회의 기록.md' 새이름.md; echo 2 > ./-rf; rm ':(top)*'; echo 2 > 'two\nlines'; echo 1 > '\"quoted\"'",
    );
}

/// macOS refuses to make a file with such a name.
#[cfg(target_os = "linux")]
#[test]
fn a_name_need_not_be_utf_8() {
    round_trip("echo 1 > \"$(printf 'a\\377')\"", "echo 2 > \"$(printf 'a\\377')\"");
}

#[test]
fn modes_and_links_come_back() {
    round_trip(
        "for f in run plain private to-link; do echo $f > $f; done; chmod 755 run; chmod 600 private; mkdir ../outside folder
         echo theirs > ../outside/x; echo 1 > folder/x; ln -s run link; ln -s nowhere dangling; ln -s ../outside/x to-file",
        "chmod 644 run; chmod 755 plain; echo agent > private; ln -sf plain link; rm dangling to-link to-file; ln -s run to-link
         echo file > to-file; rm -r folder; ln -s ../outside folder",
    );
}

#[test]
fn files_and_folders_come_back_no_more_readable_than_they_were() {
    let mut computer = Computer::with_repository(
        "mkdir -p keys/old open shut; for f in notes late opened closed run keys/old/id open/a shut/a plain; do echo $f > $f; done
         chmod 600 notes opened; chmod 750 run; chmod 700 keys open; chmod 555 keys/old",
    );
    computer.restart_without_root();
    let session = computer.session();
    session.change("true", &[]);
    // Git sees no change in this.
    computer.sh("chmod 640 late");
    let turn = session.change(
        "chmod u+w keys/old; rm -r notes late run keys open plain opened; mkdir open; echo 2 > opened; echo 2 > closed; mv shut/a shut/b",
        &[],
    );
    computer.sh("chmod 600 closed; chmod 700 shut");
    session.undo_all(&turn);

    let mode = |name: &str| computer.work.join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["notes", "late", "opened", "closed", "run", "keys", "keys/old", "open", "shut"].map(mode),
        [0o600, 0o640, 0o600, 0o600, 0o750, 0o700, 0o555, 0o700, 0o700]
    );
    assert_eq!(mode("plain"), mode("keys/old/id"));
    assert_eq!(mode("plain"), mode(".git/HEAD"));
    computer.sh("chmod u+w keys/old");
}

#[test]
fn a_file_and_a_folder_can_swap() {
    round_trip("echo file > a; mkdir b; echo inside > b/c", "rm -r a b; mkdir a; echo x > a/d; echo y > b");
}

#[test]
fn no_hook_or_filter_runs_and_line_ends_stay() {
    round_trip(
        r#"printf 'a\r\nb\n' > mixed.txt; printf '* text=auto eol=lf filter=spy\n' > .gitattributes
           printf '#!/bin/sh\necho "$0" >> "%s/.git/ran"\n' "$PWD" > .git/spy; chmod +x .git/spy; mkdir -p .git/hooks
           for hook in reference-transaction post-index-change post-checkout pre-commit; do cp .git/spy .git/hooks/$hook; done
           for key in filter.spy.clean filter.spy.smudge core.fsmonitor; do git config $key "$PWD/.git/spy"; done
           git config --global core.autocrlf true"#,
        "printf 'c\\r\\n' >> mixed.txt",
    );
}

#[test]
fn other_repositories_inside_are_left_alone() {
    round_trip("git init -q empty; echo 1 > empty/a; echo 1 > a; mkfifo ../pipe", "echo 2 > a");
}

#[test]
fn only_reported_files_are_selected_and_what_changed_since_is_refused() {
    let computer = Computer::with_repository("for f in edited later shell; do echo old $f > $f; done");
    let session = computer.session();
    let turn = session.edit(&[("edited", "new\n"), ("later", "new\n")], "echo new > shell");
    computer.sh("echo mine > later");
    let preview = || session.listed(&format!("/undo?turn={turn}"), &["path", "selected", "blocked"]);
    assert_eq!(preview(), json!([["edited", true, null], ["later", false, "changed"], ["shell", false, null]]));

    let untouched = computer.files();
    let (status, refusal) = session.undo(json!({"turn": turn, "paths": ["edited", "later"]}));
    assert_eq!(status, 409);
    assert_has(text(&refusal["error"]["message"]), "later has changed since");
    assert_eq!(session.undo(json!({"turn": turn, "paths": ["../work/edited"]})).0, 422);
    assert_eq!(session.undo(json!({"turn": "none"})).0, 404);
    computer.assert_files(&untouched);

    assert_eq!(session.undo(json!({"turn": turn})).1["paths"], json!(["edited"]));
    assert_eq!(["edited", "later", "shell"].map(|it| computer.read(it)), ["old edited\n", "mine\n", "new\n"]);
    assert_eq!(preview()[0], json!(["edited", false, "undone"]));
}

#[test]
fn what_no_checkpoint_holds_is_never_deleted_or_overwritten() {
    let computer = Computer::with_repository(
        "echo .env > .gitignore; echo KEY > .env; echo small > grows; echo gone > comes-back; dd if=/dev/null of=shrinks bs=1024k seek=60",
    );
    let session = computer.session();
    let turn = session.change(
        "echo comes-back > .gitignore; dd if=/dev/null of=grows bs=1024k seek=60; echo rest > shrinks; rm comes-back",
        &["."],
    );
    computer.sh("echo mine > comes-back");
    assert_eq!(
        session.listed(&format!("/undo?turn={turn}"), &["path", "blocked"]),
        json!([
            [".env", "unsaved"],
            [".gitignore", null],
            ["comes-back", "changed"],
            ["grows", "unsaved"],
            ["shrinks", "unsaved"]
        ])
    );
}

#[test]
fn ignored_files_are_listed_where_they_matter_and_a_moved_one_is_not_selected() {
    let computer = Computer::with_repository(
        "printf 'data/\\n.env\\n' > .gitignore; mkdir data; echo 1 > data/db; echo 1 > .env; echo 1 > later.db",
    );
    let session = computer.session();
    let turn = session.change("mv data storage; echo 2 > .env; echo later.db >> .gitignore", &["storage", ".env"]);
    assert_eq!(
        session.listed(&format!("/undo?turn={turn}"), &["path", "selected", "blocked", "caution"]),
        json!([
            [".gitignore", false, null, null],
            ["storage/db", false, null, "moved"],
            ["data", false, "unsaved", null],
            [".env", false, "unsaved", null]
        ])
    );
    let turn = session.change("echo 2 > later.db", &[]);
    assert_eq!(
        session.listed(&format!("/changes?turn={turn}"), &["path", "omitted"]),
        json!([["later.db", "ignored"]])
    );
}

#[test]
fn a_file_that_was_added_by_force_stays_in_the_checkpoints() {
    round_trip("echo '*.lock' > .gitignore; echo 1 > a.lock; git add -f a.lock", "rm a.lock");
}

#[test]
fn the_sessions_own_folder_outlasts_its_last_file() {
    let computer = Computer::with_repository("mkdir app");
    let made = computer.api().expect(
        201,
        "POST",
        "/v1/sessions",
        &json!({"agent": "script", "cwd": computer.work.join("app")}),
    );
    let session = computer.open(text(&made["id"]));
    session.undo_all(&session.change("echo 1 > a", &[]));
    assert_eq!(computer.work.join("app").read_dir().unwrap().count(), 0);
    assert_has(&computer.complaint(&["undo", "--yes"]), "No recent session works in this folder");
}

#[test]
fn the_agent_is_told_once_with_its_next_prompt_even_after_a_restart() {
    let mut computer = Computer::with_repository("");
    let id = {
        let session = computer.session();
        session.undo_all(&session.change("echo 1 > 새파일", &[]));
        session.id
    };
    computer.crash();
    let session = computer.open(&id);
    for prompt in ["/compact", "next", "last"] {
        session.ended(&session.post(json!({"text": prompt})));
    }
    let prompts = computer.received("session/prompt");
    assert_eq!(prompts[1..].iter().map(|it| it["prompt"].as_array().unwrap().len()).collect::<Vec<_>>(), [1, 2, 1]);
    assert_has(text(&prompts[2]["prompt"][0]["text"]), "undid changes to these files of the repository: \"새파일\"");
}

#[test]
fn a_turn_cut_by_a_power_cut_can_be_undone_but_not_while_it_runs() {
    let mut computer = Computer::with_repository("echo old > a");
    let (id, turn) = {
        let session = computer.session();
        let turn = session.prompt(json!([["sh", "echo new > a"], ["say", "written"], ["sleep", 100]]));
        session.says("written");
        assert_eq!(session.listed(&format!("/changes?turn={turn}"), &["path"]), json!([["a"]]));
        assert_eq!(session.undo(json!({"turn": turn, "paths": ["a"]})).0, 409);
        (session.id, turn)
    };
    computer.kill_with_hosts();
    computer.sh("echo mine >> a; touch -t 209901010000 a");
    computer.start(&[]);
    assert_eq!(computer.open(&id).listed(&format!("/undo?turn={turn}"), &["caution"]), json!([["late"]]));
    computer.open(&id).undo_all(&turn);
    assert_eq!(computer.read("a"), "old\n");
}

#[test]
fn the_command_line_shows_previews_and_undoes_turn_by_turn() {
    let computer = Computer::with_repository("echo zero > a");
    let session = computer.session();
    session.edit(&[("a", "one\n")], "");
    session.edit(&[("a", "two\x1b[2J\n")], "echo made > b");
    assert_has(&computer.output(&["diff"]), "-zero\n+two<U+001B>[2J\n");
    assert_has(&computer.output(&["diff", "--turn", "1", "--file", "a"]), "-zero\n+one\n");
    assert_eq!(computer.json(&["diff", "--turn", "last"])["files"][1]["patch"], "@@ -0,0 +1 @@\n+made\n");
    assert_has(&computer.output(&["undo", "--dry-run"]), "[x] a modified\n[ ] b added; the agent didn't report it");
    assert_has(&computer.complaint(&["undo"]), "--yes");

    computer.output(&["undo", "--yes"]);
    assert_eq!([computer.read("a"), computer.read("b")], ["one\n", "made\n"]);
    let last = computer.json(&["undo", "--yes"]);
    assert_eq!(computer.read("a"), "zero\n");
    computer.output(&["undo", "--yes", "--turn", &text(&last["id"])[..8]]);
    computer.output(&["undo", "--yes", "--turn", "2", "--file", "b"]);
    assert_eq!((computer.read("a").as_str(), computer.work.join("b").exists()), ("one\n", false));
}

#[test]
fn a_session_whose_checkpoints_are_gone_says_so_and_its_new_turns_can_be_undone() {
    let computer = Computer::with_repository("echo zero > a");
    let session = computer.session();
    let old = session.edit(&[("a", "one\n")], "");
    computer.sh("rm -r ../home/checkpoints");
    session.edit(&[("b", "new\n")], "");

    assert_eq!(session.listed("/changes", &["path"]), json!([["b"]]));
    assert_has(&computer.output(&["diff"]), "checkpoints are no longer here: 1");
    assert_has(&computer.output(&["diff", "--turn", "1"]), "-zero\n+one\n");
    assert_has(text(&session.undo(json!({"turn": old})).1["error"]["message"]), "backup is restored");
    computer.output(&["undo", "--yes"]);
    assert!(!computer.work.join("b").exists());
}

#[test]
fn a_turn_with_checkpoints_of_format_1_is_undone_and_its_files_come_back_private() {
    let mut computer = Computer::with_repository("echo .env > .gitignore; echo 1 > .env; echo 1 > gone; echo 1 > a");
    let (id, turn, checkpoints) = {
        let session = computer.session();
        let turn = session.edit(&[("gone", ""), ("a", "2\n")], "rm gone");
        let checkpoints = ["turn_started", "turn_ended"].map(|kind| session.events_of(kind)[0]["checkpoint"].clone());
        (session.id, turn, checkpoints)
    };
    computer.kill();
    // Their messages listed only the paths that were left out.
    let db = rusqlite::Connection::open(computer.home.join("longleash.db")).unwrap();
    for (column, checkpoint) in ["before", "after"].into_iter().zip(checkpoints) {
        let old =
            format!("echo '[\".env\"]' | git -C ../home/checkpoints/* commit-tree {}^{{tree}}", text(&checkpoint));
        db.execute(&format!("UPDATE turns SET {column} = ?"), [computer.sh(&old).trim()]).unwrap();
    }
    drop(db);
    computer.start(&[]);

    assert_eq!(computer.open(&id).listed("/changes", &["path"]), json!([["a"], ["gone"]]));
    assert_eq!(computer.open(&id).undo(json!({"turn": turn})).1["paths"], json!(["a", "gone"]));
    assert_eq!(computer.work.join("gone").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
