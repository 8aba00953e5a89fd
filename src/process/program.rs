//! Finding an agent's program, or exactly why it can't run.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::base::paths::expand_home;
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::base::text::shell_line;
use crate::platform::{candidates, is_executable, on_path};

/// Resolves `command` to an executable file. `table` is the table of config.toml that names it, for error messages.
pub fn find_program(table: &str, command: &str, path: &OsStr, cwd: &Path) -> Result<PathBuf, Fault> {
    let setting = phrase!(command_setting, "`command` under [{table}] in config.toml", table);
    let file = match command.contains('/') {
        true => Some(cwd.join(expand_home(command))),
        false => on_path(command, path).or_else(|| candidates(command, path).find(|file| file.is_file())),
    };
    let Some(file) = file.filter(|file| file.exists()) else {
        let (detail, fix) = if command.contains(" -") || command.contains(' ') && !command.contains('/') {
            let fix = phrase!(
                arguments_in_args,
                "Leave only the program in {setting}, and put its arguments in `args`.",
                setting
            );
            (phrase!(no_such_program, "there is no program `{command}`", command), fix)
        } else if command.contains('/') {
            (
                phrase!(program_does_not_exist, "`{command}` does not exist", command),
                phrase!(correct_setting, "Correct {setting}.", setting),
            )
        } else {
            let fix = phrase!(install_or_give_path, "Install it, or set {setting} to its full path.", setting);
            (
                phrase!(
                    not_on_path,
                    "`{command}` is not on the daemon's PATH ({path})",
                    command,
                    path = path.to_string_lossy()
                ),
                fix,
            )
        };
        return Err(Fault::new(detail, fix));
    };
    let name = file.to_string_lossy();
    if !is_executable(&file) {
        let fix = if file.is_dir() {
            phrase!(correct_setting, "Correct {setting}.", setting)
        } else {
            phrase!(run_command, "Run `{command}`.", command = shell_line(["chmod", "+x", &name]))
        };
        return Err(Fault::new(phrase!(not_executable, "`{name}` is not executable", name), fix));
    }
    match missing_interpreter(&file, path) {
        None => Ok(file),
        Some(interpreter) if interpreter.ends_with('\r') => Err(Fault::new(
            phrase!(windows_line_ends, "`{name}` has Windows line ends, so its interpreter is not found", name),
            phrase!(run_command, "Run `{command}`.", command = shell_line(["perl", "-pi", "-e", r"s/\r$//", &name])),
        )),
        Some(interpreter) => Err(Fault::new(
            phrase!(
                interpreter_missing,
                "`{name}` needs the interpreter `{interpreter}`, which is missing (PATH is {path})",
                name,
                interpreter,
                path = path.to_string_lossy()
            ),
            phrase!(
                install_interpreter,
                "Install `{interpreter}`, or correct the first line of `{name}`.",
                interpreter,
                name
            ),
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
