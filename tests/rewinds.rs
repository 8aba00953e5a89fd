//! Rewinding a session to before one of its prompts.

use serde_json::{Value, json};

use crate::forks::{EXACT, answer, assert_told, last_told, two_agents};
use crate::testkit::*;

/// Rewinds, waits for the new prompt's turn, and gives the response.
#[track_caller]
fn rewind(computer: &Computer, session: &Session, body: Value) -> Value {
    let rewound = computer.api().expect(202, "POST", &session.path("/rewind"), &body);
    assert_eq!(session.ended(text(&rewound["id"])), "end_turn");
    rewound
}

fn saying(word: &str) -> String {
    script(json!([["say", word]]))
}

fn preview(computer: &Computer, session: &Session, turn: &str) -> Value {
    computer.api().get(&session.path(&format!("/rewind?turn={turn}")))
}

#[test]
fn the_later_turns_are_undone_the_user_s_edits_stay_and_the_undo_can_be_undone() {
    let computer = Computer::with_repository("printf '1\\n2\\n3\\n4\\n' > a; echo 1 > b");
    let session = computer.session();
    session.edit(&[("a", "kept\n2\n3\n4\n")], "");
    let second = session.edit(&[("a", "kept\nsecond\n3\n4\n"), ("new", "second\n")], "");
    computer.sh("printf 'kept\\nsecond\\n3\\nmine\\n' > a; echo mine > notes");
    session.edit(&[("a", "kept\nthird\n3\nmine\n"), ("b", "third\n")], "echo built > out");
    computer.sh("echo mine > b");
    let before = computer.files();

    let listed = session.listed(&format!("/rewind?turn={second}"), &["path", "selected", "blocked"]);
    assert_eq!(listed, json!([["a", true, null], ["b", false, "changed"], ["new", true, null], ["out", false, null]]));
    let refusal =
        computer.api().refusal(409, "POST", &session.path("/rewind"), &json!({"turn": second, "paths": ["b"]}));
    assert_has(&refusal, "b has changed since");
    assert_eq!(session.state()["status"], "idle");

    let rewound = rewind(&computer, &session, json!({"turn": second, "text": saying("again")}));
    assert_eq!(computer.sh("cat a b notes out; ls"), "kept\n2\n3\nmine\nmine\nmine\nbuilt\na\nb\nnotes\nout\n");
    assert_told(&computer, &["kept"], &["second", "third", "undid"]);
    session.undo_all(text(&rewound["undo"]));
    computer.assert_files(&before);
}

#[test]
fn a_rewind_of_a_rewind_undoes_only_what_still_stands() {
    let computer = Computer::with_repository("echo 0 > a; echo 0 > b");
    let session = computer.session();
    let earliest = session.edit(&[("b", "1\n")], "");
    let first = session.edit(&[("a", "1\n")], "");
    let second = session.edit(&[("a", "2\n")], "");
    session.undo_all(&earliest);
    let third = session.edit(&[("a", "3\n")], "");
    rewind(&computer, &session, json!({"turn": second, "text": saying("again")}));
    assert_eq!(computer.sh("cat a b"), "1\n0\n");
    session.edit(&[("a", "4\n")], "");
    assert_eq!(session.listed(&format!("/undo?turn={third}"), &["blocked"]), json!([["undone"]]));

    assert_eq!(preview(&computer, &session, &first)["turns"], 3);
    rewind(&computer, &session, json!({"turn": first, "text": saying("once more")}));
    assert_eq!(computer.sh("cat a b"), "0\n0\n");
}

#[test]
fn abandoned_turns_stay_readable_and_reach_no_agent() {
    let computer = Computer::with_agent("", "");
    two_agents(&computer, "");
    let session = computer.session();
    let [_, pear, plum] = ["APPLE", "PEAR", "PLUM"].map(|word| answer(&session, word));
    let rewound = rewind(&computer, &session, json!({"turn": plum, "text": saying("FIG")}));
    assert_eq!((&rewound["memory"], &rewound["undo"]), (&json!("briefing"), &Value::Null));
    assert_told(&computer, &["APPLE", "PEAR", "FIG"], &["PLUM"]);
    let lime = rewind(&computer, &session, json!({"turn": pear, "text": saying("LIME")}))["id"].clone();
    let abandoned = ["PEAR", "PLUM", "FIG"];
    assert_told(&computer, &["APPLE"], &abandoned);

    let fork = computer.api().expect(201, "POST", &session.path("/fork"), &json!({"turn": lime}));
    answer(&computer.open(text(&fork["id"])), "DATE");
    assert_told(&computer, &["APPLE", "LIME"], &abandoned);
    computer.api().expect(200, "POST", &session.path("/handover"), &json!({"agent": "other"}));
    answer(&session, "KIWI");
    assert_told(&computer, &["APPLE", "LIME"], &abandoned);

    let exported = computer.output(&["export", &session.id]);
    abandoned.iter().for_each(|word| assert_has(&exported, word));
    assert_eq!(computer.output(&["diff", &session.id, "--turns"]).matches("(abandoned)").count(), 3);
    for route in ["/rewind", "/fork"] {
        assert_has(&computer.api().refusal(409, "POST", &session.path(route), &json!({"turn": plum})), "abandoned");
    }
}

#[test]
fn the_first_prompt_begins_anew_with_its_attachments() {
    let computer = Computer::with_agent("--caps resume,embedded", "");
    let session = computer.session();
    let uploaded = computer.api().send("POST", &session.path("/attachments?name=notes.txt"), b"marmalade");
    let uploaded: Value = serde_json::from_reader(uploaded.into_body().into_reader()).unwrap();
    let first = session.post(json!({"text": "Frist", "attachments": [uploaded["id"]]}));
    session.ended(&first);
    session.change("echo 1 > a", &["a"]);
    let expected = json!({"turns": 2, "withoutCheckpoint": 1, "files": [], "memory": "none"});
    assert_eq!(preview(&computer, &session, &first), expected);

    let again = rewind(&computer, &session, json!({"turn": first, "text": "First"}))["id"].clone();
    assert_eq!((last_told(&computer), &session.state()["title"]), ("First".into(), &json!("First")));
    assert_has(&computer.received("session/prompt").pop().unwrap().to_string(), "marmalade");
    assert_eq!((computer.received("session/new").len(), computer.read("a")), (2, "1\n".into()));

    let empty = json!({"turn": again, "text": " ", "attachments": []});
    assert_has(&computer.api().refusal(422, "POST", &session.path("/rewind"), &empty), "empty");
    rewind(&computer, &session, json!({"turn": again, "attachments": []}));
    assert_eq!(
        computer.received("session/prompt").pop().unwrap()["prompt"],
        json!([{"type": "text", "text": "First"}])
    );
}

#[test]
fn a_running_turn_must_be_cancelled_first_and_the_queue_stays_held() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let running = session.prompt(json!([["say", "busy"], ["sleep", 600]]));
    session.says("busy");
    let queued = session.prompt(json!([]));
    let later = session.post(json!({"text": "Later", "notBefore": jiff::Timestamp::now() + PATIENCE * 60}));
    let body = json!({"turn": running, "text": "Shorter"});
    assert_has(&computer.api().refusal(409, "POST", &session.path("/rewind"), &body), "cancel it");
    session.act("cancel");
    session.reaches("idle");
    rewind(&computer, &session, body);
    assert_eq!(session.queue(), [(queued, true), (later, false)]);
}

#[test]
fn an_agent_that_forks_exactly_goes_on_from_its_copy() {
    let computer = Computer::with_agent(EXACT, "");
    let session = computer.session();
    let [_, pear] = ["APPLE", "PEAR"].map(|word| answer(&session, word));
    let again = rewind(&computer, &session, json!({"turn": pear, "text": saying("FIG")}));
    assert_told(&computer, &["FIG", "read them again"], &["APPLE", "PEAR", "working folder"]);
    let once_more = rewind(&computer, &session, json!({"turn": again["id"]}));
    assert_eq!([&again["memory"], &once_more["memory"]], ["exact"; 2]);
    let forks = computer.received("session/fork");
    let points = forks.iter().map(|it| &it["_meta"]["jetbrains"]["air"]["fork"]["messageId"]);
    assert_eq!(Vec::from_iter(points), ["APPLE"; 2]);
}

#[test]
fn the_command_previews_and_rewinds_the_latest_prompt() {
    let computer = Computer::with_repository("echo 0 > a");
    let session = computer.session();
    session.edit(&[("a", "1\n")], "");
    session.edit(&[("a", "2\n")], "echo built > out");
    let plan = computer.output(&["rewind", &session.id, "--dry-run"]);
    ["Turns to abandon: 1.", "[x] a", "[ ] out"].iter().for_each(|part| assert_has(&plan, part));
    assert_eq!(computer.read("a"), "2\n");

    let rewound = computer.json(&["rewind", &session.id, "--all", "--prompt", "Again", "--yes"]);
    session.ended(text(&rewound["id"]));
    assert_eq!(computer.sh("cat a; ls"), "1\na\n");
    assert_has(
        &computer.output(&["rewind", &session.id, "--turn", "1", "--keep-files", "-p", "Anew", "-y"]),
        "Rewound",
    );
    assert_eq!(computer.read("a"), "1\n");
}

#[test]
fn a_line_of_the_agents_that_the_user_changed_between_the_turns_blocks_its_file() {
    let computer = Computer::with_repository("printf '1\\n2\\n3\\n' > a");
    let session = computer.session();
    let first = session.edit(&[("a", "agent\n2\n3\n")], "");
    computer.sh("printf 'agent, mine\\n2\\n3\\n' > a");
    session.edit(&[("a", "agent, mine\n2\nlater\n")], "");
    assert_eq!(session.listed(&format!("/rewind?turn={first}"), &["path", "blocked"]), json!([["a", "changed"]]));
}

#[test]
fn a_waiting_resume_is_removed_and_a_command_is_told_the_conversation() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    answer(&session, "KEPT");
    let failed = session.prompt(json!([["exit", 1]]));
    session.ended(&failed);
    let later = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    computer.api().expect(202, "POST", &session.path("/resume"), &json!({"notBefore": later}));
    rewind(&computer, &session, json!({"turn": failed, "text": "/fix it"}));
    assert_eq!(session.queue(), []);
    assert!(last_told(&computer).starts_with("/fix it"));
    assert_told(&computer, &["KEPT"], &["exit"]);
}
