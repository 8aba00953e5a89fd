//! Running the user's git hooks inside the fence. What a hook runs, such as `npm test`, is the agent's.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::FencedWorktree;
use super::helper::{Reply, Request};
use super::private::PrivateRepository;
pub use super::settings::without_credentials;
use crate::fence::{Access, Fence};
use crate::platform;
use crate::process::input_file;
use crate::workspace::branch_files::copy_index_to;
use crate::workspace::git::records;

#[derive(Default, Serialize, Deserialize)]
pub struct Hook {
    pub name: String,
    /// A commit message, whose file becomes the first argument.
    pub message: Option<String>,
    pub args: Vec<String>,
    pub input: String,
    /// The tree that the hook finds staged. By default, it is that of `HEAD`.
    pub staged: Option<String>,
    /// [`Hooks::run`] sets this.
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct HookOutcome {
    pub passed: bool,
    /// The commit message as the hook left it.
    pub message: Option<String>,
    /// The files that it has staged, as a formatter does.
    pub restaged: Vec<String>,
    #[serde(skip)]
    pub shown: String,
}

pub struct Hooks {
    pub fenced: FencedWorktree,
    /// The session's own, so that a hook can reach what the project's check can.
    pub fence: Fence,
    pub folder: PathBuf,
    pub deadline: Duration,
}

impl Hooks {
    /// Returns `None` if there is no such hook.
    pub async fn run(&self, hook: Hook) -> Result<Option<HookOutcome>> {
        let (program, mut fence) = (self.folder.join(&hook.name), self.fence.clone());
        if !platform::is_executable(&program) {
            return Ok(None);
        }
        if !program.starts_with(&self.fenced.top) {
            // Husky's hooks are in `.husky/_`, and run the scripts in the folder above.
            let scripts = self.folder.parent().filter(|_| self.folder.ends_with("_")).unwrap_or(&self.folder);
            // The hook itself is named too, as it may be a link to somewhere else.
            [scripts.into(), program].into_iter().for_each(|path| fence.open(path, Access::Read));
        }
        let request = Request::Hook(Hook { folder: self.folder.clone(), ..hook });
        let Reply { answer, shown, .. } = self.fenced.ask_in(&fence, request, self.deadline).await?;
        Ok(Some(HookOutcome { shown, ..answer }))
    }
}

impl Hook {
    /// The hook gets an index of its own, so that a refusal leaves the agent's as it was.
    pub(super) async fn run_inside(self, repository: &PrivateRepository<'_>) -> Result<HookOutcome> {
        let scratch = tempfile::tempdir()?;
        let (index, message) = (scratch.path().join("index"), scratch.path().join("COMMIT_EDITMSG"));
        let (git, staged) = (|| repository.git().with_index(&index), self.staged.as_deref().unwrap_or("HEAD"));
        copy_index_to(&repository.git_dir.join("index"), &index)?;
        git().args(["read-tree", "--reset", staged]).output().await?;
        repository.overlook_encrypted_files(&index).await?;
        git().args(["update-index", "-q", "--refresh"]).try_output().await?;
        self.message.iter().try_for_each(|text| fs::write(&message, text))?;
        let input = input_file(&self.input)?;

        // As in git, a script with no `#!` line is run by the shell.
        let mut hook = tokio::process::Command::new(platform::SHELL);
        hook.args(["-c", r#""$0" "$@""#]).arg(self.folder.join(&self.name));
        hook.args(self.message.as_ref().map(|_| &message)).args(&self.args).current_dir(&repository.fenced.top);
        // The upload that the `pre-push` hook of Git LFS would make is made outside, with the user's credentials.
        hook.env("GIT_INDEX_FILE", &index).envs([("GIT_EDITOR", ":"), ("GIT_LFS_SKIP_PUSH", "1"), ("NO_COLOR", "1")]);
        let passed = hook.stdin(input).stdout(io::stderr()).status().await?.success();

        let restaged = git().args(["diff-index", "--cached", "-z", "--name-only", staged, "--"]).output().await?;
        Ok(HookOutcome {
            passed,
            message: self.message.map(|_| fs::read_to_string(&message)).transpose()?,
            restaged: records(&restaged).map(|name| String::from_utf8_lossy(name).into()).collect(),
            shown: String::new(),
        })
    }
}
