//! The policy in a running daemon: answering, remembering, and telling every device.

use std::fs;

use serde_json::{Value, json};

use crate::testkit::*;

const RULES: &str = "# mine\n[[policy.rules]]\ncommand = 'git push' # never\naction = 'deny'\n";

fn rules(computer: &Computer) -> Vec<Value> {
    computer.json(&["policy", "list"])["rules"].as_array().unwrap().clone()
}

#[test]
fn a_rule_for_the_session_holds_there_alone_until_it_is_removed() {
    let computer = Computer::with_agent("", "");
    let (session, other) = (computer.session(), computer.session());
    session.turn(json!([["post", 1, shell("cargo test a")], ["post", 2, shell("cargo test b")]]));
    other.turn(json!([["post", 1, shell("cargo test c")]]));
    let first = computer.next_approval();
    assert_eq!(
        first["verdict"]["offer"],
        json!([{"action": "allow", "kind": "execute", "command": "cargo test", "project": computer.work}])
    );

    assert_eq!(computer.reply(&first, json!({"decision": "allow", "remember": "session"})), 200);
    assert_eq!(computer.approvals().iter().map(|it| text(&it["session"])).collect::<Vec<_>>(), [&other.id]);
    session.turn(json!([["ask", shell("cargo test --lib")]]));
    assert_eq!(session.said(), "[allow_once]");

    computer.output(&["policy", "remove", &text(&rules(&computer)[0]["id"])[..8]]);
    session.prompt(json!([["ask", shell("cargo test")]]));
    session.reaches("waiting");
}

#[test]
fn always_is_saved_in_the_settings_with_their_comments_and_holds_for_other_sessions() {
    let computer = Computer::with_agent("", RULES);
    let settings = || fs::read_to_string(computer.home.join("config.toml")).unwrap();
    let (session, other, before) = (computer.session(), computer.session(), settings());
    let edit = |name: &str| json!({"kind": "edit", "locations": [{"path": computer.work.join(name)}]});
    let turn = session.prompt(json!([["ask", edit("src/a.rs")], ["ask", edit("src/deep/b.rs")]]));
    let approval = computer.next_approval();
    let waiting = other.prompt(json!([["ask", edit("src/c.rs")]]));
    other.reaches("waiting");

    assert_has(&computer.output(&["approvals"]), "To remember: allow edit of src/** in ");
    computer.output(&["approve", text(&approval["id"]), "--remember", "always"]);
    assert_eq!([session.ended(&turn), other.ended(&waiting)], ["end_turn"; 2]);
    assert_eq!([session.said(), other.said()], ["[allow_once][allow_once]", "[allow_once]"]);
    assert_has(&settings(), "path = \"src/**\"");

    computer.output(&["policy", "remove", text(&rules(&computer)[1]["id"])]);
    assert_eq!(settings(), before);
}

#[test]
fn a_refused_answer_saves_nothing_and_leaves_the_approval() {
    let computer = Computer::with_agent("", "");
    computer.session().turn(json!([["post", 1, shell("rm x")], ["post", 2, shell("make")]]));
    let [no_offer, offer] = &computer.approvals()[..] else { panic!() };
    assert_eq!(computer.reply(no_offer, json!({"decision": "allow", "remember": "always"})), 422);
    assert_eq!(computer.reply(offer, json!({"decision": "deny", "remember": "always"})), 422);
    assert_eq!(computer.reply(offer, json!({"decision": "deny", "optionId": "o3"})), 422);
    computer.configure("[broken");
    assert_eq!(computer.reply(offer, json!({"decision": "allow", "remember": "always"})), 409);
    computer.configure("");
    assert_eq!(
        [computer.answer(offer, "deny"), computer.reply(offer, json!({"decision": "allow", "remember": "always"}))],
        [200, 409]
    );
    assert_eq!((rules(&computer).len(), computer.approvals().len()), (0, 1));
}

#[test]
fn a_reason_steers_the_turn() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let turn = session.prompt(json!([["ask", shell("npm install")], ["sleep", 100]]));
    computer.output(&["deny", text(&computer.next_approval()["id"]), "--reason", "pnpm을 쓰세요"]);
    assert_eq!(session.ended(&turn), "cancelled");
    let next = until("the reason", || computer.received("session/prompt").into_iter().nth(1));
    assert_eq!(next["prompt"][0]["text"], "I denied this: npm install\n\npnpm을 쓰세요");
    assert_eq!(session.events_of("approval_resolved")[0]["reason"], "pnpm을 쓰세요");
}

#[test]
fn the_agents_own_choices_show_only_where_they_mean_something_else() {
    let computer = Computer::with_agent("", "[policy]\nexecute = 'allow'");
    computer.session().turn(
        json!([["post", 1, {"kind": "switch_mode"}], ["post", 2, shell("ls"), ["allow_always"]], ["post", 3, {}]]),
    );
    let [plan, always_only, plain] = &computer.approvals()[..] else { panic!() };
    assert_eq!((&always_only["verdict"]["code"], &plain["choices"]), (&json!("no_allow_once"), &json!([])));
    assert_has(&computer.output(&["approvals"]), "Choice 1: Always\nChoice 2: Yes\n");
    computer.output(&["approve", text(&plan["id"]), "--choose", "1"]);
    let answer =
        until("the answer", || computer.journal().into_iter().find(|it| it["id"] == 1 && it["method"].is_null()));
    assert_eq!(answer["result"]["outcome"]["optionId"], "o1");
}

#[test]
fn a_call_is_judged_on_all_that_its_agent_says_of_it_whenever_it_does() {
    let computer = Computer::with_agent("", RULES);
    let session = computer.session();
    let update = |id: &str, input: Value| json!(["update", {"sessionUpdate": "tool_call_update", "toolCallId": id, "rawInput": input}]);
    session.turn(json!([
        update("early", json!({"filePath": computer.work.join("a")})),
        ["post", 1, {"toolCallId": "early", "kind": "read", "rawInput": {}, "locations": []}],
        ["post", 2, {"toolCallId": "late", "kind": "execute", "rawInput": {}}],
        update("late", json!({"command": "git push"})),
    ]));
    let answers: Vec<_> =
        session.events_of("approval_resolved").iter().map(|it| json!([it["decision"], it["by"]])).collect();
    assert_eq!(answers, [json!(["allow", "policy"]), json!(["deny", "policy"])]);
}

#[test]
fn no_file_is_allowed_in_the_home_folder_or_by_a_projects_own_settings() {
    let computer = Computer::with_agent("", "");
    for name in ["config.toml", ".longleash.toml"] {
        fs::write(computer.work.join(name), "[policy]\nexecute = 'allow'").unwrap();
    }
    computer.session().turn(json!([["post", 1, shell("make")]]));
    let at_home = computer.api().expect(201, "POST", "/v1/sessions", &json!({"agent": "script", "cwd": computer.root}));
    let read =
        |id: u8, path: &str| json!(["post", id, {"kind": "read", "locations": [{"path": computer.root.join(path)}]}]);
    computer.open(text(&at_home["id"])).turn(json!([read(1, "work/a"), read(2, "home/daemon.json")]));
    assert_eq!(
        computer.approvals().iter().map(|it| text(&it["verdict"]["code"])).collect::<Vec<_>>(),
        ["default", "wide_folder", "longleash"]
    );
}

#[test]
fn what_loosens_is_announced_however_it_was_changed() {
    let mut computer = Computer::with_agent("", RULES);
    let mut live = computer.api().stream("after=0").filter(|event| event["type"] == "agent_added");
    computer.output(&["policy", "add", "deny", "--host", "a.example"]);
    computer.output(&["policy", "add", "allow", "--command", "ls"]);
    computer.output(&["agent", "add", "second", "--", "second-agent", "--key=sk-hidden"]);
    assert_eq!(live.next().unwrap()["program"], "second-agent");
    computer.output(&["token", "create", "--scope", "view"]);
    drop(live);
    computer.kill();
    computer.configure(&format!("{}[policy]\nedit = 'allow'", computer.agent("script", "")));
    computer.start(&[]);

    let events = computer.api().get("/v1/announcements")["events"].clone();
    let told: Vec<_> = events.as_array().unwrap().iter().map(|it| json!([it["type"], it["by"]])).collect();
    assert_eq!(
        json!(told),
        json!([
            ["policy_changed", "terminal"],
            ["agent_added", null],
            ["device_paired", null],
            ["policy_changed", "config.toml"]
        ])
    );
    assert_eq!(events[3]["defaults"], json!([{"kind": "edit", "from": "ask", "to": "allow"}]));
    assert!(!events.to_string().contains("sk-hidden"));
}

#[test]
fn explain_needs_no_daemon_and_names_the_rule() {
    let computer = Computer::new();
    computer.configure(RULES);
    assert_eq!(
        computer.output(&["policy", "explain", "--", "A=1", "git", "push"]),
        "deny\nA rule says: deny `git push`.\n"
    );
    assert_has(&computer.output(&["policy", "explain", "--", "ls | sudo git push"]), "deny\n");
    assert_has(&computer.output(&["policy", "explain", "--", "cargo test > out"]), "would offer: allow edit of out");
    assert_eq!(computer.contact(), Value::Null);
}

#[test]
fn a_request_that_overtakes_its_update_is_judged_with_it() {
    let computer = Computer::with_agent("", "[policy]\nexecute = 'allow'");
    let session = computer.session();
    let update = |id: &str, input: Value| json!(["update", {"sessionUpdate": "tool_call_update", "toolCallId": id, "kind": "execute", "rawInput": input}]);
    let request = |id: &str| json!({"toolCallId": id, "rawInput": {"command": "touch a"}});
    session.turn(json!([
        update("never", json!({"cwd": computer.work})),
        ["ask", request("never")],
        update("late", json!({"cwd": computer.work})),
        ["post", 9, request("late")],
        update("late", json!({"command": "touch a", "workdir": computer.work.join(".git")})),
    ]));
    assert_eq!(
        (session.said().as_str(), &computer.next_approval()["verdict"]["code"]),
        ("[allow_once]", &json!("git"))
    );
}

#[test]
fn gooses_calls_are_shown_and_judged_by_the_name_in_their_first_update() {
    let computer = Computer::with_agent("", RULES);
    let session = computer.session();
    let running = |command: &str| {
        let meta = json!({"goose": {"toolCall": {"toolName": "shell"}}});
        let announced = json!({"sessionUpdate": "tool_call", "toolCallId": command, "title": "shell", "_meta": meta});
        let request = json!({"toolCallId": command, "kind": "other", "rawInput": {"command": command}});
        [json!(["update", announced]), json!(["ask", request])]
    };
    let turn = session.prompt(["git push", "cargo test", "cargo test --lib"].map(running).concat().into());
    let approval = computer.next_approval();
    assert_has(&computer.output(&["approvals"]), "Run a command?");
    assert_eq!(computer.reply(&approval, json!({"decision": "allow", "remember": "session"})), 200);
    session.ended(&turn);
    assert_eq!(session.said(), "[reject_once][allow_once][allow_once]");
}
