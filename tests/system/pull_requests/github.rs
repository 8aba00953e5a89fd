//! A computer whose project has its remote on `testkit/mock_github.py`, which the real `gh` talks to.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::testkit::*;

pub struct GitHub {
    pub computer: Computer,
    mock: Child,
}

impl GitHub {
    pub fn new() -> Self {
        let computer = Computer::with_repository("echo one > a.txt; git add .; git commit -qm First");
        let gh = std::env::var_os("TEST_GH").map_or_else(|| find_program("gh"), Into::into);
        let mut mock = Command::new(&*PYTHON);
        mock.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/mock_github.py")).args([&computer.root, &gh]);
        mock.env_clear().env("PATH", computer.root.join("bin"));
        let mut mock = mock.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(BufReader::new(mock.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
        computer.sh("git config --global core.sshCommand ~/github/ssh; git config --global ssh.variant simple
             git clone -q --bare . ~/github/acme/app.git
             git remote add origin git@github.test:acme/app.git; git fetch -q origin");
        Self { computer, mock }
    }

    /// A session in a worktree, whose agent has changed a file.
    pub fn session(&self) -> Session<'_> {
        let session = self.computer.session_apart("");
        session.change("echo two >> a.txt", &["a.txt"]);
        session
    }

    /// Such a session, with its pull request open.
    pub fn opened(&self) -> Session<'_> {
        let session = self.session();
        assert_eq!(self.ship(&session)["failure"], Value::Null);
        session
    }

    pub fn ship(&self, session: &Session) -> Value {
        let body = json!({"action": "pull_request", "base": "main", "message": "--Add a line\n\nIt was missing."});
        self.computer.api().expect(200, "POST", &session.path("/ship"), &body)
    }

    /// Replaces what the mock says. Its docstring lists the fields.
    pub fn set(&self, state: Value) {
        let draft = self.computer.root.join("github/draft");
        fs::write(&draft, state.to_string()).unwrap();
        fs::rename(&draft, draft.with_file_name("state.json")).unwrap();
    }

    pub fn details(&self, session: &Session) -> Value {
        self.computer.api().get(&session.path("/pull-request"))
    }

    pub fn post(&self, session: &Session, action: &str, body: Value) -> (u16, Value) {
        self.computer.api().call("POST", &session.path(&format!("/pull-request/{action}")), &body)
    }

    /// The variables of each GraphQL request that has `word` in its query.
    pub fn asked(&self, word: &str) -> Vec<Value> {
        let journal = fs::read_to_string(self.computer.root.join("github/journal")).unwrap_or_default();
        let requests = journal.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let matching = requests.filter(|it| it["query"].as_str().is_some_and(|query| query.contains(word)));
        matching.map(|it| it["variables"].clone()).collect()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        drop(self.mock.stdin.take());
        let _ = self.mock.wait();
    }
}

/// A job of GitHub Actions, in the run with the same number. It has no conclusion while it runs.
pub fn job(number: u64, name: &str, conclusion: Option<&str>) -> Value {
    let run = json!({"databaseId": number, "event": "pull_request", "workflow": {"name": "CI"}});
    json!({
        "__typename": "CheckRun", "databaseId": number, "name": name, "conclusion": conclusion,
        "detailsUrl": format!("https://github.test/acme/app/actions/job/{number}"), "checkSuite": {"workflowRun": run},
    })
}

/// A member's comment, with `more` in place of its usual fields. With a `state` it is a review.
pub fn written(minute: u8, body: &str, more: Value) -> Value {
    let mut written = json!({
        "author": {"__typename": "User", "login": "mina"}, "authorAssociation": "MEMBER", "viewerDidAuthor": false,
        "publishedAt": format!("2026-01-01T00:{minute:02}:00Z"), "isMinimized": false, "body": body,
        "url": format!("https://github.test/acme/app/pull/1#comment-{minute}"),
    });
    written.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    written
}

pub fn thread(is_resolved: bool, comments: &[Value]) -> Value {
    json!({"isResolved": is_resolved, "isOutdated": false, "path": "a.txt", "line": 2, "comments": comments})
}
