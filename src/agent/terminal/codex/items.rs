//! Codex's items as ACP updates, in the shapes that its ACP adapter gives them, which the policy and undo read.

use serde_json::{Value, json};

use super::diffs;
use crate::model::update::OUTPUT_KEYS;

pub fn list(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn chunk(kind: &str, id: &Value, text: &str) -> Value {
    json!({"sessionUpdate": kind, "messageId": id, "content": {"type": "text", "text": text}})
}

pub fn text_content(text: &str) -> Value {
    json!({"type": "content", "content": {"type": "text", "text": text}})
}

/// The text of a prompt. The interface names each attached image in that text.
pub fn prompt_text(input: &Value) -> String {
    let texts: Vec<_> = list(input).filter_map(|part| part["text"].as_str()).collect();
    if texts.is_empty() { "[Image]".into() } else { texts.join("\n") }
}

/// An answer, a proposed plan or a thought, as one chunk.
pub fn speech(item: &Value) -> Option<Value> {
    let (kind, said) = match text(&item["type"]) {
        "agentMessage" | "plan" => ("agent_message_chunk", text(&item["text"]).to_owned()),
        "reasoning" => {
            let parts = if list(&item["summary"]).next().is_some() { &item["summary"] } else { &item["content"] };
            ("agent_thought_chunk", list(parts).map(text).collect::<Vec<_>>().join("\n\n"))
        }
        _ => return None,
    };
    (!said.is_empty()).then(|| chunk(kind, &item["id"], &said))
}

/// The command line that Codex has wrapped in the user's shell, as in `/bin/bash -lc 'ls'`.
pub fn command_line(wrapped: &str) -> String {
    let is_shell = |path: &str| {
        let name =
            ["/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"].iter().find_map(|it| path.strip_prefix(it));
        ["bash", "zsh", "sh"].contains(&name.unwrap_or(path))
    };
    match shlex::split(wrapped).as_deref() {
        Some([shell, flags, line]) if is_shell(shell) && (flags == "-lc" || flags == "-c") => line.clone(),
        _ => wrapped.into(),
    }
}

pub fn command_call(id: &Value, line: &str, cwd: &Value) -> Value {
    json!({"toolCallId": id, "title": line, "kind": "execute", "rawInput": {"command": line, "cwd": cwd}})
}

pub fn mcp_call(id: &Value, server: &str, tool: &str, arguments: &Value) -> Value {
    let input = json!({"server": server, "tool": tool, "arguments": arguments});
    json!({"toolCallId": id, "title": format!("{server}: {tool}"), "kind": "execute", "rawInput": input})
}

/// The item as a tool call with no status or result, if it is one.
pub fn call(item: &Value) -> Option<Value> {
    let id = &item["id"];
    let plain = |kind: &str, title: &str| json!({"toolCallId": id, "title": title, "kind": kind});
    let with = |mut call: Value, name: &str, value: Value| {
        call[name] = value;
        call
    };
    Some(match text(&item["type"]) {
        "commandExecution" => command_call(id, &command_line(text(&item["command"])), &item["cwd"]),
        "fileChange" => diffs::call(id, &item["changes"]),
        "mcpToolCall" => mcp_call(id, text(&item["server"]), text(&item["tool"]), &item["arguments"]),
        "dynamicToolCall" => with(plain("other", text(&item["tool"])), "rawInput", item["arguments"].clone()),
        "collabAgentToolCall" => {
            let title = format!("Subagent: {}", text(&item["tool"]));
            with(plain("other", &title), "rawInput", json!({"prompt": item["prompt"]}))
        }
        "webSearch" => plain("search", format!("Web search: {}", text(&item["query"])).trim_end_matches([':', ' '])),
        "imageView" => with(plain("read", "View image"), "locations", json!([{"path": item["path"]}])),
        "imageGeneration" => plain("other", "Generate an image"),
        "contextCompaction" => plain("think", "Compact the conversation"),
        _ => return None,
    })
}

/// The update for a call that has ended. `streamed` is the part of its output that was already sent.
pub fn finished_call(item: &Value, kind: &str, streamed: &str) -> Option<Value> {
    let mut update = call(item)?;
    let has_failed = ["failed", "declined", "interrupted", "inProgress"].contains(&text(&item["status"]));
    update["sessionUpdate"] = kind.into();
    update["status"] = if has_failed { "failed" } else { "completed" }.into();
    if let Some(rest) = text(&item["aggregatedOutput"]).strip_prefix(streamed).filter(|rest| !rest.is_empty()) {
        update["_meta"] = output(rest);
    }
    if item["exitCode"].as_i64().is_some_and(|code| code != 0) {
        update["rawOutput"] = json!({"exit_code": item["exitCode"]});
    }
    let results = list(&item["result"]["content"]).chain(list(&item["contentItems"])).map(|block| &block["text"]);
    let results: Vec<_> =
        results.chain([&item["error"]["message"]]).filter_map(Value::as_str).map(text_content).collect();
    if !results.is_empty() {
        update["content"] = results.into();
    }
    Some(update)
}

/// The `_meta` of an update that adds to a command's output.
pub fn output(data: &str) -> Value {
    json!({OUTPUT_KEYS[0]: {"data": data}})
}

/// An item of an earlier turn, as one update.
pub fn past(item: &Value) -> Option<Value> {
    match item["type"] == "userMessage" {
        true => Some(chunk("user_message_chunk", &item["id"], &prompt_text(&item["content"]))),
        false => speech(item).or_else(|| finished_call(item, "tool_call", "")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_call_of_the_systems_shell_is_unwrapped() {
        assert_eq!(command_line(r#"/bin/bash -lc "echo 'a b' && ls""#), "echo 'a b' && ls");
        for kept in ["./bash -lc ls", "/tmp/x/bash -c ls", "bash -lc ls more", "python -c ls"] {
            assert_eq!(command_line(kept), kept);
        }
    }

    #[test]
    fn a_finished_command_adds_the_output_that_was_not_streamed() {
        let item = json!({"type": "commandExecution", "id": "c", "status": "failed", "aggregatedOutput": "one\ntwo\n"});
        let update = |streamed| finished_call(&item, "tool_call_update", streamed).unwrap();
        assert_eq!((&update("one\n")["_meta"], &update("")["status"]), (&output("two\n"), &json!("failed")));
        assert!(update("one\ntwo\n")["_meta"].is_null());
    }
}
