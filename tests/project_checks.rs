//! A worktree's setup, and the project's check.

use serde_json::{Value, json};

use crate::testkit::*;

const PROJECT: &str = "mkdir app; echo bad > a; echo 1 > app/b; echo cache > .gitignore; git add .; git commit -qm one";
const WAIT: &str = "until [ -e ~/go ]; do sleep 0.05; done";
const CHECK: &str = "check = 'date +%N > cache; echo \"a is $(cat a)\"; [ \"$(cat a)\" = good ]'";

fn webhook(receiver: &Receiver) -> String {
    format!("[webhook]\nurl = '{}'\nformat = 'json'", receiver.origin)
}

fn notified(receiver: &Receiver) -> String {
    let mut all = std::iter::repeat_with(|| serde_json::from_slice::<Value>(&receiver.next().body).unwrap());
    let posted = all.find(|posted| posted["kind"] != "announcement").unwrap();
    text(&posted["title"]).split(" · ").next().unwrap().into()
}

fn is_stale(session: &Session) -> bool {
    let stale = session.computer.api().get(&session.path("/check"))["job"]["stale"].take();
    assert_eq!(session.state()["check"]["stale"], stale);
    stale == true
}

#[test]
fn the_agent_and_the_first_prompt_wait_for_the_setup_also_through_a_crash() {
    let mut computer = Computer::with_repository(PROJECT);
    computer.set_project(&format!("setup = 'echo \"from $LONGLEASH_PROJECT\"; {WAIT}; touch cache'"), "");
    let (id, setup, prompt) = {
        let session = computer.session_apart("app");
        let (setup, prompt) =
            (session.state()["setup"].take(), session.prompt(json!([["sh", "cat ../cache"], ["say", "ready"]])));
        session.job_prints(&setup, &format!("from {}\n", computer.work.display()));
        (session.id, setup, prompt)
    };
    computer.crash();
    let session = computer.open(&id);
    assert_eq!((session.queue(), computer.pids("started").len()), (vec![(prompt.clone(), false)], 0));
    assert_eq!(session.state()["status"], "starting");

    computer.sh("touch ~/go");
    assert_eq!((session.ended(&prompt).as_str(), session.said().as_str()), ("end_turn", "ready"));
    assert_eq!((session.job_end(&setup).0.as_str(), &session.state()["setup"]), ("passed", &Value::Null));
    assert!(session.events_of("turn_started")[0]["checkpoint"].is_string());
}

#[test]
fn a_failed_setup_holds_the_prompts_until_it_is_retried_or_skipped() {
    let (computer, receiver) = (Computer::with_repository(PROJECT), Receiver::answering(&[]));
    computer.set_project("setup = 'echo no network; [ -e ~/online ]'", &webhook(&receiver));
    let failed = computer.run(&["run", "script", "--worktree", &script(json!([["say", "a"]]))]);
    assert!(!failed.succeeded && failed.stderr.contains("no network\n") && failed.stderr.contains("jobs retry"));
    assert_eq!(notified(&receiver), "The worktree's setup failed");
    let (retried, skipped) = (computer.open(&computer.first_session()), computer.session_apart(""));
    skipped.reaches("failed");
    let prompt = skipped.prompt(json!([["say", "b"]]));
    for session in [&retried, &skipped] {
        assert_eq!((session.queue()[0].1, &session.state()["attention"]["reason"]), (true, &json!("setup")));
        for action in ["/continue", "/resume"] {
            assert_has(&computer.api().refusal(409, "POST", &session.path(action), &json!({})), "setup has not passed");
        }
    }

    computer.output(&["jobs", "skip", &skipped.id]);
    skipped.ended(&prompt);
    assert_has(&computer.complaint(&["jobs", "retry", &retried.id]), "failed with exit code 1");
    computer.sh("touch ~/online");
    computer.output(&["jobs", "retry", &retried.id]);
    retried.says("a");
    for session in [&retried, &skipped] {
        assert_eq!([&session.state()["setup"], &session.state()["attention"]], [&Value::Null; 2]);
    }
}

#[test]
fn a_fork_and_a_worktree_that_is_made_again_are_set_up_too() {
    let computer = Computer::with_repository(PROJECT);
    computer.set_project("setup = 'echo ready > cache'", "");
    let session = computer.session_apart("");
    let turn = session.change("cat cache", &[]);
    let fork = computer.api().expect(201, "POST", &session.path("/fork"), &json!({"turn": turn}));
    computer.sh(&format!("rm -r '{}'", text(&session.state()["cwd"])));
    for session in [computer.open(text(&fork["id"])), session] {
        session.change("cat cache > seen", &[]);
        assert_eq!(computer.read(&format!("{}/seen", text(&session.state()["cwd"]))), "ready\n");
    }
}

#[test]
fn removing_a_worktree_in_mid_setup_leaves_a_session_that_works() {
    let computer = Computer::with_repository(PROJECT);
    computer.set_project("setup = 'echo on; sleep 600'", "");
    let session = computer.session_apart("");
    session.job_prints(&session.state()["setup"], "on");
    computer.api().expect(204, "DELETE", &session.path("/worktree"), &Value::Null);
    assert_eq!(session.turn(json!([["say", "a"]])), "end_turn");
}

#[test]
fn the_check_follows_each_turn_that_changed_files_and_its_result_is_in_the_notification() {
    let (computer, receiver) = (Computer::with_repository(PROJECT), Receiver::answering(&[]));
    computer.set_project(CHECK, &webhook(&receiver));
    let session = computer.session_apart("app");
    session.turn(json!([["say", "nothing"]]));
    assert_eq!((notified(&receiver).as_str(), &session.state()["check"]), ("Finished", &Value::Null));

    session.change("echo worse > ../a", &[]);
    assert_eq!(notified(&receiver), "Finished, check failed");
    let failed = session.state()["check"].take();
    let send = session.path(&format!("/jobs/{}/send", text(&failed["id"])));
    let [sent, _] = [(); 2].map(|()| computer.api().expect(202, "POST", &send, &json!({"text": "고쳐 주세요"})));
    session.ended(text(&sent["id"]));
    let prompts = computer.received("session/prompt");
    assert_eq!((prompts.len(), &prompts[2]["prompt"][0]["text"]), (3, &json!("고쳐 주세요")));
    assert_has(text(&prompts[2]["prompt"][1]["text"]), "<output>\na is worse\n</output>");
    notified(&receiver);

    session.change("echo good > ../a", &[]);
    assert_eq!(notified(&receiver), "Finished, check passed");
    assert_has(&computer.output(&["sessions"]), "(check passed)");
}

#[test]
fn a_result_belongs_to_one_state_of_the_files_and_to_one_command() {
    let computer = Computer::with_repository(PROJECT);
    computer.set_project(&format!("{CHECK}\ncheck_after_turns = false"), "");
    let session = computer.session();
    computer.sh("echo good > a");
    assert_eq!(computer.output(&["check"]), "a is good\nThe check passed.\n");
    computer.sh("echo other > cache; git commit -qam two");
    assert!(!is_stale(&session));
    computer.sh("touch new");
    assert!(is_stale(&session));
    computer.sh("rm new");
    assert!(!is_stale(&session));

    let turn = session.change("echo bad > a", &["a"]);
    assert_eq!(
        [&session.state()["check"]["stale"], &session.state()["check"]["state"]],
        [&json!(true), &json!("passed")]
    );
    session.undo_all(&turn);
    assert!(!is_stale(&session));
    computer.set_project("check = 'echo formatted > a'", "");
    assert!(is_stale(&session));
    assert_has(&computer.output(&["check"]), "passed, and the files have changed since it began");
}

#[test]
fn a_command_or_a_setup_that_changes_files_makes_the_result_stale_as_it_ends() {
    let computer = Computer::with_repository(PROJECT);
    computer.set_project("setup = 'echo good > a'\ncheck = 'true'", "");
    let session = computer.session_apart("");
    session.last_job_end();
    computer.output(&["check", &session.id]);
    let stale_after = |words: &[&str]| {
        computer.output(words);
        session.state()["check"]["stale"].take()
    };
    assert_eq!(stale_after(&["exec", &session.id, "cat a"]), false);
    assert_eq!(stale_after(&["exec", &session.id, "echo bad > a"]), true);
    assert_eq!(stale_after(&["check", &session.id]), false);
    assert_eq!(stale_after(&["jobs", "retry", &session.id]), true);
}

#[test]
fn a_newer_check_replaces_one_that_runs_and_a_second_request_joins_it() {
    let computer = Computer::with_repository(PROJECT);
    computer.set_project(&format!("check = 'cat a; {WAIT}'"), "");
    let session = computer.session();
    let ask = || computer.api().expect(201, "POST", &session.path("/jobs"), &json!({"kind": "check"}));
    let older = ask();
    session.job_prints(&older, "bad");
    assert_eq!(ask()["id"], older["id"]);
    session.change("echo good > a", &[]);
    assert_eq!(session.job_end(&older).0, "stopped");
    computer.sh("touch ~/go");
    assert_eq!(session.job_end(&session.state()["check"]), ("passed".into(), "good\n".into()));
}

#[test]
fn a_widgets_edits_never_start_the_check() {
    let computer = Computer::with_repository(PROJECT);
    computer.set_project(CHECK, "");
    let widget =
        computer.api_with(computer.output(&["token", "create", "--scope", "widget", "--agent", "script"]).trim());
    let session = computer.open(text(&widget.expect(200, "POST", "/v1/widget/session", &json!({}))["id"]));
    session.change("echo good > a", &["a"]);
    assert_eq!(session.events_of("turn_ended")[0]["changes"]["files"], 1);
    assert_eq!(session.state()["check"], Value::Null);
    widget.expect(403, "POST", &session.path("/jobs"), &json!({"kind": "check"}));
}
