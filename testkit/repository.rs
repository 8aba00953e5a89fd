//! Real git repositories, and turns that change them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::{BINARY, Computer, PYTHON, Session, text};

fn without_capabilities(program: &str) -> Command {
    let mut command = Command::new(&*PYTHON);
    command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/without_capabilities.py"), program]);
    command
}

impl Computer {
    /// A running daemon, whose working folder is a repository that `setup` has filled.
    pub fn with_repository(setup: &str) -> Self {
        let it = Self::with_agent("", "");
        fs::write(
            it.root.join(".gitconfig"),
            "[user]\nname = Me\nemail = me@example.com\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();
        it.sh(&format!("git init -q\n{setup}"));
        it
    }

    /// As the user, in the working folder.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-ec", script])
            .current_dir(&self.work)
            .env_clear()
            .env("HOME", &self.root)
            .env("PATH", format!("/usr/bin:/bin:{}/bin", self.root.display()));
        let ran = shell.output().unwrap();
        assert!(ran.status.success(), "{script}: {}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).into()
    }

    /// Restarts the daemon so that file permissions hold for it. Root ignores them, which would hide a fault.
    pub fn restart_without_root(&mut self) {
        if !nix::unistd::geteuid().is_root() {
            return;
        }
        self.sh("touch ~/unreadable; chmod 0 ~/unreadable");
        let tried = without_capabilities("/bin/cat").arg(self.root.join("unreadable")).env("LC_ALL", "C").output();
        let complaint = String::from_utf8(tried.unwrap().stderr).unwrap();
        assert!(
            complaint.contains("Permission denied"),
            "Root can't give up its powers on this system, so run the tests as another user. {complaint}"
        );

        self.kill();
        let (plain, mut limited) = (self.command(&["serve"]), without_capabilities(BINARY));
        limited.args(plain.get_args());
        limited.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        self.start_as(limited);
    }

    /// A session with a worktree of its own, in this folder of the repository.
    pub fn session_apart(&self, folder: &str) -> Session<'_> {
        let new = json!({"agent": "script", "cwd": self.work.join(folder), "worktree": true});
        self.open(text(&self.api().expect(201, "POST", "/v1/sessions", &new)["id"]))
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.work.join(path)).unwrap()
    }

    /// Every file and link in the working folder, `.git` too, with its mode and its bytes or target.
    pub fn files(&self) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let (mut files, mut open) = (BTreeMap::new(), vec![self.work.clone()]);
        while let Some(path) = open.pop() {
            let file = path.symlink_metadata().unwrap();
            if file.is_dir() {
                open.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else {
                let bytes = fs::read_link(&path)
                    .map_or_else(|_| fs::read(&path).unwrap(), |to| to.into_os_string().into_encoded_bytes());
                files.insert(path, (file.permissions().mode(), bytes));
            }
        }
        files
    }

    #[track_caller]
    pub fn assert_files(&self, expected: &BTreeMap<PathBuf, (u32, Vec<u8>)>) {
        let found = self.files();
        let differing: Vec<_> =
            found.keys().chain(expected.keys()).filter(|path| found.get(*path) != expected.get(*path)).collect();
        assert!(differing.is_empty(), "these differ: {differing:?}");
    }
}

impl Session<'_> {
    /// A turn that runs `script`, and names `reported` as edited without saying how. Gives its id.
    #[track_caller]
    pub fn change(&self, script: &str, reported: &[&str]) -> String {
        let locations: Vec<_> = reported.iter().map(|path| json!({"path": self.cwd().join(path)})).collect();
        self.run_and_report(script, json!({"locations": locations}))
    }

    /// A turn that writes `files` and reports their diffs, and then runs `script`. Gives its id.
    #[track_caller]
    pub fn edit(&self, files: &[(&str, &str)], script: &str) -> String {
        let (mut writing, mut diffs) = (String::new(), Vec::new());
        for (name, new) in files {
            let path = self.cwd().join(name);
            writing += &format!("printf %s {} > {name}\n", shlex::try_quote(new).unwrap());
            diffs
                .push(json!({"type": "diff", "path": path, "oldText": fs::read_to_string(&path).ok(), "newText": new}));
        }
        self.run_and_report(&(writing + script), json!({"content": diffs}))
    }

    /// As the user, in the session's folder.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.computer.sh(&format!("cd '{}'\n{script}", self.cwd().display()))
    }

    fn cwd(&self) -> PathBuf {
        text(&self.state()["cwd"]).into()
    }

    #[track_caller]
    fn run_and_report(&self, script: &str, mut call: Value) -> String {
        for (name, value) in
            [("sessionUpdate", "tool_call"), ("toolCallId", "e"), ("kind", "edit"), ("status", "completed")]
        {
            call[name] = value.into();
        }
        let turn = self.prompt(json!([["sh", format!("set -e\n{script}")], ["update", call], ["say", "done"]]));
        assert_eq!(self.ended(&turn), "end_turn");
        turn
    }

    /// The files of `changes` or `undo`, each as these of its fields.
    #[track_caller]
    pub fn listed(&self, route: &str, fields: &[&str]) -> Value {
        let answer = self.computer.api().get(&self.path(route));
        let row = |file: &Value| fields.iter().map(|field| file[field].clone()).collect::<Value>();
        answer["files"].as_array().unwrap().iter().map(row).collect()
    }

    pub fn undo(&self, body: Value) -> (u16, Value) {
        self.computer.api().call("POST", &self.path("/undo"), &body)
    }

    /// Undoes every file that can be, and gives the undo's id.
    #[track_caller]
    pub fn undo_all(&self, turn: &str) -> String {
        let files = self.listed(&format!("/undo?turn={turn}"), &["path", "blocked"]);
        let paths: Vec<_> =
            files.as_array().unwrap().iter().filter(|file| file[1].is_null()).map(|file| &file[0]).collect();
        let (status, answer) = self.undo(json!({"turn": turn, "paths": paths}));
        assert_eq!(status, 200, "{answer}");
        text(&answer["id"]).to_owned()
    }
}
