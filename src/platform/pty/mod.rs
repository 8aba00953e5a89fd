//! Running a program under a pseudo-terminal that stands in for the user's own.

mod leader;

use std::fs::File;
use std::io::{self, stdin};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Command;

pub use leader::lead;
use nix::errno::Errno;
use nix::sys::select::{FdSet, select};
use nix::sys::signal::{Signal, kill};
use nix::sys::time::TimeVal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};
use tokio::signal::unix::{self, SignalKind};

/// The hidden command that runs [`lead`].
const LEADER_COMMAND: &str = "lead-terminal";

pub struct Pty {
    /// What is written here is typed to the program, and what is read is its output.
    pub master: File,
    leader: Pid,
    /// The settings of the user's terminal before we changed them.
    cooked: Termios,
}

pub enum ProgramState {
    Suspended,
    /// The status is the one that a shell would show.
    Exited(u8),
}

impl Pty {
    /// `command` must have all of its environment set. The new terminal has the size and the settings of the user's.
    pub fn spawn(command: &Command, own_program: &Path) -> io::Result<Self> {
        let (cooked, pty) = (tcgetattr(stdin())?, nix::pty::openpty(None, None)?);
        [&pty.master, &pty.slave].into_iter().try_for_each(|end| fcntl_setfd(end, FdFlags::CLOEXEC))?;
        tcsetattr(&pty.slave, OptionalActions::Now, &cooked)?;
        tcsetwinsize(&pty.slave, tcgetwinsize(stdin())?)?;
        let mut leader = Command::new(own_program);
        leader.args([LEADER_COMMAND, "--"]).arg(command.get_program()).args(command.get_args());
        leader.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        leader.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
        leader.stdin(pty.slave.try_clone()?).stdout(pty.slave.try_clone()?);
        // With `2> FILE`, the program's errors go to that file.
        if io::IsTerminal::is_terminal(&io::stderr()) {
            leader.stderr(pty.slave);
        }
        let leader = Pid::from_raw(super::detach(&mut leader).spawn()?.id().cast_signed());
        Ok(Self { master: pty.master.into(), leader, cooked })
    }

    /// Makes the user's terminal pass every byte on unchanged, so that only the program's terminal interprets any.
    pub fn take_terminal(&self) {
        let mut raw = self.cooked.clone();
        raw.make_raw();
        let _ = tcsetattr(stdin(), OptionalActions::Now, &raw);
    }

    pub fn give_back_terminal(&self) {
        let _ = tcsetattr(stdin(), OptionalActions::Now, &self.cooked);
    }

    /// Gives the program's terminal the size of the user's. Returns the rows and the columns.
    pub fn copy_size(&self) -> io::Result<(u16, u16)> {
        let size = tcgetwinsize(stdin())?;
        tcsetwinsize(&self.master, size)?;
        Ok((size.ws_row, size.ws_col))
    }

    /// Blocks until the program is suspended or has exited.
    pub fn wait(&self) -> ProgramState {
        loop {
            match waitpid(self.leader, Some(WaitPidFlag::WUNTRACED)) {
                Ok(WaitStatus::Stopped(..)) => return ProgramState::Suspended,
                Err(Errno::EINTR) => {}
                other => return ProgramState::Exited(other.ok().and_then(shell_status).unwrap_or(1)),
            }
        }
    }

    /// Suspends our own job, so that the shell shows its prompt. Returns after `fg`, with the program running again.
    pub fn suspend(&self) {
        self.give_back_terminal();
        super::suspend_job();
        self.take_terminal();
        let _ = self.copy_size();
        self.signal(Signal::SIGCONT);
    }

    /// The leader passes it on. Don't call this once the program has exited, as the process id may then be another's.
    pub fn signal(&self, signal: Signal) {
        let _ = kill(self.leader, signal);
    }
}

/// Whether a read would not block. With `waits`, it blocks until then. macOS can't `poll` a terminal.
pub fn is_readable(file: impl AsFd, waits: bool) -> bool {
    loop {
        let (mut files, mut now) = (FdSet::new(), TimeVal::new(0, 0));
        files.insert(file.as_fd());
        match select(None, &mut files, None, None, (!waits).then_some(&mut now)) {
            Err(Errno::EINTR) => {}
            outcome => return outcome.is_ok_and(|count| count > 0),
        }
    }
}

/// An unbuffered handle on stdin or stdout.
pub fn unbuffered(stream: impl AsFd) -> io::Result<File> {
    // An earlier program may have left the terminal non-blocking, and a write would then fail when it is full.
    rustix::io::ioctl_fionbio(&stream, false)?;
    stream.as_fd().try_clone_to_owned().map(File::from)
}

/// The signals that end a program, and one more. Once this exists, none of them ends this process.
pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    pub fn ending_and(other: Signal) -> io::Result<Self> {
        let listen = |signal: Signal| Ok((signal, unix::signal(SignalKind::from_raw(signal as i32))?));
        let all = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, other];
        all.into_iter().map(listen).collect::<io::Result<_>>().map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            let arrived =
                self.0.iter_mut().find_map(|(signal, it)| it.poll_recv(context).is_ready().then_some(*signal));
            arrived.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        })
        .await
    }
}

fn shell_status(status: WaitStatus) -> Option<u8> {
    match status {
        WaitStatus::Exited(_, code) => u8::try_from(code).ok(),
        WaitStatus::Signaled(_, signal, _) => Some(128 + signal as u8),
        _ => None,
    }
}
