//! An agent's plan. The agent sends all of it with each change, but each step is listed only once.

use serde_json::Value;

use crate::base::text::printable;
use crate::faces::cli::output::DIM;

#[derive(Default)]
pub struct Plan(Vec<Value>);

impl Plan {
    /// Returns the steps that are new, or else a line that says how far the work has come.
    pub fn update(&mut self, entries: &Value) -> String {
        let before = std::mem::replace(&mut self.0, entries.as_array().cloned().unwrap_or_default());
        let is_new = |step: &&Value| before.iter().all(|old| old["content"] != step["content"]);
        let new: String = self.0.iter().filter(is_new).map(listed).collect();
        if !new.is_empty() || self.0.is_empty() || progress(&before) == progress(&self.0) {
            return new;
        }
        format!("{DIM}{}{DIM:#}\n", progress(&self.0))
    }
}

fn listed(step: &Value) -> String {
    let mark = match step["status"].as_str() {
        Some("completed") => "[x]",
        Some("in_progress") => "[>]",
        _ => "[ ]",
    };
    format!("{DIM}{mark} {}{DIM:#}\n", content(step))
}

fn progress(steps: &[Value]) -> String {
    let done = steps.iter().filter(|step| step["status"] == "completed").count();
    let now = steps.iter().find(|step| step["status"] == "in_progress").map(|step| format!(" Now: {}", content(step)));
    format!("Plan: {done} of {} done.{}", steps.len(), now.unwrap_or_default())
}

fn content(step: &Value) -> String {
    printable(step["content"].as_str().unwrap_or_default())
}
