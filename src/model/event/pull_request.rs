//! A session's pull request, as GitHub last reported it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::phrase::{Phrase, phrase};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullRequest {
    pub number: u32,
    pub url: String,
    pub title: String,
    pub state: PullRequestState,
    pub branch: String,
    /// The branch that it is to be merged into.
    pub base: String,
    /// The id of its latest commit, which the checks are about.
    pub head: String,
    pub checks: CheckCounts,
    pub review: ReviewState,
    /// Why it can't be merged now. Null if it can be, or if it is not open.
    #[schema(required)]
    pub blocker: Option<MergeBlocker>,
    /// When someone else last reviewed it or commented on it. A bot's review counts, but its plain comment doesn't.
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub commented_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PullRequestState {
    Open,
    Merged,
    Closed,
}

/// How many of the checks on GitHub have each result. A skipped check is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CheckCounts {
    pub passed: usize,
    pub failed: usize,
    pub pending: usize,
}

impl CheckCounts {
    fn all_passed(self) -> bool {
        self.passed > 0 && self.failed + self.pending == 0
    }
}

/// `required` means that the repository's rules want an approval that has not been given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReviewState {
    None,
    Required,
    Approved,
    ChangesRequested,
}

/// `behind` means that the repository's rules want the base's latest commits in the branch, and `blocked` that another
/// of its rules is not met. `queued` means that the pull request is in the merge queue already.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MergeBlocker {
    Queued,
    Draft,
    Conflicts,
    ChecksFailed,
    ChangesRequested,
    ChecksPending,
    ReviewRequired,
    Behind,
    Blocked,
}

impl MergeBlocker {
    pub fn reason(self) -> Phrase {
        match self {
            Self::Queued => phrase!(merge_queued, "It is in the merge queue already, and GitHub will merge it."),
            Self::Draft => phrase!(merge_draft, "It is a draft. Mark it as ready on GitHub."),
            Self::Conflicts => {
                phrase!(merge_conflicts, "It conflicts with its base. Have the agent merge the base, and ship again.")
            }
            Self::ChecksFailed => {
                phrase!(merge_checks_failed, "A check has failed. Have the agent fix that, and ship again.")
            }
            Self::ChangesRequested => phrase!(merge_changes_requested, "A reviewer has asked for changes."),
            Self::ChecksPending => phrase!(merge_checks_pending, "Its checks are still running."),
            Self::ReviewRequired => phrase!(merge_review_required, "It needs an approving review."),
            Self::Behind => phrase!(
                merge_behind,
                "It must be up to date with its base. Have the agent merge the base, and ship again."
            ),
            Self::Blocked => phrase!(merge_blocked, "A rule of the repository is not met. GitHub's page says which."),
        }
    }
}

/// A change in a pull request that its author would want to hear of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PullRequestNews {
    Merged,
    Closed,
    ChecksFailed,
    ChangesRequested,
    Approved,
    Commented,
    ChecksPassed,
}

impl PullRequest {
    /// What has happened since it was as `old` has it, the most pressing first.
    pub fn news_since(&self, old: &Self) -> Vec<PullRequestNews> {
        use PullRequestNews::*;
        match self.state {
            PullRequestState::Open => {}
            state if state == old.state => return Vec::new(),
            PullRequestState::Merged => return vec![Merged],
            PullRequestState::Closed => return vec![Closed],
        }
        let old_checks = if old.head == self.head { old.checks } else { CheckCounts::default() };
        let became = |review| self.review == review && old.review != review;
        let (is_rejected, is_approved) = (became(ReviewState::ChangesRequested), became(ReviewState::Approved));
        let all = [
            (ChecksFailed, self.checks.failed > 0 && old_checks.failed == 0),
            (ChangesRequested, is_rejected),
            (Approved, is_approved),
            (Commented, self.commented_at > old.commented_at && !is_rejected && !is_approved),
            (ChecksPassed, self.checks.all_passed() && !old_checks.all_passed()),
        ];
        all.into_iter().filter_map(|(news, is_so)| is_so.then_some(news)).collect()
    }
}
