//! A session's pull request: opening it, logging what GitHub says of it, and acting on it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, OwnedMutexGuard};
use utoipa::ToSchema;

use super::folders::SessionFolders;
use crate::base::daemon_log::log;
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::word;
use crate::model::event::{CheckCounts, Delivery, Fact, MergeBlocker, Prompt, PullRequest, PullRequestState, by};
use crate::store::pull_requests::OpenPullRequest;
use crate::store::{MustSurvive, pull_requests, sessions};
use crate::workspace::merged;
use crate::workspace::pull_request::{
    CheckState, NewPullRequest, OnGitHub, PullRequestCheck, PullRequestComment, PullRequestMethod, Report,
    check_prompt, comment_prompt,
};

/// After this long, a commit that still has no checks is taken to get none.
const CHECKS_APPEAR_WITHIN: SignedDuration = SignedDuration::from_mins(1);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullRequestDetails {
    pub pull_request: PullRequest,
    /// The checks of its latest commit, failed ones first.
    pub checks: Vec<PullRequestCheck>,
    /// Oldest first. Resolved threads and hidden comments are left out.
    pub comments: Vec<PullRequestComment>,
    /// The ways to merge that the repository allows.
    pub methods: Vec<PullRequestMethod>,
    /// The ids of the checks and comments that have been sent to the agent.
    pub sent: Vec<String>,
    /// False if the session has left the branch, as after its worktree was removed. Nothing can be sent to it then.
    pub sendable: bool,
    /// True if the session's worktree has commits or changes that the pull request lacks.
    pub unshipped: bool,
}

/// A failed check or a comment, to be sent to the agent.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Feedback {
    /// The id of the check or the comment.
    pub id: String,
    /// What to ask of the agent. By default, to fix the check or to address the comment.
    pub text: Option<String>,
    /// Sends it even if it has been sent before. Without this, the request is safe to repeat.
    #[serde(default)]
    pub again: bool,
}

#[derive(Clone)]
pub struct PullRequests {
    folders: SessionFolders,
    locks: Arc<Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>>,
    changed: Arc<Notify>,
}

impl PullRequests {
    pub(super) fn new(folders: SessionFolders) -> Self {
        Self { folders, locks: Arc::default(), changed: Arc::default() }
    }

    /// Opens or finds a pushed branch's pull request. It is logged even if unchanged, so that it is polled soon.
    pub async fn open(&self, session: &str, new: &NewPullRequest<'_>, by: &str) -> Result<(), Refusal> {
        let _held = self.hold(session).await;
        let mut report = OnGitHub::find_or_open(new).await?.report().await?;
        self.await_checks(session, &mut report.pull_request, new.folder.join(".github/workflows").is_dir())?;
        let earlier = self.folders.store.read_inline(|db| pull_requests::of(db, session))?;
        if earlier.is_some_and(|it| it.state == PullRequestState::Open && it.url != report.pull_request.url) {
            // It may have been merged since the last poll, and nobody will ask about it again.
            let _ = self.refresh(session, by::DAEMON).await;
        }
        self.record(session, &report, by).await
    }

    /// Returns once a pull request has been logged since the last call. Only the task that polls may wait here.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Asks GitHub about the session's pull request, if that is still open.
    pub async fn poll(&self, session: &str) -> Result<(), Refusal> {
        let _held = self.hold(session).await;
        match self.folders.store.read_inline(|db| pull_requests::of(db, session))? {
            Some(pull) if pull.state == PullRequestState::Open => self.refresh(session, by::DAEMON).await.map(drop),
            _ => Ok(()),
        }
    }

    pub async fn details(&self, session: &str) -> Result<PullRequestDetails, Refusal> {
        let (_, report) = self.look(session).await?;
        let unshipped = match self.folders.place(session)?.worktree {
            Some(worktree) => {
                let _ = crate::workspace::fenced::sync(&worktree).await;
                report.lacks_work_in(Path::new(&worktree.path)).await.unwrap_or(false)
            }
            None => false,
        };
        let sendable = self.is_on_branch(session, &report).await?;
        let Report { pull_request, checks, comments, methods, .. } = report;
        let ids = Vec::from_iter(checks.iter().map(|it| &it.id).chain(comments.iter().map(|it| &it.id)).cloned());
        let session = session.to_owned();
        let sent = self.folders.store.read(move |db| {
            let if_sent = |id: String| Ok(sessions::has_prompt(db, &session, &prompt_id(&id))?.then_some(id));
            ids.into_iter().map(if_sent).filter_map(Result::transpose).collect()
        });
        Ok(PullRequestDetails { pull_request, checks, comments, methods, sent: sent.await?, sendable, unshipped })
    }

    pub async fn log(&self, session: &str, check: &str) -> Result<String, Refusal> {
        let (pull, report) = self.look(session).await?;
        let check = report.checks.iter().find(|it| it.id == check).ok_or_else(changed_since)?;
        let no_log = || {
            Code::NotFound.because(phrase!(
                check_has_no_log,
                "Only a check that GitHub Actions ran has a log here. Open its link."
            ))
        };
        pull.log(check.job.ok_or_else(no_log)?).await
    }

    pub async fn prompt_for(&self, session: &str, feedback: Feedback, by: &str) -> Result<Prompt, Refusal> {
        let (pull, report) = self.look(session).await?;
        if !self.is_on_branch(session, &report).await? {
            return Err(Code::Conflict.because(phrase!(
                left_the_branch,
                "This session is no longer on the branch {branch}, so its agent would change other files. Start a \
                 session from that branch.",
                branch = report.pull_request.branch
            )));
        }
        let (Feedback { id, text, again }, about) = (feedback, &report.pull_request);
        let request = text.as_deref().filter(|text| !text.trim().is_empty());
        let text = if let Some(check) = report.checks.iter().find(|check| check.id == id) {
            if check.state != CheckState::Failed {
                return Err(Code::Conflict
                    .because(phrase!(check_not_failed, "That check has not failed, so there is nothing to fix.")));
            }
            // A log may have expired. The agent can still start from the check's name.
            let log = match check.job {
                Some(job) => pull.log(job).await.ok(),
                None => None,
            };
            check_prompt(about, check, log.as_deref(), request)
        } else {
            comment_prompt(about, report.comments.iter().find(|it| it.id == id).ok_or_else(changed_since)?, request)
        };
        Ok(Prompt::plain(if again { random::id() } else { prompt_id(&id) }, &text, Delivery::Queue, by))
    }

    /// Merges the pull request if it is green and still at `head`. Repeating that changes nothing.
    pub async fn merge(
        &self,
        session: String,
        head: String,
        method: Option<PullRequestMethod>,
        by: String,
    ) -> Result<PullRequest, Refusal> {
        let this = self.clone();
        let merging = async move {
            let _held = this.hold(&session).await;
            let (pull, before) = this.refresh(&session, by::DAEMON).await?;
            if is_merged_at(&before.pull_request, &head)? {
                return Ok(before.pull_request);
            }
            let outcome = pull.merge(&head, allowed(method, &before.methods)?).await;
            // Whatever `gh` said, GitHub knows best: an answer may be lost after the merge was made.
            let after = this.refresh(&session, &by).await.map(|(_, report)| report.pull_request);
            match (outcome, after) {
                (Ok(()), after) => after,
                (Err(_), Ok(after)) if is_merged_at(&after, &head)? => Ok(after),
                (Err(error), _) => Err(error),
            }
        };
        self.folders.mailboxes.run_to_end(merging).await
    }

    pub async fn close(&self, session: String, by: String) -> Result<PullRequest, Refusal> {
        let this = self.clone();
        let closing =
            async move {
                let _held = this.hold(&session).await;
                let (pull, before) = this.refresh(&session, by::DAEMON).await?;
                match before.pull_request.state {
                    PullRequestState::Merged => Err(Code::Conflict
                        .because(phrase!(merged_cant_close, "It has been merged, so it can't be closed."))),
                    PullRequestState::Closed => Ok(before.pull_request),
                    PullRequestState::Open => {
                        pull.close().await?;
                        Ok(this.refresh(&session, &by).await?.1.pull_request)
                    }
                }
            };
        self.folders.mailboxes.run_to_end(closing).await
    }

    /// A session whose worktree was removed works in the user's own checkout.
    async fn is_on_branch(&self, session: &str, report: &Report) -> Result<bool, Refusal> {
        let place = self.folders.place(session)?;
        let has_own = place.worktree.is_some_and(|worktree| worktree.branch == report.pull_request.branch);
        Ok(has_own || report.is_checked_out_in(Path::new(&place.cwd)).await)
    }

    /// Taken before asking GitHub, so that an older answer is never logged after a newer one.
    async fn hold(&self, session: &str) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.locks.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(session).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(session.into(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }

    async fn look(&self, session: &str) -> Result<(OnGitHub, Report), Refusal> {
        let _held = self.hold(session).await;
        self.refresh(session, by::DAEMON).await
    }

    /// Asks GitHub, and logs any change. The caller holds the session's lock.
    async fn refresh(&self, session: &str, by: &str) -> Result<(OnGitHub, Report), Refusal> {
        self.folders.place(session)?;
        let none = || {
            Code::NotFound
                .because(phrase!(no_pull_request, "This session has no pull request. `longleash ship --pr` opens one."))
        };
        let logged = self.folders.store.read_inline(|db| pull_requests::of(db, session))?.ok_or_else(none)?;
        let pull = OnGitHub::at(&logged.url)?;
        let mut report = pull.report().await?;
        self.await_checks(session, &mut report.pull_request, false)?;
        if report.pull_request != logged {
            self.record(session, &report, by).await?;
        }
        Ok((pull, report))
    }

    /// GitHub lists a commit's checks only some time after its push. If checks are to be expected, because the
    /// project has workflows or the commit before had some, they count as pending for a while.
    fn await_checks(&self, session: &str, pull: &mut PullRequest, has_workflows: bool) -> Result<(), Refusal> {
        let none = CheckCounts::default();
        if pull.state != PullRequestState::Open || pull.checks != none || pull.blocker.is_some() {
            return Ok(());
        }
        let open = self.folders.store.read_inline(pull_requests::open)?;
        let logged = open.into_iter().find(|it| it.session == session && it.pull_request.url == pull.url);
        let is_awaited = logged.map_or(has_workflows, |OpenPullRequest { pull_request: old, changed_at, .. }| {
            let was_awaited = old.checks == none && old.blocker == Some(MergeBlocker::ChecksPending);
            match old.head == pull.head {
                true => was_awaited && Timestamp::now().duration_since(changed_at) < CHECKS_APPEAR_WITHIN,
                false => has_workflows || was_awaited || old.checks != none,
            }
        });
        pull.blocker = is_awaited.then_some(MergeBlocker::ChecksPending);
        Ok(())
    }

    async fn record(&self, session: &str, report: &Report, by: &str) -> Result<(), Refusal> {
        let pull_request = report.pull_request.clone();
        let old = self.folders.store.read_inline(|db| pull_requests::of(db, session))?;
        let old = old.filter(|old| old.url == pull_request.url);
        // This comes first, so that whoever sees the pull request merged can clean up at once.
        if pull_request.state == PullRequestState::Merged
            && old.as_ref().is_none_or(|old| old.state != PullRequestState::Merged)
            && let Err(error) = self.count_as_merged(session, report).await
        {
            log(format_args!("Can't note in git that {} was merged: {error:#}", pull_request.url));
        }
        let news = old.map(|old| pull_request.news_since(&old)).unwrap_or_default();
        let (session, fact) = (session.to_owned(), Fact::PullRequestChanged { pull_request, news, by: by.into() });
        let (store, changed) = (self.folders.store.clone(), self.changed.clone());
        // A client that hangs up must not come between the commit and waking the task that polls.
        let storing = async move {
            store.write(MustSurvive::PowerCut, move |batch| sessions::log_if_exists(batch, &session, fact)).await?;
            changed.notify_one();
            Ok(())
        };
        self.folders.mailboxes.run_to_end(storing).await
    }

    async fn count_as_merged(&self, session: &str, report: &Report) -> anyhow::Result<()> {
        let Some(worktree) = self.folders.place(session)?.worktree else { return Ok(()) };
        match report.latest_commit_in(Path::new(&worktree.project)).await? {
            Some(commit) => merged::record_pull_request(&worktree, &commit).await,
            None => Ok(()),
        }
    }
}

/// True if GitHub has merged or queued `head`, and false if it may be asked to. Otherwise it says why not.
fn is_merged_at(pull: &PullRequest, head: &str) -> Result<bool, Refusal> {
    let reason = match (pull.state, pull.blocker) {
        (PullRequestState::Closed, _) => phrase!(merge_closed, "It is closed."),
        _ if pull.head != head => {
            phrase!(merge_head_moved, "Its latest commit is not the one that you saw. Look at it again.")
        }
        (PullRequestState::Merged, _) | (_, Some(MergeBlocker::Queued)) => return Ok(true),
        (_, Some(blocker)) => blocker.reason(),
        (_, None) => return Ok(false),
    };
    Err(Code::Conflict.because(phrase!(
        cant_merge,
        "Can't merge pull request #{number}. {reason}",
        number = pull.number,
        reason
    )))
}

fn allowed(wanted: Option<PullRequestMethod>, methods: &[PullRequestMethod]) -> Result<PullRequestMethod, Refusal> {
    methods.iter().copied().find(|method| wanted.is_none_or(|wanted| wanted == *method)).ok_or_else(|| {
        let names = Vec::from_iter(methods.iter().map(word)).join(", ");
        Code::Invalid.because(phrase!(
            merge_method_refused,
            "The repository doesn't allow that way to merge. It allows: {names}.",
            names
        ))
    })
}

fn prompt_id(feedback: &str) -> String {
    format!("pull-request-{feedback}")
}

fn changed_since() -> Refusal {
    Code::Conflict.because(phrase!(
        pull_request_changed,
        "The pull request has no such check or comment now. It may have changed, so look again."
    ))
}
