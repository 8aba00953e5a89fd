//! Pull requests on GitHub, through the user's own `gh`. Longleash never sees its token.

mod address;
mod answer;
mod quoting;
mod report;

use std::path::Path;

use address::Repository;
pub use quoting::{check_prompt, comment_prompt};
pub use report::{AuthorRole, CheckState, PullRequestCheck, PullRequestComment, PullRequestMethod, Report};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::git::Git;
use super::user_command::{RunError, UserCommand};
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::{Code, Refusal};
use crate::base::text::{clip, word};

/// The exit code with which `gh` says that it has no token.
const NO_TOKEN: i32 = 4;
/// Where `gh` runs once it is told the repository, so that it can't touch a checkout.
const NO_PROJECT: &str = "/";
/// GitHub refuses a longer title.
const TITLE_CHARS: usize = 250;
/// A current `gh` prints a log that has colours only with this flag, which an older one doesn't know.
const ALLOW_COLOURS: &str = "--allow-escape-sequences";

/// A branch that has been pushed to `remote`, and what its pull request is to say.
pub struct NewPullRequest<'a> {
    pub folder: &'a Path,
    pub remote: &'a str,
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

/// One pull request. It is named by its URL alone, so it can still be followed when its worktree is gone.
pub struct OnGitHub {
    url: String,
    repository: Repository,
    number: u32,
}

impl OnGitHub {
    pub fn at(url: &str) -> Result<Self, Refusal> {
        let parsed = url.rsplit_once("/pull/").and_then(|(repository, number)| {
            Some(Self { url: url.into(), repository: Repository::at(repository)?, number: number.parse().ok()? })
        });
        let is_web_page = url.starts_with("https://") || url.starts_with("http://");
        parsed.filter(|_| is_web_page).ok_or_else(|| unreadable(format_args!("{url:?} is no pull request's address")))
    }

    /// Finds the branch's open pull request, or else opens one. So a retry never opens a second.
    pub async fn find_or_open(new: &NewPullRequest<'_>) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Viewed {
            url: String,
        }
        // `gh` picks the repository, so that `gh repo set-default` and a fork's `upstream` count as they do by hand.
        let Viewed { url } = parse(&run(UserCommand::gh(new.folder).args(["repo", "view", "--json=url"])).await?)?;
        let target =
            Repository::at(&url).ok_or_else(|| unreadable(format_args!("{url:?} is no repository's address")))?;
        let remote = Git::at(new.folder).args(["remote", "get-url", "--push", "--", new.remote]).line().await;
        let pushed = remote.ok().and_then(|url| Repository::at(&url)).unwrap_or_else(|| target.clone());
        let variables = json!({"pushedOwner": pushed.owner, "pushedName": pushed.name, "branch": new.branch});
        let found: answer::Found = query(&target, include_str!("find.graphql"), variables).await?;
        // Someone else's fork may have a branch of the same name.
        let mut candidates = found.repository.pull_requests.iter();
        if let Some(open) = candidates.find(|it| it.head_repository.as_ref() == Some(&found.pushed)) {
            return Self::at(&open.url);
        }

        let head = match found.pushed.name_with_owner.split_once('/') {
            Some((owner, _)) if owner != target.owner => format!("{owner}:{}", new.branch),
            _ => new.branch.into(),
        };
        let creating = UserCommand::gh(new.folder).args(["pr", "create", "--body-file=-"]).input(new.body).args([
            format!("--repo={target}"),
            format!("--head={head}"),
            format!("--base={}", new.base),
            format!("--title={}", clip(new.title, TITLE_CHARS)),
        ]);
        Self::at(String::from_utf8_lossy(&run(creating).await?).trim().lines().last().unwrap_or_default())
    }

    pub async fn report(&self) -> Result<Report, Refusal> {
        let variables = json!({"number": self.number});
        let status: answer::Status = query(&self.repository, include_str!("status.graphql"), variables).await?;
        Ok(Report::new(&self.url, self.number, status.repository))
    }

    /// The end of the log of a job of GitHub Actions. `gh run view` has none until the whole run has ended.
    pub async fn log(&self, job: u64) -> Result<String, Refusal> {
        let Repository { owner, name, .. } = &self.repository;
        let asking = || api(&self.repository).args([format!("repos/{owner}/{name}/actions/jobs/{job}/logs")]);
        let log = match run(asking()).await {
            Err(error) if error.message.contains(ALLOW_COLOURS) => run(asking().args([ALLOW_COLOURS])).await,
            log => log,
        };
        Ok(quoting::end_of_log(&String::from_utf8_lossy(&log?)))
    }

    /// GitHub itself refuses if the branch is no longer at `head`.
    pub async fn merge(&self, head: &str, method: PullRequestMethod) -> Result<(), Refusal> {
        let flags = [format!("--{}", word(method)), format!("--match-head-commit={head}")];
        run(self.command("merge").args(flags)).await.map(drop)
    }

    pub async fn close(&self) -> Result<(), Refusal> {
        run(self.command("close")).await.map(drop)
    }

    fn command(&self, verb: &str) -> UserCommand {
        UserCommand::gh(Path::new(NO_PROJECT)).args([
            "pr",
            verb,
            &self.number.to_string(),
            &format!("--repo={}", self.repository),
        ])
    }
}

impl Report {
    /// The latest of its commits that the repository at `top` has. Others may have pushed more from elsewhere.
    pub async fn latest_commit_in(&self, top: &Path) -> anyhow::Result<Option<String>> {
        let ids = self.commits.iter().filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let asking = Git::at(top).args(["cat-file", "--batch-check=%(objectname)"]);
        let found = asking.input(String::from_iter(ids.map(|id| format!("{id}\n")))).line().await?;
        Ok(found.lines().find(|line| !line.ends_with(" missing")).map(Into::into))
    }

    pub async fn is_checked_out_in(&self, folder: &Path) -> bool {
        let branch = Git::at(folder).args(["branch", "--show-current"]).line().await;
        branch.is_ok_and(|branch| branch == self.pull_request.branch)
    }

    /// Whether the worktree at `top` has commits or changes that the pull request lacks.
    pub async fn lacks_work_in(&self, top: &Path) -> anyhow::Result<bool> {
        let head = Git::at(top).args(["rev-parse", "HEAD"]).line().await?;
        let status = Git::at(top).args(["status", "--porcelain", "--untracked-files=normal"]);
        Ok(!self.commits.contains(&head) || !status.output().await?.is_empty())
    }
}

fn api(repository: &Repository) -> UserCommand {
    UserCommand::gh(Path::new(NO_PROJECT)).args(["api", &format!("--hostname={}", repository.host)])
}

async fn query<T: DeserializeOwned>(about: &Repository, query: &str, mut variables: Value) -> Result<T, Refusal> {
    variables["owner"] = about.owner.as_str().into();
    variables["name"] = about.name.as_str().into();
    let request = json!({"query": query, "variables": variables}).to_string();
    let answer: answer::Answer<T> = parse(&run(api(about).args(["graphql", "--input=-"]).input(request)).await?)?;
    Ok(answer.data)
}

async fn run(command: UserCommand) -> Result<Vec<u8>, Refusal> {
    let ran = command.run().await.map_err(|error| match error {
        RunError::Missing => Code::GhMissing.because(phrase!(
            gh_missing,
            "Pull requests need `gh`, which is not installed. Get it from https://cli.github.com, and run `gh auth \
             login`."
        )),
        error => Code::GhFailed.because(phrase!(gh_failed, "`gh` failed: {error}.", error = Phrase::of(error))),
    })?;
    // `gh api` prints the failed answer's JSON before its own words.
    let complaint = ran.shown.rsplit_once("}gh: ").map_or(&*ran.shown, |(_, own)| own);
    match ran.code {
        Some(0) => Ok(ran.stdout),
        code if code == Some(NO_TOKEN) || complaint.contains("HTTP 401") => Err(Code::GhSignedOut
            .because(phrase!(gh_signed_out, "`gh` is not signed in. Run `gh auth login` on the computer."))),
        _ => Err(Code::GhFailed.because(Phrase::verbatim(complaint))),
    }
}

fn parse<T: DeserializeOwned>(output: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(output).map_err(unreadable)
}

fn unreadable(cause: impl std::fmt::Display) -> Refusal {
    Code::GhFailed.because(phrase!(
        gh_answer_unreadable,
        "Can't read the answer of `gh`: {cause}.",
        cause = clip(&cause.to_string(), 300)
    ))
}
