//! The first process of the pseudo-terminal, which does a shell's job control for the one program in it.
//!
//! The system ignores Ctrl-Z for a program whose parent is in another process session. So the program can't be the
//! first process itself.

use std::ffi::OsString;
use std::io::{self, stdin};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg, raise};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, tcsetpgrp};
use tokio::time::sleep;

use super::{Signals, shell_status};

/// How long the program may take to save its work once its terminal has closed, or it has been told to end.
const GRACE: Duration = Duration::from_secs(5);

/// Runs the program, passes signals on to it, and stops whenever it does. Returns its exit status.
pub async fn lead(program: &OsString, args: &[OsString]) -> io::Result<u8> {
    rustix::process::ioctl_tiocsctty(stdin())?;
    let mut signals = Signals::ending_and(Signal::SIGCHLD)?;
    let job = Pid::from_raw(Command::new(program).args(args).process_group(0).spawn()?.id().cast_signed());
    // This fails if the program has already exited.
    let _ = tcsetpgrp(stdin(), job);
    let send = move |signal| _ = killpg(job, signal);
    loop {
        match signals.next().await {
            Signal::SIGCHLD => match waitpid(job, Some(WaitPidFlag::WUNTRACED | WaitPidFlag::WNOHANG))? {
                // It used the terminal in the moment before it was put in the foreground.
                WaitStatus::Stopped(_, Signal::SIGTTIN | Signal::SIGTTOU) => send(Signal::SIGCONT),
                WaitStatus::Stopped(..) => {
                    raise(Signal::SIGSTOP)?;
                    send(Signal::SIGCONT);
                }
                status => {
                    if let Some(status) = shell_status(status) {
                        return Ok(status);
                    }
                }
            },
            signal @ (Signal::SIGHUP | Signal::SIGTERM) => {
                send(signal);
                tokio::spawn(async move {
                    sleep(GRACE).await;
                    send(Signal::SIGKILL);
                });
            }
            signal => send(signal),
        }
    }
}
