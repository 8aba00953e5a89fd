//! Opening a file that someone else chose.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::libc::{O_NOCTTY, O_NOFOLLOW, O_NONBLOCK};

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

#[cfg(test)]
mod tests {
    #[test]
    fn the_kernels_files_are_not_even_looked_for() {
        assert!(matches!(super::open_stored_file("/proc/none/environ".as_ref()), Ok(None)));
    }
}
