//! A conversation that Claude Code has saved, as ACP updates.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::stream::text_chunk;
use super::tasks::todo_plan;
use super::{calls, transcript};
use crate::base::limits::MIB;
use crate::model::event::text_block;
use crate::model::history::as_typed;

/// The oldest turns are left out of a history that is larger, or has more updates.
const HISTORY_BYTES: usize = 16 * MIB;
const HISTORY_UPDATES: usize = 20_000;
/// Only this much of the end of a tool's output is kept.
const OUTPUT_BYTES: usize = 16 << 10;

/// The conversation in a transcript file, with a `user_message_chunk` for each block of each prompt. It reaches back
/// past compactions, and leaves out what a rewind abandoned. It is empty if the file can't be read.
pub fn history(transcript: &Path) -> Vec<Value> {
    let (mut newest_first, mut bytes, mut whole_turns) = (Vec::new(), 0, None);
    for record in transcript::live_branch(transcript).into_iter().flatten() {
        let updates = updates_of(&record);
        bytes += updates.iter().map(|update| update.to_string().len()).sum::<usize>();
        if bytes > HISTORY_BYTES || newest_first.len() > HISTORY_UPDATES {
            newest_first.truncate(whole_turns.unwrap_or(usize::MAX));
            break;
        }
        let is_prompt = updates.first().is_some_and(|update| update["sessionUpdate"] == "user_message_chunk");
        newest_first.extend(updates.into_iter().rev());
        whole_turns = is_prompt.then_some(newest_first.len()).or(whole_turns);
    }
    let mut edits = HashSet::new();
    let keep_diffs = |mut update: Value| {
        if update["content"][0]["type"] == "diff" {
            edits.insert(update["toolCallId"].clone());
        } else if update["status"] == "completed" && edits.remove(&update["toolCallId"]) {
            update["content"] = Value::Null;
        }
        update
    };
    newest_first.into_iter().rev().map(keep_diffs).collect()
}

fn updates_of(record: &Value) -> Vec<Value> {
    let message = &record["message"];
    let blocks = message["content"].as_array().into_iter().flatten();
    // Claude Code writes such a message itself, as for an error of the API.
    if record["type"] == "assistant" && message["model"] != "<synthetic>" {
        let of_block = |block: &Value| {
            let call = (block["type"] == "tool_use").then(|| calls::recall(block));
            call.into_iter().chain(todo_plan(block)).chain(text_chunk(block, &message["id"]))
        };
        return blocks.flat_map(of_block).collect();
    }
    let results = blocks.filter(|block| block["type"] == "tool_result").map(finished);
    let chunk = |block| json!({"sessionUpdate": "user_message_chunk", "content": block, "messageId": record["uuid"]});
    results.chain(prompt_in(record).into_iter().map(chunk)).collect()
}

fn finished(result: &Value) -> Value {
    let mut update = calls::finish(result, false);
    for item in update["content"].as_array_mut().into_iter().flatten() {
        if let Value::String(text) = &mut item["content"]["text"]
            && text.len() > OUTPUT_BYTES
        {
            text.replace_range(..text.ceil_char_boundary(text.len() - OUTPUT_BYTES), "…");
        }
    }
    update
}

/// The blocks of what the user typed, if that is what the record holds. An image is only named.
pub fn prompt_in(record: &Value) -> Vec<Value> {
    let attachment = &record["attachment"];
    let (source, content) = match record["type"].as_str() {
        Some("user") => (record, &record["message"]["content"]),
        // A message that joined a turn.
        Some("attachment") if attachment["type"] == "queued_command" => (attachment, &attachment["prompt"]),
        _ => return Vec::new(),
    };
    let is_from_elsewhere = source["origin"]["kind"].as_str().is_some_and(|kind| kind != "human");
    if is_from_elsewhere || ["isMeta", "isCompactSummary", "isSidechain"].iter().any(|flag| source[flag] == true) {
        return Vec::new();
    }
    let of_block = |block: &Value| match block["text"].as_str().or(block.as_str()) {
        Some(text) => as_typed(text).map(|text| text_block(&text)),
        None => (block["type"] == "image").then(|| text_block("[image]")),
    };
    content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice).iter().filter_map(of_block).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(uuid: &str, parent: Option<&str>, kind: &str, content: Value) -> Value {
        let id = (kind == "assistant").then(|| uuid.split('.').next());
        json!({"uuid": uuid, "parentUuid": parent, "type": kind, "message": {"id": id, "content": content}})
    }

    fn with(mut record: Value, name: &str, value: Value) -> Value {
        record[name] = value;
        record
    }

    fn says(text: &str) -> Value {
        json!([{"type": "text", "text": text}])
    }

    fn read(records: &[Value]) -> Vec<Value> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let lines = String::from_iter(records.iter().map(|record| format!("{record}\n")));
        std::fs::write(&file, lines + "{\"uuid\": \"half writ").unwrap();
        history(file.path())
    }

    fn texts(updates: &[Value]) -> Vec<&str> {
        updates.iter().filter_map(|it| it["content"]["text"].as_str().or(it["toolCallId"].as_str())).collect()
    }

    #[test]
    fn only_what_was_said_on_the_live_branch_is_read() {
        let steer = json!({"type": "queued_command", "prompt": "faster"});
        let command = "<command-message>init</command-message>\n<command-name>/init</command-name>\n<command-args>now</command-args>";
        let updates = read(&[
            json!({"type": "mode", "mode": "normal"}),
            record("a", None, "user", json!("one")),
            record("b", Some("a"), "assistant", says("first")),
            record("c", Some("b"), "user", json!("rewound")),
            record("d", Some("c"), "assistant", says("abandoned")),
            record("e", Some("b"), "user", says("two")),
            with(record("f", Some("e"), "attachment", Value::Null), "attachment", steer),
            record("g", Some("f"), "user", says("[Request interrupted by user]")),
            with(record("h", None, "system", Value::Null), "logicalParentUuid", json!("g")),
            with(record("i", Some("h"), "user", json!("summary")), "isCompactSummary", json!(true)),
            record("j", Some("i"), "user", json!(command)),
            with(record("k", Some("j"), "user", says("the command's template")), "isMeta", json!(true)),
            record("l", Some("lost"), "assistant", says("last")),
            with(record("m", None, "user", json!("a subagent's")), "isSidechain", json!(true)),
        ]);
        assert_eq!(texts(&updates), ["one", "first", "two", "faster", "/init now", "last"]);
    }

    #[test]
    fn parallel_calls_all_end_and_an_edit_keeps_its_diff() {
        let uses = |id, tool, input| json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]);
        let result = |uuid, parent, id| {
            let block = json!([{"type": "tool_result", "tool_use_id": id, "content": "가".repeat(OUTPUT_BYTES)}]);
            with(record(uuid, Some(parent), "user", block), "toolUseResult", json!({}))
        };
        let updates = read(&[
            record("a", None, "user", json!("go")),
            record("b.1", Some("a"), "assistant", uses("ls", "Bash", json!({"command": "ls"}))),
            record("b.2", Some("b.1"), "assistant", uses("w", "Write", json!({"file_path": file!(), "content": "x"}))),
            result("c", "b.2", "w"),
            result("d", "b.1", "ls"),
            record("e", Some("d"), "assistant", says("done")),
        ]);
        assert_eq!(texts(&updates), ["go", "ls", "w", "w", "ls", "done"]);
        assert_eq!([&updates[2]["content"][0]["oldText"], &updates[3]["content"]], [&Value::Null; 2]);
        assert!(updates[4].to_string().len() < OUTPUT_BYTES + 200);
    }

    #[test]
    fn a_huge_history_begins_at_a_later_prompt() {
        let turn = |name: &str, parent| {
            let answer = record(&format!("{name}!"), Some(name), "assistant", says(&"x".repeat(HISTORY_BYTES / 2)));
            [record(name, parent, "user", json!(name)), answer]
        };
        let updates = read(&[turn("old", None), turn("new", Some("old!"))].concat());
        assert_eq!((updates.len(), texts(&updates)[0]), (2, "new"));
    }
}
