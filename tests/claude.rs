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
