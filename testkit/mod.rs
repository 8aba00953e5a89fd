//! Drives the real binary from outside, with a throwaway home and none of the caller's environment.

#[allow(dead_code, reason = "only the system tests build a fence")]
mod fence;
mod gateway;
mod jobs;
mod old_home;
mod outage;
mod receiver;
pub mod registry;
mod repository;
mod service;
mod session;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use gateway::Route;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
pub use old_home::{assert_within, recorded_releases};
pub use outage::all_end;
pub use receiver::{Received, Receiver};
use serde_json::{Value, json};
pub use service::{LAUNCHD, ODD_NAME, ODDEST_NAME, SYSTEMD, as_released};
pub use session::{Session, background, counted, printed, said, script, shell};

pub const BINARY: &str = env!("CARGO_BIN_EXE_longleash");
/// Only a failing test ever waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The interpreter itself: a version manager's shim needs the environment that tests clear.
pub static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let found = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output().expect("python3");
    String::from_utf8(found.stdout).unwrap().trim().to_owned()
});

/// A proxy that hangs up on everyone.
static DEAD_END: LazyLock<String> = LazyLock::new(|| {
    let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    std::thread::spawn(move || socket.incoming().for_each(drop));
    url
});

/// The system's own folders come first, because a wrapper on the PATH may need the environment that tests clear.
pub fn find_program(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = ["/usr/bin", "/bin"].map(PathBuf::from).into_iter().chain(std::env::split_paths(&path));
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    found.unwrap_or_else(|| panic!("This test needs `{name}`, which is not on the PATH."))
}

#[track_caller]
pub fn until<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(15));
    }
}

pub fn is_alive(pid: &Value) -> bool {
    let mut system = sysinfo::System::new().unwrap();
    let pid = sysinfo::Pid::from_u32(pid.as_u64().unwrap().try_into().unwrap());
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).is_some_and(|process| process.status() != sysinfo::ProcessStatus::Zombie)
}

pub fn signal(pid: &Value, signal: Signal) {
    kill(Pid::from_raw(pid.as_i64().unwrap().try_into().unwrap()), signal).unwrap();
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in: {text}");
}

pub struct Ran {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

/// A computer with Longleash on it.
pub struct Computer {
    _root: tempfile::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    pub work: PathBuf,
    daemon: Option<Child>,
}

impl Computer {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let it = Self { _root: folder, home: root.join("home"), work: root.join("work"), root, daemon: None };
        for folder in [&it.home, &it.work, &it.root.join("bin")] {
            fs::create_dir(folder).unwrap();
        }
        // PATH holds a few tools, and the login shell reads only our profile, so no agent of this machine is found.
        for tool in ["basename", "cat", "date", "git", "sed", "sleep", "tee", "touch", "uname", "yes"] {
            it.link_program(tool);
        }
        it.program("shell", "#!/bin/sh\nPATH=$HOME/bin\n. \"$HOME/.profile\"\neval \"$4\"\n");
        fs::write(it.root.join(".profile"), "").unwrap();
        it.configure("");
        it
    }

    /// A running daemon whose agent `script` has these flags. `more` follows its table in the settings.
    pub fn with_agent(flags: &str, more: &str) -> Self {
        let mut it = Self::new();
        it.configure(&format!("{}{more}", it.agent("script", flags)));
        it.start(&[]);
        it
    }

    /// Puts one of this machine's programs on the PATH.
    pub fn link_program(&self, name: &str) {
        std::os::unix::fs::symlink(find_program(name), self.root.join("bin").join(name)).unwrap();
    }

    /// Writes an executable below the root. Those in `bin/` are on the PATH.
    pub fn program(&self, name: &str, content: &str) -> PathBuf {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // By another process: a thread of ours that forks meanwhile would keep the file open, and so "busy".
        let mut writer = Command::new("/bin/sh");
        let mut writer =
            writer.args(["-c", "cat > \"$0\" && chmod 755 \"$0\""]).arg(&path).stdin(Stdio::piped()).spawn().unwrap();
        writer.stdin.take().unwrap().write_all(content.as_bytes()).unwrap();
        assert!(writer.wait().unwrap().success());
        path
    }

    /// Puts a stand-in for Claude Code on the PATH.
    pub fn install_claude(&self) {
        let stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/script_claude.py");
        self.program("bin/claude", &format!("#!/bin/sh\nexec '{}' '{stand_in}' \"$@\"\n", *PYTHON));
    }

    /// A script that is the agent `script` with these flags, to be installed under some other name.
    pub fn wrapper(&self, flags: &str) -> String {
        format!(
            "#!/bin/sh\nexec {} \"$@\"\n",
            shlex::try_join(self.agent_command("script", flags).iter().map(String::as_str)).unwrap()
        )
    }

    pub fn agent_command(&self, id: &str, flags: &str) -> Vec<String> {
        let program = concat!(env!("CARGO_MANIFEST_DIR"), "/testkit/script_agent.py");
        let journal = format!("--journal={}/{id}.journal", self.root.display());
        [PYTHON.as_str(), program, &journal].into_iter().chain(flags.split_whitespace()).map(str::to_owned).collect()
    }

    pub fn agent(&self, id: &str, flags: &str) -> String {
        let words = self.agent_command(id, flags);
        format!("[agents.{id}]\ncommand = {}\nargs = {}\n", json!(words[0]), json!(words[1..]))
    }

    /// Always on a free port, however the daemon is started.
    pub fn configure(&self, settings: &str) {
        let draft = self.home.join("config.draft");
        fs::write(&draft, format!("{settings}\n[server]\nlisten = \"127.0.0.1:0\"\n")).unwrap();
        fs::rename(draft, self.home.join("config.toml")).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(BINARY.as_ref(), args)
    }

    /// Like [`Self::command`], for another copy of Longleash.
    pub fn command_of(&self, program: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(&self.work)
            .env_clear()
            .env("HOME", &self.root)
            .env("LONGLEASH_HOME", &self.home);
        command.env("PATH", self.root.join("bin")).env("SHELL", self.root.join("shell"));
        command.envs([("LANG", "C.UTF-8"), ("TERM", "xterm")]);
        // These two ask the public address, which here is made up.
        if matches!(args.first(), Some(&"status" | &"doctor")) {
            command
                .envs([("HTTP_PROXY", &*DEAD_END), ("HTTPS_PROXY", &*DEAD_END)])
                .env("NO_PROXY", "127.0.0.1,localhost");
        }
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        finish(self.spawn(args, ""))
    }

    pub fn spawn(&self, args: &[&str], stdin: &str) -> Child {
        let mut command = self.command(args);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
        child
    }

    #[track_caller]
    pub fn output(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert!(ran.succeeded, "{args:?} failed: {}", ran.stderr);
        ran.stdout
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.output(&[args, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    pub fn complaint(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert!(!ran.succeeded, "{args:?} succeeded: {}", ran.stdout);
        ran.stderr
    }

    pub fn start(&mut self, flags: &[&str]) {
        self.start_as(self.command(&[&["serve"], flags].concat()));
    }

    pub fn start_as(&mut self, mut command: Command) {
        let log = File::options().append(true).create(true).open(self.root.join("log")).unwrap();
        let mut daemon = command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        until("daemon.json", || {
            assert!(daemon.try_wait().unwrap().is_none(), "{}", self.log());
            (self.contact()["pid"] == daemon.id()).then_some(())
        });
        self.daemon = Some(daemon);
    }

    pub fn kill(&mut self) {
        let mut daemon = self.daemon.take().unwrap();
        daemon.kill().unwrap();
        daemon.wait().unwrap();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.root.join("log")).unwrap()
    }

    pub fn contact(&self) -> Value {
        serde_json::from_slice(&fs::read(self.home.join("daemon.json")).unwrap_or_default()).unwrap_or_default()
    }

    /// The API, with the owner's token.
    pub fn api(&self) -> Api {
        self.api_with(text(&self.contact()["token"]))
    }

    pub fn api_with(&self, token: &str) -> Api {
        Api { url: text(&self.contact()["url"]).into(), headers: vec![("authorization", format!("Bearer {token}"))] }
    }

    pub fn session(&self) -> Session<'_> {
        self.session_of("script")
    }

    pub fn session_of(&self, agent: &str) -> Session<'_> {
        let made = self.api().expect(201, "POST", "/v1/sessions", &json!({"agent": agent, "cwd": self.work}));
        self.open(text(&made["id"]))
    }

    /// Waits for a session that some other client starts, and gives its id.
    pub fn first_session(&self) -> String {
        until("a session", || self.api().get("/v1/sessions")["sessions"][0]["id"].as_str().map(Into::into))
    }

    pub fn open(&self, id: &str) -> Session<'_> {
        Session { computer: self, id: id.into() }
    }

    pub fn approvals(&self) -> Vec<Value> {
        self.api().get("/v1/approvals")["approvals"].as_array().unwrap().clone()
    }

    pub fn next_approval(&self) -> Value {
        until("an approval", || self.approvals().into_iter().next())
    }

    /// Gives the status.
    pub fn answer(&self, approval: &Value, decision: &str) -> u16 {
        self.reply(approval, json!({"decision": decision}))
    }

    pub fn reply(&self, approval: &Value, body: Value) -> u16 {
        self.api().call("POST", &format!("/v1/approvals/{}", text(&approval["id"])), &body).0
    }

    /// All that the agent `script` was sent, and noted of itself.
    pub fn journal(&self) -> Vec<Value> {
        let journal = fs::read_to_string(self.root.join("script.journal")).unwrap_or_default();
        journal.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The parameters of each call of `method`.
    pub fn received(&self, method: &str) -> Vec<Value> {
        self.journal()
            .into_iter()
            .filter(|entry| entry["method"] == method)
            .map(|entry| entry["params"].clone())
            .collect()
    }

    /// Of each agent that `started`, or of each `child`.
    pub fn pids(&self, key: &str) -> Vec<Value> {
        self.journal().into_iter().filter_map(|entry| entry.get(key).cloned()).collect()
    }

    /// A path for the step `until`, which [`open_gate`] releases.
    pub fn gate(&self, name: &str) -> PathBuf {
        self.root.join(format!("{name}.gate"))
    }
}

pub fn open_gate(gate: &Path) {
    File::create(gate).unwrap();
}

pub fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { succeeded: output.status.success(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Drop for Computer {
    /// Through its own token, so that a daemon started in the background ends too, and nothing else does.
    fn drop(&mut self) {
        self.run(&["shutdown", "--yes"]);
        if self.daemon.is_some() {
            self.kill();
        }
    }
}

#[derive(Clone)]
pub struct Api {
    url: String,
    headers: Vec<(&'static str, String)>,
}

impl Api {
    pub fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers.push((header, value.into()));
        self
    }

    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> ureq::http::Response<ureq::Body> {
        self.try_send(method, path, body).unwrap()
    }

    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        body: &[u8],
    ) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        let config =
            ureq::Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(PATIENCE));
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let agent = config.build().new_agent();
        if body.is_empty() { agent.run(request.body(()).unwrap()) } else { agent.run(request.body(body).unwrap()) }
    }

    /// Gives the connection with its answer unread, for a client that hangs up.
    pub fn post_unread(&self, path: &str, body: &Value) -> TcpStream {
        let head = String::from_iter(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        let (address, body) = (self.url.replace("http://", ""), body.to_string());
        let (mut connection, length) = (TcpStream::connect(&address).unwrap(), body.len());
        write!(connection, "POST {path} HTTP/1.1\r\nhost: {address}\r\ncontent-length: {length}\r\n{head}\r\n{body}")
            .unwrap();
        connection
    }

    /// A null body is none.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let response = self.send(method, path, body.as_bytes());
        let status = response.status().as_u16();
        (status, serde_json::from_reader(BufReader::new(response.into_body().into_reader())).unwrap_or_default())
    }

    #[track_caller]
    pub fn expect(&self, status: u16, method: &str, path: &str, body: &Value) -> Value {
        let (got, answer) = self.call(method, path, body);
        assert_eq!(got, status, "{method} {path} answered {answer}");
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.expect(200, "GET", path, &Value::Null)
    }

    /// The error's message.
    #[track_caller]
    pub fn refusal(&self, status: u16, method: &str, path: &str, body: &Value) -> String {
        text(&self.expect(status, method, path, body)["error"]["message"]).to_owned()
    }

    pub fn stream(&self, query: &str) -> impl Iterator<Item = Value> + use<> {
        let response = self.send("GET", &format!("/v1/stream?{query}"), b"");
        assert_eq!(response.status(), 200);
        let lines = BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap);
        lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
    }
}
