//! Running git, with none of a repository's hooks.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::fenced::{FencedWorktree, helper};
use crate::base::phrase::phrase;
use crate::base::text::clip;
pub use crate::platform::path_of as path;

pub struct Git {
    command: Command,
    input: Vec<u8>,
    /// If set, this is read instead of `input`.
    input_file: Option<File>,
}

impl Git {
    /// A command in the user's own repository. In a fenced worktree, it runs nothing that the files there name.
    pub fn at(folder: &Path) -> Self {
        let mut command = Command::new("git");
        // A daemon started from a git hook inherits variables that point to that hook's repository.
        let steers = |name: &OsStr| {
            name.as_encoded_bytes().starts_with(b"GIT_") && !name.as_encoded_bytes().starts_with(b"GIT_CONFIG_")
        };
        std::env::vars_os().filter(|(name, _)| steers(name)).for_each(|(name, _)| _ = command.env_remove(name));
        command.current_dir(folder).envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0"), ("LC_ALL", "C")]);
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
        match FencedWorktree::around(folder) {
            Some(fenced) => fenced.guard(command.as_std_mut()),
            None => helper::tie_to_private_repository(command.as_std_mut()),
        }
        Self { command, input: Vec::new(), input_file: None }
    }

    /// A command in a checkpoint repository, which ignores the user's git configuration.
    pub fn private(repository: &Path) -> Self {
        let mut git = Self::at(repository);
        git.command.env("GIT_DIR", repository).env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_OPTIONAL_LOCKS");
        git.command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_COUNT", "0"), ("GIT_LITERAL_PATHSPECS", "1")]);
        git
    }

    pub fn with_work_tree(mut self, root: &Path) -> Self {
        self.command.current_dir(root).env("GIT_WORK_TREE", root);
        self
    }

    pub fn with_git_dir(mut self, git_dir: &Path) -> Self {
        self.command.env("GIT_DIR", git_dir);
        self
    }

    pub fn with_index(mut self, index: &Path) -> Self {
        self.command.env("GIT_INDEX_FILE", index);
        self
    }

    pub fn with_objects(mut self, folder: &Path) -> Self {
        self.command.env("GIT_OBJECT_DIRECTORY", folder);
        self
    }

    /// Checks out Git LFS files as pointers, because downloading them may take minutes.
    pub fn without_lfs(mut self) -> Self {
        self.command.env("GIT_LFS_SKIP_SMUDGE", "1");
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn input(self, text: impl Into<Vec<u8>>) -> Self {
        Self { input: text.into(), ..self }
    }

    pub fn input_file(self, file: File) -> Self {
        Self { input_file: Some(file), ..self }
    }

    /// Passes `paths` as input, for `-z --stdin`.
    pub fn paths(self, paths: &[PathBuf]) -> Self {
        let records = paths.iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]);
        self.input(Vec::from_iter(records).concat())
    }

    pub async fn output(self) -> Result<Vec<u8>> {
        self.run(false).await.map(|(_, output)| output)
    }

    pub async fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.output().await?).trim_end_matches('\n').to_owned())
    }

    /// Like `output`, but returns `None` if git exits with 1, which some commands use for "not found".
    pub async fn try_output(self) -> Result<Option<Vec<u8>>> {
        self.answer().await.map(|(is_yes, output)| is_yes.then_some(output))
    }

    pub async fn try_line(self) -> Result<Option<String>> {
        Ok(self.try_output().await?.map(|output| String::from_utf8_lossy(&output).trim_end_matches('\n').to_owned()))
    }

    /// For a command that exits with 0 for yes and 1 for no, and prints something either way.
    pub async fn answer(self) -> Result<(bool, Vec<u8>)> {
        self.run(true).await
    }

    async fn run(mut self, allow_exit_1: bool) -> Result<(bool, Vec<u8>)> {
        crate::platform::use_terminal_environment(self.command.as_std_mut()).await;
        let stdin = self.input_file.map_or_else(Stdio::piped, Into::into);
        let command = self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(folder) = command.as_std().get_current_dir().filter(|folder| !folder.is_dir()) {
            bail!(phrase!(git_folder_gone, "the folder {folder} is gone", folder = folder.display()));
        }
        let mut child =
            command.kill_on_drop(true).spawn().context(phrase!(git_missing, "git can't be run. Is it installed?"))?;
        let stdin = child.stdin.take();
        let writing = async move { stdin?.write_all(&self.input).await.ok() };
        let (_, ran) = tokio::join!(writing, child.wait_with_output());
        let ran = ran?;
        match ran.status.code() {
            Some(0) => Ok((true, ran.stdout)),
            Some(1) if allow_exit_1 => Ok((false, ran.stdout)),
            _ => bail!(phrase!(
                git_said,
                "git said: {said}",
                said = clip(String::from_utf8_lossy(&ran.stderr).trim(), 1000)
            )),
        }
    }
}

/// Splits `-z` output into its NUL-terminated records.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.strip_suffix(b"\0").into_iter().flat_map(|output| output.split(|byte| *byte == 0))
}
