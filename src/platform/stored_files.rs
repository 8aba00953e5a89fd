//! Opening a file that someone else chose.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::fcntl::{OFlag, openat};
use nix::libc::{O_NOCTTY, O_NOFOLLOW, O_NONBLOCK};
use nix::sys::stat::Mode;

/// Their files look regular, but reading one can wait forever, or give away the memory and open files of a process.
const KERNEL_FOLDERS: [&str; 3] = ["/dev/fd", "/proc", "/sys"];

/// Opens the canonical `path` for reading, and never waits. Returns `None` unless it is a regular file on a disk.
pub fn open_stored_file(path: &Path) -> io::Result<Option<File>> {
    if KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
        return Ok(None);
    }
    // A link or a pipe may have taken the file's place since the caller looked at it.
    let file = OpenOptions::new().read(true).custom_flags(O_NONBLOCK | O_NOFOLLOW | O_NOCTTY).open(path)?;
    Ok(file.metadata()?.is_file().then_some(file))
}

/// Like [`open_stored_file`], but follows no link anywhere between the folder `top` and the file `name` below it.
pub fn open_file_below(top: &Path, name: &Path) -> io::Result<Option<File>> {
    let flags = OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_NOFOLLOW | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let mut file = File::open(top)?;
    for part in name {
        file = File::from(openat(&file, part, flags, Mode::empty())?);
    }
    Ok(file.metadata()?.is_file().then_some(file))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_kernels_files_are_not_even_looked_for() {
        assert!(matches!(super::open_stored_file("/proc/none/environ".as_ref()), Ok(None)));
    }
}
