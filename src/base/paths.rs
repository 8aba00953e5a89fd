//! Expanding, resolving and normalizing paths.

use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// Replaces a leading `~` with the user's home folder.
pub fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// Resolves `..` and symbolic links in an absolute path. The end of the path need not exist, if it has no `..`.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    // No system accepts a longer path, and checking each of its ancestors would cost a system call.
    if path.as_os_str().len() > 4096 {
        return None;
    }
    // A dangling link counts as existing here, so that `canonicalize` rejects it below.
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok()?.components();
    let is_plain = path.is_absolute() && rest.clone().all(|part| matches!(part, Component::Normal(_)));
    is_plain.then_some(existing.canonicalize().ok()?.components().chain(rest).collect())
}

/// Normalizes a path to Unicode NFC for comparison, because macOS may store a Korean or accented name decomposed.
pub fn composed(path: &Path) -> PathBuf {
    path.to_str().map_or_else(|| path.to_owned(), |text| String::from_iter(text.nfc()).into())
}

/// The folder that an environment variable names, or else `default`.
pub fn folder_from(variable: &str, default: PathBuf) -> PathBuf {
    std::env::var_os(variable).filter(|folder| !folder.is_empty()).map_or(default, PathBuf::from)
}
