//! Codex's file changes as a tool call with ACP diffs.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::items::{list, text};
use crate::base::limits::PATCH_BYTES;

/// `changes` are those of a `fileChange` item.
pub fn call(id: &Value, changes: &Value) -> Value {
    let locations: Vec<_> = list(changes).map(|change| json!({"path": change["path"]})).collect();
    // The policy learns of deleting and moving from these.
    let kinds: Map<_, _> = list(changes).map(|change| (text(&change["path"]).into(), change["kind"].clone())).collect();
    let content: Vec<_> = list(changes).flat_map(diffs).collect();
    json!({
        "toolCallId": id, "title": "Edit files", "kind": "edit",
        "locations": locations, "content": content, "rawInput": {"changes": kinds},
    })
}

fn diffs(change: &Value) -> Vec<Value> {
    let Some(body) = change["diff"].as_str().filter(|body| body.len() <= PATCH_BYTES) else { return Vec::new() };
    let (kind, moved_to) = (text(&change["kind"]["type"]), change["kind"]["move_path"].as_str());
    let path = moved_to.unwrap_or(text(&change["path"]));
    let diff = |old: Option<&str>, new: &str| json!({"type": "diff", "path": path, "oldText": old, "newText": new, "_meta": {"kind": kind}});
    match kind {
        "add" => vec![diff(None, body)],
        "delete" => vec![diff(Some(body), "")],
        _ => hunks(body).iter().map(|[old, new]| diff(Some(old), new)).collect(),
    }
}

/// The old and the new text of each hunk of a unified diff.
fn hunks(diff: &str) -> Vec<[String; 2]> {
    let (mut hunks, mut sides) = (Vec::<[String; 2]>::new(), 0..0);
    for line in diff.split_inclusive('\n') {
        if line.starts_with("@@") {
            hunks.push(Default::default());
        } else if let Some(hunk) = hunks.last_mut() {
            if line.starts_with('\\') {
                hunk[sides.clone()].iter_mut().for_each(|side| _ = side.pop());
                continue;
            }
            sides = match line.as_bytes()[0] {
                b'-' => 0..1,
                b'+' => 1..2,
                b' ' => 0..2,
                _ => continue,
            };
            hunk[sides.clone()].iter_mut().for_each(|side| side.push_str(&line[1..]));
        }
    }
    hunks
}

/// The changes that the input of `apply_patch` asks for, as an item would list them but with no diffs.
pub fn changes_in_patch(patch: &str, cwd: &Path) -> Value {
    let mut changes = Vec::<Value>::new();
    for (action, path) in patch.lines().filter_map(|line| line.trim().strip_prefix("*** ")?.split_once(": ")) {
        let path = json!(cwd.join(path).to_string_lossy());
        match (action.strip_suffix(" File"), changes.last_mut()) {
            (Some(kind), _) => changes.push(json!({"path": path, "kind": {"type": kind.to_lowercase()}})),
            (None, Some(last)) if action == "Move to" => last["kind"]["move_path"] = path,
            _ => {}
        }
    }
    changes.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hunk_gives_its_old_and_new_text() {
        let diff =
            "--- a\n+++ b\n@@ -1,2 +1,2 @@\n 하나\n-two\n+2\n@@ -9 +9 @@\n-end\n\\ No newline\n+end\n\n\nMoved to: b";
        assert_eq!(hunks(diff), [["하나\ntwo\n", "하나\n2\n"], ["end", "end\n"]]);
    }

    #[test]
    fn a_patch_names_every_file_that_it_touches() {
        let patch =
            "*** Begin Patch\n*** Update File: a\n*** Move to: /b\n@@\n+*** Add File: no\n  *** Delete File: c\n";
        assert_eq!(
            call(&json!("id"), &changes_in_patch(patch, Path::new("/app")))["rawInput"]["changes"],
            json!({"/app/a": {"type": "update", "move_path": "/b"}, "/app/c": {"type": "delete"}})
        );
    }
}
