//! Claude Code's list of tasks, as an ACP plan. Its tools change one task at a time, and ACP wants the whole list.

use std::collections::HashMap;
use std::fs;

use serde_json::{Value, json};

use crate::base::paths::{expand_home, folder_from};

pub const TOOLS: [&str; 4] = ["TaskCreate", "TaskUpdate", "TaskList", "TaskGet"];

#[derive(Default)]
pub struct Tasks {
    /// Each has an `id`, a `subject` and a `status`.
    list: Vec<Value>,
    /// The calls of `TOOLS` that have no result yet, by their ids.
    open_calls: HashMap<Value, Value>,
}

impl Tasks {
    /// Loads a resumed conversation's tasks from Claude Code's files, as no frame reports them.
    pub fn saved(session: &str) -> Self {
        let folder = folder_from("CLAUDE_CONFIG_DIR", expand_home("~/.claude")).join("tasks").join(session);
        let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let tasks = files.filter_map(|file| serde_json::from_slice::<Value>(&fs::read(file).ok()?).ok());
        let mut list: Vec<_> = tasks.filter(|task| task["subject"].is_string()).collect();
        list.sort_by_key(|task| task["id"].as_str().and_then(|id| id.parse::<u64>().ok()));
        Self { list, ..Self::default() }
    }

    pub fn call_began(&mut self, tool_use: &Value) {
        if TOOLS.iter().any(|tool| tool_use["name"] == *tool) {
            self.open_calls.insert(tool_use["id"].clone(), tool_use.clone());
        }
    }

    /// Returns the new plan, if the call changed it. `output` is the structured form of `result`.
    pub fn call_ended(&mut self, result: &Value, output: &Value) -> Option<Value> {
        let call = self.open_calls.remove(&result["tool_use_id"])?;
        if result["is_error"] == true || output["success"] == false {
            return None;
        }
        let (before, input) = (self.plan(), &call["input"]);
        match call["name"].as_str()? {
            "TaskUpdate" if input["status"] == "deleted" => self.list.retain(|task| task["id"] != input["taskId"]),
            "TaskUpdate" => self.change(&input["taskId"], input),
            "TaskList" => self.list.clone_from(output["tasks"].as_array()?),
            _ => self.change(&output["task"]["id"], &output["task"]),
        }
        Some(self.plan()).filter(|plan| *plan != before)
    }

    fn change(&mut self, id: &Value, fields: &Value) {
        if id.is_string() && fields["subject"].is_string() && self.list.iter().all(|task| task["id"] != *id) {
            self.list.push(json!({"id": id, "status": "pending"}));
        }
        let Some(Value::Object(task)) = self.list.iter_mut().find(|task| task["id"] == *id) else { return };
        let changed = ["subject", "status"].into_iter().filter(|name| fields[name].is_string());
        task.extend(changed.map(|name| (name.to_owned(), fields[name].clone())));
    }

    pub fn plan(&self) -> Value {
        plan_of(&self.list, "subject")
    }
}

/// Older versions, and some models, write the whole list at once with `TodoWrite`.
pub fn todo_plan(tool_use: &Value) -> Option<Value> {
    let todos = tool_use["input"]["todos"].as_array().filter(|_| tool_use["name"] == "TodoWrite")?;
    Some(plan_of(todos, "content"))
}

fn plan_of(items: &[Value], text_key: &str) -> Value {
    let entry = |item: &Value| json!({"content": item[text_key], "status": item["status"], "priority": "medium"});
    json!({"sessionUpdate": "plan", "entries": items.iter().map(entry).collect::<Vec<_>>()})
}
