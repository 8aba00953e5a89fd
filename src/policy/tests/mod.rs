//! Example calls with their expected verdicts. This file has the project and the rules that the tests share.

mod agents;
mod commands;
mod denials;
mod in_bash;
mod paths_and_hosts;
mod reading;
mod syntax;

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::*;
use crate::config::{Home, Settings};

const RULES: &str = r#"
rules = [
    { action = "allow", command = "cargo test" },
    { action = "allow", command = "git status" },
    { action = "allow", command = "cat" },
    { action = "allow", command = "cd" },
    { action = "allow", command = "CI=1 npm test" },
    { action = "ask", command = "cargo test --release" },
    { action = "deny", command = "git push" },
    { action = "deny", command = "rm -rf" },
    { action = "allow", kind = "edit", path = "docs/**" },
    { action = "allow", kind = "edit", path = "*.md" },
    { action = "deny", path = "vault/**" },
    { action = "deny", path = "data/prod/**" },
    { action = "allow", kind = "fetch", host = "docs.rs" },
    { action = "deny", host = "*.evil.example" },
    { action = "allow", command = "make", agent = "other" },
    { action = "allow", command = "just", project = "/elsewhere" },
]"#;
const ALLOW_ALL: &str =
    "edit = 'allow'\nmove = 'allow'\ndelete = 'allow'\nexecute = 'allow'\nfetch = 'allow'\nother = 'allow'";
const FOLDERS: &str = "docs .git/hooks tools/state vendor/lib/.git build/out src/credentials vault data/prod";

pub struct Project {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    policy: Policy,
    own: OwnFiles,
    /// The `permissions.ask` rules in Claude Code's settings.
    ask_rules: Vec<&'static str>,
    whereabouts: Whereabouts,
}

impl Project {
    pub fn with(policy: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("app");
        for made in FOLDERS.split(' ') {
            fs::create_dir_all(root.join(made)).unwrap();
        }
        fs::write(root.join(".env"), "").unwrap();
        for (link, target) in
            [("docs/out", "../.."), ("docs/env", "../.env"), ("docs/new", "/no/such"), ("docs/src", "../src")]
        {
            symlink(target, root.join(link)).unwrap();
        }
        let policy = Settings::parse(&format!("[policy]\n{policy}"), Path::new("config.toml")).unwrap().policy;
        let own = Home::at(root.join("tools/state")).own_files(&root.join("tools/leash"));
        Self { _folder: folder, root, policy, own, ask_rules: Vec::new(), whereabouts: Whereabouts::Here }
    }

    pub fn judge(&self, call: &Value) -> Verdict {
        let call = serde_json::from_str(&call.to_string().replace("ROOT", self.root.to_str().unwrap())).unwrap();
        let ask_rules = self.ask_rules.iter().map(|&rule| AskRule(rule.into())).collect();
        let context = Context::new("mine", &self.root, &self.root, &self.own).with_ask_rules(ask_rules);
        judge(&call, &self.policy, &[], &context.with_whereabouts(self.whereabouts))
    }

    /// Asserts each call's verdict. `expected` is an action, or the reason code of a verdict that asks.
    #[track_caller]
    fn check(&self, expected: &str, calls: impl IntoIterator<Item = Value>) {
        for call in calls {
            let verdict = self.judge(&call);
            assert!(is_expected(&verdict, expected), "expected {expected} for {call}, got {verdict:?}");
        }
    }
}

fn is_expected(verdict: &Verdict, expected: &str) -> bool {
    word(verdict.action) == expected || verdict.action == Action::Ask && word(verdict.code) == expected
}

pub fn shell(line: &str) -> Value {
    json!({"kind": "execute", "rawInput": {"command": line}})
}

fn on(kind: &str, path: &str) -> Value {
    json!({"kind": kind, "locations": [{"path": format!("ROOT/{path}")}]})
}
