//! Messages for whoever runs the daemon, and keeping `daemon.log` small, however long one daemon runs.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::base::limits::{LOG_BYTES, LOG_MESSAGE_CHARS};
use crate::base::text::{clip, printable};

static BOUNDED: Mutex<Option<Bounded>> = Mutex::new(None);

struct Bounded {
    file: File,
    older: PathBuf,
}

/// From now on, this process's messages and panics go to the file at `path`.
pub fn take_over(path: &Path) -> io::Result<()> {
    let file = File::options().read(true).append(true).open(path)?;
    *BOUNDED.lock() = Some(Bounded { file, older: path.with_added_extension("1") });
    std::panic::set_hook(Box::new(|panic| log(panic)));
    Ok(())
}

/// A line for whoever runs the daemon, in the file or else on stderr. Unlike `eprintln!`, it survives a closed terminal.
pub fn log(message: impl std::fmt::Display) {
    let message = printable(&message.to_string());
    let _ = match &mut *BOUNDED.lock() {
        Some(bounded) => bounded.append(&(clip(&message, LOG_MESSAGE_CHARS) + "\n")),
        None => writeln!(io::stderr(), "{message}"),
    };
}

impl Bounded {
    fn append(&mut self, line: &str) -> io::Result<()> {
        let size = self.file.metadata()?.len();
        if size + line.len() as u64 > LOG_BYTES {
            // On a full disk the older lines are lost, and the bound holds.
            let _ = self.set_aside(size);
            // Not a rename: stderr is this very file, for the daemon that a restart makes of us too.
            self.file.set_len(0)?;
        }
        self.file.write_all(line.as_bytes())
    }

    fn set_aside(&mut self, size: u64) -> io::Result<()> {
        let mut older = tempfile::NamedTempFile::new_in(self.older.with_file_name(""))?;
        self.file.seek(SeekFrom::Start(size.saturating_sub(LOG_BYTES)))?;
        io::copy(&mut (&self.file).take(LOG_BYTES), &mut older)?;
        older.persist(&self.older)?;
        Ok(())
    }
}
