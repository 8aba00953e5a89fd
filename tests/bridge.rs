//! What a caller of the bridge can and can't do. `web/tests/faces/` drives it with the official clients.

use std::fs;
use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::mcp_relay::StdioClient;
use crate::testkit::*;

fn caller(computer: &Computer, flags: &[&str]) -> String {
    computer.output(&[&["token", "create", "--scope", "mcp"], flags].concat()).trim().into()
}

/// `HALF` is sent as half a surrogate pair, which no Rust string can hold.
fn call(api: Api, tool: &str, arguments: Value) -> Value {
    let api = api.speaking_mcp();
    let request =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
    let response = api.send("POST", "/mcp", request.to_string().replace("HALF", "\\ud83d").as_bytes());
    assert_eq!(response.status(), 200);
    let mut lines = BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap);
    lines.find_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok()).unwrap()["result"].take()
}

#[track_caller]
fn answer(api: Api, tool: &str, arguments: Value) -> Value {
    let mut result = call(api, tool, arguments);
    assert!(result["structuredContent"].is_object(), "{result}");
    result["structuredContent"].take()
}

#[track_caller]
fn error(api: Api, tool: &str, arguments: Value) -> String {
    let result = call(api, tool, arguments);
    assert_eq!(result["isError"], true, "{result}");
    text(&result["content"][0]["text"]).into()
}

fn task(computer: &Computer, steps: Value) -> Value {
    json!({"agent": "script", "cwd": computer.work, "text": script(steps)})
}

#[test]
fn a_token_keeps_to_its_agent_its_folder_and_its_own_sessions() {
    let computer = Computer::with_agent("", "cwd = \"git-root\"");
    fs::create_dir_all(computer.work.join("app/inner")).unwrap();
    fs::create_dir(computer.work.join(".git")).unwrap();
    std::os::unix::fs::symlink(&computer.root, computer.work.join("app/out")).unwrap();
    let token = caller(&computer, &["--agent", "script", "--cwd", "app"]);
    let api = || computer.api_with(&token);
    assert_eq!(answer(api(), "list_agents", json!({}))["agents"], json!([{"id": "script", "name": "script"}]));
    assert_has(&error(api(), "prompt", json!({"text": "a", "agent": "demo"})), "only the agent");
    for cwd in [json!(computer.work), json!(".."), json!("out"), json!("inner/../..")] {
        assert_has(&error(api(), "prompt", json!({"text": "a", "cwd": cwd})), "only in or below");
    }
    let own = answer(api(), "prompt", json!({"text": "a", "cwd": "inner", "session": ""}))["session"].take();
    assert_eq!(computer.open(text(&own)).state()["cwd"], json!(computer.work.join("app/inner")));

    let stranger = caller(&computer, &[]);
    for session in [own, computer.session().id.into()] {
        for tool in ["prompt", "wait", "read", "cancel"] {
            assert_has(
                &error(computer.api_with(&stranger), tool, json!({"session": session, "text": "a"})),
                "no such session",
            );
        }
    }
    assert_eq!(computer.received("session/prompt").len(), 1);
    assert_eq!([computer.api(), computer.api_with("")].map(|api| api.call("POST", "/mcp", &json!({})).0), [403, 401]);
}

#[test]
fn a_chain_of_agents_records_its_parents_and_stops() {
    let computer = Computer::with_agent("", "");
    let token = caller(&computer, &["--name", "Planner"]);
    let below = |parent: &str| computer.api_with(&token).with("longleash-parent", parent);
    let mut chain = vec![computer.session().id];
    for depth in 1..=3 {
        let session = answer(below(&chain[depth - 1]), "prompt", task(&computer, json!([])))["session"].take();
        let started_by = json!({"face": "mcp", "name": "Planner", "parent": chain[depth - 1], "depth": depth});
        assert_eq!(computer.open(text(&session)).state()["startedBy"], started_by);
        chain.push(text(&session).into());
    }
    assert_has(&error(below(&chain[3]), "prompt", task(&computer, json!([]))), "3 deep");
    for above in &chain[1..] {
        assert_has(&error(below(&chain[3]), "prompt", json!({"session": above, "text": "a"})), "only those below you");
    }
}

#[test]
fn the_bridge_on_stdio_finds_its_parent_through_a_cleared_environment() {
    let computer = Computer::with_agent("", "");
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "코덱스", "version": "1"}});
    let lines = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "prompt", "arguments": {"agent": "script", "text": "HALF"}}}),
    ];
    fs::write(computer.work.join("calls"), lines.map(|line| format!("{line}\n")).concat().replace("HALF", "\\ud83d"))
        .unwrap();
    let gate = computer.gate("done");
    let feed = format!("cat calls; until [ -e '{}' ]; do sleep 0.05; done", gate.display());
    let line = format!("({feed}) | env -i LONGLEASH_HOME='{}' '{BINARY}' mcp", computer.home.display());
    let parent = computer.session();
    let prompt = parent.prompt(json!([["sh", line]]));

    let child = until("a delegated session", || {
        computer.api().get("/v1/sessions")["sessions"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["id"] != parent.id)
            .cloned()
    });
    open_gate(&gate);
    assert_eq!(child["startedBy"], json!({"face": "mcp", "name": "코덱스", "parent": parent.id, "depth": 1}));
    assert_eq!(parent.ended(&prompt), "end_turn");
}

#[test]
fn the_bridge_on_stdio_works_in_the_folder_that_its_editor_has_open() {
    let computer = Computer::with_agent("", "");
    let open = computer.work.join("my app");
    fs::create_dir(&open).unwrap();
    let roots = json!([{"uri": url::Url::from_file_path(&open).unwrap().as_str()}]);
    let unexpanded = ["mcp", "--cwd", "${workspaceFolder}"];
    for (args, started_in, roots, expected) in [
        (&unexpanded[..], &computer.root, &roots, &open),
        (&unexpanded, &computer.work, &roots, &computer.work),
        (&["mcp"], &computer.root, &roots, &open),
        (&["mcp"], &computer.root, &json!([]), &computer.root),
    ] {
        for is_new in [false, true] {
            let mut bridge = StdioClient::start(computer.command(args).current_dir(started_in), is_new);
            let params = json!({"name": "prompt", "arguments": {"agent": "script", "text": "[]"}});
            let result = bridge.request("tools/call", params, &json!({"roots": roots})).pop().unwrap();
            let session = computer.open(text(&result["structuredContent"]["session"]));
            assert_eq!(session.state()["cwd"], json!(expected), "{args:?} in {started_in:?}");
        }
    }
}

#[test]
fn a_caller_gets_the_answer_that_follows_a_denial_and_not_a_later_one() {
    let computer = Computer::with_agent("", "");
    let token = caller(&computer, &[]);
    let begun =
        answer(computer.api_with(&token), "prompt", task(&computer, json!([["ask", shell("rm -r a")], ["sleep", 60]])));
    assert_eq!(begun["status"], "needs_approval");
    let tool_call = json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Move"});
    let reason = script(json!([["say", "I will move it."], ["update", tool_call], ["say", "Moved."]]));
    computer.reply(&computer.next_approval(), json!({"decision": "deny", "reason": reason}));
    let expected = json!({"session": begun["session"], "status": "done", "text": "I will move it.\n\nMoved."});
    let wait = || answer(computer.api_with(&token), "wait", json!({"session": begun["session"]}));
    assert_eq!(wait(), expected);

    computer.open(text(&begun["session"])).turn(json!([["say", "For the phone"]]));
    assert_eq!(wait(), expected);
}

#[test]
fn a_cancel_takes_back_the_callers_prompt_and_leaves_a_persons_turn() {
    let computer = Computer::with_agent("", "");
    let token = caller(&computer, &[]);
    let id = answer(computer.api_with(&token), "prompt", task(&computer, json!([])))["session"].take();
    let session = computer.open(text(&id));
    let persons = session.prompt(json!([["ask", shell("a")]]));
    let approval = computer.next_approval();
    answer(computer.api_with(&token), "prompt", json!({"session": id, "text": "a", "wait_seconds": 0}));

    assert_eq!(answer(computer.api_with(&token), "cancel", json!({"session": id}))["status"], "failed");
    assert_eq!((session.queue(), computer.answer(&approval, "allow")), (vec![], 200));
    assert_eq!(session.ended(&persons), "end_turn");
}

#[test]
fn a_prompt_that_a_shutdown_held_is_answered_once_it_is_released() {
    let computer = Computer::with_agent("", "");
    let token = caller(&computer, &[]);
    let session =
        answer(computer.api_with(&token), "prompt", task(&computer, json!([["ask", shell("a")]])))["session"].take();
    let queued =
        json!({"session": session, "text": script(json!([["say", "한글".repeat(20_000)]])), "wait_seconds": 0});
    answer(computer.api_with(&token), "prompt", queued);
    computer.output(&["shutdown", "--yes"]);
    computer.output(&["sessions"]);
    assert_has(&error(computer.api_with(&token), "wait", json!({"session": session})), "did not run");

    computer.open(text(&session)).act("continue");
    let first = answer(computer.api_with(&token), "wait", json!({"session": session}));
    let (mut whole, mut cursor) = (text(&first["text"]).to_owned(), json!(text(&first["detail"]).split('"').nth(1)));
    while !cursor.is_null() {
        let mut page = answer(computer.api_with(&token), "read", json!({"session": session, "cursor": cursor}));
        (whole, cursor) = (whole + text(&page["text"]), page["nextCursor"].take());
    }
    assert!(whole == "한글".repeat(20_000));
}

#[test]
fn bad_arguments_start_nothing_and_one_caller_cannot_take_every_place() {
    let computer = Computer::with_agent("", "");
    let token = caller(&computer, &[]);
    let with = |name: &str, value: Value| {
        let mut arguments = task(&computer, json!([["ask", shell("a")]]));
        arguments[name] = value;
        arguments
    };
    for (arguments, cause) in [
        (with("text", json!(" ")), "`text` must say something"),
        (with("text", json!("x".repeat((1 << 20) + 1))), "1 MiB"),
        (with("cwd", Value::Null), "Give `agent` and `cwd`"),
        (with("cwd", json!("relative")), "not an absolute path"),
        (with("agent", json!("nope")), "only: script"),
        (with("wait_seconds", json!(-1)), "from 0 to 3600"),
        (with("wait_seconds", json!("soon")), "wait_seconds"),
    ] {
        assert_has(&error(computer.api_with(&token), "prompt", arguments), cause);
    }
    assert_eq!(computer.api().get("/v1/sessions")["sessions"], json!([]));
    let results: Vec<_> = std::thread::scope(|threads| {
        let begin = |_| threads.spawn(|| call(computer.api_with(&token), "prompt", with("wait_seconds", json!(0))));
        [(); 12].map(begin).into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let (refused, begun): (Vec<_>, Vec<_>) = results.iter().partition(|result| result["isError"] == true);
    assert_eq!(begun.len(), 8);
    assert_has(text(&refused[0]["content"][0]["text"]), text(&begun[0]["structuredContent"]["session"]));
}

#[test]
fn a_caller_follows_every_steer_that_runs_and_none_that_is_held() {
    let computer = Computer::with_agent("", "");
    let token = caller(&computer, &[]);
    let call = |status: &str| json!(["update", {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Build", "status": status}]);
    for (cancels, expected) in [(false, ["done", "Second"]), (true, ["failed", "Building"])] {
        let gate = computer.gate(&cancels.to_string());
        let mut building = task(
            &computer,
            json!([call("in_progress"), ["say", "Building"], ["until", gate], call("completed"), ["sleep", 60]]),
        );
        building["wait_seconds"] = json!(0);
        let id = answer(computer.api_with(&token), "prompt", building)["session"].take();
        let session = computer.open(text(&id));
        session.says("Building");
        for steps in [json!([["sleep", 60]]), json!([["say", "Second"]])] {
            session.post(json!({"text": script(steps), "steer": true}));
        }
        if cancels {
            session.act("cancel")
        } else {
            open_gate(&gate)
        }
        let result = answer(computer.api_with(&token), "wait", json!({"session": id}));
        assert_eq!([&result["status"], &result["text"]], expected);
    }
}

#[test]
fn an_answer_keeps_its_messages_apart_and_says_what_the_agent_lost() {
    let computer = Computer::with_agent("", "");
    let token = caller(&computer, &[]);
    let says = |id: &str| json!(["update", {"sessionUpdate": "agent_message_chunk", "messageId": id, "content": {"type": "text", "text": id}}]);
    let first = answer(computer.api_with(&token), "prompt", task(&computer, json!([says("a"), says("a"), says("b")])));
    assert_eq!(first["text"], "aa\n\nb");

    computer.output(&["stop", text(&first["session"])]);
    let second = answer(
        computer.api_with(&token),
        "prompt",
        json!({"session": first["session"], "text": script(json!([])) + "HALF"}),
    );
    ["no memory", "no answer"].into_iter().for_each(|part| assert_has(text(&second["detail"]), part));
    assert!(text(&computer.received("session/prompt")[1]["prompt"][0]["text"]).ends_with('\u{fffd}'));
}

#[test]
fn a_caller_gets_one_answer_from_a_turn_that_a_steer_joined() {
    let computer = Computer::with_agent("--caps steer", "");
    let token = caller(&computer, &[]);
    for (cancels, expected) in [(false, ["done", "Before\n\nAfter"]), (true, ["failed", "Before"])] {
        let gate = computer.gate(&cancels.to_string());
        let mut work = task(&computer, json!([["say", "Before"], ["until", gate], ["say", "After"]]));
        work["wait_seconds"] = json!(0);
        let id = answer(computer.api_with(&token), "prompt", work)["session"].take();
        let session = computer.open(text(&id));
        session.says("Before");
        session.post(json!({"text": "Also the docs", "steer": true}));
        until("the steer to join", || session.events_of("prompt_joined").pop());
        assert_eq!(session.state()["steerable"], true);
        if !cancels {
            open_gate(&gate);
        }
        let result = answer(computer.api_with(&token), if cancels { "cancel" } else { "wait" }, json!({"session": id}));
        assert_eq!([&result["status"], &result["text"]], expected);
    }
}

#[test]
fn a_turn_that_the_agent_began_is_not_the_callers() {
    let computer = Computer::with_agent("", "");
    let (token, gate) = (caller(&computer, &[]), computer.gate("late"));
    let work = task(&computer, json!([["say", "Mine"], background(&gate, json!(["say", "Late"]))]));
    let first = answer(computer.api_with(&token), "prompt", work);
    assert_eq!([&first["status"], &first["text"]], ["done", "Mine"]);
    let session = computer.open(text(&first["session"]));
    let own = until("the agent's turn", || session.events_of("turn_started").get(1).cloned());
    assert_eq!(answer(computer.api_with(&token), "cancel", json!({"session": session.id})), first);
    open_gate(&gate);
    assert_eq!(session.ended(text(&own["promptId"])), "end_turn");
    assert_eq!(answer(computer.api_with(&token), "wait", json!({"session": session.id})), first);
}

#[test]
fn a_call_on_stdio_waits_through_a_restart_and_a_crash() {
    let mut computer = Computer::with_agent("", "");
    let [first, second] = ["first", "second"].map(|name| computer.gate(name));
    let steps = json!([["say", "a"], ["until", first], ["say", "b"], ["until", second], ["say", "c"]]);
    let mut bridge = StdioClient::start(&mut computer.command(&["mcp"]), false);
    let params =
        json!({"name": "prompt", "arguments": {"agent": "script", "text": script(steps), "wait_seconds": 120}});
    let call = std::thread::spawn(move || bridge.request("tools/call", params, &json!({})).pop().unwrap());
    let id = computer.first_session();
    computer.open(&id).says("a");
    computer.output(&["restart"]);
    open_gate(&first);
    computer.open(&id).says("ab");
    // The bridge starts the next daemon itself.
    computer.kill();
    open_gate(&second);
    assert_eq!(call.join().unwrap()["structuredContent"], json!({"session": id, "status": "done", "text": "abc"}));
}
