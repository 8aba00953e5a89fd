//! The commands of a conversation, as `/help` and completion list them.

use crate::base::text::{headline, printable};
use crate::faces::cli::sessions::first_word;
use crate::store::sessions::SlashCommand;

const OURS: [(&str, &str); 26] = [
    ("/help", "list the commands and keys"),
    ("/diff", "show what the session changed; add --turn last or --stat"),
    ("/undo", "put back the files that the last turn changed"),
    ("/ship", "commit the work; add --merge, --push or --pr"),
    ("/set [ID VALUE]", "list or choose the agent's mode, model and other options"),
    ("/steer TEXT", "join the turn, or cut it short once no tool is running"),
    ("/interrupt TEXT", "cancel the turn and send now"),
    ("/quit", "leave, with the session still running (also Ctrl-D)"),
    ("/session", "allow what is asked, and keep its rule for this session"),
    ("/always", "allow it, and save that rule"),
    ("/edits", "allow it, and all further edits in this session"),
    ("/deny REASON", "deny it, and tell the agent why"),
    ("/choose N", "take one of the agent's own choices"),
    ("/answer VALUES", "answer a question"),
    ("/later TIME TEXT", "send at a time such as 15:00, or after one such as 2h30m"),
    ("/queue", "list what waits; add edit ID TEXT, at ID TIME or remove ID"),
    ("/tasks", "list the background subagents and commands; add stop ID"),
    ("/resume [TIME]", "go on with work that stopped early"),
    ("/dismiss", "leave that work as it is"),
    ("/check", "run the project's check"),
    ("/send", "hand the check's output to the agent"),
    ("/retry", "run the worktree's setup again"),
    ("/skip", "go on without that setup"),
    ("/cancel", "cancel the turn (also Esc and Ctrl-C)"),
    ("/continue", "run the prompts that are held"),
    ("/stop", "end the agent and all that it started"),
];

const KEYS: &str = "\
y or n allows or denies what is asked. Anything else is a prompt.
Tab completes /commands and @files. Alt-Enter begins a new line.";

pub struct Suggestion {
    /// What is put into the line.
    pub text: String,
    input: String,
    about: String,
}

impl Suggestion {
    /// Returns `None` if `text` has a control character, since the editor prints its line as it is.
    pub fn new(text: String, input: &str, about: &str) -> Option<Self> {
        let [input, about] = [input, about].map(|words| headline(words).unwrap_or_default().replace('\t', " "));
        (printable(&text) == text && !text.contains(['\n', '\t'])).then_some(Self { text, input, about })
    }

    pub fn line(&self) -> String {
        format!("{:16} {}", format!("{} {}", self.text, self.input).trim_end(), self.about).trim_end().to_owned()
    }
}

pub fn is_ours(word: &str) -> bool {
    OURS.iter().any(|(usage, _)| first_word(usage).0.eq_ignore_ascii_case(word))
}

pub fn ours() -> Vec<Suggestion> {
    let suggest = |(usage, about)| Suggestion::new(first_word(usage).0.into(), first_word(usage).1, about);
    OURS.into_iter().filter_map(suggest).collect()
}

/// The agent's own commands. One that has the name of one of ours is typed with a second slash.
pub fn agents(commands: &[SlashCommand]) -> Vec<Suggestion> {
    let suggest = |command: &SlashCommand| {
        let text = format!("/{}", command.name);
        let text = if is_ours(&text) { format!("/{text}") } else { text };
        Suggestion::new(text, command.hint.as_deref().unwrap_or_default(), &command.description)
    };
    commands.iter().filter_map(suggest).collect()
}

pub fn help(commands: &[SlashCommand]) -> String {
    let listed = |all: Vec<Suggestion>| all.iter().map(|it| it.line() + "\n").collect::<String>();
    let heading = if commands.is_empty() { "" } else { "\nThe agent's own commands:\n" };
    format!("{}{heading}{}\n{KEYS}", listed(ours()), listed(agents(commands)))
}
