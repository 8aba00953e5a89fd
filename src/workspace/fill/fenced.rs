//! Filling a fenced worktree. Its `.gitmodules`, `.lfsconfig` and nested repositories may be the agent's, so the work
//! is done inside the fence, from what the project has.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::submodules::{MAX_DEPTH, wanted_in};
use super::{Progress, explain, lfs, online_git, run};
use crate::workspace::checkout::Checkout;
use crate::workspace::fenced::FencedWorktree;
use crate::workspace::fenced::helper::Request;
use crate::workspace::git::Git;

pub(super) async fn fill(fenced: &FencedWorktree, say: Progress<'_>) -> Result<()> {
    let project = fenced.project()?;
    let downloaded = download_lfs_files(&fenced.top, &project.checkout, say).await;
    let reply = fenced.ask::<Vec<String>>(Request::Fill { submodule_objects: project.submodule_objects }).await?;
    reply.answer.iter().for_each(|line| say(line));
    if lfs::is_used(&fenced.top).await? {
        lfs::refresh_index(&fenced.top).await?;
    }
    downloaded.map_err(|error| explain(error, "get the Git LFS files", "git lfs fetch"))
}

/// This runs in the project, so the server is the one that the user's own `.lfsconfig` names.
async fn download_lfs_files(top: &Path, project: &Path, say: Progress<'_>) -> Result<()> {
    let is_wanted = lfs::is_used(top).await? && lfs::filters(top).await?.is_some_and(|it| !it.contains("--skip"));
    let remotes = Checkout::at(project).remotes().await?;
    let remote = remotes.iter().min_by_key(|name| *name != "origin").filter(|_| is_wanted);
    let Some((remote, head)) = remote.zip(Checkout::at(top).commit("HEAD").await?) else { return Ok(()) };
    say("Downloading any Git LFS files that the project lacks");
    run(online_git(project).args(["lfs", "fetch", "--", remote, &head])).await
}

/// The part inside the fence. `sources` are the objects of the project's submodules. Returns the lines of progress.
pub async fn inside(top: &Path, sources: &[PathBuf]) -> Result<Vec<String>> {
    let (said, mut open) = (parking_lot::Mutex::new(Vec::new()), vec![(top.to_owned(), 0)]);
    let say = |line: &str| said.lock().push(line.to_owned());
    while let Some((parent, depth)) = open.pop() {
        lfs::fill_from_storage(&parent, &say).await?;
        for module in wanted_in(&parent, &parent).await? {
            let folder = parent.join(&module.path);
            let name = folder.strip_prefix(top)?.display().to_string();
            let has_repository = folder.join(".git").exists() && Checkout::at(&folder).commit("HEAD").await.is_ok();
            if !has_repository {
                let Some(objects) = source_of(&parent, &module.commit, sources).await else {
                    say(&format!("Not checked out, as the project's own copy lacks its commit: the submodule {name}"));
                    continue;
                };
                say(&format!("Checking out the submodule {name}"));
                check_out(&folder, objects, &module.commit).await?;
                // This gives it its `origin`, from which the agent can fetch through the proxy.
                for step in ["init", "sync"] {
                    let _ =
                        Git::at(&parent).args(["submodule", "--quiet", step, "--"]).args([&module.path]).output().await;
                }
            }
            open.extend((depth < MAX_DEPTH).then_some((folder, depth + 1)));
        }
    }
    Ok(said.into_inner())
}

async fn source_of<'a>(parent: &Path, commit: &str, sources: &'a [PathBuf]) -> Option<&'a PathBuf> {
    for objects in sources {
        if Git::at(parent).with_objects(objects).args(["cat-file", "-e", commit]).output().await.is_ok() {
            return Some(objects);
        }
    }
    None
}

/// Makes `folder` a repository that borrows `objects`. Files that are there already stay as they are.
async fn check_out(folder: &Path, objects: &Path, commit: &str) -> Result<()> {
    fs::create_dir_all(folder)?;
    // This would name a git directory outside the fence.
    let _ = fs::remove_file(folder.join(".git"));
    let (is_empty, git) = (folder.read_dir()?.next().is_none(), || Git::at(folder).without_lfs());
    let format = if commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
    git().args(["init", "--quiet", "--template=", format]).output().await?;
    fs::write(folder.join(".git/objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
    // The submodule gets the user's name and filters from its parent.
    let inherited =
        Git::at(folder.parent().unwrap_or(folder)).args(["config", "--local", "include.path"]).try_line().await?;
    if let Some(settings) = inherited {
        git().args(["config", "include.path", &settings]).output().await?;
    }
    // The project has this commit, so it must not count as work that only the worktree holds.
    let refs = format!("option no-deref\nupdate HEAD {commit}\nupdate refs/remotes/project/start {commit}\n");
    git().args(["update-ref", "--stdin"]).input(refs).output().await?;
    git().args(["reset", "--quiet", if is_empty { "--hard" } else { "--mixed" }]).output().await.map(drop)
}
