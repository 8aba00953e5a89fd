//! Reading and writing for an agent, inside one folder.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use tokio::task::block_in_place;

use crate::base::limits::MIB;
use crate::base::paths::real_path;
use crate::fence::Fence;
use crate::platform;
use crate::process::input_file;
use crate::rpc::wire::{NOT_FOUND, RequestError};

const READ_BYTES: u64 = 16 * MIB as u64;

/// Resolves `..` and symbolic links in `path`, and fails unless the result is inside `root`. The file need not exist.
pub fn inside(root: &Path, path: &Path) -> Result<PathBuf, RequestError> {
    real_path(path).filter(|real| real.starts_with(root)).ok_or_else(|| {
        RequestError::invalid_params(format!("{} is not an absolute path inside {}.", path.display(), root.display()))
    })
}

/// Reads `limit` lines, starting at line `first`, which counts from 1.
pub fn read(
    fence: Option<&Fence>,
    path: &Path,
    first: Option<u32>,
    limit: Option<u32>,
) -> Result<String, RequestError> {
    let file = path.metadata().map_err(|error| RequestError::new(NOT_FOUND, format!("{}: {error}", path.display())))?;
    if !file.is_file() || file.len() > READ_BYTES {
        let message = format!("{} is not a regular file of at most {} MiB.", path.display(), READ_BYTES >> 20);
        return Err(RequestError::internal(message));
    }
    let text = match fence {
        Some(fence) => in_fence(fence, &format!(r#"test -f "$0" && head -c {READ_BYTES} "$0""#), path, ""),
        None => fs::read_to_string(path),
    };
    let text = text.map_err(|error| RequestError::internal(format!("{}: {error}", path.display())))?;
    let skipped = first.unwrap_or(1).saturating_sub(1) as usize;
    Ok(text.split_inclusive('\n').skip(skipped).take(limit.unwrap_or(u32::MAX) as usize).collect())
}

pub fn write(fence: Option<&Fence>, path: &Path, content: &str) -> Result<(), RequestError> {
    // Opening a named pipe would wait for ever.
    if path.metadata().is_ok_and(|file| !file.is_file()) {
        return Err(RequestError::internal(format!("{} is not a regular file.", path.display())));
    }
    let written = match fence {
        Some(fence) => in_fence(fence, r#"mkdir -p "${0%/*}" && cat > "$0""#, path, content).map(drop),
        None => path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content)),
    };
    written.map_err(|error| RequestError::internal(format!("{}: {error}", path.display())))
}

/// Runs `script` on `path`, and returns what it printed. If we opened the file from outside, the agent could swap a
/// folder for a link just after we had checked the path.
fn in_fence(fence: &Fence, script: &str, path: &Path, input: &str) -> io::Result<String> {
    let (mut shell, stdin) = (Command::new("/bin/sh"), input_file(input)?);
    shell.args(["-c", script]).arg(path);
    let (mut command, _enclosure) = fence.enclose(&shell).map_err(io::Error::other)?;
    let ran = block_in_place(move || platform::detach(&mut command).stdin(stdin).output())?;
    match ran.status.success() {
        true => String::from_utf8(ran.stdout).map_err(io::Error::other),
        false => Err(io::Error::other(String::from_utf8_lossy(&ran.stderr).trim())),
    }
}
