//! The path by which this program can be started again, even after an upgrade.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, io};

static OWN_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// The first call's result is cached, and `main` makes that call at startup. After an upgrade has replaced the file,
/// Linux would report a path that doesn't exist.
pub fn own_program() -> io::Result<&'static Path> {
    if let Some(known) = OWN_PROGRAM.get() {
        return Ok(known);
    }
    let real = env::current_exe()?.canonicalize()?;
    // Homebrew and Nix put each version in a folder of its own and move a link, so only the link outlasts an upgrade.
    let on_path = super::on_path("longleash", &env::var_os("PATH").unwrap_or_default());
    let started_as = env::args_os().next().map(PathBuf::from).filter(|path| path.is_absolute());
    let is_link_to_us = |path: &PathBuf| *path != real && path.canonicalize().is_ok_and(|target| target == real);
    let link = on_path.into_iter().chain(started_as).find(is_link_to_us);
    Ok(OWN_PROGRAM.get_or_init(|| link.unwrap_or(real)))
}
