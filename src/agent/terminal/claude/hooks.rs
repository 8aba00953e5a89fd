//! Carries Claude Code's hooks to us, and our replies back.
//!
//! Each hook runs our own program, which passes it on through a socket in the private folder. Claude Code's HTTP hooks
//! would miss `SessionStart`, depend on the user's proxy and sandbox settings, and need a port that another user could
//! take over once we are gone. Only the hook that has asked gets a reply, so no caller can answer an approval.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use futures_util::StreamExt;
use serde_json::{Map, Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot};

use crate::agent::claude::frame;
use crate::base::limits::LINE_BYTES;
use crate::base::random;
use crate::base::text::shell_line;
use crate::platform::{self, Socket};
use crate::rpc::lines::LineReader;

const EVENTS: [&str; 13] = [
    "SessionStart",
    "UserPromptSubmit",
    "MessageDisplay",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "Interrupt",
    "Notification",
];
const SOCKET: &str = "hooks.sock";
const SECRET: &str = "secret";
/// A permission request waits for a person. Claude Code's timers can't be much longer than this.
const APPROVAL_SECONDS: u32 = 14 * 24 * 3600;
const OTHER_SECONDS: u32 = 60;

pub struct Hook {
    pub input: Value,
    /// The id of the Claude Code process that ran the hook.
    pub process: String,
    /// Claude Code waits until this is used or dropped. It closes if Claude Code gives up on the hook.
    pub reply: Reply,
}

pub struct Reply(oneshot::Sender<Value>);

impl Reply {
    /// Takes the place of a reply that was dropped to let Claude Code go on.
    pub fn none() -> Self {
        Self(oneshot::channel().0)
    }

    pub fn send(self, event: &str, mut output: Value) {
        output["hookEventName"] = event.into();
        let _ = self.0.send(json!({"hookSpecificOutput": output}));
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

/// Writes the settings that add our hooks, and returns their path. They also make `folder` a plugin with those hooks.
pub fn write_settings(folder: &Path, own_program: &Path) -> io::Result<PathBuf> {
    let command = shell_line(["exec", &own_program.to_string_lossy(), "claude-hook", &folder.to_string_lossy()]);
    let entry = |event: &str| {
        let timeout = if event == "PermissionRequest" { APPROVAL_SECONDS } else { OTHER_SECONDS };
        (event.to_owned(), json!([{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]))
    };
    let write = |subfolder: &str, name: &str, content: Value| {
        let file = folder.join(subfolder).join(name);
        std::fs::create_dir_all(folder.join(subfolder))?;
        std::fs::write(&file, content.to_string()).map(|()| file)
    };
    write(".claude-plugin", "plugin.json", json!({"name": "longleash"}))?;
    write("hooks", "hooks.json", json!({"hooks": Map::from_iter(EVENTS.map(entry))}))
}

/// Returns a server that never ends by itself, and the hooks that it receives.
pub fn listen(folder: &Path) -> io::Result<(impl Future<Output = ()> + use<>, mpsc::UnboundedReceiver<Hook>)> {
    let secret = random::chars(32);
    std::fs::write(folder.join(SECRET), &secret)?;
    let (listener, (sender, hooks)) = (platform::listen(&folder.join(SOCKET))?, mpsc::unbounded_channel());
    let server = async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => _ = tokio::spawn(receive(stream, secret.clone(), sender.clone())),
                // We are out of file descriptors, until some hooks end.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    };
    Ok((server, hooks))
}

/// A caller sends three lines: the secret, its process and the hook's input.
async fn receive(mut stream: Socket, secret: String, hooks: mpsc::UnboundedSender<Hook>) -> Option<()> {
    let (reader, mut writer) = stream.split();
    let mut lines = LineReader::new(reader, LINE_BYTES);
    verify_slices_are_equal(&lines.next().await?.ok()?, secret.as_bytes()).ok()?;
    let process = String::from_utf8(lines.next().await?.ok()?).ok()?;
    let (input, (reply, replied)) = (frame(&lines.next().await?.ok()?)?, oneshot::channel());
    hooks.send(Hook { input, process, reply: Reply(reply) }).ok()?;
    tokio::select! {
        output = replied => writer.write_all(output.ok()?.to_string().as_bytes()).await.ok(),
        _ = lines.next() => None,
    }
}

/// Runs as a hook. It prints nothing if we can't be reached, so that Claude Code goes on as it would without us.
pub fn forward_hook(folder: &Path) -> anyhow::Result<()> {
    let output = io::read_to_string(io::stdin()).and_then(|input| call(folder, &input));
    Ok(io::stdout().write_all(&output.unwrap_or_default())?)
}

fn call(folder: &Path, input: &str) -> io::Result<Vec<u8>> {
    let secret = std::fs::read_to_string(folder.join(SECRET))?;
    let process = std::env::var("CLAUDE_PID").unwrap_or_else(|_| std::os::unix::process::parent_id().to_string());
    let (mut stream, mut output) = (platform::connect_blocking(&folder.join(SOCKET))?, Vec::new());
    stream.write_all(format!("{secret}\n{process}\n{}\n", input.replace('\n', " ")).as_bytes())?;
    stream.read_to_end(&mut output)?;
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_caller_with_the_secret_is_heard() -> anyhow::Result<()> {
        let folder = tempfile::tempdir()?;
        let (server, mut hooks) = listen(folder.path())?;
        tokio::spawn(server);
        let calling = |input: &'static str| {
            let folder = folder.path().to_owned();
            tokio::task::spawn_blocking(move || call(&folder, input).unwrap_or_default())
        };

        let output = calling("{\n\"prompt\": \"Hi\"}\n");
        let hook = hooks.recv().await.expect("the server runs");
        assert_eq!(hook.input["prompt"], "Hi");
        hook.reply.send("Stop", json!({}));
        assert_eq!(output.await?, br#"{"hookSpecificOutput":{"hookEventName":"Stop"}}"#);

        std::fs::write(folder.path().join(SECRET), "wrong")?;
        assert_eq!(calling("{}").await?, b"");
        assert!(hooks.is_empty());
        Ok(())
    }
}
