//! Starting the program of an agent or an MCP server, and keeping the end of its stderr.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;

use super::family::Family;
use super::{Ledger, Source, Trace};
use crate::base::phrase::{Phrase, phrase};
use crate::base::text::uncoloured;
use crate::platform;

const STDERR_BYTES: usize = 2000;

/// A running program whose stdin, stdout and stderr are pipes.
pub struct StdioProcess {
    pub child: Child,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: StderrTail,
    pub family: Family,
}

/// Starts `command` detached from our terminal. `run` is the value of [`super::MARK`] in its environment.
pub async fn start(
    mut command: Command,
    ledger: &Arc<dyn Ledger>,
    run: &str,
    trace: Trace,
) -> anyhow::Result<StdioProcess> {
    platform::detach(&mut command).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, family) = Family::spawn(command, ledger, run).await?;
    let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three were piped");
    };
    Ok(StdioProcess { child, stdin, stdout, stderr: StderrTail::follow(stderr, trace), family })
}

/// A nameless file to give a program as its stdin. Unlike a pipe, it needs nobody to stay and write to it.
pub fn input_file(bytes: impl AsRef<[u8]>) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes.as_ref())?;
    file.rewind().map(|()| file)
}

pub struct StderrTail {
    tail: Arc<Mutex<VecDeque<u8>>>,
    reading: JoinHandle<()>,
}

impl StderrTail {
    fn follow(mut pipe: ChildStderr, trace: Trace) -> Self {
        let tail = Arc::<Mutex<VecDeque<u8>>>::default();
        let kept = tail.clone();
        let reading = tokio::spawn(async move {
            let mut buffer = vec![0; 8 << 10];
            while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
                buffer[..length].split(|&byte| byte == b'\n').for_each(|line| trace.record(Source::Stderr, line));
                let mut kept = kept.lock();
                kept.extend(&buffer[length.saturating_sub(STDERR_BYTES)..length]);
                let excess = kept.len().saturating_sub(STDERR_BYTES);
                kept.drain(..excess);
            }
        });
        Self { tail, reading }
    }

    /// Discards the stderr so far, so that the next quote is about the current turn only.
    pub fn clear(&self) {
        self.tail.lock().clear();
    }

    pub fn text(&self) -> String {
        uncoloured(&String::from_utf8_lossy(self.tail.lock().make_contiguous())).trim().into()
    }

    /// The end of stderr, worded for appending to a notice. Empty if the program wrote nothing.
    pub fn quote(tail: &str) -> Phrase {
        match tail {
            "" => Phrase::default(),
            _ => phrase!(stderr_tail, "\nThe end of its stderr:\n{tail}", tail),
        }
    }

    /// Like [`Self::text`], for a program that has exited. It first waits briefly for the rest of stderr.
    pub async fn last_text(&mut self) -> String {
        let _ = tokio::time::timeout(Duration::from_secs(1), &mut self.reading).await;
        self.reading.abort();
        self.text()
    }
}
