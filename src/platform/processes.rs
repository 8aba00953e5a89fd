//! The process table.

use std::ffi::OsString;

pub use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpgid, getsid};
use serde::{Deserialize, Serialize};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Identifies one process. The pid alone is not enough, because the system reuses pids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessIdentity {
    pub pid: u32,
    /// In seconds since 1970.
    pub started: u64,
}

impl ProcessIdentity {
    /// Start times may differ by a second: Linux derives them from the boot time, which moves as the clock is adjusted.
    pub fn is(self, other: Self) -> bool {
        self.pid == other.pid && self.started.abs_diff(other.started) <= 1
    }
}

#[derive(Clone, Debug)]
pub struct ProcessInfo {
    pub identity: ProcessIdentity,
    pub parent: Option<u32>,
    pub group: Option<u32>,
    /// The id of its process session, which is the pid of the session's leader.
    pub session: Option<u32>,
    pub name: String,
    /// Whether its environment contains the `mark` that was passed to [`processes`].
    pub marked: bool,
    /// Its environment is empty or can't be read. macOS hides that of Apple's own programs, such as `zsh` and `tail`.
    pub is_opaque: bool,
}

/// Every live process. `mark` is an environment entry, `NAME=value`.
pub fn processes(mark: &str) -> Vec<ProcessInfo> {
    let mark = OsString::from(mark);
    let all = read(ProcessesToUpdate::All, environment(), |process| ProcessInfo {
        identity: identity(process),
        parent: process.parent().map(sysinfo::Pid::as_u32),
        group: getpgid(Some(pid(identity(process)))).ok().map(|group| group.as_raw().cast_unsigned()),
        session: getsid(Some(pid(identity(process)))).ok().map(|session| session.as_raw().cast_unsigned()),
        name: process.name().to_string_lossy().into_owned(),
        marked: process.environ().contains(&mark),
        is_opaque: process.environ().is_empty(),
    });
    release_free_memory();
    all
}

/// Reading every process's environment takes megabytes on a busy computer, and glibc would keep them in each host.
#[allow(unsafe_code)]
fn release_free_memory() {
    // SAFETY: `malloc_trim` takes no pointer, and any thread may call it at any time.
    #[cfg(target_env = "gnu")]
    unsafe {
        nix::libc::malloc_trim(0);
    }
}

pub fn identify(pid: u32) -> Option<ProcessIdentity> {
    read(ProcessesToUpdate::Some(&[sysinfo::Pid::from_u32(pid)]), ProcessRefreshKind::nothing(), identity).pop()
}

/// A process's program and arguments. It is empty if the process has ended.
pub fn command_line(pid: u32) -> Vec<String> {
    let words = |process: &sysinfo::Process| process.cmd().iter().map(|it| it.to_string_lossy().into_owned()).collect();
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    read(ProcessesToUpdate::Some(&[sysinfo::Pid::from_u32(pid)]), details, words).pop().unwrap_or_default()
}

/// Reads a variable from this process or its nearest ancestor that has it. Some programs clear a child's environment.
pub fn inherited(name: &str) -> Option<String> {
    let (prefix, mut next) = (format!("{name}="), sysinfo::Pid::from_u32(std::process::id()));
    loop {
        let look = |process: &sysinfo::Process| {
            let value = process.environ().iter().find_map(|entry| entry.to_str()?.strip_prefix(&prefix));
            (value.map(str::to_owned), process.parent())
        };
        match read(ProcessesToUpdate::Some(&[next]), environment(), look).pop()? {
            (Some(value), _) => return Some(value),
            (None, parent) => next = parent.filter(|parent| *parent != next)?,
        }
    }
}

/// Sends a signal. Errors are ignored, because a process that has already exited needs none.
pub fn signal(process: ProcessIdentity, signal: Signal) {
    let _ = nix::sys::signal::kill(pid(process), signal);
}

/// Kills the group of a [detached](super::detach) child. The group must still have members, or its id may be reused.
pub fn kill_group(leader: u32) {
    let _ = nix::sys::signal::killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
}

/// Asks the group of a [detached](super::detach) child to end, and kills what is left of it after `grace`. The child
/// must not be waited for meanwhile, so that the group's id stays in use.
pub async fn end_group(leader: u32, grace: std::time::Duration) {
    let _ = nix::sys::signal::killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGTERM);
    tokio::time::sleep(grace).await;
    kill_group(leader);
}

/// Waits for a child to exit, so that it leaves no zombie. It may be a child from before this process was replaced by
/// `exec`. Returns at once if the process is no child of ours.
pub async fn reap(pid: u32) {
    while waitpid(Pid::from_raw(pid.cast_signed()), Some(WaitPidFlag::WNOHANG)) == Ok(WaitStatus::StillAlive) {
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    }
}

fn environment() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().with_environ(UpdateKind::Always)
}

pub(super) fn read<T>(
    which: ProcessesToUpdate,
    details: ProcessRefreshKind,
    view: impl Fn(&sysinfo::Process) -> T,
) -> Vec<T> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let _ = system.refresh_processes_specifics(which, true, details.without_tasks());
    system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie).map(view).collect()
}

pub(super) fn identity(process: &sysinfo::Process) -> ProcessIdentity {
    ProcessIdentity { pid: process.pid().as_u32(), started: process.start_time() }
}

fn pid(process: ProcessIdentity) -> Pid {
    Pid::from_raw(process.pid.cast_signed())
}
