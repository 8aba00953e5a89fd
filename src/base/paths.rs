//! Where a path that someone wrote leads.

use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// A path with its `~` filled in.
pub fn at_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// Where an absolute path leads once `..` and links are resolved. It need not exist yet.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    // Longer than any system takes, and each ancestor costs a system call.
    if path.as_os_str().len() > 4096 {
        return None;
    }
    // A dangling link exists, and fails to resolve.
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok()?.components();
    let is_plain = path.is_absolute() && rest.clone().all(|part| matches!(part, Component::Normal(_)));
    is_plain.then_some(existing.canonicalize().ok()?.components().chain(rest).collect())
}

/// A path in the form to compare it in. macOS may store a Korean or accented name in other code points than were typed.
pub fn composed(path: &Path) -> PathBuf {
    path.to_str().map_or_else(|| path.to_owned(), |text| String::from_iter(text.nfc()).into())
}

/// The folder that an environment variable names, or else `default`.
pub fn folder_from(variable: &str, default: PathBuf) -> PathBuf {
    std::env::var_os(variable).filter(|folder| !folder.is_empty()).map_or(default, PathBuf::from)
}
