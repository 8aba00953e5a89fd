//! Claude Code with no adapter, against a stand-in. `make interop` runs the real one.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::testkit::*;

fn with_only_claude_code() -> Computer {
    let mut computer = Computer::new();
    computer.install_claude();
    computer.start(&[]);
    computer
}

fn turn(session: &Session, frames: Value) -> String {
    session.ended(&session.post(json!({"text": frames.to_string()})))
}

fn says(text: &str) -> Value {
    json!({"type": "assistant", "message": {"id": text, "content": [{"type": "text", "text": text}]}})
}

fn system(subtype: &str, mut fields: Value) -> Value {
    (fields["type"], fields["subtype"]) = ("system".into(), subtype.into());
    fields
}

/// The frames of a tool call and of its result.
fn uses(tool: &str, input: Value, output: Value) -> [Value; 2] {
    let call = json!({"type": "tool_use", "id": "t", "name": tool, "input": input});
    let result = json!({"type": "tool_result", "tool_use_id": "t", "content": "done"});
    [
        json!({"type": "assistant", "message": {"id": "m", "content": [call]}}),
        json!({"type": "user", "message": {"content": [result]}, "tool_use_result": output}),
    ]
}

fn updates(session: &Session, kind: &str) -> Vec<Value> {
    let all = session.events_of("update").into_iter().map(|event| event["update"].clone());
    all.filter(|update| update["sessionUpdate"] == kind).collect()
}

fn notices(session: &Session) -> Vec<String> {
    session.events_of("notice").iter().map(|notice| text(&notice["message"]).to_owned()).collect()
}

#[test]
fn a_result_that_no_prompt_asked_for_ends_no_turn() {
    let computer = with_only_claude_code();
    assert_has(text(&computer.api().get("/v1/agents")["agents"][0]["hint"]), "`longleash agent install claude`");
    let frames = json!([
        {"type": "result", "subtype": "success", "origin": {"kind": "task-notification"}},
        {"type": "result", "subtype": "success", "user_message_uuid": "another"},
        says("mine"),
        {"type": "result", "subtype": "success", "user_message_uuids": ["another", "$UUID"], "stop_reason": "max_tokens"},
    ]);
    assert_eq!(turn(&computer.session_of("claude"), frames), "max_tokens");
}

#[test]
fn a_conversation_that_it_no_longer_has_starts_anew() {
    let computer = with_only_claude_code();
    let (session, done) = (computer.session_of("claude-sdk"), json!([says("ok"), {"type": "result"}]));
    turn(&session, done.clone());
    computer.output(&["stop", &session.id]);
    assert_eq!(turn(&session, done), "end_turn");
    assert_has(&session.notice("context_lost"), "Claude Code ended");
}

#[test]
fn the_list_of_mcp_servers_goes_in_a_private_file() {
    let computer = with_only_claude_code();
    let mut bridge = computer
        .command(&["claude-agent", "--", "claude"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let servers = json!([
        {"name": "a", "command": "/bin/a", "args": ["x"], "env": [{"name": "K", "value": "v"}]},
        {"name": "b", "type": "http", "url": "http://127.0.0.1:1/", "headers": [{"name": "Authorization", "value": "a-token"}]},
    ]);
    let open =
        json!({"jsonrpc": "2.0", "id": 1, "method": "session/new", "params": {"cwd": "/", "mcpServers": servers}});
    writeln!(bridge.stdin.as_ref().unwrap(), "{open}").unwrap();
    assert_has(&BufReader::new(bridge.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(), "sessionId");
    assert!(bridge.wait().unwrap().success());

    let seen: Value = serde_json::from_slice(&std::fs::read(computer.root.join("argv.json")).unwrap()).unwrap();
    let expected = json!({
        "a": {"command": "/bin/a", "args": ["x"], "env": {"K": "v"}},
        "b": {"type": "http", "url": "http://127.0.0.1:1/", "headers": {"Authorization": "a-token"}},
    });
    assert_eq!((&seen["mcp"]["mcpServers"], &seen["mode"]), (&expected, &json!(0o600)));
    assert!(!seen["argv"].to_string().contains("a-token"));
}

#[test]
fn after_a_clear_it_is_the_new_conversation_that_is_resumed() {
    let computer = with_only_claude_code();
    let session = computer.session_of("claude-sdk");
    turn(&session, json!([{"type": "system", "subtype": "init", "session_id": "cleared"}, {"type": "result"}]));
    assert_has(text(&computer.json(&["release", &session.id])["command"]), "claude --resume cleared");
}

#[test]
fn an_edit_is_shown_as_all_that_it_changes() {
    let computer = with_only_claude_code();
    let file = computer.work.join("a.txt");
    std::fs::write(&file, "foo\nand foo\n").unwrap();
    let input = json!({"file_path": file, "old_string": "foo", "new_string": "bar", "replace_all": true});
    let asks = json!({"type": "control_request", "request_id": "1", "request": {"subtype": "can_use_tool", "tool_name": "Edit", "input": input}});
    computer.session_of("claude-sdk").post(json!({"text": json!([asks]).to_string()}));
    assert_eq!(computer.next_approval()["toolCall"]["content"][0]["newText"], "bar\nand bar\n");
}

#[test]
fn what_claude_wants_a_person_to_answer_is_not_allowed_by_a_rule() {
    let computer = with_only_claude_code();
    computer.configure("[policy]\nexecute = 'allow'\nswitch_mode = 'allow'\n");
    std::fs::create_dir(computer.work.join(".claude")).unwrap();
    let settings = r#"{"permissions": {"ask": ["Bash(make install:*)"]}}"#;
    std::fs::write(computer.work.join(".claude/settings.local.json"), settings).unwrap();
    let session = computer.session_of("claude-sdk");
    let cases = [
        ("Bash", "make", json!({}), "default"),
        ("Bash", "make && make install", json!({"decision_reason_type": "subcommandResults"}), "agent_rule"),
        ("Bash", "make", json!({"decision_reason_type": "rule"}), "agent_rule"),
        ("Bash", "make", json!({"decision_reason_type": "hook"}), "agent_rule"),
        ("Bash", "make", json!({"matched_ask_rule": {"source": "policySettings", "tool_name": "Bash"}}), "agent_rule"),
        ("Monitor", "make", json!({"requires_user_interaction": true}), "agent_rule"),
        ("Monitor", "make", json!({}), "default"),
        // This ask rule is one that we gave it.
        ("EnterPlanMode", "make", json!({"decision_reason_type": "rule"}), "default"),
    ];
    for (number, (tool, command, mut request, code)) in cases.into_iter().enumerate() {
        (request["subtype"], request["tool_name"]) = ("can_use_tool".into(), tool.into());
        (request["tool_use_id"], request["input"]) = (number.to_string().into(), json!({"command": command}));
        let asks = json!({"type": "control_request", "request_id": number, "request": request});
        turn(&session, json!([asks, {"type": "result"}]));
        let verdict = &session.events_of("approval_requested")[number]["verdict"];
        let action = if code == "default" { "allow" } else { "ask" };
        assert_eq!((text(&verdict["action"]), text(&verdict["code"])), (action, code), "{asks}");
    }
}

#[test]
fn its_tasks_are_shown_as_a_plan() {
    let computer = with_only_claude_code();
    let session = computer.session_of("claude-sdk");
    let create =
        |id, subject| uses("TaskCreate", json!({"subject": subject}), json!({"task": {"id": id, "subject": subject}}));
    let update = |input, success| uses("TaskUpdate", input, json!({"success": success}));
    let mut frames = [
        create("1", "Pick"),
        create("2", "Boil"),
        update(json!({"taskId": "1", "status": "in_progress"}), true),
        update(json!({"taskId": "1", "status": "completed"}), false),
        update(json!({"taskId": "2", "status": "deleted"}), true),
        uses("TaskList", json!({}), json!({"tasks": [{"id": "3", "subject": "Jar", "status": "completed"}]})),
    ]
    .concat();
    frames.extend([json!({"type": "conversation_reset"}), json!({"type": "result"})]);
    turn(&session, frames.into());
    let step = |entry: &Value| format!("{} {}", text(&entry["content"]), text(&entry["status"]));
    let steps = |plan: &Value| plan["entries"].as_array().unwrap().iter().map(step).collect::<Vec<_>>().join(", ");
    assert_eq!(
        updates(&session, "plan").iter().map(steps).collect::<Vec<_>>(),
        [
            "Pick pending",
            "Pick pending, Boil pending",
            "Pick in_progress, Boil pending",
            "Pick in_progress",
            "Jar completed",
            ""
        ]
    );
}

#[test]
fn what_it_says_about_itself_is_a_notice_and_no_part_of_the_answer() {
    let computer = with_only_claude_code();
    let session = computer.session_of("claude-sdk");
    let retry =
        json!({"attempt": 1, "max_retries": 10, "retry_delay_ms": 1500, "error_status": 529, "error": "overloaded"});
    let limit = |status| json!({"type": "rate_limit_event", "rate_limit_info": {"status": status, "rateLimitType": "five_hour", "resetsAt": 1_800_000_000}});
    let init = system(
        "init",
        json!({"mcp_servers": [{"name": "db", "status": "failed"}, {"name": "ok", "status": "connected"}]}),
    );
    let frames = json!([
        init,
        init,
        system("api_retry", retry),
        system("informational", json!({"content": "Mind the gap.", "level": "notice"})),
        limit("allowed"),
        limit("allowed_warning"),
        limit("allowed_warning"),
        system("status", json!({"status": "requesting"})),
        system("status", json!({"compact_result": "failed", "compact_error": "Too long."})),
        system("task_notification", json!({"status": "failed", "summary": "The build failed."})),
        system("model_refusal_fallback", json!({"content": "Switched to another model."})),
        system("commands_changed", json!({"commands": [{"name": "jam", "description": "Make jam"}]})),
        says("Done."),
        {"type": "result", "result": "Done."},
    ]);
    turn(&session, frames);
    let expected = [
        "Claude Code couldn't connect to the MCP server db.",
        "A request to the model failed (HTTP 529, overloaded). Retry 1 of 10 follows in 2 s.",
        "Mind the gap.",
        "You are close to a usage limit of your Claude plan (five hour). It resets at 2027-01-15 08:00 UTC.",
        "The conversation could not be compacted. Too long.",
        "The build failed.",
        "Switched to another model.",
    ];
    assert_eq!(notices(&session), expected);
    assert_eq!(session.said(), "Done.");
    assert_eq!(updates(&session, "available_commands_update").last().unwrap()["availableCommands"][0]["name"], "jam");
}

#[test]
fn what_stands_in_for_an_answer_is_said_once() {
    let computer = with_only_claude_code();
    let session = computer.session_of("claude-sdk");
    let mut output = says("[cost]");
    (output["uuid"], output["local_command_source"]) = ("u".into(), "cost".into());
    let blocked = json!({"content": "[blocked]", "level": "warning", "prevent_continuation": true});
    for frames in [
        json!([system("local_command_output", json!({"content": "[usage]"})), {"type": "result", "result": "[usage]"}]),
        json!([system("informational", blocked), {"type": "result", "result": "[blocked]"}]),
        json!([{"type": "result", "result": "[unknown]"}]),
        json!([output, {"type": "result"}]),
        json!([system("compact_boundary", json!({})), output, {"type": "result"}]),
    ] {
        turn(&session, frames);
    }
    assert_eq!(session.said(), "[usage][blocked][unknown][cost]The conversation was compacted.");
    assert_eq!(notices(&session), [""; 0]);
}

#[test]
fn with_the_adapter_a_clear_changes_what_is_resumed_but_not_the_open_session() {
    let computer = Computer::with_agent("--caps resume", "");
    let session = computer.session();
    let init = system("init", json!({"session_id": "cleared"}));
    session.turn(json!([["notify", "_claude/sdkMessage", {"message": init}]]));
    session.turn(json!([]));
    computer.output(&["stop", &session.id]);
    session.turn(json!([]));
    let prompted = computer.received("session/prompt");
    assert_eq!(prompted[1]["sessionId"], prompted[0]["sessionId"]);
    assert_eq!(computer.received("session/resume")[0]["sessionId"], "cleared");
}

#[test]
fn with_the_adapter_a_hook_that_asks_holds_for_its_own_call() {
    let computer = Computer::with_agent("", "[policy]\nexecute = 'allow'\n");
    let announce = |id: &str| {
        let meta = json!({"claudeCode": {"toolName": "Bash"}});
        json!(["update", {"sessionUpdate": "tool_call", "toolCallId": id, "status": "pending", "_meta": meta}])
    };
    let ask = |id: &str| json!(["post", id, {"toolCallId": id, "kind": "execute", "rawInput": {"command": "make"}}]);
    let output = json!({"hookSpecificOutput": {"permissionDecision": "ask"}}).to_string();
    let hook = system("hook_response", json!({"hook_name": "PreToolUse:Bash", "stdout": output}));
    let session = computer.session();
    session.turn(
        json!([announce("a"), ["notify", "_claude/sdkMessage", {"message": hook}], announce("b"), ask("a"), ask("b")]),
    );
    let requests = session.events_of("approval_requested");
    assert_eq!(requests.iter().map(|it| text(&it["verdict"]["code"])).collect::<Vec<_>>(), ["agent_rule", "default"]);
}
