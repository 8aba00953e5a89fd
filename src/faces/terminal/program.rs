//! The life of the agent's program in the terminal: its size, Ctrl-Z, signals and its exit.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::task::spawn_blocking;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::agent::terminal::{Desk, Ending};
use crate::platform::Signal;
use crate::platform::pty::{ProgramState, Pty, Signals};

/// The time in which the daemon is told of a suspension, before this process stops too.
const LAST_WORDS: Duration = Duration::from_millis(30);

/// Runs the program until it exits. It is ended once `stopping` is cancelled.
pub async fn run(
    desk: &Desk,
    command: &Command,
    own_program: &Path,
    stopping: &CancellationToken,
) -> Result<(u8, Ending)> {
    let (console, mut signals) = (&desk.console, Signals::ending_and(Signal::SIGWINCH)?);
    let pty = console.open(command, own_program).context("Can't open a terminal for the agent")?;
    let wait = || {
        let console = console.clone();
        spawn_blocking(move || console.pty().map(Pty::wait))
    };
    let (mut waiting, mut ending, mut is_stopping) = (wait(), Ending::Quit, false);
    let status = loop {
        tokio::select! {
            biased;
            signal = signals.next() => match signal {
                Signal::SIGWINCH => console.resize(),
                signal => {
                    ending = Ending::Cut;
                    pty.signal(signal);
                }
            },
            state = &mut waiting => match state.ok().flatten() {
                Some(ProgramState::Suspended) => {
                    desk.set_suspended(true);
                    console.presence().send_replace(false);
                    sleep(LAST_WORDS).await;
                    console.suspend();
                    desk.set_suspended(false);
                    waiting = wait();
                }
                Some(ProgramState::Exited(status)) => break status,
                None => break 1,
            },
            () = stopping.cancelled(), if !is_stopping => {
                is_stopping = true;
                pty.signal(Signal::SIGTERM);
            }
        }
    };
    console.close();
    if is_stopping {
        console.reset_modes();
    }
    Ok((status, if status == 0 { ending } else { Ending::Cut }))
}
