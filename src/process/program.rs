//! Finding an agent's program, or exactly why it can't run.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::base::paths::expand_home;
use crate::base::refusal::Fault;
use crate::base::text::shell_line;
use crate::platform::{candidates, is_executable, on_path};

/// Resolves `command` to an executable file. `table` is the table of config.toml that names it, for error messages.
pub fn find_program(table: &str, command: &str, path: &OsStr, cwd: &Path) -> Result<PathBuf, Fault> {
    let setting = format!("`command` under [{table}] in config.toml");
    let file = match command.contains('/') {
        true => Some(cwd.join(expand_home(command))),
        false => on_path(command, path).or_else(|| candidates(command, path).find(|file| file.is_file())),
    };
    let Some(file) = file.filter(|file| file.exists()) else {
        let (detail, fix) = if command.contains(" -") || command.contains(' ') && !command.contains('/') {
            let fix = format!("Leave only the program in {setting}, and put its arguments in `args`.");
            (format!("there is no program `{command}`"), fix)
        } else if command.contains('/') {
            (format!("`{command}` does not exist"), format!("Correct {setting}."))
        } else {
            let fix = format!("Install it, or set {setting} to its full path.");
            (format!("`{command}` is not on the daemon's PATH ({})", path.display()), fix)
        };
        return Err(Fault::new(detail, fix));
    };
    let name = file.to_string_lossy();
    if !is_executable(&file) {
        let fix = if file.is_dir() {
            format!("Correct {setting}.")
        } else {
            format!("Run `{}`.", shell_line(["chmod", "+x", &name]))
        };
        return Err(Fault::new(format!("`{name}` is not executable"), fix));
    }
    match missing_interpreter(&file, path) {
        None => Ok(file),
        Some(interpreter) if interpreter.ends_with('\r') => Err(Fault::new(
            format!("`{name}` has Windows line ends, so its interpreter is not found"),
            format!("Run `{}`.", shell_line(["perl", "-pi", "-e", r"s/\r$//", &name])),
        )),
        Some(interpreter) => Err(Fault::new(
            format!("`{name}` needs the interpreter `{interpreter}`, which is missing (PATH is {})", path.display()),
            format!("Install `{interpreter}`, or correct the first line of `{name}`."),
        )),
    }
}

fn missing_interpreter(script: &Path, path: &OsStr) -> Option<String> {
    let mut start = Vec::new();
    std::fs::File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let mut words = start.strip_prefix("#!")?.split('\n').next()?.split([' ', '\t']).filter(|word| !word.is_empty());
    let first = words.next()?;
    if !is_executable(Path::new(first)) {
        return Some(first.to_owned());
    }
    let named = words.next().filter(|word| first.ends_with("/env") && !word.starts_with('-') && !word.contains('='))?;
    on_path(named, path).is_none().then(|| named.to_owned())
}
