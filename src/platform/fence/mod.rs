//! Having the operating system confine a program: bubblewrap on Linux, and Seatbelt on macOS.

mod bubblewrap;
mod channel;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use channel::{InnerEnd, OuterEnd};
use rustix::io::{FdFlags, fcntl_setfd};
use serde::{Deserialize, Serialize};

use super::ProcessIdentity;
use crate::base::refusal::Fault;

/// Whether a fence has a file tree and a loopback of its own. Seatbelt can only forbid things, so on macOS it doesn't.
pub const HAS_NAMESPACES: bool = cfg!(target_os = "linux");

/// The lowest port that can be opened in a fence. In its own loopback, nothing has the privilege to listen below this.
pub const LOWEST_PORT: u16 = if HAS_NAMESPACES { 1024 } else { 1 };

/// The system's own programs, libraries and settings.
pub const SYSTEM_FOLDERS: &str = match HAS_NAMESPACES {
    true => {
        "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /snap /nix/store /gnu/store /run/current-system \
         /home/linuxbrew/.linuxbrew /var/lib/alternatives /var/lib/ca-certificates /var/cache/fontconfig"
    }
    false => {
        "/usr /bin /sbin /etc /opt /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library \
         /Applications /nix/store /run/current-system /var/select /var/db/timezone /var/db/xcode_select_link"
    }
};

/// The keys and the data of services that lie inside [`SYSTEM_FOLDERS`].
pub const SYSTEM_SECRETS: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private \
    /usr/local/var /opt/homebrew/var /home/linuxbrew/.linuxbrew/var /Library/Keychains";

/// What a fenced program can do with a path, and with everything below it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    /// The real folder is hidden. On Linux an empty one takes its place, which lasts as long as the fence.
    Scratch,
    Read,
    Write,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    pub path: PathBuf,
    pub access: Access,
    /// What appears at `path`, if not the path itself. This needs [`HAS_NAMESPACES`].
    pub source: Option<PathBuf>,
}

/// The files as a fenced program sees them. Whatever it doesn't name is hidden.
#[derive(Debug, Default)]
pub struct View {
    /// Real paths, each after the folders that contain it. The deepest one that contains a file decides.
    pub mounts: Vec<Mount>,
    /// The symbolic links, each with its target, that lead to a mount from a hidden folder.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl View {
    /// `real` must have no symbolic link in it.
    pub fn access(&self, real: &Path) -> Access {
        self.mounts.iter().rfind(|mount| real.starts_with(&mount.path)).map_or(Access::Hidden, |mount| mount.access)
    }
}

/// A command that confines the program whose words are appended to it. `path` is where to look for bubblewrap.
/// Without [`HAS_NAMESPACES`], `ports` are the only ones of the computer's loopback that the program can reach.
pub fn confining(view: &View, ports: &[u16], path: &OsStr) -> Result<Command, Fault> {
    if HAS_NAMESPACES { bubblewrap::command(view, path) } else { Ok(seatbelt::command(view, ports)) }
}

/// The cause and the fix, given what a command from [`confining`] printed as it failed.
pub fn explain_failure(stderr: &str) -> Fault {
    if HAS_NAMESPACES { bubblewrap::explain_failure(stderr) } else { seatbelt::explain_failure(stderr) }
}

/// Has `command` inherit `descriptor`, and appends its number to the arguments.
#[allow(unsafe_code)]
fn pass(command: &mut Command, descriptor: OwnedFd) {
    command.arg(descriptor.as_raw_fd().to_string());
    // SAFETY: `fcntl` is one system call. It takes no lock and allocates nothing, so it may run after `fork`.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&descriptor, FdFlags::empty())?)) };
}

/// Whether this process could send that one a signal.
pub fn can_signal(process: ProcessIdentity) -> bool {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(process.pid.cast_signed()), None).is_ok()
        && super::identify(process.pid).is_some_and(|found| found.is(process))
}
