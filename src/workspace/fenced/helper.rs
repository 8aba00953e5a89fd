//! Our own program inside a fence, which does there what must not be done outside.
//!
//! It reads a request from stdin, and writes one line of JSON, which a pack may follow. The agent's settings can take
//! it over, so its answer is the agent's word.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use super::hooks::Hook;
use super::private::{PrivateRepository, ProjectState};
use super::{FencedWorktree, Project};
use crate::base::limits::MIB;
use crate::base::phrase::phrase;
use crate::fence::{Access, Fence};
use crate::platform;
use crate::process::input_file;
use crate::workspace::user_command::{RunError, shown_end_of};
use crate::workspace::{fill, ship, unmerged};

const ANSWER_BYTES: u64 = 16 * MIB as u64;
const DEADLINE: Duration = Duration::from_secs(120);

/// In the helper's own process, the worktree that it is for.
static SERVED: OnceLock<FencedWorktree> = OnceLock::new();

#[derive(Serialize, Deserialize)]
pub(in crate::workspace) enum Request {
    Sync(ProjectState),
    Hook(Hook),
    /// Checks out the submodules and the Git LFS files from what the project has. It answers with lines of progress.
    Fill {
        submodule_objects: Vec<PathBuf>,
    },
    WorkInSubmodules,
    IsUnpushed {
        submodule: PathBuf,
        commit: String,
    },
}

pub(in crate::workspace) struct Reply<T> {
    pub answer: T,
    /// The helper's output, from the end of the answer.
    pub rest: File,
    /// The end of what it printed besides, fit to be shown.
    pub shown: String,
}

impl FencedWorktree {
    pub(in crate::workspace) async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<Reply<T>> {
        let project = self.project()?;
        let mut fence = block_in_place(|| self.fence(&project, Access::Write))?;
        fence.show(project.git_dir.join("index"), Access::Read);
        // Filling is part of a setup, which has a time limit of its own.
        let deadline = if matches!(request, Request::Fill { .. }) { Duration::from_hours(24) } else { DEADLINE };
        self.ask_in(&fence, request, deadline).await
    }

    pub(super) async fn ask_in<T: DeserializeOwned>(
        &self,
        fence: &Fence,
        request: Request,
        deadline: Duration,
    ) -> Result<Reply<T>> {
        let input = input_file(serde_json::to_vec(&(self, request))?)?;
        let (mut output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut helper = Command::new(platform::own_program()?);
        helper.args(["fenced-git", "help-inside"]).current_dir(&self.top);
        let (project, stdout, stderr) = (self.project()?, output.try_clone()?, errors.try_clone()?);
        let running = run_in(fence, &project, helper, |it| _ = it.stdin(input).stdout(stdout).stderr(stderr));
        let status = tokio::time::timeout(deadline, running).await.map_err(|_| RunError::TimedOut)??;
        block_in_place(|| {
            let (shown, mut line) = (shown_end_of(&[&errors])?, Vec::new());
            ensure!(status.success(), phrase!(git_failed_inside, "git failed inside the fence: {shown}", shown));
            output.rewind()?;
            BufReader::new((&output).take(ANSWER_BYTES)).read_until(b'\n', &mut line)?;
            output.seek(SeekFrom::Start(line.len() as u64))?;
            let answer = serde_json::from_slice(&line).context("the answer from inside the fence can't be read")?;
            Ok(Reply { answer, rest: output, shown })
        })
    }
}

/// Ends whatever a fenced program has left running, also if nobody waits for it any more.
struct ProcessGroup(Option<u32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.0.into_iter().for_each(platform::kill_group);
    }
}

/// Runs `program` in `fence`, with our environment less its keys. `connect` sets up its stdio.
pub(super) async fn run_in(
    fence: &Fence,
    project: &Project,
    mut program: Command,
    connect: impl FnOnce(&mut Command),
) -> Result<ExitStatus> {
    // With a `SHELL`, the helper would ask it for the `PATH` that it is given here.
    let inherited =
        std::env::vars_os().filter(|(name, _)| name != "SHELL" && !name.as_encoded_bytes().starts_with(b"GIT_"));
    let mut env = BTreeMap::from_iter(inherited.chain([("PATH".into(), project.path.clone())]));
    let enclosed = block_in_place(|| {
        fence.adapt(&mut env, |_| false);
        fence.enclose(program.envs(env))
    });
    let (mut command, _enclosure) = enclosed.map_err(|fault| anyhow!("{fault}"))?;
    connect(platform::detach(&mut command));
    let mut child = tokio::process::Command::from(command).spawn()?;
    let _group = ProcessGroup(child.id());
    Ok(child.wait().await?)
}

pub(super) fn served() -> Option<&'static FencedWorktree> {
    SERVED.get()
}

/// In the helper, has a git command at the worktree's top use the private repository, as its `.git` can't on macOS.
pub(in crate::workspace) fn tie_to_private_repository(git: &mut Command) {
    if let Some(fenced) = served().filter(|it| git.get_current_dir() == Some(&it.top)) {
        git.env("GIT_DIR", fenced.repository()).env("GIT_WORK_TREE", &fenced.top);
    }
}

/// The helper's own side.
pub async fn serve() -> Result<()> {
    let (fenced, request) = serde_json::from_reader(io::stdin().lock()).context("Only Longleash itself runs this")?;
    let fenced = SERVED.get_or_init(|| fenced);
    let repository = PrivateRepository::of(fenced);
    match request {
        Request::Sync(project) => {
            let state = repository.sync(&project).await?;
            answer(&state)?;
            repository.write_pack(&state, &project).await
        }
        Request::Hook(hook) => answer(&hook.run_inside(&repository).await?),
        Request::Fill { submodule_objects } => answer(&fill::inside(&fenced.top, &submodule_objects).await?),
        Request::WorkInSubmodules => answer(&unmerged::work_in_submodules(&fenced.top, &fenced.repository()).await?),
        Request::IsUnpushed { submodule, commit } => answer(&ship::is_unpushed(&submodule, &commit).await?),
    }
}

fn answer(answer: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(answer)?)?)
}
