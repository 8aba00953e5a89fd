//! What Claude Code says about its work: whether it is busy, and which subagents and background commands it has.

use serde_json::Value;

use super::driver::Driver;
use crate::model::event::{Task, TaskKind};

/// The `system` messages that are read here.
pub const SUBTYPES: [&str; 5] =
    ["session_state_changed", "background_tasks_changed", "task_started", "task_updated", "task_notification"];
/// Our translator stops a task at this request. Claude's adapter has it too, but only for JetBrains' clients.
pub const STOP_TASK: &str = "_session/async_task/stop";
const MAX_REMEMBERED: usize = 200;

#[derive(Default)]
pub struct ClaudeTasks {
    /// True until it has replied to its last background subagent. `None` if the agent has never said.
    pub is_busy: Option<bool>,
    /// Whether the agent answers `STOP_TASK`.
    pub are_stoppable: bool,
    background: Vec<Task>,
    /// The subagents that a tool call waits for.
    foreground: Vec<Task>,
}

impl ClaudeTasks {
    /// `hello` is the agent's result for `initialize`.
    pub fn offered_in(hello: &Value) -> Self {
        Self { are_stoppable: hello["_meta"]["longleash"]["stopsTasks"] == true, ..Self::default() }
    }

    /// A command that the agent can't be asked to stop is left out, to be found among its processes instead.
    pub fn listed(&self) -> impl Iterator<Item = Task> {
        let tasks = self.background.iter().chain(&self.foreground);
        tasks.filter(|task| task.stoppable || task.kind == TaskKind::Subagent).cloned()
    }

    fn task_in(&self, fields: &Value) -> Option<Task> {
        let kind = fields["task_type"].as_str()?;
        let is_subagent = ["agent", "workflow", "teammate"].iter().any(|word| kind.contains(word));
        // These are Claude Code's own housekeeping.
        let id =
            fields["task_id"].as_str().filter(|_| fields["ambient"] != true && fields["skip_transcript"] != true)?;
        Some(Task {
            id: id.into(),
            kind: if is_subagent { TaskKind::Subagent } else { TaskKind::Command },
            title: fields["description"].as_str().unwrap_or(kind).into(),
            stoppable: self.are_stoppable,
        })
    }

    fn learn(&mut self, subtype: &str, message: &Value) {
        let has_ended = matches!(message["patch"]["status"].as_str(), Some("completed" | "failed" | "killed"));
        match subtype {
            "session_state_changed" => {
                self.is_busy = Some(message["state"] != "idle");
                self.foreground.retain(|_| message["state"] != "idle");
            }
            "background_tasks_changed" => {
                let tasks = message["tasks"].as_array().into_iter().flatten();
                self.background = tasks.filter_map(|task| self.task_in(task)).take(MAX_REMEMBERED).collect();
            }
            "task_started" if message["is_backgrounded"] != true && self.foreground.len() < MAX_REMEMBERED => {
                self.foreground.extend(self.task_in(message).filter(|task| task.kind == TaskKind::Subagent));
            }
            _ if has_ended || subtype == "task_notification" => {
                self.foreground.retain(|task| message["task_id"] != task.id);
                self.background.retain(|task| message["task_id"] != task.id);
            }
            _ => {}
        }
    }
}

impl Driver<'_> {
    pub(super) fn on_claude_work(&mut self, message: &Value) {
        match message["subtype"].as_str() {
            // Each of Claude Code's turns opens with this, also one that it takes by itself. An older release doesn't say
            // when it is done, so its work is inferred like any agent's.
            Some("init") if self.claude_tasks.is_busy == Some(true) => self.begin_work(),
            Some(subtype) if SUBTYPES.contains(&subtype) => {
                self.claude_tasks.learn(subtype, message);
                self.report_tasks();
                self.follow_busy();
            }
            _ => {}
        }
    }
}
