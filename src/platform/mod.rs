//! Everything that depends on the operating system: Linux and macOS.

pub mod fence;
mod local_time;
mod login_shell;
mod open_files;
mod own_program;
mod permissions;
pub mod power;
mod processes;
mod programs;
pub mod pty;
mod running;
pub mod service;
mod sockets;
mod stamp;
mod stored_files;
mod tool;

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};

pub use local_time::{from_local_time, local_time, local_zone};
pub use login_shell::{FROM_DESKTOP, login_environment, login_path, user_path};
pub use open_files::{allow_open_files, restore_file_limit};
pub use own_program::own_program;
pub use permissions::{Permissions, make_link, unlock_folders, write_stamp};
pub use processes::{
    ProcessIdentity, ProcessInfo, Signal, command_line, end_group, identify, inherited, kill_group, processes, reap,
    signal,
};
pub use programs::*;
pub use running::{RunningProgram, is_locked, programs_outside_longleash};
pub use sockets::*;
pub use stamp::FileStamp;
pub use stored_files::{open_file_below, open_stored_file};
pub use tokio::net::unix::pipe::Receiver as Pipe;
use tokio::signal::unix::{self, SignalKind};

/// Makes a folder, and its parents, that only this user can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A new folder in `parent` that only this user can enter. It is removed when it is dropped.
pub fn private_temporary_folder(parent: &Path) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("longleash-").permissions(PermissionsExt::from_mode(0o700)).tempdir_in(parent)
}

/// Opens a file for appending. A new one can be read by this user alone.
pub fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

/// Gives a helper such as git the `PATH` and the limit on open files that it would have in the user's terminal.
pub async fn use_terminal_environment(command: &mut Command) -> &mut Command {
    restore_file_limit(command).env("PATH", login_shell::helper_path().await)
}

/// Starts the child in a new process session, out of reach of terminal signals, with the original limit on open files.
#[allow(unsafe_code)]
pub fn detach(command: &mut Command) -> &mut Command {
    // SAFETY: `setsid` is one system call. It takes no lock and allocates nothing, so it may run after `fork`.
    unsafe { restore_file_limit(command).pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) }
}

/// Sends the command's stdout and stderr to one pipe, and returns the end to read from.
pub fn merge_output(command: &mut Command) -> io::Result<Pipe> {
    let (reader, writer) = io::pipe()?;
    command.stdout(writer.try_clone()?).stderr(writer);
    Pipe::from_owned_fd(reader.into())
}

/// The name of the signal that ended a process, if one did.
pub fn ending_signal(status: ExitStatus) -> Option<&'static str> {
    Signal::try_from(status.signal()?).ok().map(Signal::as_str)
}

/// Converts a path that a program printed, which need not be UTF-8.
pub fn path_of(bytes: &[u8]) -> std::path::PathBuf {
    std::ffi::OsStr::from_bytes(bytes).into()
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755))
}

/// Whether `folder`, which must be a canonical path, is the user's home folder or one of its ancestors.
pub fn is_home_or_above(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    folder.parent().is_none() || home.is_some_and(|home| home.starts_with(folder))
}

/// This system and architecture as the ACP registry spells them, such as `linux-x86_64`.
pub fn target() -> String {
    format!("{}-{}", if cfg!(target_os = "macos") { "darwin" } else { "linux" }, std::env::consts::ARCH)
}

/// Turns this process into `command`. Returns only if that fails.
pub fn replace_process(command: &mut Command) -> io::Error {
    restore_file_limit(command).exec()
}

/// Resolves on Ctrl-C or SIGTERM. From this call on, a closed terminal no longer ends the process.
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    drop(unix::signal(SignalKind::hangup())?);
    let mut interrupt = unix::signal(SignalKind::interrupt())?;
    let mut terminate = unix::signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

pub fn computer_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn stdin_is_piped() -> bool {
    Path::new("/dev/stdin").metadata().is_ok_and(|stdin| stdin.is_file() || stdin.file_type().is_fifo())
}

pub fn is_stderr(path: &Path) -> bool {
    let identity = |file: io::Result<std::fs::Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
    let stderr = identity(io::stderr().as_fd().try_clone_to_owned().and_then(|stderr| File::from(stderr).metadata()));
    stderr.is_some() && stderr == identity(path.metadata())
}

pub fn terminal_width() -> usize {
    terminal_size::terminal_size().map_or(80, |(width, _)| width.0.into())
}

/// Stops our job as Ctrl-Z would, and returns only after `fg`.
pub fn suspend_job() {
    use nix::sys::signal::{SigSet, killpg, raise};
    // Another thread may take the job's signal late. This thread's own stops it as soon as it is unblocked, and is
    // discarded if the job has been stopped and continued by then.
    let stop = SigSet::from(Signal::SIGTSTP);
    let _ = stop.thread_block().and_then(|()| raise(Signal::SIGTSTP));
    let _ = killpg(nix::unistd::getpgrp(), Signal::SIGTSTP);
    let _ = stop.thread_unblock();
}

/// Whether a graphical browser can be opened. Without a desktop, Linux would start a text browser in the terminal.
pub fn has_desktop() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(target_os = "macos") || ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER"].into_iter().any(is_set)
}

/// Whether this process is a background job of its shell.
pub fn is_in_background() -> bool {
    nix::unistd::tcgetpgrp(io::stdin()).is_ok_and(|foreground| foreground != nix::unistd::getpgrp())
}
