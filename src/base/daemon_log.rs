//! The daemon's diagnostic messages. `daemon.log` is rotated, so it stays small however long the daemon runs.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::base::limits::{LOG_BYTES, LOG_MESSAGE_CHARS};
use crate::base::text::{clip, printable};

static LOG_FILE: Mutex<Option<LogFile>> = Mutex::new(None);

struct LogFile {
    file: File,
    older: PathBuf,
}

/// Sends this process's later messages and panics to the file at `path`.
pub fn redirect_to_file(path: &Path) -> io::Result<()> {
    let file = File::options().read(true).append(true).open(path)?;
    *LOG_FILE.lock() = Some(LogFile { file, older: path.with_added_extension("1") });
    std::panic::set_hook(Box::new(|panic| log(panic)));
    Ok(())
}

/// Writes a line to the log file, or else to stderr. Unlike `eprintln!`, it doesn't panic if the terminal is closed.
pub fn log(message: impl std::fmt::Display) {
    let message = printable(&message.to_string());
    let _ = match &mut *LOG_FILE.lock() {
        Some(file) => file.append(&(clip(&message, LOG_MESSAGE_CHARS) + "\n")),
        None => writeln!(io::stderr(), "{message}"),
    };
}

impl LogFile {
    fn append(&mut self, line: &str) -> io::Result<()> {
        let size = self.file.metadata()?.len();
        if size + line.len() as u64 > LOG_BYTES {
            // If the disk is full, losing the older lines is better than exceeding the size limit.
            let _ = self.copy_to_older(size);
            // The file is truncated rather than renamed because it is also stderr, which a restart inherits.
            self.file.set_len(0)?;
        }
        self.file.write_all(line.as_bytes())
    }

    fn copy_to_older(&mut self, size: u64) -> io::Result<()> {
        let mut older = tempfile::NamedTempFile::new_in(self.older.with_file_name(""))?;
        self.file.seek(SeekFrom::Start(size.saturating_sub(LOG_BYTES)))?;
        io::copy(&mut (&self.file).take(LOG_BYTES), &mut older)?;
        older.persist(&self.older)?;
        Ok(())
    }
}
