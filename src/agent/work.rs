//! Reports the beginning and the end of work between turns, and the tasks that run in the background.

use serde_json::json;
use tokio::time::Instant;

use super::RunReport;
use super::claude_tasks::STOP_TASK;
use super::driver::Driver;
use super::tools::ClientTools;
use crate::base::text::clip;
use crate::model::event::{Task, TaskKind};
use crate::model::history::is_conversation;

const MAX_TASKS: usize = 50;
const TITLE_CHARS: usize = 200;

impl Driver<'_> {
    /// Reports an update or a request. While no prompt is open, it may be the beginning of work.
    pub(super) fn report_activity(&mut self, report: RunReport) {
        let report = match (&mut self.replay, report) {
            (Some(replay), RunReport::Update(update)) if is_conversation(&update) => return replay.add(update),
            (_, report) => report,
        };
        if !self.is_between_turns() {
            if let RunReport::Update(update) = &report {
                self.activity.note_call(update);
                self.steering.hear(update);
            }
            return self.channels.report(report);
        }
        let reports = self.activity.pass(report, Instant::now());
        self.report_work(reports);
    }

    /// Begins work that the agent has announced, unless a turn is running.
    pub(super) fn begin_work(&mut self) {
        if self.is_between_turns() {
            let reports = self.activity.announced(Instant::now());
            self.report_work(reports);
        }
    }

    /// Follows the agent's own word on whether it is busy. Claude's covers its subagents and its reply to them.
    pub(super) fn follow_busy(&mut self) {
        let is_busy = self.claude_tasks.is_busy.unwrap_or_else(|| self.subagents.running().next().is_some());
        let reports = self.activity.set_busy(is_busy);
        self.report_work(reports);
    }

    /// Subagents that outlive a prompt's turn are work from its end on.
    pub(super) fn after_turn(&mut self) {
        self.leftovers.look_soon();
        if self.has_busy_subagents() {
            self.begin_work();
        }
    }

    pub(super) fn has_busy_subagents(&self) -> bool {
        self.activity.is_busy() && self.tasks.iter().any(|task| task.kind == TaskKind::Subagent)
    }

    pub(super) fn expire_activity(&mut self) {
        let reports = self.activity.expire();
        self.report_work(reports);
    }

    pub(super) fn is_between_turns(&self) -> bool {
        self.turn.is_none() && self.pending_start_method.is_none()
    }

    /// Stops the turn or the work. A subagent may be meant to survive its parent's cancel, so each gets its own.
    pub(super) fn cancel(&mut self) {
        self.activity.cancelled(Instant::now());
        self.steering.cancelled();
        self.tools.iter_mut().for_each(ClientTools::cancel);
        let children = self.subagents.running().filter(|task| task.stoppable).map(|task| task.id);
        for session in [self.session.clone()].into_iter().chain(children) {
            self.process.peer.notify("session/cancel", &json!({"sessionId": session}));
        }
    }

    pub(super) async fn stop_task(&mut self, id: &str) {
        let is_it = |task: Task| task.id == id && task.stoppable;
        if self.subagents.running().any(is_it) {
            self.process.peer.notify("session/cancel", &json!({"sessionId": id}));
        } else if self.claude_tasks.listed().any(is_it) {
            self.process.peer.request(STOP_TASK, &json!({"sessionId": self.session, "asyncTaskId": id}));
        } else {
            self.leftovers.stop(id, &mut self.process.family).await;
        }
    }

    /// Reports the tasks, if they have changed.
    pub(super) fn report_tasks(&mut self) {
        let mut tasks: Vec<Task> = Vec::new();
        for mut task in self.subagents.running().chain(self.claude_tasks.listed()).chain(self.leftovers.listed()) {
            // Claude's adapter tells of a subagent in two ways, with one id.
            if tasks.len() < MAX_TASKS && tasks.iter().all(|listed| listed.id != task.id) {
                task.title = clip(&self.channels.mask.text(&task.title), TITLE_CHARS);
                tasks.push(task);
            }
        }
        if tasks != self.tasks {
            self.tasks.clone_from(&tasks);
            self.channels.report(RunReport::Tasks(tasks));
        }
    }

    fn report_work(&mut self, reports: Vec<RunReport>) {
        for report in reports {
            match report {
                RunReport::WorkBegan => self.reset_for_turn(),
                RunReport::WorkEnded => {
                    self.tools.iter_mut().for_each(ClientTools::between_turns);
                    self.leftovers.look_soon();
                }
                _ => {}
            }
            self.channels.report(report);
        }
    }
}
