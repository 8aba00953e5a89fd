//! ACP's `fs` and `terminal`, for an agent with no tools of its own.

use std::fs;

use serde_json::{Value, json};

use crate::testkit::*;

fn computer() -> Computer {
    Computer::with_agent("", "client_tools = true")
}

fn answers(computer: &Computer) -> Vec<Value> {
    computer.pids("answered")
}

fn run(command: &str) -> Value {
    json!(["call", "terminal/create", {"command": "/bin/sh", "args": ["-c", command], "outputByteLimit": 8}])
}

fn on_terminal(verb: &str) -> Value {
    json!(["call", format!("terminal/{verb}"), {}])
}

#[test]
fn they_are_offered_only_where_set() {
    for (computer, offered) in [(computer(), json!(true)), (Computer::with_agent("", ""), Value::Null)] {
        computer.session().turn(json!([["call", "fs/read_text_file", {"path": computer.work.join("none")}]]));
        assert_eq!(computer.received("initialize")[0]["clientCapabilities"]["terminal"], offered);
        assert_eq!(answers(&computer)[0]["code"], if offered == true { -32002 } else { -32601 });
    }
}

#[test]
fn nothing_leaves_the_sessions_folder() {
    let computer = computer();
    fs::write(computer.work.join("a.txt"), "1\n2\n3\n").unwrap();
    for (link, to) in [("out", computer.root.clone()), ("dangling", computer.root.join("new"))] {
        std::os::unix::fs::symlink(to, computer.work.join(link)).unwrap();
    }
    let mut steps =
        vec![json!(["call", "fs/read_text_file", {"path": computer.work.join("a.txt"), "line": 2, "limit": 1}])];
    for path in ["../.profile", "out/.profile", "dangling", "new/../../x"].map(|path| computer.work.join(path)) {
        steps.push(json!(["call", "fs/read_text_file", {"path": path}]));
        steps.push(json!(["call", "fs/write_text_file", {"path": path, "content": ""}]));
    }
    steps.push(json!(["call", "terminal/create", {"command": "date", "cwd": computer.root}]));
    computer.session().turn(steps.into());
    let answers = answers(&computer);
    assert_eq!(answers[0], json!({"content": "2\n"}));
    assert_eq!(answers[1..].iter().map(|answer| answer["code"].clone()).collect::<Vec<_>>(), [-32602; 9]);
}

#[test]
fn a_write_or_command_that_was_not_asked_about_waits_for_a_person() {
    let computer = computer();
    let (session, file) = (computer.session(), computer.work.join("new/a.txt"));
    let write = |content| json!(["call", "fs/write_text_file", {"path": file, "content": content}]);
    let prompt = session.prompt(json!([write("kept"), write("denied"), run("touch ran")]));
    for (pointer, shown, decision) in [
        ("/content/0/newText", "kept", "allow"),
        ("/content/0/oldText", "kept", "deny"),
        ("/rawInput/command", "/bin/sh -c 'touch ran'", "deny"),
    ] {
        let approval = computer.next_approval();
        assert_eq!(approval["toolCall"].pointer(pointer).unwrap(), shown);
        computer.answer(&approval, decision);
    }
    session.ended(&prompt);
    assert_eq!((fs::read_to_string(file).unwrap().as_str(), computer.work.join("ran").exists()), ("kept", false));
}

#[test]
fn what_was_allowed_is_not_asked_again_but_covers_that_once() {
    let computer = computer();
    let session = computer.session();
    let command = "echo 가나다라 >&2; exit 3";
    session.prompt(json!([
        ["ask", shell(command)],
        run(command),
        on_terminal("wait_for_exit"),
        on_terminal("output"),
        run(command)
    ]));
    computer.answer(&computer.next_approval(), "allow");
    computer.next_approval();
    let exit = json!({"exitCode": 3});
    assert_eq!(
        answers(&computer)[1..],
        [exit.clone(), json!({"output": "다라\n", "truncated": true, "exitStatus": exit})]
    );
}

#[test]
fn endless_output_is_shown_live_and_bounded_until_it_is_killed() {
    let computer = computer();
    let (session, gate) = (computer.session(), computer.gate("seen"));
    let prompt =
        session.prompt(json!([run("yes"), ["until", gate], on_terminal("kill"), on_terminal("wait_for_exit")]));
    computer.answer(&computer.next_approval(), "allow");
    let shown = |event: Value| {
        event["update"]["content"][0]["content"]["text"].as_str().filter(|it| it.contains("y\ny")).map(str::len)
    };
    assert!(until("live output", || session.events().into_iter().find_map(shown)) <= 4000);
    open_gate(&gate);
    session.ended(&prompt);
    assert_eq!(answers(&computer)[2], json!({"signal": "SIGKILL"}));
}

#[test]
fn an_answer_covers_only_what_was_shown() {
    let computer = Computer::with_agent("", "client_tools = true\nenv.MY_KEY = 'sk-0123456789abcdef'");
    let (session, file) = (computer.session(), computer.work.join("a.txt"));
    fs::write(&file, "one two").unwrap();
    let edit = json!({"kind": "edit", "content": [{"type": "diff", "path": file, "oldText": "two", "newText": "2"}]});
    let write = |content| json!(["call", "fs/write_text_file", {"path": file, "content": content}]);
    let variable = json!([{"name": "K", "value": "sk-0123456789abcdef"}]);
    let prompt = session.prompt(json!([
        ["ask", edit], write("other"), write("one 2"),
        ["ask", shell("touch b")], ["call", "terminal/create", {"command": "touch b", "env": variable}],
    ]));
    for decision in ["allow", "deny", "allow"] {
        computer.answer(&computer.next_approval(), decision);
    }
    let last = computer.next_approval();
    assert_eq!(last["toolCall"]["rawInput"]["command"], "K=[secret] touch b");
    computer.answer(&last, "deny");
    session.ended(&prompt);
    assert_eq!(fs::read_to_string(file).unwrap(), "one 2");
}

#[test]
fn a_cancel_ends_the_turns_commands_and_what_they_left() {
    let computer = computer();
    let session = computer.session();
    session.prompt(json!([
        run("sleep 600 & echo $!"),
        on_terminal("wait_for_exit"),
        on_terminal("output"),
        ["sleep", 600]
    ]));
    computer.answer(&computer.next_approval(), "allow");
    let pid: Value = until("its pid", || text(&answers(&computer).get(2)?["output"]).parse().ok());
    assert!(is_alive(&pid));
    session.act("cancel");
    until("it to end", || (!is_alive(&pid)).then_some(()));
}
