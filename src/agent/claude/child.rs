//! The `claude` process, and its lines of JSON.

use std::ffi::OsString;
use std::io::Write;
use std::process::Stdio;

use anyhow::{Context, Result};
use futures_util::StreamExt;
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::mpsc::{self, error::TrySendError};

use crate::agent::claude_messages::added_settings;
use crate::base::daemon_log::log;
use crate::base::limits::{LINE_BYTES, MIB};
use crate::base::text::{clip, mend_surrogates};
use crate::rpc::lines::LineReader;
use crate::rpc::wire;

const FLAGS: [&str; 7] = [
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--include-partial-messages",
    "--permission-prompt-tool=stdio",
    "--permission-mode=default",
];

/// How many frames may wait for Claude Code to read them.
const QUEUE_LENGTH: usize = 1024;

pub struct ClaudeProcess {
    child: Child,
    input: mpsc::Sender<String>,
    has_overflowed: bool,
    output: LineReader<ChildStdout>,
    /// The list of MCP servers. It may hold tokens, so it is in a private file: any user can read a command line.
    _servers: Option<NamedTempFile>,
}

impl ClaudeProcess {
    /// `conversation` is the flags that say which conversation to open.
    pub fn start(words: &[OsString], cwd: &str, conversation: &[String], servers: &Value) -> Result<Self> {
        let (program, args) = words.split_first().context("no program is named")?;
        let mut command = Command::new(program);
        command.args(args).args(FLAGS).args(conversation);
        command.arg(format!("--settings={}", added_settings()));
        // Only then does Claude Code say when it is busy by itself, as with a subagent in the background.
        command.env("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
        let servers =
            servers.as_array().filter(|servers| !servers.is_empty()).map(|servers| mcp_file(servers)).transpose()?;
        if let Some(file) = &servers {
            command.arg("--mcp-config").arg(file.path());
        }
        let mut child =
            command.current_dir(cwd).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("both were piped")?;
        let (input, mut lines) = mpsc::channel::<String>(QUEUE_LENGTH);
        tokio::spawn(async move {
            while let Some(line) = lines.recv().await {
                stdin.write_all(line.as_bytes()).await?;
            }
            std::io::Result::Ok(())
        });
        Ok(Self { child, input, has_overflowed: false, output: LineReader::new(stdout, LINE_BYTES), _servers: servers })
    }

    pub fn send(&mut self, frame: &Value) {
        self.has_overflowed |= matches!(self.input.try_send(wire::encode(frame)), Err(TrySendError::Full(_)));
    }

    /// The next frame, or why there will be none.
    pub async fn next(&mut self) -> Result<Value, String> {
        if self.has_overflowed {
            return Err("stopped reading its stdin".into());
        }
        while let Some(line) = self.output.next().await {
            let line = line.map_err(|_| format!("wrote a line of more than {} MiB", LINE_BYTES / MIB))?;
            match frame(&line) {
                Some(frame) => return Ok(frame),
                // This goes to our stderr, which the daemon keeps and quotes in its notices.
                None => log(clip(&String::from_utf8_lossy(&line), 500)),
            }
        }
        let exit = self.child.wait().await;
        Err(exit.map_or_else(|error| format!("was lost: {error}"), |status| format!("ended ({status})")))
    }

    /// Closes Claude Code's stdin and waits for it to exit, so that it can save its session.
    pub async fn end(self) {
        let Self { mut child, input, mut output, .. } = self;
        drop(input);
        while output.next().await.is_some() {}
        let _ = child.wait().await;
    }
}

pub fn frame(line: &[u8]) -> Option<Value> {
    let line = String::from_utf8_lossy(line);
    serde_json::from_str(&mend_surrogates(&line[line.find('{').unwrap_or(0)..])).ok()
}

fn mcp_file(servers: &[Value]) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    file.write_all(mcp_config(servers).to_string().as_bytes())?;
    Ok(file)
}

/// ACP's list of MCP servers, in Claude Code's form.
pub fn mcp_config(servers: &[Value]) -> Value {
    let name = |item: &Value| item["name"].as_str().unwrap_or_default().to_owned();
    let pairs = |list: &Value| {
        list.as_array().into_iter().flatten().map(|it| (name(it), it["value"].clone())).collect::<Map<_, _>>()
    };
    let entry = |server: &Value| match server["url"].is_string() {
        true => json!({"type": server["type"], "url": server["url"], "headers": pairs(&server["headers"])}),
        false => json!({"command": server["command"], "args": server["args"], "env": pairs(&server["env"])}),
    };
    json!({"mcpServers": servers.iter().map(|server| (name(server), entry(server))).collect::<Map<_, _>>()})
}
