//! Undo in files that the user, a command or another session changes too.

use serde_json::{Value, json};

use crate::testkit::*;

const FIFTY: &str = "seq -f 'line %g' 50 > a";

/// Steps that change `a` as an agent does, and report just the piece that changed.
fn edit(computer: &Computer, old: &str, new: &str) -> [Value; 2] {
    let diff = json!({"type": "diff", "path": computer.work.join("a"), "oldText": old, "newText": new});
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": new, "kind": "edit", "status": "completed", "content": [diff]});
    [json!(["sh", format!("sed 's/{old}/{new}/' a > ../draft; cat ../draft > a")]), json!(["update", call])]
}

fn turn(session: &Session, steps: impl IntoIterator<Item = Value>) -> String {
    let turn = session.prompt(steps.into_iter().chain([json!(["say", "."])]).collect());
    assert_eq!(session.ended(&turn), "end_turn");
    turn
}

fn preview(session: &Session, turn: &str) -> Value {
    session.listed(&format!("/undo?turn={turn}"), &["selected", "partial", "blocked", "caution"])[0].clone()
}

#[test]
fn what_others_wrote_during_the_turn_stays_unless_the_file_is_undone_whole() {
    let computer = Computer::with_repository(FIFTY);
    let (session, other) = (computer.session(), computer.session());
    let asking = edit(&computer, "line 10", "mine").into_iter().chain([json!(["ask", shell("make")])]);
    let first = session.prompt(asking.collect());
    let approval = computer.next_approval();
    turn(&other, edit(&computer, "line 50", "theirs"));
    computer.sh("sed 's/line 11/typed/' a > ../draft; cat ../draft > a");
    computer.answer(&approval, "allow");
    session.ended(&first);
    let lines = || computer.sh("sed -n '10p;11p;50p' a");

    assert_eq!(preview(&session, &first), json!([true, true, null, null]));
    assert_has(&computer.output(&["undo", &session.id, "--dry-run"]), "the agent didn't report stay");
    assert_eq!(session.undo(json!({"turn": first})).0, 200);
    assert_eq!(lines(), "line 10\ntyped\ntheirs\n");
    // A request that is sent twice takes nothing more.
    assert_eq!(session.undo(json!({"turn": first, "paths": ["a"]})).0, 409);

    computer.output(&["undo", &session.id, "--all", "--yes"]);
    assert_eq!(lines(), "line 10\nline 11\nline 50\n");
}

#[test]
fn a_file_whose_authors_cannot_be_told_apart_starts_unselected() {
    let computer = Computer::with_repository(FIFTY);
    let session = computer.session();
    let typed = json!(["sh", "sed 's/mine/mine and yours/' a > ../draft; cat ../draft > a"]);
    let mixed = turn(&session, edit(&computer, "line 10", "mine").into_iter().chain([typed]));
    assert_eq!(preview(&session, &mixed), json!([false, false, null, "mixed"]));
    assert_eq!(session.undo(json!({"turn": mixed})).0, 422);

    let named = json!({"sessionUpdate": "tool_call", "toolCallId": "e", "kind": "edit", "locations": [{"path": "a"}]});
    let undescribed = turn(&session, [json!(["sh", "echo more >> a"]), json!(["update", named])]);
    assert_eq!(preview(&session, &undescribed), json!([false, false, null, "undescribed"]));
    assert_has(&computer.complaint(&["undo", "--yes"]), "the agent didn't say what it changed");
}

#[test]
fn a_new_file_that_the_agent_writes_again_may_hold_the_users_lines() {
    let computer = Computer::with_repository("");
    let session = computer.session();
    let write = |call: &str, path: &str, content: &str| {
        let input = json!({"path": path, "content": content});
        let call = json!({"sessionUpdate": "tool_call", "toolCallId": call, "kind": "edit", "rawInput": input});
        [json!(["sh", format!("printf '{content}' > {path}")]), json!(["update", call])]
    };
    let typed = [json!(["sh", "echo yours >> a"])];
    let copied =
        turn(&session, write("1", "a", "mine\n").into_iter().chain(typed).chain(write("2", "a", "mine\nyours\n")));
    assert_eq!(preview(&session, &copied), json!([false, false, null, "undescribed"]));

    let repeated = turn(&session, [write("3", "b", "mine\n"), write("4", "b", "mine\n")].concat());
    assert_eq!(preview(&session, &repeated), json!([true, false, null, null]));
}

#[test]
fn the_users_like_edit_rename_and_mode_are_not_taken_for_the_agents() {
    let computer = Computer::with_repository(&format!("{FIFTY}; printf 'twice\\ntwice\\n' >> a"));
    let session = computer.session();
    let alike = turn(&session, edit(&computer, "twice", "once"));
    assert_eq!(preview(&session, &alike), json!([false, false, null, "mixed"]));

    let with =
        |command: &str, old| turn(&session, edit(&computer, old, "mine").into_iter().chain([json!(["sh", command])]));
    let made_executable = with("chmod +x a", "line 10");
    assert_eq!(session.undo(json!({"turn": made_executable})).0, 200);
    assert_eq!(computer.sh("test -x a; sed -n 10p a"), "line 10\n");
    assert_eq!(preview(&session, &with("mv a b", "line 20")), json!([false, false, null, "mixed"]));
}

#[test]
fn a_file_that_is_ignored_since_is_not_taken_for_undone() {
    let computer = Computer::with_repository("");
    let session = computer.session();
    let turn = session.edit(&[("local.cfg", "1\n")], "");
    computer.sh("echo local.cfg > .gitignore");
    assert_eq!(preview(&session, &turn), json!([false, false, "unsaved", null]));
}

#[test]
fn an_edit_is_recognised_in_a_crlf_file_and_from_a_tools_input() {
    let computer = Computer::with_repository(r"printf '\357\273\277one\r\ntwo\r\nthree\r\nfour' > a");
    let session = computer.session();
    let input = json!({"file_path": "a", "old_string": "one\ntwo", "new_string": "1\n2"});
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "e", "kind": "edit", "rawInput": input});
    let turn =
        turn(&session, [json!(["sh", r"printf '\357\273\2771\r\n2\r\nthree\r\nmine' > a"]), json!(["update", call])]);
    assert_eq!(session.undo(json!({"turn": turn})).0, 200);
    assert_eq!(computer.read("a"), "\u{feff}one\r\ntwo\r\nthree\r\nmine");
}

#[test]
fn an_edit_is_recognised_though_its_diff_shows_tabs_as_spaces() {
    let computer = Computer::with_repository(r"printf '\t\tone\ntwo\n' > a");
    let session = computer.session();
    let diff = json!({"type": "diff", "path": "a", "oldText": "    one", "newText": "  1"});
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "e", "kind": "edit", "content": [diff]});
    let turn = turn(&session, [json!(["sh", r"printf '\t1\nmine\n' > a"]), json!(["update", call])]);
    assert_eq!(session.undo(json!({"turn": turn})).0, 200);
    assert_eq!(computer.read("a"), "\t\tone\nmine\n");
}

#[test]
fn a_file_is_recognised_however_its_korean_name_is_composed() {
    let jamo = "\u{1106}\u{116e}\u{11ab}";
    let computer = Computer::with_repository(&format!("mkdir {jamo}; echo old > {jamo}/a"));
    let session = computer.session();
    let diff = json!({"type": "diff", "path": "문/a", "oldText": "old", "newText": "new"});
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "e", "kind": "edit", "content": [diff]});
    let turn = turn(&session, [json!(["sh", format!("echo new > {jamo}/a")]), json!(["update", call])]);
    assert_eq!(preview(&session, &turn), json!([true, false, null, null]));
    computer.output(&["undo", "--yes", "--file", "문"]);
    assert_eq!(computer.read(&format!("{jamo}/a")), "old\n");
}

#[test]
fn later_edits_to_other_lines_stay_and_a_conflict_names_the_turn_to_undo_first() {
    let computer = Computer::with_repository(FIFTY);
    let (session, other, before) = (computer.session(), computer.session(), computer.read("a"));
    let first = turn(&session, edit(&computer, "line 10", "first"));
    let elsewhere = turn(&session, edit(&computer, "line 30", "elsewhere"));
    let second = turn(&session, edit(&computer, "first", "second"));
    let third = turn(&other, edit(&computer, "second", "third"));
    computer.sh("echo mine >> a");
    let in_the_way = || session.listed(&format!("/undo?turn={first}"), &["undoFirst"])[0][0].clone();

    assert_eq!([&in_the_way()["session"], &in_the_way()["turn"]], [&other.id, &third]);
    assert_has(text(&session.undo(json!({"turn": first, "paths": ["a"]})).1["error"]["message"]), &third);
    other.undo_all(&third);
    assert_eq!(in_the_way()["turn"], second);
    session.undo_all(&second);
    session.undo_all(&first);
    assert_eq!(computer.read("a"), before.replace("line 30", "elsewhere") + "mine\n");
    session.undo_all(&elsewhere);
    assert_eq!(computer.read("a"), before + "mine\n");
}

#[test]
fn the_agent_is_told_the_net_result_of_the_undos() {
    let computer = Computer::with_repository("");
    let session = computer.session();
    let note = || {
        session.turn(json!([["say", "."]]));
        session.events_of("turn_started").pop().unwrap()["note"].clone()
    };
    let turn = session.change("echo 1 > a; echo 2 > b", &["a", "b"]);
    session.undo_all(&session.undo_all(&turn));
    assert_eq!(note(), Value::Null);

    let undo = session.undo_all(&turn);
    assert_eq!(session.undo(json!({"turn": undo, "paths": ["a"]})).0, 200);
    assert_has(text(&note()), "undid changes to these files of the repository: \"b\". ");
    session.undo_all(&undo);
    assert_has(
        text(&note()),
        "brought back the changes that they had undone in these files of the repository: \"b\". ",
    );
}
