//! OpenCode's tool calls as ACP tool calls, in the shapes that `opencode acp` gives them, which the policy and undo read.

use serde_json::{Value, json};

/// How much of a running command's output is shown. Each update repeats all of it.
const LIVE_OUTPUT_BYTES: usize = 4000;
/// The permissions that are about a circumstance of a call, and not about the call itself.
const CIRCUMSTANCES: [&str; 2] = ["external_directory", "doom_loop"];

fn kind(tool: &str) -> &'static str {
    match tool {
        "bash" | "shell" => "execute",
        "edit" | "write" | "apply_patch" | "patch" => "edit",
        "read" => "read",
        "grep" | "glob" => "search",
        "webfetch" => "fetch",
        "task" | "todowrite" => "think",
        _ => "other",
    }
}

/// A call that is about to run. `old` is the text that a `write` replaces: null for a new file, or `None` if unknown.
pub fn describe(id: &str, tool: &str, input: &Value, old: Option<&Value>) -> Value {
    let (kind, path) = (kind(tool), &input["filePath"]);
    let title = match kind {
        "other" if tool != "websearch" => None,
        _ => {
            ["command", "filePath", "pattern", "url", "query", "description"].iter().find_map(|key| input[key].as_str())
        }
    };
    let mut call = json!({"toolCallId": id, "title": title.unwrap_or(tool), "kind": kind, "rawInput": input});
    if matches!(kind, "read" | "edit" | "search") {
        call["locations"] = locations([path, &input["path"]]);
    }
    match (tool, old) {
        ("edit", _) => call["content"] = json!([diff(path, &input["oldString"], &input["newString"])]),
        ("write", Some(old)) => call["content"] = json!([diff(path, old, &input["content"])]),
        _ if kind == "edit" && input["patchText"].is_string() => add_files(&mut call, &files_in(&input["patchText"])),
        _ => {}
    }
    call
}

/// The call that a permission request is about. `known` is the tool that it comes from, and that tool's call.
pub fn asked(request: &Value, known: Option<(&str, &Value)>) -> Value {
    let (permission, details) = (request["permission"].as_str().unwrap_or_default(), &request["metadata"]);
    let id = request["tool"]["callID"].as_str().or(request["id"].as_str()).unwrap_or_default();
    let is_same = |tool: &str| tool == permission || kind(tool) == kind(permission) && kind(tool) != "other";
    let mut call = match known {
        Some((tool, call)) if is_same(tool) => call.clone(),
        _ => describe(id, permission, details, None),
    };
    if CIRCUMSTANCES.contains(&permission) {
        let folders = details["directories"].as_array().into_iter().flatten();
        call["locations"] = locations([&details["filepath"], &details["parentDir"]].into_iter().chain(folders));
        call["title"] = details["command"].as_str().or(details["parentDir"].as_str()).unwrap_or(permission).into();
    }
    add_files(&mut call, &details["files"]);
    call
}

/// Adds a tool part's `state` to its call: its status, and its output or its error.
pub fn with_state(mut call: Value, state: &Value) -> Value {
    let details = &state["metadata"];
    let (status, output) = match state["status"].as_str() {
        Some("completed") => ("completed", details["display"]["text"].as_str().or(state["output"].as_str())),
        Some("error") => ("failed", state["error"].as_str()),
        _ => ("in_progress", details["output"].as_str().map(last_lines)),
    };
    add_files(&mut call, &details["files"]);
    let output = output.filter(|text| !text.is_empty());
    let output = output.map(|text| json!({"type": "content", "content": {"type": "text", "text": text}}));
    let diffs = call["content"].as_array().into_iter().flatten().filter(|_| status != "failed").cloned();
    call["content"] = output.into_iter().chain(diffs).collect();
    call["status"] = status.into();
    call
}

/// Whole lines, so that no secret is cut in two before it is masked.
fn last_lines(output: &str) -> &str {
    let Some(start) = output.len().checked_sub(LIVE_OUTPUT_BYTES) else { return output };
    output[output.ceil_char_boundary(start)..].split_once('\n').map_or("", |(_, lines)| lines)
}

fn locations<'a>(paths: impl IntoIterator<Item = &'a Value>) -> Value {
    paths.into_iter().filter(|path| path.is_string()).map(|path| json!({"path": path})).collect()
}

fn diff(path: &Value, old: &Value, new: &Value) -> Value {
    json!({"type": "diff", "path": path, "oldText": old, "newText": new})
}

/// The files that the text of an `apply_patch` names, in the shape of the list that OpenCode makes later.
fn files_in(patch: &Value) -> Value {
    let mut files = Vec::<Value>::new();
    for line in patch.as_str().unwrap_or_default().lines() {
        match (line.strip_prefix("*** ").and_then(|header| header.split_once(':')), files.last_mut()) {
            (Some(("Move to", path)), Some(file)) => file["movePath"] = path.trim().into(),
            (Some((action @ ("Add File" | "Update File" | "Delete File"), path)), _) => {
                files.push(json!({"filePath": path.trim(), "type": action.trim_end_matches(" File").to_lowercase()}));
            }
            _ => {}
        }
    }
    files.into()
}

/// Adds the files of a patch to an edit, with a diff for each hunk.
fn add_files(call: &mut Value, files: &Value) {
    let Some(list) = files.as_array().filter(|_| call["kind"] == "edit" && call["rawInput"].is_object()) else {
        return;
    };
    let mut diffs = Vec::new();
    for file in list {
        let path = if file["movePath"].is_string() { &file["movePath"] } else { &file["filePath"] };
        for hunk in file["patch"].as_str().unwrap_or_default().split("\n@@").skip(1) {
            let side = |sign| -> String {
                hunk.lines()
                    .skip(1)
                    .filter_map(|line| line.strip_prefix([' ', sign]))
                    .flat_map(|it| [it, "\n"])
                    .collect()
            };
            let old = (file["type"] != "add").then(|| side('-'));
            diffs.push(diff(path, &old.into(), &side('+').into()));
        }
    }
    let listed =
        |file: &Value| json!({"filePath": file["filePath"], "type": file["type"], "movePath": file["movePath"]});
    call["rawInput"]["files"] = list.iter().map(listed).collect();
    call["locations"] = locations(list.iter().flat_map(|file| [&file["filePath"], &file["movePath"]]));
    call["content"] = diffs.into();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_names_its_files_before_it_runs_and_has_diffs_when_it_asks() {
        let text = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** Delete File: c\n*** End Patch";
        let call = describe("1", "apply_patch", &json!({"patchText": text}), None);
        assert_eq!(call["locations"], json!([{"path": "a"}, {"path": "b"}, {"path": "c"}]));
        assert_eq!(call["rawInput"]["files"][1]["type"], "delete");

        let file =
            json!({"filePath": "/p/a", "type": "update", "patch": "--- a\n+++ a\n@@ -1,2 +1,2 @@\n w\n-x\n+y\n"});
        let call = asked(&json!({"permission": "edit", "metadata": {"files": [file]}}), Some(("apply_patch", &call)));
        assert_eq!(
            call["content"],
            json!([{"type": "diff", "path": "/p/a", "oldText": "w\nx\n", "newText": "w\ny\n"}])
        );
    }

    #[test]
    fn leave_to_work_outside_the_folder_is_not_mistaken_for_the_call() {
        let call = describe("1", "bash", &json!({"command": "ls /etc"}), None);
        let details = json!({"command": "ls /etc", "directories": ["/etc"]});
        let call = asked(&json!({"permission": "external_directory", "metadata": details}), Some(("bash", &call)));
        assert_eq!((&call["kind"], &call["locations"]), (&json!("other"), &json!([{"path": "/etc"}])));
    }

    #[test]
    fn a_model_cannot_choose_the_title_by_which_rules_know_an_mcp_tool() {
        assert_eq!(describe("1", "db_drop", &json!({"description": "db_read"}), None)["title"], "db_drop");
    }

    #[test]
    fn a_running_command_shows_the_whole_lines_at_the_end_of_its_output() {
        let output = "한 줄\n".repeat(1000) + "end";
        let shown = last_lines(&output);
        assert!(shown.len() <= LIVE_OUTPUT_BYTES && shown.starts_with("한 줄\n") && shown.ends_with("end"));
    }
}
