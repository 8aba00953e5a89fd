//! Work that an agent begins by itself is a turn.

use std::path::Path;

use serde_json::{Value, json};

use crate::testkit::*;

fn subagent(status: &str) -> Value {
    json!(["update", {"sessionUpdate": "tool_call", "toolCallId": "bg", "title": "Subagent", "status": status}])
}

/// Runs a turn. Once `gate` opens, the agent takes these steps by itself.
fn leave_work(session: &Session, gate: &Path, steps: &[Value]) {
    let after = [&[json!("after"), json!(["until", gate])], steps].concat();
    assert_eq!(session.turn(json!([["say", "started"], after])), "end_turn");
}

/// Waits for the first turn that the agent begins, and gives its id.
fn agents_turn(session: &Session) -> String {
    let find = || session.events_of("turn_started").into_iter().find(|turn| turn["origin"] == "agent");
    text(&until("the agent's turn", find)["promptId"]).to_owned()
}

fn reported(computer: &Computer, name: &str, old: Option<&str>, new: &str) -> Value {
    let diff = json!({"type": "diff", "path": computer.work.join(name), "oldText": old, "newText": new});
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": name, "kind": "edit", "status": "completed", "content": [diff]});
    json!(["update", call])
}

#[test]
fn it_runs_keeps_its_place_and_is_waited_for_by_the_queue() {
    let computer = Computer::with_agent("", "[limits]\nlive_agents = 1\n");
    let (session, begin, end) = (computer.session(), computer.gate("begin"), computer.gate("end"));
    leave_work(&session, &begin, &[subagent("in_progress"), json!(["until", end]), subagent("completed")]);
    open_gate(&begin);
    let turn = agents_turn(&session);
    let queued = session.prompt(json!([["say", "next"]]));
    computer.session().notice("waiting_for_slot");
    assert_eq!((&session.state()["status"], session.queue()), (&json!("running"), vec![(queued.clone(), false)]));

    open_gate(&end);
    assert_eq!([session.ended(&turn), session.ended(&queued)], ["end_turn", "end_turn"]);
    assert!(session.events_of("notice").iter().all(|notice| notice["code"] != "no_answer"));
    let turns = computer.api().get(&session.path("/changes"))["turns"].clone();
    assert_eq!([0, 1, 2].map(|index| turns[index]["origin"].clone()), [json!(null), json!("agent"), json!(null)]);
    assert_has(&computer.output(&["export", &session.id]), "- The agent went on by itself.");
}

#[test]
fn a_cancel_ends_it_and_holds_the_queue() {
    let computer = Computer::with_agent("", "");
    let (session, begin) = (computer.session(), computer.gate("begin"));
    leave_work(&session, &begin, &[subagent("in_progress"), json!(["sleep", 600])]);
    open_gate(&begin);
    let (turn, queued) = (agents_turn(&session), session.prompt(json!([])));
    session.act("cancel");
    assert_eq!((session.ended(&turn).as_str(), session.queue()), ("cancelled", vec![(queued, true)]));
    assert_eq!(computer.received("session/cancel").len(), 1);
}

#[test]
fn it_keeps_the_mode_of_its_prompt_and_a_steer_takes_it_over_without_a_cancel() {
    let computer = Computer::with_agent("--caps steer", "");
    let session = computer.session();
    let work = json!([["after", subagent("in_progress"), ["ask", shell("make")], ["sleep", 600]]]);
    session.post(json!({"text": script(work), "permissionMode": "plan"}));
    session.says("[reject_once]");

    let steer = session.post(json!({"text": script(json!([["ask", shell("make")]])), "steer": true}));
    assert_eq!([session.ended(&agents_turn(&session)), session.ended(&steer)], ["end_turn", "end_turn"]);
    assert_eq!(session.said(), "[reject_once][reject_once]");
    assert!(computer.received("session/cancel").is_empty());
}

#[test]
fn an_undo_takes_back_even_its_first_edit_and_none_of_the_users_from_before_it() {
    let computer = Computer::with_repository("seq 9 > shared; seq 9 > deleted; seq 9 > rewritten; echo 1 > mine");
    let (session, begin, go_on) = (computer.session(), computer.gate("begin"), computer.gate("go on"));
    let steps = [
        // These two edits are made before the agent gives any sign of work.
        json!(["sh", "echo new > early; sed s/8/agent/ shared > t; mv t shared"]),
        subagent("in_progress"),
        reported(&computer, "early", None, "new\n"),
        reported(&computer, "shared", Some("8\n"), "agent\n"),
        json!(["until", go_on]),
        json!(["sh", "echo agent >> made; rm deleted; echo agent > rewritten"]),
        reported(&computer, "made", None, "user\nagent\n"),
        reported(&computer, "deleted", Some("user\n"), ""),
        reported(&computer, "rewritten", None, "agent\n"),
        subagent("completed"),
    ];
    leave_work(&session, &begin, &steps);
    computer
        .sh("sed s/2/user/ shared > t; mv t shared; for f in mine made deleted rewritten; do echo user >> $f; done");
    open_gate(&begin);
    let turn = agents_turn(&session);
    // This takes a checkpoint too, so it waits for the turn's own.
    until("the edits", || (session.events_of("update").len() >= 4).then_some(()));
    session.listed(&format!("/changes?turn={turn}"), &["path"]);
    open_gate(&go_on);
    session.ended(&turn);

    let expected = json!([
        ["deleted", false, "earlier"],
        ["early", true, null],
        ["made", false, "earlier"],
        ["mine", false, "earlier"],
        ["rewritten", false, "earlier"],
        ["shared", true, null]
    ]);
    assert_eq!(session.listed(&format!("/undo?turn={turn}"), &["path", "selected", "caution"]), expected);
    computer.output(&["undo", &session.id, "--all", "--yes"]);
    assert_eq!(computer.read("shared"), "1\nuser\n3\n4\n5\n6\n7\n8\n9\n");
    assert_eq!(["mine", "made"].map(|name| computer.read(name)), ["1\nuser\n", "user\nagent\n"]);
    assert!(!computer.work.join("early").exists());
}

#[test]
fn what_the_user_changed_after_a_turn_had_ended_with_no_daemon_is_not_undone() {
    let mut computer = Computer::with_repository("echo old > a; echo old > b");
    let (gate, done) = (computer.gate("outage"), computer.gate("done"));
    let (id, turn) = {
        let session = computer.session();
        let edit = reported(&computer, "a", Some("old\n"), "new\n");
        let last = json!(["after", ["sleep", 3], ["sh", format!("touch '{}'", done.display())]]);
        let turn = session.prompt(json!([["say", "a"], ["until", gate], ["sh", "echo new > a"], edit, last]));
        session.says("a");
        (session.id, turn)
    };
    computer.kill();
    open_gate(&gate);
    until("the turn's end to be some time ago", || done.exists().then_some(()));
    computer.sh("echo mine > b; touch -t 209901010000 b");
    computer.start(&[]);

    let session = computer.open(&id);
    assert_eq!(session.ended(&turn), "end_turn");
    let listed = session.listed(&format!("/undo?turn={turn}"), &["path", "selected", "caution"]);
    assert_eq!(listed, json!([["a", true, null], ["b", false, "late"]]));
}

#[test]
fn an_edit_that_is_reported_only_once_it_is_done_is_a_turn_too() {
    let computer = Computer::with_repository("echo old > a");
    let (session, begin) = (computer.session(), computer.gate("begin"));
    leave_work(&session, &begin, &[json!(["sh", "echo new > a"]), reported(&computer, "a", Some("old\n"), "new\n")]);
    open_gate(&begin);
    let turn = agents_turn(&session);
    session.ended(&turn);
    session.undo_all(&turn);
    assert_eq!(computer.read("a"), "old\n");
}

#[test]
fn a_subagent_that_outlives_its_turn_goes_ahead_of_the_queue_and_stays_in_plan_mode() {
    let computer = Computer::with_agent("", "");
    let (session, end) = (computer.session(), computer.gate("end"));
    let kid =
        |state| json!(["update", {"sessionUpdate": "subagent_update", "sessionId": "kid", "state": {"state": state}}]);
    let steps = json!([kid("running"), ["until", end], ["after", ["ask", shell("make")], kid("idle")]]);
    session.post(json!({"text": script(steps), "permissionMode": "plan"}));
    let queued = session.prompt(json!([["say", "next"]]));
    open_gate(&end);
    session.ended(&queued);
    assert_eq!(session.said(), "[reject_once]next");
}

#[test]
fn claudes_failure_ends_it_as_an_error() {
    let computer = Computer::with_agent("", "");
    let (session, begin) = (computer.session(), computer.gate("begin"));
    let result = json!({"message": {"type": "result", "is_error": true, "result": "API Error: 500"}});
    leave_work(
        &session,
        &begin,
        &[subagent("in_progress"), json!(["notify", "_claude/sdkMessage", result]), subagent("completed")],
    );
    open_gate(&begin);
    assert_eq!(session.ended(&agents_turn(&session)), "error");
    assert_has(&session.notice("turn_failed"), "API Error: 500");
}
