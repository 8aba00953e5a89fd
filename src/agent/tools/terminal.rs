//! One command run for an agent. The end of its output is kept, and shown as it comes.

use std::collections::VecDeque;
use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::Child;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{ToolEffect, update};
use crate::agent::text_content;
use crate::base::limits::MIB;
use crate::base::text::uncoloured;
use crate::fence::{Fence, enclose_if};
use crate::platform;
use crate::process::Mask;
use crate::rpc::wire::without_nulls;

const KEPT_BYTES: usize = MIB;
/// How much of the output an update shows. It is small because every update is stored as an event.
const SHOWN_BYTES: usize = 4000;
const SHOW_EVERY: Duration = Duration::from_millis(500);
/// How long to go on reading after the command exits. A process that it started may keep the pipe open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

/// The handle on a command. Dropping it kills the command.
pub struct Terminal {
    state: watch::Receiver<TerminalState>,
    killer: DropGuard,
    /// The most bytes of output that the agent is given.
    limit: usize,
}

#[derive(Default)]
struct TerminalState {
    output: VecDeque<u8>,
    written: usize,
    exit: Option<Value>,
}

/// The tool call that shows the output.
pub struct OutputDisplay {
    pub call_id: String,
    pub mask: Arc<Mask>,
    pub to: mpsc::Sender<ToolEffect>,
}

impl Terminal {
    pub fn start(
        command: Command,
        fence: Option<&Fence>,
        limit: Option<u64>,
        shown: OutputDisplay,
    ) -> io::Result<Self> {
        let (mut command, enclosure) = enclose_if(fence, command).map_err(io::Error::other)?;
        let output = platform::merge_output(platform::detach(&mut command).stdin(Stdio::null()))?;
        let child = tokio::process::Command::from(command).spawn()?;
        let ((writer, state), killed) = (watch::channel(TerminalState::default()), CancellationToken::new());
        let following = follow(child, output, writer, killed.clone(), shown);
        tokio::spawn(async move { (following.await, drop(enclosure)) });
        let limit = limit.unwrap_or(u64::MAX).min(KEPT_BYTES as u64) as usize;
        Ok(Self { state, killer: killed.drop_guard(), limit })
    }

    pub fn output(&self) -> Value {
        let state = self.state.borrow();
        let (output, truncated) = (state.tail(self.limit), state.written > self.limit);
        without_nulls(json!({"output": output, "truncated": truncated, "exitStatus": state.exit}))
    }

    pub fn exit(&self) -> impl Future<Output = Value> + use<> {
        let mut state = self.state.clone();
        async move {
            state.wait_for(|state| state.exit.is_some()).await.ok().and_then(|it| it.exit.clone()).unwrap_or_default()
        }
    }

    pub fn kill(&self) {
        self.killer.token().cancel();
    }
}

impl TerminalState {
    /// The last `bytes` of the output, less any partial character at the start.
    fn tail(&self, bytes: usize) -> String {
        let tail = self.output.range(self.output.len().saturating_sub(bytes)..).copied();
        String::from_utf8_lossy(&tail.skip_while(|byte| byte & 0xc0 == 0x80).collect::<Vec<_>>()).into_owned()
    }
}

async fn follow(
    mut child: Child,
    mut output: impl AsyncReadExt + Unpin,
    state: watch::Sender<TerminalState>,
    killed: CancellationToken,
    shown: OutputDisplay,
) {
    let show = async |status: &str| {
        let text = shown.mask.text(&uncoloured(&state.borrow().tail(SHOWN_BYTES)));
        let fields = json!({"toolCallId": shown.call_id, "status": status, "content": [text_content(&text)]});
        let _ = shown.to.send(update("tool_call_update", fields)).await;
    };
    let leader = child.id();
    let (mut buffer, mut is_open, mut is_killed) = (vec![0; 16 << 10], true, false);
    let (mut status, mut next_show, mut deadline) = (None, Some(Instant::now()), None);
    while status.is_none() || is_open {
        tokio::select! {
            read = output.read(&mut buffer), if is_open => {
                let length = read.unwrap_or(0);
                is_open = length > 0;
                state.send_modify(|state| {
                    state.written += length;
                    state.output.extend(&buffer[..length]);
                    state.output.drain(..state.output.len().saturating_sub(KEPT_BYTES));
                });
                next_show.get_or_insert_with(|| Instant::now() + SHOW_EVERY);
            }
            ended = child.wait(), if status.is_none() => (status, deadline) = (Some(ended), Some(Instant::now() + DRAIN_TIMEOUT)),
            () = killed.cancelled(), if !is_killed => {
                is_killed = true;
                leader.inspect(|&leader| platform::kill_group(leader));
            }
            () = sleep_until(next_show.unwrap_or_else(Instant::now)), if next_show.is_some() => {
                next_show = None;
                show("in_progress").await;
            }
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => break,
        }
    }
    let status = status.and_then(Result::ok);
    show(if status.is_some_and(|status| status.success()) { "completed" } else { "failed" }).await;
    let exit = json!({"exitCode": status.and_then(|it| it.code()), "signal": status.and_then(platform::ending_signal)});
    state.send_modify(|state| state.exit = Some(without_nulls(exit)));
    // Keeps draining the pipe, so that a server which the command left running doesn't die of SIGPIPE.
    if is_open && killed.run_until_cancelled(tokio::io::copy(&mut output, &mut tokio::io::sink())).await.is_none() {
        leader.inspect(|&leader| platform::kill_group(leader));
    }
}
