//! Starting an agent's program, and keeping the end of its stderr.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr};
use tokio::task::JoinHandle;

use super::Spec;
use super::family::{Family, MARK};
use super::peer::Peer;
use crate::store::{Store, processes};
use crate::text::uncoloured;
use crate::{platform, random};

const STDERR_BYTES: usize = 2000;

/// All that ties us to a running agent.
pub struct Process {
    pub peer: Peer,
    pub stderr: Stderr,
    pub family: Family,
}

/// An error says why the program didn't start, and what to do.
pub async fn spawn(spec: &Spec, store: &Store) -> Result<(Child, Process), String> {
    let program = program(&spec.settings.command);
    let run = random::id();
    let mut command = Command::new(&program);
    command
        .args(&spec.settings.args)
        .current_dir(&spec.cwd)
        .env("PWD", &spec.cwd)
        .envs(&spec.settings.env)
        .env(MARK, &run);
    platform::detach(&mut command).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

    // Before it starts: at no moment may a killed daemon leave an agent that the next can't find.
    processes::remember(store, &run, None).await.map_err(|error| error.to_string())?;
    let mut child = match tokio::process::Command::from(command).kill_on_drop(true).spawn() {
        Ok(child) => child,
        Err(error) => {
            let _ = processes::forget(store, &run).await;
            return Err(explain(spec, &program, &error));
        }
    };
    // Its number finds an agent that clears its environment.
    let leader = child.id().and_then(platform::identify);
    let _ = processes::remember(store, &run, leader).await;

    let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three were piped");
    };
    let family = Family::new(run, leader, child.id());
    Ok((child, Process { peer: Peer::new(stdout, stdin), stderr: Stderr::follow(stderr), family }))
}

fn program(command: &str) -> PathBuf {
    match (command.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => command.into(),
    }
}

fn explain(spec: &Spec, program: &Path, error: &io::Error) -> String {
    let (id, name) = (&spec.agent, program.display());
    let setting = format!("`command` under [agents.{id}] in config.toml");
    let path = spec.settings.env.get("PATH").cloned().or_else(|| std::env::var("PATH").ok()).unwrap_or_default();
    let is_bare = program.components().count() == 1;
    let exists = match is_bare {
        true => std::env::split_paths(&path).any(|folder| folder.join(program).is_file()),
        false => Path::new(&spec.cwd).join(program).exists(),
    };
    match error.kind() {
        _ if !Path::new(&spec.cwd).is_dir() => {
            format!("its folder {} is gone. Bring it back, or start a session in another.", spec.cwd)
        }
        ErrorKind::NotFound if exists => format!("the interpreter that the first line of `{name}` names is missing."),
        ErrorKind::NotFound if spec.settings.command.contains(" -") => {
            format!("there is no such program. Leave only the program in {setting}, and put its arguments in `args`.")
        }
        ErrorKind::NotFound if is_bare => {
            format!("`{name}` is not on the daemon's PATH ({path}). Install it, or set {setting} to its full path.")
        }
        ErrorKind::NotFound => format!("`{name}` does not exist. Correct {setting}."),
        ErrorKind::PermissionDenied => {
            format!("`{name}` is not executable. Run `chmod +x` on it, or correct {setting}.")
        }
        _ => format!("`{name}` didn't start: {error}."),
    }
}

pub struct Stderr {
    tail: Arc<Mutex<VecDeque<u8>>>,
    reading: JoinHandle<()>,
}

impl Stderr {
    fn follow(mut pipe: ChildStderr) -> Self {
        let tail = Arc::<Mutex<VecDeque<u8>>>::default();
        let kept = tail.clone();
        let reading = tokio::spawn(async move {
            let mut buffer = vec![0; 8 << 10];
            while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
                let mut kept = kept.lock();
                kept.extend(&buffer[length.saturating_sub(STDERR_BYTES)..length]);
                let excess = kept.len().saturating_sub(STDERR_BYTES);
                kept.drain(..excess);
            }
        });
        Self { tail, reading }
    }

    /// So that what is quoted next is about this turn.
    pub fn forget(&self) {
        self.tail.lock().clear();
    }

    /// To end a notice with. Empty if the agent wrote nothing.
    pub fn quote(&self) -> String {
        match uncoloured(&String::from_utf8_lossy(self.tail.lock().make_contiguous())).trim() {
            "" => String::new(),
            tail => format!("\nThe end of its stderr:\n{tail}"),
        }
    }

    /// The quote, once the last words of an agent that has ended are in.
    pub async fn last_quote(mut self) -> String {
        let _ = tokio::time::timeout(Duration::from_secs(1), &mut self.reading).await;
        self.reading.abort();
        self.quote()
    }
}
