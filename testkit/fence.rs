//! Sessions on a long leash. They need bubblewrap, so only the system tests have them.

use serde_json::json;

use super::{Computer, Session, text};

impl Computer {
    /// A running daemon that can build a fence, and a repository in which `a.txt` is committed.
    /// `settings` follow the table of the agent `script`.
    pub fn with_fence(settings: &str) -> Self {
        let it = Self::with_repository("echo one > a.txt; echo .env > .gitignore; git add -A; git commit -qm first");
        it.link_program("bwrap");
        it.configure_fenced(settings);
        it
    }

    /// The agent keeps no journal, which would be outside its fence.
    pub fn configure_fenced(&self, settings: &str) {
        self.configure(&format!("{}{settings}", self.agent("script", "--journal=/dev/null")));
    }

    pub fn fenced_session(&self) -> Session<'_> {
        let new = json!({"agent": "script", "cwd": self.work, "leash": "long"});
        self.open(text(&self.api().expect(201, "POST", "/v1/sessions", &new)["id"]))
    }
}

impl Session<'_> {
    /// Has the agent run a shell line in a turn of its own. Returns whether it succeeded, and what it printed.
    #[track_caller]
    pub fn attempt(&self, line: &str) -> (bool, String) {
        assert_eq!(self.turn(json!([["try", line]])), "end_turn", "{:?}", self.events_of("notice"));
        self.last_attempt()
    }

    /// The outcome of the agent's latest `try` step.
    pub fn last_attempt(&self) -> (bool, String) {
        let (code, printed): (i32, String) = serde_json::from_str(self.said().lines().last().unwrap()).unwrap();
        (code == 0, printed)
    }

    #[track_caller]
    pub fn can(&self, line: &str) -> String {
        let (succeeded, printed) = self.attempt(line);
        assert!(succeeded, "`{line}` failed: {printed}");
        printed
    }

    #[track_caller]
    pub fn cannot(&self, line: &str) -> String {
        let (succeeded, printed) = self.attempt(line);
        assert!(!succeeded, "`{line}` succeeded: {printed}");
        printed
    }
}
