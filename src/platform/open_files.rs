//! The limit on open files: raised for this process, and put back for the programs that it starts.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use nix::sys::resource::Resource::RLIMIT_NOFILE;
use nix::sys::resource::{getrlimit, setrlimit};

/// The soft and the hard limit that this process started with. It is set only once the soft limit has been raised.
static ORIGINAL: OnceLock<(u64, u64)> = OnceLock::new();

/// Raises the limit towards `wanted`, as far as the system allows, and returns the resulting limit.
pub fn allow_open_files(wanted: u64) -> io::Result<u64> {
    let (soft, hard) = getrlimit(RLIMIT_NOFILE)?;
    let raised = wanted.min(hard);
    if raised <= soft || setrlimit(RLIMIT_NOFILE, raised, hard).is_err() {
        return Ok(soft);
    }
    ORIGINAL.get_or_init(|| (soft, hard));
    Ok(raised)
}

/// Gives the program the limit that it would have in the user's terminal. A program that uses `select` breaks on a
/// descriptor above 1023, and relies on the usual limit to prevent that.
#[allow(unsafe_code)]
pub fn restore_file_limit(command: &mut Command) -> &mut Command {
    let Some(&(soft, hard)) = ORIGINAL.get() else { return command };
    // SAFETY: `setrlimit` is one system call. It takes no lock and allocates nothing, so it may run after `fork`.
    unsafe { command.pre_exec(move || Ok(setrlimit(RLIMIT_NOFILE, soft, hard)?)) }
}
