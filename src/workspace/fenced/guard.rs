//! Keeping git outside the fence from running anything that a fenced worktree holds.
//!
//! There are three ways for files to make git run a program. Hooks are turned off. Another repository's settings are
//! never read by a git of its own, as our git is tied to the user's repository and can start none in a nested one. And
//! the user's drivers, which `.gitattributes` chooses and which may name a script in the worktree, run in a fence.

use std::ffi::OsString;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::settings::GitSettings;
use super::{FencedWorktree, Project, git_file, helper, save};
use crate::base::text::shell_line;
use crate::fence::Access;
use crate::platform;

/// Git starts another git through its `GIT_EXEC_PATH`, where this script takes its place. For a submodule or any other
/// nested repository, it unsets `GIT_WORK_TREE` first. That git then does nothing, which reads as "no changes".
const GIT_SHIM: &str = r#"#!/bin/sh
[ -n "$GIT_WORK_TREE" ] || exit 0
PATH=${PATH#*:}
unset GIT_EXEC_PATH
exec git "$@"
"#;

/// The filters of Git LFS and git-crypt. They need the user's repository, and run nothing that a worktree names.
static KNOWN_FILTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^"?(/[A-Za-z0-9_./@+-]*/)?git[- ](lfs|crypt)"?( [a-z-]+)+( %f)?$"#).expect("the pattern is valid")
});

impl FencedWorktree {
    /// Options for git wherever it meets the agent's files, which is also in the user's checkout during a merge.
    pub fn git_options(&self) -> Vec<OsString> {
        let drivers = OsString::from_iter(["include.path=".as_ref(), self.hidden().join("config").as_os_str()]);
        vec!["-c".into(), "core.hooksPath=/dev/null".into(), "-c".into(), drivers]
    }

    /// Ties a git command to the user's repository, whatever `.git` it would have found from its folder.
    pub(in crate::workspace) fn tie(&self, git: &mut Command) {
        git.env("GIT_DIR", self.hidden().join("dot-git")).env("GIT_WORK_TREE", &self.top).args(self.git_options());
    }

    /// For a git command that runs in the worktree. Git LFS files are checked out inside the fence.
    pub(in crate::workspace) fn guard(&self, git: &mut Command) {
        self.tie(git);
        git.env("GIT_EXEC_PATH", self.hidden().join("bin")).env("GIT_LFS_SKIP_SMUDGE", "1");
    }

    pub(super) fn write_guard(&self, project: &Project, settings: &GitSettings) -> Result<()> {
        let shim = self.hidden().join("bin/git");
        save(&shim, GIT_SHIM)?;
        platform::make_executable(&shim)?;
        save(&self.hidden().join("dot-git"), git_file(&project.git_dir))?;
        Ok(save(&self.hidden().join("config"), self.fenced_drivers(settings)?.text())?)
    }

    /// Settings that override each of the user's drivers.
    fn fenced_drivers(&self, settings: &GitSettings) -> Result<GitSettings> {
        let (program, top) = (platform::own_program()?.to_string_lossy(), self.top.to_string_lossy());
        let in_fence = |line: &str, is_optional: bool| {
            shell_line(
                [&*program, "fenced-git", "filter"]
                    .into_iter()
                    .chain(is_optional.then_some("--optional"))
                    .chain(["--", &top, line]),
            )
        };
        let mut drivers = GitSettings::default();
        // Git LFS would download from wherever the agent's `.lfsconfig` says, so a missing file stays a pointer.
        drivers.set("lfs.url", "file:///dev/null");
        drivers.set("lfs.skipdownloaderrors", "true");
        for ((section, driver, name), line) in settings.all().filter(|(_, line)| !line.is_empty()) {
            let Some(driver) = driver else { continue };
            let key = |name: &str| format!("{section}.{driver}.{name}");
            let replacement = match (section, name) {
                ("filter", _) if KNOWN_FILTER.is_match(line) => continue,
                ("filter", "process") => in_fence(line, false),
                ("filter", "clean" | "smudge") => {
                    let parts = Vec::from_iter(line.split("%%").map(|part| part.replace("%f", "\"$1\"")));
                    let is_optional = name == "smudge" && settings.get(&key("required")).is_none_or(|it| it == "false");
                    in_fence(&parts.join("%"), is_optional).replace('%', "%%") + " %f"
                }
                // These two keep our side and report a conflict. Any other driver gives way to git's own merge.
                ("merge", "driver") if ["true", "false"].contains(&line) => continue,
                ("merge", "driver") => "git merge-file --quiet %A %O %B || exit 1".into(),
                ("diff", "textconv" | "command") => "false".into(),
                _ => continue,
            };
            drivers.set(key(name), replacement);
            if section == "filter" {
                // If a filter failed in the fence, git would otherwise commit the file as it is.
                drivers.set(key("required"), "true");
                let missing =
                    ["clean", "smudge"].into_iter().filter(|it| settings.get(&key(it)).is_none_or(str::is_empty));
                missing.for_each(|name| drivers.set(key(name), "cat"));
            }
        }
        Ok(drivers)
    }
}

/// Runs one of the user's filters on our own stdin and stdout, in a fence in which the worktree can only be read.
/// As in git, the content passes unchanged if a filter that `is_optional` fails.
pub async fn run_filter(top: &Path, line: &str, file: Option<OsString>, is_optional: bool) -> Result<()> {
    let fenced = FencedWorktree::around(top).context("The worktree has no fence any more")?;
    let (project, mut filter) = (fenced.project()?, Command::new(platform::SHELL));
    filter.args(["-c", line, "sh"]).args(file).current_dir(top);
    let fence = fenced.fence(&project, Access::Read)?;
    if !is_optional {
        let status = helper::run_in(&fence, &project, filter, |_| {}).await?;
        ensure!(status.success(), "The filter failed inside the fence of the long leash.");
        return Ok(());
    }
    let (mut input, output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    io::copy(&mut io::stdin(), &mut input)?;
    input.rewind()?;
    let (stdin, stdout) = (input.try_clone()?, output.try_clone()?);
    let status = helper::run_in(&fence, &project, filter, |it| _ = it.stdin(stdin).stdout(stdout)).await?;
    let mut result = if status.success() { output } else { input };
    result.rewind()?;
    io::copy(&mut result, &mut io::stdout())?;
    Ok(io::stdout().flush()?)
}

#[cfg(test)]
mod tests {
    use super::KNOWN_FILTER;

    #[test]
    fn only_the_plain_commands_of_two_filters_run_outside() {
        for line in ["git-lfs clean -- %f", "git-lfs filter-process --skip", "\"/usr/bin/git-crypt\" clean"] {
            assert!(KNOWN_FILTER.is_match(line), "{line}");
        }
        for line in ["./git-lfs clean", "bin/git-crypt clean", "git-lfs clean | ./more", "git-lfs clean\n./more"] {
            assert!(!KNOWN_FILTER.is_match(line), "{line}");
        }
    }
}
