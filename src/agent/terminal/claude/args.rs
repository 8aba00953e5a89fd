//! What we must know of Claude Code's command line.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

const SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode config daemon doctor gateway import install kill \
    logs mcp migrate-installer plugin plugins purge rc remote-control respawn rm setup-token stop ultrareview update upgrade";
/// With one of these it prints and exits, or the conversation takes place somewhere else.
const NOT_INTERACTIVE: &str =
    "-p --print -h --help -v -V --version --bg --background --cloud --desktop --environment --tmux";
/// The flags that take no value. The word after any other flag is taken for its value.
const SWITCHES: &str = "-c --continue --allow-dangerously-skip-permissions --ax-screen-reader --bare --brief --chrome \
    --dangerously-skip-permissions --disable-slash-commands --fork-session --ide --no-chrome --restricted --safe-mode \
    --strict-mcp-config --verbose";
const CHOOSE_CONVERSATION: &str = "-c --continue -r --resume --session-id --from-pr --teleport";

pub fn is_interactive(args: &[OsString]) -> bool {
    let mut is_value = false;
    let first_word = before_separator(args).find(|arg| {
        let is_flag = arg.starts_with('-');
        !std::mem::replace(&mut is_value, is_flag && !arg.contains('=') && !lists(SWITCHES, arg)) && !is_flag
    });
    find_flag(args, NOT_INTERACTIVE).is_none() && !first_word.is_some_and(|word| lists(SUBCOMMANDS, word))
}

pub fn has_settings(args: &[OsString]) -> bool {
    find_flag(args, "--settings").is_some()
}

/// The flag that opens the conversation `id`. `projects` is the folder of Claude Code's transcripts.
pub fn reopening(id: &str, args: &[OsString], projects: &Path) -> Result<String> {
    if let Some(flag) = find_flag(args, CHOOSE_CONVERSATION) {
        bail!("`--session` and `{flag}` both choose the conversation. Leave one of them out.");
    }
    // Claude Code saves a conversation with its first prompt, and can't resume it before that.
    let mut folders = std::fs::read_dir(projects).into_iter().flatten().flatten();
    let is_saved = folders.any(|folder| folder.path().join(format!("{id}.jsonl")).exists());
    Ok(format!("{}={id}", if is_saved { "--resume" } else { "--session-id" }))
}

fn find_flag(args: &[OsString], flags: &'static str) -> Option<&'static str> {
    flags.split_whitespace().find(|flag| before_separator(args).any(|arg| is_flag(arg, flag)))
}

fn is_flag(arg: &str, flag: &str) -> bool {
    // `-c` is the only short flag that another can be joined to, as in `-cp`.
    let joined = arg.strip_prefix("-c").map(|rest| format!("-{rest}"));
    arg.split('=').next() == Some(flag) || flag.len() == 2 && (arg.starts_with(flag) || joined.as_deref() == Some(flag))
}

fn before_separator(args: &[OsString]) -> impl Iterator<Item = &str> {
    args.iter().map(|arg| arg.to_str().unwrap_or_default()).take_while(|arg| *arg != "--")
}

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn args(line: &str) -> Vec<OsString> {
        shlex::split(line).expect("the line is well quoted").into_iter().map(Into::into).collect()
    }

    #[test]
    fn only_a_conversation_in_this_terminal_is_interactive() {
        for line in ["", "-c", "'update the docs'", "fix mcp", "--resume doctor", "--model opus hi", "-- -p", "-dperf"]
        {
            assert!(is_interactive(&args(line)), "{line}");
        }
        for line in ["-p hi", "hi --print", "-cp hi", "--version", "mcp list", "--verbose update", "--cloud=x"] {
            assert!(!is_interactive(&args(line)), "{line}");
        }
        for line in ["--model opus mcp list", "--model=opus doctor", "--dangerously-skip-permissions auth login"] {
            assert!(!is_interactive(&args(line)), "{line}");
        }
    }

    #[test]
    fn the_users_own_settings_are_found_in_either_spelling() {
        let lines = ["--settings a.json", "--settings={}", "--setting-sources user", "-- --settings"];
        assert_eq!(lines.map(|line| has_settings(&args(line))), [true, true, false, false]);
    }

    #[test]
    fn a_session_is_resumed_once_it_is_saved_and_never_beside_another_choice() -> Result<()> {
        let projects = tempfile::tempdir()?;
        assert_eq!(reopening("abc", &[], projects.path())?, "--session-id=abc");
        std::fs::create_dir(projects.path().join("app"))?;
        std::fs::write(projects.path().join("app/abc.jsonl"), "")?;
        assert_eq!(reopening("abc", &args("--model opus"), projects.path())?, "--resume=abc");
        assert!(reopening("abc", &args("-c"), projects.path()).is_err_and(|error| error.to_string().contains("`-c`")));
        Ok(())
    }
}
