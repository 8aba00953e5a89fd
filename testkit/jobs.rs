//! A project's settings, and a session's jobs.

use serde_json::{Value, json};

use super::{Computer, Session, text, until};

impl Computer {
    /// Gives the working folder this `[projects]` table. `more` follows it in the settings.
    pub fn set_project(&self, table: &str, more: &str) {
        self.configure(&format!("{}\n[projects.'{}']\n{table}\n{more}", self.agent("script", ""), self.work.display()));
    }
}

impl Session<'_> {
    /// Starts a command, and gives its job.
    pub fn exec(&self, line: &str) -> Value {
        self.computer.api().expect(201, "POST", &self.path("/jobs"), &json!({"kind": "command", "command": line}))
    }

    /// The job as it is now, with all of its output that is kept.
    pub fn job(&self, job: &Value) -> Value {
        self.computer.api().get(&self.path(&format!("/jobs/{}", text(&job["id"]))))
    }

    /// Waits for the job's end, and gives its state and its output.
    #[track_caller]
    pub fn job_end(&self, job: &Value) -> (String, String) {
        let ended = until("the job's end", || Some(self.job(job)).filter(|it| it["job"]["state"] != "running"));
        (text(&ended["job"]["state"]).into(), text(&ended["output"]).into())
    }

    /// Waits for the end of the latest job, such as a new worktree's setup, and gives its state and its output.
    #[track_caller]
    pub fn last_job_end(&self) -> (String, String) {
        self.job_end(&self.computer.api().get(&self.path("/jobs"))["jobs"][0])
    }

    #[track_caller]
    pub fn job_prints(&self, job: &Value, part: &str) {
        until(part, || text(&self.job(job)["output"]).contains(part).then_some(()));
    }
}
