//! Where other programs are, and where they keep their settings. `user` is the home folder.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::base::paths::folder_from;

pub const SHELL: &str = "/bin/sh";

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The first executable of that name. Relative entries of `path` are skipped, as they could find a project's file.
pub fn on_path(name: &str, path: &OsStr) -> Option<PathBuf> {
    candidates(name, path).find(|file| is_executable(file))
}

pub fn candidates<'a>(name: &'a str, path: &'a OsStr) -> impl Iterator<Item = PathBuf> + 'a {
    std::env::split_paths(path).filter(|folder| folder.is_absolute()).map(move |folder| folder.join(name))
}

/// On macOS, the executable inside the application bundle of that name.
pub fn in_applications(name: &str) -> Option<PathBuf> {
    let app = name[..1].to_uppercase() + &name[1..];
    Some(PathBuf::from(format!("/Applications/{app}.app/Contents/MacOS/{app}"))).filter(|path| is_executable(path))
}

/// Whether the browser may be a Snap, as Ubuntu's is. A Snap reads only the home folder, and nothing hidden in it.
pub fn has_snaps(user: &Path) -> bool {
    user.join("snap").is_dir()
}

/// Where a desktop program keeps its settings.
pub fn desktop_config_folder(user: &Path) -> PathBuf {
    match cfg!(target_os = "macos") {
        true => user.join("Library/Application Support"),
        false => folder_from("XDG_CONFIG_HOME", user.join(".config")),
    }
}

pub fn zed_settings(user: &Path) -> PathBuf {
    if cfg!(target_os = "macos") { user.join(".config") } else { desktop_config_folder(user) }.join("zed/settings.json")
}

pub fn vscode_servers(user: &Path) -> PathBuf {
    desktop_config_folder(user).join("Code/User/mcp.json")
}

pub fn cursor_servers(user: &Path) -> PathBuf {
    user.join(".cursor/mcp.json")
}

pub fn codex_settings(user: &Path) -> PathBuf {
    folder_from("CODEX_HOME", user.join(".codex")).join("config.toml")
}
