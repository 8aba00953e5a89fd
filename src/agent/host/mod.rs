//! Hosts, which let a run outlive the daemon. Each is a detached process of this program that holds one run: the
//! agent's pipes, its open requests and its secrets.
//!
//! A host numbers its reports, and keeps each until a daemon has it on record. A daemon numbers its commands, and stores
//! each until the host has had it. So whenever a daemon ends, the next one goes on with nothing lost or repeated.

mod backlog;
mod link;
mod process;
mod wire;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, io};

use futures_util::future::join_all;
pub use link::{HostLink, LinkTask, NumberedReport};
pub use process::{serve, serve_terminal};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;
use wire::Greeting;
#[cfg(test)]
pub use wire::tests::assert_still_read;

use super::{JobSpec, RunReport, RunSpec};
use crate::base::phrase::phrase;
use crate::model::event::NoticeCode;
use crate::platform::{self, Socket, SocketListener};
use crate::process::{MARK, TraceLine};

/// How long a host may take to end its agent. Each of the three ways to end one, from closing its stdin to killing it,
/// gets two seconds.
const END_WITHIN: Duration = Duration::from_secs(15);
const TRACE_WITHIN: Duration = Duration::from_secs(5);

/// What the id of a run in a terminal begins with.
const TERMINAL_PREFIX: &str = "terminal-";

pub fn is_terminal_run(run: &str) -> bool {
    run.strip_prefix(TERMINAL_PREFIX)
        .is_some_and(|id| id.len() <= 32 && id.bytes().all(|it| it.is_ascii_alphanumeric()))
}

/// The private folder in which each host has a socket, named after its run. A host ends if its socket is deleted.
#[derive(Clone)]
pub struct Hosts(pub PathBuf);

impl Hosts {
    /// Starts a host for the run. Returns the connection to it, and its process id.
    pub async fn start(&self, spec: RunSpec, patience: Duration) -> io::Result<(Socket, u32)> {
        let (run, program) = (spec.run.clone(), spec.own_program.clone());
        self.spawn(&run, &program, Greeting::Start { spec: spec.into(), patience }).await
    }

    pub async fn start_job(&self, spec: JobSpec, own_program: &Path, patience: Duration) -> io::Result<(Socket, u32)> {
        self.spawn(&spec.run.clone(), own_program, Greeting::StartJob { spec: spec.into(), patience }).await
    }

    async fn spawn(&self, run: &str, own_program: &Path, greeting: Greeting) -> io::Result<(Socket, u32)> {
        platform::create_private_folder(&self.0)?;
        self.remove(run);
        let path = self.socket(run);
        let mut command = Command::new(own_program);
        command.arg("host").arg(&path).env(MARK, run).current_dir("/");
        command.stdin(platform::listen_for_child(&path)?).stdout(Stdio::null()).stderr(Stdio::null());
        let mut socket = platform::connect(&path).await?;
        // The spec holds secrets, so it goes through the socket and not on the command line.
        let greeting = wire::line(&greeting)?;
        let pid = platform::detach(&mut command).spawn()?.id();
        // Our copy of the listener must be closed, or writing to a host that has failed would never end.
        drop(command);
        // A host that fails at once is noticed when its connection is read.
        let _ = socket.write_all(&greeting).await;
        Ok((socket, pid))
    }

    /// Listens for a daemon, as the host of a new run in this process's terminal. Returns the run's id too.
    pub fn listen_in_terminal(&self) -> io::Result<(String, SocketListener)> {
        platform::create_private_folder(&self.0)?;
        let run = format!("{TERMINAL_PREFIX}{}", crate::base::random::id());
        platform::listen(&self.socket(&run)).map(|listener| (run, listener))
    }

    /// Takes over a host from an earlier daemon. Returns `None` if it is gone.
    pub async fn attach(&self, run: &str, handled: u64, commanded: u64) -> Option<Socket> {
        self.greet(run, &Greeting::Attach { handled, commanded }).await.ok()
    }

    /// Whether the run's host has exited, and left reports that no daemon has had.
    pub fn has_remains(&self, run: &str) -> bool {
        remains_beside(&self.socket(run)).exists()
    }

    pub async fn trace(&self, run: &str) -> Vec<TraceLine> {
        let answer = timeout(TRACE_WITHIN, self.ask(run, &Greeting::Trace)).await;
        answer.ok().and_then(|json| serde_json::from_slice(&json.ok()?).ok()).unwrap_or_default()
    }

    /// The runs that have a host, or had one that left something in the folder.
    pub fn runs(&self) -> Vec<String> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let names = files.filter_map(|file| Some(file.path().file_stem()?.to_str()?.to_owned()));
        // A hidden file is one that a host is still writing.
        names.filter(|name| !name.starts_with('.')).collect()
    }

    /// Ends every run that is not in a terminal, without attaching to it. Returns how many were still running.
    pub async fn end_all(&self) -> usize {
        let mut runs = self.runs();
        runs.retain(|run| !is_terminal_run(run));
        let endings = join_all(runs.iter().map(|run| timeout(END_WITHIN, self.ask(run, &Greeting::End)))).await;
        endings.iter().filter(|ending| !matches!(ending, Ok(Err(_)))).count()
    }

    /// Deletes the files of a run that has ended.
    pub fn remove(&self, run: &str) {
        let socket = self.socket(run);
        let _ = (fs::remove_file(remains_beside(&socket)), fs::remove_file(socket));
    }

    fn socket(&self, run: &str) -> PathBuf {
        self.0.join(run)
    }

    async fn greet(&self, run: &str, greeting: &Greeting) -> io::Result<Socket> {
        let mut socket = platform::connect(&self.socket(run)).await?;
        socket.write_all(&wire::line(greeting)?).await?;
        Ok(socket)
    }

    async fn ask(&self, run: &str, greeting: &Greeting) -> io::Result<Vec<u8>> {
        let mut answer = Vec::new();
        self.greet(run, greeting).await?.read_to_end(&mut answer).await?;
        Ok(answer)
    }
}

/// The file in which a host leaves its backlog, if its agent ends while no daemon is attached.
fn remains_beside(socket: &Path) -> PathBuf {
    socket.with_extension("jsonl")
}

/// Stands in for the last report of a run whose task has panicked.
fn lost_track() -> RunReport {
    let message = phrase!(agent_lost, "Longleash lost track of the agent. This is a bug in Longleash.");
    RunReport::Exited { failure: Some(NoticeCode::AgentExited.saying(message)) }
}
