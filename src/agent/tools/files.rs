//! Reading and writing for an agent, inside one folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::limits::MIB;
use crate::base::paths::real_path;
use crate::rpc::wire::{NOT_FOUND, RequestError};

const READ_BYTES: u64 = 16 * MIB as u64;

/// Resolves `..` and symbolic links in `path`, and fails unless the result is inside `root`. The file need not exist.
pub fn inside(root: &Path, path: &Path) -> Result<PathBuf, RequestError> {
    real_path(path).filter(|real| real.starts_with(root)).ok_or_else(|| {
        RequestError::invalid_params(format!("{} is not an absolute path inside {}.", path.display(), root.display()))
    })
}

/// Reads `limit` lines, starting at line `first`, which counts from 1.
pub fn read(path: &Path, first: Option<u32>, limit: Option<u32>) -> Result<String, RequestError> {
    let file = path.metadata().map_err(|error| RequestError::new(NOT_FOUND, format!("{}: {error}", path.display())))?;
    if !file.is_file() || file.len() > READ_BYTES {
        let message = format!("{} is not a regular file of at most {} MiB.", path.display(), READ_BYTES >> 20);
        return Err(RequestError::internal(message));
    }
    let text =
        fs::read_to_string(path).map_err(|error| RequestError::internal(format!("{}: {error}", path.display())))?;
    let skipped = first.unwrap_or(1).saturating_sub(1) as usize;
    Ok(text.split_inclusive('\n').skip(skipped).take(limit.unwrap_or(u32::MAX) as usize).collect())
}

pub fn write(path: &Path, content: &str) -> Result<(), RequestError> {
    // Opening a named pipe would wait for ever.
    if path.metadata().is_ok_and(|file| !file.is_file()) {
        return Err(RequestError::internal(format!("{} is not a regular file.", path.display())));
    }
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.map_err(|error| RequestError::internal(format!("{}: {error}", path.display())))
}
