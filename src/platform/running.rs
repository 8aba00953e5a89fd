//! Finding the running copies of a program, and the files that they have locked.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, UpdateKind};

use super::processes::{ProcessIdentity, identity, read};

pub struct RunningProgram {
    pub identity: ProcessIdentity,
    /// The program and its arguments.
    pub words: Vec<String>,
    /// Another user's process doesn't show it.
    pub cwd: Option<PathBuf>,
}

/// Every live process, except those that Longleash has started, directly or not.
pub fn programs_outside_longleash() -> Vec<RunningProgram> {
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_cwd(UpdateKind::Always);
    let all = read(ProcessesToUpdate::All, details, |process| {
        let words = process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let program = RunningProgram { identity: identity(process), words, cwd: process.cwd().map(Into::into) };
        (program, (process.parent().map(sysinfo::Pid::as_u32), process.name().to_owned()))
    });
    let (programs, tree): (Vec<_>, HashMap<_, _>) =
        all.into_iter().map(|(it, node)| (it.identity.pid, it, node)).map(|(pid, it, node)| (it, (pid, node))).unzip();
    let own_name = tree.get(&std::process::id()).map(|(_, name)| name);
    let is_ours = |pid: u32| {
        let line = std::iter::successors(tree.get(&pid), |(parent, _)| tree.get(parent.as_ref()?));
        line.take(tree.len()).any(|(_, name)| name == "longleash" || Some(name) == own_name)
    };
    programs.into_iter().filter(|program| !is_ours(program.identity.pid)).collect()
}

/// Whether some process has an exclusive `flock` on the file.
pub fn is_locked(path: &Path) -> bool {
    path.is_file() && File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
