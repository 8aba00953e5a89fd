//! Codex's `PreToolUse` hook, by which the user's rules reach the commands and edits that Codex doesn't ask about.
//!
//! A call of the hook can only have itself judged. It can't answer anything, so the socket needs no token.

use std::io::{self, Write};
use std::net::Shutdown;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;

use super::items::{command_call, text};
use super::{Input, Shared, diffs};
use crate::agent::terminal::Screening;
use crate::base::limits::LINE_BYTES;
use crate::base::text::shell_line;
use crate::platform::{self, Socket};

/// Codex runs the call once the hook has timed out, so this is longer than anyone takes to answer.
const TIMEOUT_SECONDS: u32 = 366 * 24 * 3600;

pub(super) fn command(own_program: &Path, socket: &Path) -> String {
    shell_line([&*own_program.to_string_lossy(), "codex-hook", &socket.to_string_lossy()])
}

/// The hook as a `-c` setting. It adds to the hooks in the user's files.
pub(super) fn setting(command: &str) -> String {
    let hook = format!("{{type='command',command={},timeout={TIMEOUT_SECONDS}}}", toml::Value::from(command));
    format!("hooks.PreToolUse=[{{matcher='^(Bash|apply_patch)$',hooks=[{hook}]}}]")
}

/// The hook's own process, which passes its input to `socket` and prints the answer.
pub fn run(socket: &Path) -> io::Result<()> {
    let mut stream = platform::connect_blocking(socket)?;
    io::copy(&mut io::stdin(), &mut stream)?;
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut stream, &mut io::stdout())?;
    io::stdout().flush()
}

pub(super) async fn answer(shared: Arc<Shared>, mut stream: Socket) {
    let mut input = Vec::new();
    let _ = (&mut stream).take(LINE_BYTES as u64).read_to_end(&mut input).await;
    let reason = match serde_json::from_slice(&input) {
        Ok(input) => objection(&shared, &input).await,
        Err(error) => Some(format!("Longleash couldn't read this call, to apply the user's rules: {error}")),
    };
    if let Some(reason) = reason {
        let decision =
            json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason});
        let _ = stream.write_all(json!({"hookSpecificOutput": decision}).to_string().as_bytes()).await;
    }
}

fn call(input: &Value) -> Value {
    let (id, command, cwd) = (&input["tool_use_id"], text(&input["tool_input"]["command"]), &input["cwd"]);
    match input["tool_name"] == "apply_patch" {
        true => diffs::call(id, &diffs::changes_in_patch(command, text(cwd).as_ref())),
        false => command_call(id, command, cwd),
    }
}

/// Why the call must not run, if it must not.
async fn objection(shared: &Shared, input: &Value) -> Option<String> {
    let call = call(input);
    match shared.desk.screen(call.clone()).await {
        Screening::Pass => None,
        Screening::Deny(reason) => Some(reason),
        // A hook can't make Codex ask, so we open the dialog ourselves.
        Screening::Ask => {
            let (answer, answered) = oneshot::channel();
            shared.tell_front(Input::Confirm { call, turn: input["turn_id"].clone(), answer });
            (answered.await != Ok(true)).then(|| "The user didn't allow this.".into())
        }
    }
}
