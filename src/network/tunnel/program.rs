//! A tunnel's program: finding it, running it, reading what it prints, and ending it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use futures_util::StreamExt;
use tokio::process::Child;

use crate::base::phrase::{Phrase, phrase};
use crate::base::random;
use crate::base::refusal::Fault;
use crate::base::text::{clip, uncoloured};
use crate::platform::{self, on_path};
use crate::process::{Family, Launcher, MARK};
use crate::rpc::lines::LineReader;

const LINE_BYTES: usize = 64 << 10;
const QUOTED_LINES: usize = 4;

pub struct TunnelProgram {
    launcher: Arc<Launcher>,
    name: &'static str,
    path: PathBuf,
    running: Option<(Child, Family, LineReader<platform::Pipe>)>,
    last_lines: VecDeque<String>,
}

impl TunnelProgram {
    pub fn new(launcher: Arc<Launcher>) -> Self {
        Self { launcher, name: "", path: PathBuf::new(), running: None, last_lines: VecDeque::new() }
    }

    pub async fn find(&mut self, name: &'static str, how_to_install: Phrase) -> Result<(), Fault> {
        let path = on_path(name, self.launcher.path().await).or_else(|| platform::in_applications(name));
        let missing = || {
            Fault::new(
                phrase!(tunnel_program_missing, "`{name}` is not installed, or not on your PATH", name),
                how_to_install,
            )
        };
        (self.name, self.path) = (name, path.ok_or_else(missing)?);
        Ok(())
    }

    async fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        // Without a terminal, the program in Tailscale's macOS app would open its window.
        platform::use_terminal_environment(&mut command).await.env("TAILSCALE_BE_CLI", "1");
        command
    }

    /// Runs the program to completion, and returns its stdout, or its stderr as the error.
    pub async fn output(&self, args: &[&str]) -> Result<Vec<u8>, String> {
        let mut command = tokio::process::Command::from(self.command().await);
        command.args(args).stdin(Stdio::null()).kill_on_drop(true);
        let ran = command.output().await.map_err(|error| error.to_string())?;
        match ran.status.success() || !ran.stdout.is_empty() && ran.stderr.is_empty() {
            true => Ok(ran.stdout),
            false => Err(clip(String::from_utf8_lossy(&ran.stderr).trim(), 500)),
        }
    }

    /// Starts the program. It is recorded first, like an agent, so that the next daemon stops it if this one is killed.
    pub async fn start(&mut self, args: &[&str]) -> Result<(), Fault> {
        let run = random::id();
        let starting = async {
            let mut command = self.command().await;
            let output =
                platform::merge_output(platform::detach(command.args(args).env(MARK, &run).stdin(Stdio::null())))?;
            let (child, family) = Family::spawn(command, &self.launcher.ledger, &run).await?;
            anyhow::Ok((child, family, LineReader::new(output, LINE_BYTES)))
        };
        let fault = |error| {
            Fault::new(
                phrase!(tunnel_program_not_started, "`{name}` didn't start: {error}", name = self.name, error),
                phrase!(install_it_again, "Install it again."),
            )
        };
        self.running = Some(starting.await.map_err(fault)?);
        Ok(())
    }

    pub fn was_started(&self) -> bool {
        self.running.is_some()
    }

    /// The next line of output, or `None` if the output has ended or the line is too long.
    pub async fn next_line(&mut self) -> Option<String> {
        let line = uncoloured(&String::from_utf8_lossy(&self.running.as_mut()?.2.next().await?.ok()?));
        self.last_lines.extend((!line.trim().is_empty()).then(|| clip(line.trim(), 300)));
        self.last_lines.drain(..self.last_lines.len().saturating_sub(QUOTED_LINES));
        Some(line)
    }

    pub fn fault(&self, what_it_did: Phrase) -> Fault {
        let said: String = self.last_lines.iter().map(|line| format!("\n{line}")).collect();
        let said = if said.is_empty() { Phrase::default() } else { phrase!(it_said, " It said:{said}", said) };
        Fault::new(
            phrase!(program_did, "`{program}` {what_it_did}", program = self.name, what_it_did),
            phrase!(check_online, "Check that this computer is online.{said}", said),
        )
    }

    pub async fn end(self) {
        if let Some((mut child, mut family, _output)) = self.running {
            family.end().await;
            let _ = child.kill().await;
        }
    }
}

/// The https URLs in a line.
pub fn urls(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || "|\"".contains(c)).filter(|word| word.starts_with("https://"))
}
