//! The agent's subagents, and the commands that it has left running.

use super::Step;
use crate::agent::RunCommand;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Fact, Task};

impl Step<'_> {
    pub(super) fn list_tasks(&mut self, tasks: Vec<Task>) {
        if tasks.is_empty() && self.session.tasks.is_empty() {
            return;
        }
        self.session.tasks = tasks.iter().map(|task| Task { title: String::new(), ..task.clone() }).collect();
        self.log(Fact::Tasks { tasks });
    }

    pub(super) fn stop_task(&mut self, id: String) -> Result<(), Refusal> {
        let Some(task) = self.session.tasks.iter().find(|task| task.id == id) else {
            return Err(Code::NotFound.because(phrase!(
                no_such_task,
                "This session has no task {id:?}. It may have ended.",
                id
            )));
        };
        if !task.stoppable {
            return Err(Code::Conflict
                .because(phrase!(task_cant_stop, "The agent has no way to stop this task alone. Stop the session.")));
        }
        self.send(RunCommand::StopTask { id });
        Ok(())
    }
}
