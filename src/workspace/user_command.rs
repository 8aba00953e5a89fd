//! Running `git` and `gh` as the user would in a terminal, with their hooks, identity, signing and credentials. Nobody
//! is at that terminal, so whatever would ask a question fails instead.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::fenced::FencedWorktree;
use crate::base::limits::MIB;
use crate::base::phrase::phrase;
use crate::base::text::uncoloured;
use crate::platform;
use crate::process::{Mask, input_file, looks_like_a_key, names_a_key};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(60);
/// How long a command that is past its deadline gets to remove its lock files.
const GRACE: Duration = Duration::from_secs(2);
const STDOUT_BYTES: usize = 16 * MIB;
const SHOWN_BYTES: usize = 8 << 10;

/// What a daemon that was started from a git hook inherits about that hook's repository and commit.
const OF_ANOTHER_COMMAND: &str = "GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_PREFIX \
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_NAMESPACE GIT_AUTHOR_DATE GIT_COMMITTER_DATE GH_REPO";
/// Where a program could show a dialog or a prompt.
const SCREENS: &str = "DISPLAY WAYLAND_DISPLAY GPG_TTY SSH_TTY GH_FORCE_TTY CLICOLOR_FORCE";
const UNATTENDED: [(&str, &str); 11] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    // An empty value also turns `core.askPass` off.
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
    ("GIT_EDITOR", ":"),
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GH_PAGER", "cat"),
    ("NO_COLOR", "1"),
    // Failures are recognized by their English words. `LC_ALL=C` would also change how hooks read UTF-8.
    ("LANGUAGE", "en"),
];

pub struct UserCommand {
    command: Command,
    stdin: io::Result<Stdio>,
    deadline: Duration,
}

pub struct Ran {
    /// `None` if a signal ended the command.
    pub code: Option<i32>,
    /// If there was very much, its end.
    pub stdout: Vec<u8>,
    /// The end of stdout and then of stderr, fit to be shown.
    pub shown: String,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("it is not installed, or not on your PATH")]
    Missing,
    #[error("it did not end in time, and was stopped")]
    TimedOut,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl UserCommand {
    pub fn git(folder: &Path) -> Self {
        let mut git = Self::new("git", folder);
        FencedWorktree::around(folder).inspect(|fenced| fenced.tie(&mut git.command));
        git
    }

    pub fn gh(folder: &Path) -> Self {
        Self::new("gh", folder)
    }

    fn new(program: &str, folder: &Path) -> Self {
        let mut command = Command::new(program);
        OF_ANOTHER_COMMAND.split(' ').chain(SCREENS.split(' ')).for_each(|name| _ = command.env_remove(name));
        // The user's signing program, credential helper or `ssh` command may have a relative path. For a fenced
        // worktree, that must lead into the user's own checkout.
        let project = FencedWorktree::around(folder).map(|it| it.project().map(|it| it.checkout).unwrap_or_default());
        command.current_dir(project.as_deref().unwrap_or(folder)).envs(UNATTENDED);
        Self { command, stdin: Ok(Stdio::null()), deadline: DEFAULT_DEADLINE }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, bytes: impl AsRef<[u8]>) -> Self {
        Self { stdin: input_file(bytes).map(Into::into), ..self }
    }

    /// Has the command share the lock on the empty file `locked`, which then lasts even if the daemon ends first.
    pub fn holding(self, locked: &File) -> Self {
        Self { stdin: locked.try_clone().map(Into::into), ..self }
    }

    pub fn within(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// If the future is dropped or the daemon is killed, the command still runs to its end. Git would otherwise leave
    /// a checkout half written.
    pub async fn run(mut self) -> Result<Ran, RunError> {
        if let Some(folder) = self.command.get_current_dir().filter(|folder| !folder.is_dir()) {
            return Err(io::Error::other(phrase!(
                git_folder_gone,
                "the folder {folder} is gone",
                folder = folder.display()
            ))
            .into());
        }
        // A pipe would break when the daemon ends, and a process that a hook leaves running would hold it open.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        platform::detach(platform::use_terminal_environment(&mut self.command).await);
        self.command.stdin(self.stdin?).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let mut child = match tokio::process::Command::from(self.command).spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(RunError::Missing),
            spawned => spawned?,
        };
        let Ok(status) = timeout(self.deadline, child.wait()).await else {
            if let Some(leader) = child.id() {
                platform::end_group(leader, GRACE).await;
            }
            child.wait().await?;
            return Err(RunError::TimedOut);
        };
        let code = status?.code();
        block_in_place(|| {
            Ok(Ran { code, stdout: end_of(&stdout, STDOUT_BYTES)?, shown: shown_end_of(&[&stdout, &stderr])? })
        })
    }
}

impl Ran {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    pub fn line(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end().into()
    }
}

/// The end of each of a command's outputs, fit to be shown.
pub(super) fn shown_end_of(files: &[&File]) -> io::Result<String> {
    let ends = files.iter().map(|file| end_of(file, SHOWN_BYTES)).collect::<io::Result<Vec<_>>>()?;
    Ok(masked(&String::from_utf8_lossy(&ends.concat())).trim().into())
}

/// The last whole lines of `file` that fit in `most` bytes. A line that was cut could begin with half a secret.
fn end_of(mut file: &File, most: usize) -> io::Result<Vec<u8>> {
    let (start, mut bytes) = (file.metadata()?.len().saturating_sub(most as u64), Vec::new());
    file.seek(SeekFrom::Start(start))?;
    file.take(most as u64).read_to_end(&mut bytes)?;
    if start > 0 {
        bytes.drain(..memchr::memchr(b'\n', &bytes).map_or(0, |end| end + 1));
    }
    Ok(bytes)
}

/// `text` without colour codes, the credentials in its URLs, well-known kinds of token, or our environment's keys.
pub fn masked(text: &str) -> String {
    static CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| {
        let tokens = r"(?-u:\b)(?:gh[pousr]_|github_pat_|glpat-|sk-|xai-|gsk_|AIza)[A-Za-z0-9_-]{16,}";
        Regex::new(&format!(r"(https?://)[^/ \n]+(@)|{tokens}")).expect("the pattern is valid")
    });
    let mut mask = Mask::default();
    for (name, value) in std::env::vars_os() {
        let value = value.to_string_lossy();
        if value.len() >= 16 && names_a_key(&name.to_string_lossy()) || looks_like_a_key(&value) {
            mask.add(&value);
        }
    }
    mask.text(&CREDENTIALS.replace_all(&uncoloured(text), "${1}[secret]${2}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked_and_addresses_stay_readable() {
        assert_eq!(
            masked(
                "To https://me:p@ss@example.com/a.git, git@example.com:a ghs_0123456789abcdef0123 task-0123456789abcdef"
            ),
            "To https://[secret]@example.com/a.git, git@example.com:a [secret] task-0123456789abcdef"
        );
    }
}
