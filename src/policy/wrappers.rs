//! Commands that run other commands.

use super::is_among;

const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "dash", "ksh", "ash", "fish"];
const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
/// Programs that take options and then a command to run.
const WRAPPERS: &str = "arch builtin busybox caffeinate chronic command coproc doas env exec flock ionice nice \
    noglob nohup setsid stdbuf sudo time timeout watch xargs";
/// Variables that change how a program reports, and can't make it run or load anything else.
const HARMLESS_VARIABLES: &str = "CARGO_TERM_COLOR CI CLICOLOR CLICOLOR_FORCE DEBUG FORCE_COLOR \
    NODE_ENV NO_COLOR PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED RUST_BACKTRACE RUST_LOG TZ";
/// These are harmless only with this value. A pager is a program, and in some encodings a letter swallows a backslash.
const HARMLESS_ASSIGNMENTS: &str = "GIT_PAGER=cat PAGER=cat TERM=dumb LANG=C LANG=C.UTF-8 LANG=en_US.UTF-8 LC_ALL=C \
    LC_ALL=C.UTF-8 LC_ALL=en_US.UTF-8";
/// The limit on commands found inside one command, because each costs a copy of the remaining words.
const MAX_RUNS: usize = 64;

pub fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

pub fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

pub fn runs_others(word: &str) -> bool {
    let name = program(word);
    is_among(name, WRAPPERS) || SHELLS.contains(&name) || matches!(name, "eval" | "su" | "find" | "trap" | "alias")
}

/// Whether `word` is a shell keyword. The grammar parses a misplaced keyword as a command's name.
pub fn is_keyword(word: &str) -> bool {
    ["if", "then", "elif", "else", "fi", "do", "done", "case", "esac", "!", "}", "]]"].contains(&word)
}

/// The script of `bash -lc SCRIPT` and the like, if the shell and its flags are so plain that rules can ignore them.
pub fn plain_script(words: &[String]) -> Option<&str> {
    let [shell, flags @ .., script] = words else { return None };
    let (folder, name) = shell.rsplit_once('/').unwrap_or((SYSTEM_FOLDERS[0], shell));
    let is_plain = matches!(name, "sh" | "bash" | "zsh" | "dash")
        && SYSTEM_FOLDERS.contains(&folder)
        && matches!(flags.join(",").as_str(), "-c" | "-lc" | "-l,-c")
        && !script.starts_with(['-', '+']);
    is_plain.then_some(script)
}

/// The command after one leading `timeout 60`, `time`, `CI=1` or the like, which can't change what it runs.
pub fn without_harmless_prefix(words: &[String]) -> Option<&[String]> {
    let is_duration = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_digit()) && word.chars().all(|c| c.is_ascii_digit() || ".smh".contains(c))
    };
    let rest = match words {
        [first, rest @ ..] if first == "time" || is_harmless_assignment(first) => rest,
        [env, first, rest @ ..] if env == "env" && is_harmless_assignment(first) => rest,
        [timeout, duration, rest @ ..] if timeout == "timeout" && is_duration(duration) => rest,
        [timeout, option, grace, duration, rest @ ..] if timeout == "timeout" && option == "-k" => {
            (is_duration(grace) && is_duration(duration)).then_some(rest)?
        }
        _ => return None,
    };
    rest.first().is_some_and(|next| !next.starts_with('-')).then_some(rest)
}

fn is_harmless_assignment(word: &str) -> bool {
    // With a slash, a value could name a file, and a quoted assignment would be the path of a program.
    let is_plain = |value: &str| value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.,:=".contains(c));
    is_among(word, HARMLESS_ASSIGNMENTS)
        || word.split_once('=').is_some_and(|(name, value)| is_among(name, HARMLESS_VARIABLES) && is_plain(value))
}

/// The command itself, and each command that it may start. We don't know which options take a value, so a word after an
/// option counts both as that value and as a command.
pub fn runs(words: &[String]) -> Vec<&[String]> {
    let mut starts = Vec::from_iter(words.iter().position(|word| !is_assignment(word)));
    let mut next = 0;
    while let Some(&start) = starts.get(next).filter(|_| next < MAX_RUNS) {
        next += 1;
        let name = program(&words[start]);
        let is_lookup = name == "command" && words.get(start + 1).is_some_and(|flag| flag.eq_ignore_ascii_case("-v"));
        for at in start + 1..words.len() {
            let (before, word) = (&words[at - 1], &words[at]);
            let is_first_of = |wrappers: &[&str]| wrappers.contains(&name) && at == start + 1;
            let is_command = match name {
                "find" => matches!(before.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir"),
                _ if is_lookup || !is_among(name, WRAPPERS) => break,
                _ => !word.starts_with(['-', '{']) && !is_assignment(word) && !word.starts_with(char::is_numeric),
            };
            if is_command && !starts.contains(&at) && starts.len() < MAX_RUNS {
                starts.push(at);
            }
            if is_command && name != "find" && !before.starts_with('-') && !is_first_of(&["flock"]) {
                break;
            }
        }
    }
    starts.into_iter().map(|start| &words[start..]).collect()
}

/// The arguments of `run` that it executes as shell scripts.
pub fn scripts(run: &[String]) -> Vec<String> {
    let (name, args) = (program(&run[0]), &run[1..]);
    let after = |is_flag: fn(&str) -> bool| {
        let rest = args.iter().skip_while(|arg| !is_flag(arg)).skip(1);
        Vec::from_iter(rest.filter(|arg| !arg.starts_with('-')).take(1).cloned())
    };
    match name {
        // Codex sometimes quotes a whole command line as one word.
        _ if args.is_empty() && run[0].contains(' ') => run.to_vec(),
        "eval" => vec![args.join(" ")],
        "trap" | "watch" => args.iter().filter(|arg| arg.contains(' ')).cloned().collect(),
        "env" => {
            let attached = args.iter().filter_map(|arg| arg.strip_prefix("-S").or(arg.strip_prefix("--split-string=")));
            attached.map(Into::into).chain(after(|arg| matches!(arg, "-S" | "--split-string"))).collect()
        }
        _ if SHELLS.contains(&name) || matches!(name, "su" | "flock") => after(is_script_flag),
        _ => Vec::new(),
    }
}

/// Whether `run` is a shell that reads its script from standard input, as in `curl … | sh`.
pub fn runs_its_input(run: &[String]) -> bool {
    let names_none =
        run[1..].iter().all(|arg| arg.starts_with('-') && arg != "--version") || run.iter().any(|arg| arg == "-s");
    SHELLS.contains(&program(&run[0])) && names_none
}

/// Whether `run` is an `rg` that is told to run another program. A rule that allows searching must not allow that.
pub fn runs_a_helper(run: &[String]) -> bool {
    program(&run[0]) == "rg" && run.iter().any(|arg| matches!(arg.split('=').next(), Some("--pre" | "--hostname-bin")))
}

fn is_script_flag(arg: &str) -> bool {
    arg == "--command" || arg.starts_with('-') && !arg.starts_with("--") && arg.contains('c')
}
