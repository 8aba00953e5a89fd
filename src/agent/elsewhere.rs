//! Whether one of an agent's conversations is open in a program that Longleash did not start.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::RunSpec;
use crate::base::phrase::{Phrase, phrase};
use crate::base::text::{read_at_most, shell_line};
use crate::model::event::{Notice, NoticeCode};
use crate::platform::{self, RunningProgram};
use crate::process::Launch;

/// Programs that run a script, which is then the program that counts.
const INTERPRETERS: [&str; 6] = ["node", "bun", "deno", "python", "sh", "bash"];
const RECORD_BYTES: usize = 64 << 10;

/// Whether a conversation is open outside Longleash. `may_be_open` means that the agent's own interface runs in its
/// folder, and doesn't say which conversation it shows. `unknown` means that Longleash doesn't know that interface.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Openness {
    Open,
    MayBeOpen,
    Closed,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Default)]
pub struct Sighting {
    pub openness: Openness,
    /// The process that has the conversation, if that is known.
    pub pid: Option<u32>,
}

/// What one look at the computer has found of an agent's own interface.
#[derive(Default)]
pub struct Elsewhere {
    /// The name of the interface's program, if it is known.
    program: Option<String>,
    /// Claude Code records which conversation each of its processes has. This gives the process for each.
    recorded: HashMap<String, u32>,
    /// Codex locks a file in this folder for each conversation that it writes.
    locks: Option<PathBuf>,
    /// The interfaces of which only the command line and the folder are known.
    others: Vec<RunningProgram>,
}

impl Elsewhere {
    pub async fn survey(launch: &Launch) -> Self {
        let Some(program) = launch.settings.interface_program().map(str::to_owned) else { return Self::default() };
        let records = (program == "claude").then(|| launch.expand("${CLAUDE_CONFIG_DIR:-~/.claude}/sessions"));
        let locks = (program == "codex").then(|| launch.expand("${CODEX_HOME:-~/.codex}/thread-writer-locks"));
        let looking = tokio::task::spawn_blocking(move || {
            let mut found = Self { locks: locks.filter(|folder| folder.is_dir()), ..Self::default() };
            for running in platform::programs_outside_longleash() {
                match records.as_ref().and_then(|folder| recorded_conversation(folder, &running)) {
                    Some(conversation) => _ = found.recorded.insert(conversation, running.identity.pid),
                    None if found.locks.is_none() && runs(&running.words, &program) => found.others.push(running),
                    None => {}
                }
            }
            Self { program: Some(program), ..found }
        });
        looking.await.unwrap_or_default()
    }

    pub fn find(&self, conversation: &str, cwd: &str) -> Sighting {
        let folder = fs::canonicalize(cwd).ok();
        let is_in_folder = |it: &&RunningProgram| {
            let named = it.words.iter().skip(1).filter(|word| word.contains('/'));
            let named = named.filter_map(|word| it.cwd.as_ref()?.join(word).canonicalize().ok());
            folder.is_some() && it.cwd.clone().into_iter().chain(named).any(|it| Some(it) == folder)
        };
        let naming = self.others.iter().find(|it| names(&it.words, conversation)).map(|it| it.identity.pid);
        let lock = self.locks.as_ref().filter(|_| !conversation.contains('/'));
        let (openness, pid) = match self.recorded.get(conversation).copied().or(naming) {
            Some(pid) => (Openness::Open, Some(pid)),
            None if lock.is_some_and(|it| platform::is_locked(&it.join(format!("{conversation}.lock")))) => {
                (Openness::Open, None)
            }
            None => match self.others.iter().find(is_in_folder) {
                Some(running) => (Openness::MayBeOpen, Some(running.identity.pid)),
                None => (if self.program.is_some() { Openness::Closed } else { Openness::Unknown }, None),
            },
        };
        Sighting { openness, pid }
    }

    /// Says what was found, as a sentence.
    pub fn describe(&self, Sighting { openness, pid }: Sighting) -> Phrase {
        let program = self.program.as_deref().unwrap_or_default();
        match (openness, pid.map(|pid| phrase!(program_and_process, "`{program}` (process {pid})", program, pid))) {
            (Openness::Open, Some(process)) => {
                phrase!(open_in_process, "That conversation is open in {process}.", process)
            }
            (Openness::Open, None) => {
                phrase!(
                    open_in_server,
                    "That conversation is open in `{program}`, which keeps it for a while after you quit.",
                    program
                )
            }
            (_, process) => {
                phrase!(
                    may_be_open,
                    "That conversation may be open: {process} is running in its folder.",
                    process = process.unwrap_or_default()
                )
            }
        }
    }

    pub fn program(&self) -> Option<&str> {
        self.program.as_deref()
    }
}

/// Why the run must not start, if it would be the second program to write a conversation that has been outside.
pub(super) async fn second_writer(spec: &RunSpec) -> Option<Notice> {
    let conversation = spec.memory.agent_session.as_ref().filter(|_| spec.memory.adopting || spec.memory.released)?;
    let elsewhere = Elsewhere::survey(&spec.launch).await;
    let sighting = elsewhere.find(conversation, &spec.cwd);
    let adopt = shell_line(["longleash", "adopt", &spec.agent, conversation]);
    let (code, way_on) = match sighting.openness {
        Openness::Open => (NoticeCode::OpenElsewhere, phrase!(close_it_there, "Close it there")),
        // Whoever adopts has been asked about that already.
        Openness::MayBeOpen if !spec.memory.adopting => (
            NoticeCode::MayBeOpen,
            phrase!(close_it_or_say_so, "Close it there, or say that it is closed with `{adopt} --yes`,", adopt),
        ),
        _ => return None,
    };
    Some(code.saying(phrase!(
        kept_out,
        "{sighting} Two programs would spoil it, so the agent was not started, and any prompt is held. {way_on} and \
         then continue this session. Or go on in a copy, with `{adopt} --fork`.",
        sighting = elsewhere.describe(sighting),
        way_on,
        adopt
    )))
}

fn recorded_conversation(folder: &Path, running: &RunningProgram) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Record {
        session_id: String,
        /// In milliseconds since 1970.
        started_at: u64,
    }
    let path = Some(folder.join(format!("{}.json", running.identity.pid))).filter(|path| path.is_file())?;
    let record: Record = serde_json::from_str(&read_at_most(File::open(path).ok()?, RECORD_BYTES).ok()??).ok()?;
    // A crash leaves the record behind, and a later process may get the same id. Start times are off by up to a second.
    (running.identity.started <= record.started_at / 1000 + 2).then_some(record.session_id)
}

fn runs(words: &[String], program: &str) -> bool {
    let mut names = words.iter().filter(|word| !word.starts_with('-')).filter_map(|word| word.rsplit('/').next());
    let is_interpreter = |name: &str| {
        INTERPRETERS.contains(&name.to_lowercase().trim_end_matches(|it: char| it == '.' || it.is_ascii_digit()))
    };
    names.next().is_some_and(|first| first == program || is_interpreter(first) && names.next() == Some(program))
}

/// An interface that was asked to fork a conversation names it too, but writes another.
fn names(words: &[String], conversation: &str) -> bool {
    let is_fork = words.iter().any(|word| word == "fork" || word.starts_with("--fork"));
    !is_fork && words.iter().skip(1).any(|word| word.rsplit('=').next() == Some(conversation))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_tells_the_program_and_the_conversation() {
        for (line, is_gemini, has_it) in [
            ("/opt/bin/gemini --resume c1", true, true),
            ("node --max-old-space-size=9 /opt/bin/gemini --resume=c1", true, true),
            ("/usr/bin/python3.13 gemini --resume c12", true, false),
            ("gemini --resume c1 --fork-session", true, false),
            ("vim gemini", false, false),
            ("node server.js gemini", false, false),
            ("", false, false),
        ] {
            let words = Vec::from_iter(line.split_whitespace().map(String::from));
            assert_eq!((runs(&words, "gemini"), names(&words, "c1")), (is_gemini, has_it), "{line}");
        }
    }
}
