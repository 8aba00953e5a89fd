//! Claude Code's tools as ACP tool calls.

use serde_json::{Value, json};

use super::tasks;
use crate::agent::text_content;
use crate::base::limits::MIB;

/// The largest file that a diff shows whole. For a larger file, it shows only the replacements.
const FILE_BYTES: usize = 16 * MIB;

pub fn announce(tool_use: &Value) -> Value {
    announce_with(tool_use, current_text)
}

/// A call that was made long ago. Its file has changed since, so a diff shows only what the call itself says.
pub fn recall(tool_use: &Value) -> Value {
    announce_with(tool_use, |_| None)
}

fn announce_with(tool_use: &Value, read: fn(&str) -> Option<String>) -> Value {
    let tool = tool_use["name"].as_str().unwrap_or_default();
    let mut call = describe_with(&tool_use["id"], tool, &tool_use["input"], read);
    (call["sessionUpdate"], call["status"]) = ("tool_call".into(), "pending".into());
    call
}

pub fn describe(id: &Value, tool: &str, input: &Value) -> Value {
    describe_with(id, tool, input, current_text)
}

fn describe_with(id: &Value, tool: &str, input: &Value, read: fn(&str) -> Option<String>) -> Value {
    let text = |name: &str| input[name].as_str().unwrap_or_default();
    let path = ["file_path", "notebook_path", "path"].into_iter().find_map(|name| input[name].as_str());
    let about = |what: &str| format!("{tool} {what}").trim_end().to_owned();
    let (kind, title) = match tool {
        "Bash" => ("execute", text("command").to_owned()),
        "Monitor" if input["command"].is_string() => ("execute", text("command").to_owned()),
        "Read" => ("read", about(path.unwrap_or_default())),
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => ("edit", about(path.unwrap_or_default())),
        "Glob" | "Grep" => ("search", about(text("pattern"))),
        "WebFetch" => ("fetch", about(text("url"))),
        "WebSearch" => ("fetch", about(text("query"))),
        "Task" | "Agent" | "TodoWrite" => ("think", about(text("description"))),
        _ if tasks::TOOLS.contains(&tool) => ("think", about(text("subject"))),
        "EnterPlanMode" => ("switch_mode", "Enter plan mode".to_owned()),
        "ExitPlanMode" => ("switch_mode", "Leave plan mode".to_owned()),
        _ => ("other", tool.to_owned()),
    };
    let diff_of = |old: &Value, new: &Value| json!({"type": "diff", "path": path, "oldText": old, "newText": new});
    let diff = |edits: &[Value]| match path.and_then(read).and_then(|old| Some((edited(&old, edits)?, old))) {
        Some((new, old)) => vec![diff_of(&old.into(), &new.into())],
        None => edits.iter().map(|it| diff_of(&it["old_string"], &it["new_string"])).collect(),
    };
    let content = match tool {
        "Write" => vec![diff_of(&path.and_then(read).into(), &input["content"])],
        "Edit" => diff(std::slice::from_ref(input)),
        "MultiEdit" => diff(input["edits"].as_array().map_or(&[], Vec::as_slice)),
        "ExitPlanMode" => vec![text_content(text("plan"))],
        _ => Vec::new(),
    };
    let locations = Vec::from_iter(path.filter(|_| kind != "other").map(|path| json!({"path": path})));
    json!({
        "toolCallId": id,
        "kind": kind,
        "title": title,
        "rawInput": input,
        "content": content,
        "locations": locations,
        "_meta": {"claudeCode": {"toolName": tool}},
    })
}

/// The update that ends a call. With `shows_diff`, a successful edit keeps its diff instead of the result's text.
pub fn finish(result: &Value, shows_diff: bool) -> Value {
    let failed = result["is_error"] == true;
    let blocks = result["content"].as_array().into_iter().flatten().map(|block| &block["text"]);
    let texts: Vec<_> = blocks.chain([&result["content"]]).filter_map(Value::as_str).map(text_content).collect();
    json!({
        "sessionUpdate": "tool_call_update",
        "toolCallId": result["tool_use_id"],
        "status": if failed { "failed" } else { "completed" },
        "content": (failed || !shows_diff).then_some(texts),
    })
}

/// The whole file after these replacements, if each finds its text.
fn edited(file: &str, edits: &[Value]) -> Option<String> {
    edits.iter().try_fold(file.to_owned(), |file, edit| {
        let old = edit["old_string"].as_str().filter(|old| !old.is_empty() && file.contains(old))?;
        let (new, times) =
            (edit["new_string"].as_str()?, if edit["replace_all"] == true { file.matches(old).count() } else { 1 });
        (file.len() + times * new.len().saturating_sub(old.len()) <= FILE_BYTES).then(|| file.replacen(old, new, times))
    })
}

/// The file's current text, which a write would replace.
fn current_text(path: &str) -> Option<String> {
    let is_readable = std::fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= FILE_BYTES as u64);
    std::fs::read(is_readable.then_some(path)?).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacements_that_multiply_a_file_are_not_carried_out() {
        let doubling = vec![json!({"old_string": "a", "new_string": "a".repeat(1000), "replace_all": true}); 5];
        assert_eq!(
            (edited("a", &doubling[..2]).map(|file| file.len()), edited("a", &doubling)),
            (Some(1_000_000), None)
        );
    }
}
