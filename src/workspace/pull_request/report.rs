//! What GitHub says of a pull request, in our own terms.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::answer::{self, Context, Rollup, Thread, Written};
use crate::base::text::{clip, fingerprint, one_line, visible};
use crate::model::event::{CheckCounts, MergeBlocker, PullRequest, PullRequestState, ReviewState};

/// How much of one comment is shown, and sent to an agent.
const COMMENT_CHARS: usize = 8000;
const LINE_CHARS: usize = 300;

pub struct Report {
    pub pull_request: PullRequest,
    pub checks: Vec<PullRequestCheck>,
    pub comments: Vec<PullRequestComment>,
    pub methods: Vec<PullRequestMethod>,
    /// The ids of its latest commits, newest first.
    pub commits: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PullRequestCheck {
    /// Names this run of the check. A later run has another id.
    pub id: String,
    pub name: String,
    pub state: CheckState,
    /// The line that the check gave with its result.
    #[schema(required)]
    pub summary: Option<String>,
    #[schema(required)]
    pub url: Option<String>,
    /// The number of its job, if GitHub Actions ran it. Only such a check has a log.
    #[schema(required)]
    pub job: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PullRequestCheckState)]
pub enum CheckState {
    Failed,
    Pending,
    Passed,
    Skipped,
}

/// A review's text, a comment on the whole pull request, or an unresolved thread on a file.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct PullRequestComment {
    /// Names the comment as it reads now. An edit or a reply changes the id, so only text that was shown can be sent.
    pub id: String,
    #[schema(required)]
    pub url: Option<String>,
    #[schema(required)]
    pub path: Option<String>,
    #[schema(required)]
    pub line: Option<u32>,
    /// True if the lines that it is about have changed since.
    pub outdated: bool,
    /// The comment, and the replies to it.
    pub posts: Vec<CommentPost>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CommentPost {
    pub author: String,
    pub role: AuthorRole,
    /// The Markdown source, with invisible characters spelt out.
    pub text: String,
}

/// A `member` owns the repository, belongs to its organization or was invited to it. Anyone can be an `outsider`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuthorRole {
    You,
    Member,
    Bot,
    Outsider,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum PullRequestMethod {
    Squash,
    Merge,
    Rebase,
}

impl Report {
    pub(super) fn new(url: &str, number: u32, repository: answer::Repository) -> Self {
        let it = repository.pull_request;
        let rollup = it.commits.iter().next().and_then(|last| last.commit.status_check_rollup.as_ref());
        let checks = rollup.map(|rollup| checks(&it.head_ref_oid, rollup)).unwrap_or_default();
        let (counts, review) = (count(&checks, rollup), review_state(&it));
        let state = match it.state.as_str() {
            "MERGED" => PullRequestState::Merged,
            "CLOSED" => PullRequestState::Closed,
            _ => PullRequestState::Open,
        };
        let reviews = it.reviews.iter().filter(|review| is_shown(review));
        let remarks = it.comments.iter().filter(|comment| is_shown(comment) && role(comment) != AuthorRole::Bot);
        let from_others = reviews.chain(remarks).filter(|written| !written.viewer_did_author);
        let pull_request = PullRequest {
            number,
            url: url.into(),
            title: line(&it.title),
            state,
            branch: line(&it.head_ref_name),
            base: line(&it.base_ref_name),
            head: it.head_ref_oid.clone(),
            checks: counts,
            review,
            blocker: blocker(&it, counts, review).filter(|_| state == PullRequestState::Open),
            commented_at: from_others.filter_map(|written| written.published_at).max(),
        };
        let methods = [
            repository.squash_merge_allowed.then_some(PullRequestMethod::Squash),
            repository.merge_commit_allowed.then_some(PullRequestMethod::Merge),
            repository.rebase_merge_allowed.then_some(PullRequestMethod::Rebase),
        ];
        let commits = it.history.iter().rev().map(|entry| entry.commit.oid.clone()).collect();
        Self {
            pull_request,
            checks,
            comments: comments(&it),
            methods: methods.into_iter().flatten().collect(),
            commits,
        }
    }
}

/// The checks, failed ones first. A workflow that ran twice on one commit is listed twice, and its later run counts.
fn checks(head: &str, rollup: &Rollup) -> Vec<PullRequestCheck> {
    let is_replaced = |context: &Context| {
        let mut runs = rollup.contexts.iter().filter(|other| other.name == context.name).filter_map(Context::run);
        context.run().is_some_and(|own| runs.any(|run| run.repeats(own)))
    };
    let check = |context: &Context| {
        let state = match context.conclusion.as_deref() {
            Some("SUCCESS") => CheckState::Passed,
            Some("SKIPPED" | "NEUTRAL") => CheckState::Skipped,
            None | Some("PENDING" | "EXPECTED") => CheckState::Pending,
            // A result that we don't know must not make a pull request green.
            Some(_) => CheckState::Failed,
        };
        let workflow = context.run().map(|run| format!("{} / ", run.workflow.name)).unwrap_or_default();
        let name = line(&format!("{workflow}{}", context.name));
        let summary = context.title.as_deref().filter(|title| !title.is_empty()).map(line);
        let url = context.details_url.as_deref().and_then(web_address);
        let id = fingerprint(format!("{:?}", (head, context.database_id, &name, &summary, &url)));
        PullRequestCheck { id, name, state, summary, url, job: context.run().and(context.database_id) }
    };
    let mut checks: Vec<_> = rollup.contexts.iter().filter(|it| !is_replaced(it)).map(check).collect();
    checks.sort_by_key(|check| check.state);
    checks
}

fn count(checks: &[PullRequestCheck], rollup: Option<&Rollup>) -> CheckCounts {
    // Only the first page of checks is read. GitHub's own verdict then stands for the rest.
    let rest = rollup.filter(|it| it.contexts.page_info.has_next_page).map(|it| it.state.as_str());
    let count = |state, verdicts: &[&str]| {
        let listed = checks.iter().filter(|check| check.state == state).count();
        listed.max(rest.is_some_and(|verdict| verdicts.contains(&verdict)).into())
    };
    CheckCounts {
        passed: count(CheckState::Passed, &[]),
        failed: count(CheckState::Failed, &["FAILURE", "ERROR"]),
        pending: count(CheckState::Pending, &["PENDING", "EXPECTED"]),
    }
}

fn review_state(it: &answer::PullRequest) -> ReviewState {
    // GitHub gives a decision only if the repository requires reviews.
    let decision = it.review_decision.as_deref();
    let any = |state| it.latest_opinionated_reviews.iter().any(|review| review.state == state);
    match decision {
        _ if decision == Some("CHANGES_REQUESTED") || any("CHANGES_REQUESTED") => ReviewState::ChangesRequested,
        Some("REVIEW_REQUIRED") => ReviewState::Required,
        _ if decision == Some("APPROVED") || any("APPROVED") => ReviewState::Approved,
        _ => ReviewState::None,
    }
}

fn blocker(it: &answer::PullRequest, checks: CheckCounts, review: ReviewState) -> Option<MergeBlocker> {
    let status = it.merge_state_status.as_str();
    let all = [
        (MergeBlocker::Queued, it.is_in_merge_queue),
        (MergeBlocker::Draft, it.is_draft),
        (MergeBlocker::Conflicts, it.mergeable == "CONFLICTING" || status == "DIRTY"),
        (MergeBlocker::ChecksFailed, checks.failed > 0),
        (MergeBlocker::ChangesRequested, review == ReviewState::ChangesRequested),
        (MergeBlocker::ChecksPending, checks.pending > 0),
        (MergeBlocker::ReviewRequired, review == ReviewState::Required),
        (MergeBlocker::Behind, status == "BEHIND"),
        (MergeBlocker::Blocked, status == "BLOCKED"),
    ];
    all.into_iter().find_map(|(blocker, is_so)| is_so.then_some(blocker))
}

/// The comments, oldest first.
fn comments(it: &answer::PullRequest) -> Vec<PullRequestComment> {
    let alone = it.reviews.iter().chain(it.comments.iter()).map(|written| (None, vec![written]));
    let threads = it.review_threads.iter().filter(|thread| !thread.is_resolved);
    let threads = threads.map(|thread| (Some(thread), thread.comments.iter().collect()));
    let mut all: Vec<_> = alone.chain(threads).collect();
    all.sort_by_key(|(_, written)| written.first().map(|first| first.published_at));
    all.into_iter().filter_map(|(thread, written)| comment(thread, written)).collect()
}

fn comment(thread: Option<&Thread>, mut written: Vec<&Written>) -> Option<PullRequestComment> {
    written.retain(|it| is_shown(it) && !it.body.trim().is_empty());
    let url = web_address(&written.first()?.url);
    let post = |it: &&Written| CommentPost {
        // GitHub has the same name for a deleted account.
        author: line(it.author.as_ref().map_or("ghost", |author| &author.login)),
        role: role(it),
        text: clip(&visible(it.body.replace("\r\n", "\n").trim()), COMMENT_CHARS),
    };
    let posts: Vec<_> = written.iter().map(post).collect();
    Some(PullRequestComment {
        id: fingerprint(format!("{:?}", (&url, Vec::from_iter(posts.iter().map(|post| &post.text))))),
        url,
        path: thread.map(|thread| line(&thread.path)),
        line: thread.and_then(|thread| thread.line),
        outdated: thread.is_some_and(|thread| thread.is_outdated),
        posts,
    })
}

/// False for what a moderator has hidden, and for the user's own review that is still a draft.
fn is_shown(written: &Written) -> bool {
    !written.is_minimized && written.published_at.is_some() && written.state.as_deref() != Some("PENDING")
}

fn role(written: &Written) -> AuthorRole {
    match written.author_association.as_str() {
        _ if written.viewer_did_author => AuthorRole::You,
        _ if written.author.as_ref().is_some_and(|author| author.kind == "Bot") => AuthorRole::Bot,
        "OWNER" | "MEMBER" | "COLLABORATOR" => AuthorRole::Member,
        _ => AuthorRole::Outsider,
    }
}

fn line(text: &str) -> String {
    clip(&one_line(text), LINE_CHARS)
}

/// A check chooses its own link, and the app opens it, so no other scheme may pass.
fn web_address(text: &str) -> Option<String> {
    url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(Into::into)
}
