//! How a typed command becomes the words in an agent's or an MCP server's settings. The app and the command line both
//! come here, so the same command gives the same settings.

use std::path::Path;

use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Fault, Refusal};

/// Splits a line as a shell would, with the user's home in place of each unquoted `~` that begins a path.
pub fn split_line(line: &str) -> Result<Vec<String>, Refusal> {
    if line.contains('\0') {
        return Err(
            Code::Invalid.because(phrase!(server_holds_nul, "It holds a NUL, which no command can. Take that out."))
        );
    }
    // Each such `~` is marked by an escaped NUL. Splitting removes the backslash only where it is outside quotes.
    let marked = line.char_indices().map(|(at, letter)| {
        let begins_a_word = line[..at].chars().next_back().is_none_or(|it| it.is_whitespace() || it == '=');
        let is_home = letter == '~' && line[at + 1..].chars().next().is_none_or(|it| it.is_whitespace() || it == '/');
        if begins_a_word && is_home { "\\\0".into() } else { letter.to_string() }
    });
    let words = shlex::split(&String::from_iter(marked));
    let words =
        words.ok_or_else(|| Code::Invalid.because(phrase!(unclosed_quote, "The command has an unclosed quote.")))?;
    let home = std::env::home_dir().map_or("~".into(), |home| home.to_string_lossy().into_owned());
    Ok(words.iter().map(|word| word.replace("\\\0", "~").replace('\0', &home)).collect())
}

/// Gives each word that names a file in `folder` its full path. The program starts elsewhere, where `./agent.js` would
/// be missing, or another file.
pub fn with_full_paths(words: Vec<String>, folder: &Path) -> Vec<String> {
    let anchor = |(place, word): (usize, String)| {
        let file = folder.join(&word);
        let names_a_file = (word.contains('/') || place > 0 && word.contains('.')) && file.is_file();
        let full = std::path::absolute(file).ok().filter(|_| names_a_file);
        full.and_then(|path| path.into_os_string().into_string().ok()).unwrap_or(word)
    };
    words.into_iter().enumerate().map(anchor).collect()
}

/// The script that an interpreter is told to run, if its path is relative. Any other word may be a package's name, or a
/// path in a container, so it is left alone.
pub fn relative_script<'a>(program: &str, args: &'a [String]) -> Option<&'a str> {
    const INTERPRETERS: [&str; 11] =
        ["bash", "bun", "deno", "java", "node", "perl", "php", "python", "ruby", "sh", "tsx"];
    const ENDINGS: [&str; 11] = ["cjs", "jar", "js", "mjs", "mts", "php", "pl", "py", "rb", "sh", "ts"];
    /// These come before the script and take no value. After any other option, we can't tell which word the script is.
    const LEADS: [&str; 4] = ["run", "-jar", "-u", "-A"];
    let name = program.rsplit('/').next()?.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    let script = args.iter().find(|word| !LEADS.contains(&word.as_str()) && !word.starts_with("--allow-"))?;
    let is_script = script.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending));
    let is_relative = !script.starts_with(['/', '-']) && !script.contains(':');
    (INTERPRETERS.contains(&name) && is_script && is_relative).then_some(script)
}

/// Says that `script` has to have a full path.
pub fn script_fault(script: &str) -> Fault {
    Fault::new(
        phrase!(
            script_is_relative,
            "`{script}` is a relative path, so it is missing in a session that has no such file",
            script
        ),
        phrase!(give_script_path, "Give the script's full path."),
    )
}

/// Refuses `script`, which was looked for in `folder`.
pub fn no_such_script(script: &str, folder: &Path) -> Refusal {
    let folder = folder.display();
    Code::Invalid.because(phrase!(
        no_such_script,
        "There is no `{script}` in {folder}. Give the script's full path.",
        script,
        folder
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unquoted_tilde_that_begins_a_path_is_the_home() {
        let home = std::env::home_dir().unwrap().display().to_string();
        let words = split_line(r#"~/a ~ --in=~/b '~/c' "d ~/e" \~/f g~/h ~other"#).unwrap().join("|");
        assert_eq!(words, format!("{home}/a|{home}|--in={home}/b|~/c|d ~/e|~/f|g~/h|~other"));
    }

    #[test]
    fn a_relative_script_is_one_that_an_interpreter_runs() {
        for (line, script) in [
            ("node agent.js --acp", Some("agent.js")),
            ("/usr/bin/python3.12 -u ./tools/a.py", Some("./tools/a.py")),
            ("deno run --allow-net main.ts", Some("main.ts")),
            ("node /opt/agent.js data.js", None),
            ("python -m tool.py", None),
            ("deno run npm:tool.js", None),
            ("uv --directory /opt run server.py", None),
            ("docker run image node server.js", None),
        ] {
            let words = split_line(line).unwrap();
            assert_eq!(relative_script(&words[0], &words[1..]), script, "{line}");
        }
    }
}
