//! What counts as merged when a worktree is removed.

use super::*;

const TWO_COMMITS: &str =
    "sed -i.bak s/^1$/one/ a; rm a.bak; git commit -qam one; echo c > c; git add c; git commit -qm c";

#[test]
fn anyones_squash_counts_as_merged_and_later_work_does_not() {
    for merging in [
        "git merge -q --squash $B; git commit -qm squash",
        "git cherry-pick main..$B",
        "git merge -q --squash $B; git commit -qm squash; echo rewritten > a; git rm -q c; git commit -qam later",
        "git merge -q --squash $B; git commit -qm squash; git push -q; git reset -q --hard HEAD~2",
    ] {
        let computer = project(REMOTE);
        let session = worked(&computer, TWO_COMMITS);
        computer.sh("sed -i.bak s/^20$/twenty/ a; rm a.bak; git commit -qam moved");
        assert_eq!(unmerged(&session), json!([0, 2]));
        computer.sh(&format!("B={}; {merging}", branch(&session)));
        assert_eq!((unmerged(&session), &plan(&session)["merged"]), (json!([0, 0]), &json!(true)), "{merging}");
        session.change("echo later > b; git commit -qam later", &[]);
        assert_eq!(unmerged(&session), json!([0, 1]), "{merging}");
        assert_has(&computer.complaint(&["ship", &session.id, "--clean-up", "--yes"]), "would be lost");
        assert_eq!(session.state()["archived"], false);
    }
}

#[test]
fn a_part_of_the_work_or_a_merge_that_was_taken_back_does_not_count() {
    let computer = project("git branch release");
    let session = worked(&computer, TWO_COMMITS);
    computer.sh("sed -i.bak s/^20$/twenty/ a; rm a.bak; echo c > c; git add .; git commit -qm alike");
    assert_eq!(unmerged(&session), json!([0, 2]));
    shipped(&session, merge());
    assert_eq!(unmerged(&session), json!([0, 0]));
    computer.sh("git reset -q --hard HEAD~");
    assert_eq!(unmerged(&session), json!([0, 2]));
    shipped(&session, json!({"action": "merge", "base": "release"}));
    assert_eq!(unmerged(&session), json!([0, 0]));
}

#[test]
fn work_that_the_base_has_already_is_merged_without_a_commit() {
    let computer = project("");
    let session = worked(&computer, "true");
    refused(&session, merge(), "nothing_to_ship");
    session.change("echo 2 > b", &[]);
    computer.sh("echo 2 > b; git commit -qam 'by hand'");
    shipped(&session, merge());
    assert_eq!((computer.sh("git log --format=%s"), unmerged(&session)), ("by hand\nfirst\n".into(), json!([0, 0])));
}

#[test]
fn taking_back_a_part_of_what_was_squashed_is_new_work() {
    let work = "sed -i.bak 's/^1$/one/; s/^10$/ten/' a; rm a.bak; echo c > c; git add .; git commit -qm work";
    for taking_back in ["rm c", "sed -i.bak s/^ten$/10/ a; rm a.bak"] {
        for is_by_hand in [false, true] {
            let computer = project("");
            let session = worked(&computer, work);
            if is_by_hand {
                computer.sh(&format!("git merge -q --squash {}; git commit -qm squash", branch(&session)));
            } else {
                shipped(&session, merge());
            }
            session.change(&format!("{taking_back}; git commit -qam back"), &[]);
            assert_eq!(unmerged(&session), json!([0, 1]), "{taking_back}, {is_by_hand}");
            shipped(&session, merge());
            assert_eq!(computer.sh(&format!("git diff main {}", branch(&session))), "");
            assert_eq!(unmerged(&session), json!([0, 0]));
        }
    }
}

#[test]
fn amending_a_part_of_a_squashed_commit_away_is_neither_merged_nor_dropped() {
    for amendment in ["git rm -q c", "git rm -q c; echo d > d; git add d"] {
        let computer = project("");
        let session = worked(&computer, "echo new > b; echo c > c; git add .; git commit -qm work");
        shipped(&session, merge());
        session.change(&format!("{amendment}; git commit -q --amend -m amended"), &[]);
        assert_eq!(unmerged(&session), json!([0, 1]), "{amendment}");
        let failure = computer.api().expect(200, "POST", &session.path("/ship"), &merge())["failure"].take();
        assert_eq!([&failure["code"], &failure["files"]], [&json!("conflict"), &json!(["c"])], "{amendment}");

        session.change("git merge -q --no-edit main; git rm -q c; git commit -qm again", &[]);
        shipped(&session, merge());
        assert_eq!(computer.sh(&format!("git diff main {}; git ls-files c", branch(&session))), "");
    }
}
