//! The shapes of GitHub's answers to `status.graphql` and `find.graphql`. Its enums are kept as text, since they grow.

use jiff::Timestamp;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Answer<T> {
    pub data: T,
}

/// A page of a list. GitHub puts null in place of a node that the user may not see.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    nodes: Vec<Option<T>>,
    #[serde(default)]
    pub page_info: PageInfo,
}

impl<T> Page<T> {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.nodes.iter().flatten()
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PageInfo {
    pub has_next_page: bool,
}

#[derive(Deserialize)]
pub struct Status {
    pub repository: Repository,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repository {
    pub squash_merge_allowed: bool,
    pub merge_commit_allowed: bool,
    pub rebase_merge_allowed: bool,
    pub pull_request: PullRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PullRequest {
    pub title: String,
    pub state: String,
    pub is_draft: bool,
    pub is_in_merge_queue: bool,
    pub head_ref_name: String,
    pub head_ref_oid: String,
    pub base_ref_name: String,
    pub mergeable: String,
    pub merge_state_status: String,
    pub review_decision: Option<String>,
    pub history: Page<Listed<CommitId>>,
    pub commits: Page<Listed<CommitChecks>>,
    pub latest_opinionated_reviews: Page<Opinion>,
    pub reviews: Page<Written>,
    pub comments: Page<Written>,
    pub review_threads: Page<Thread>,
}

#[derive(Deserialize)]
pub struct Listed<T> {
    pub commit: T,
}

#[derive(Deserialize)]
pub struct CommitId {
    pub oid: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommitChecks {
    pub status_check_rollup: Option<Rollup>,
}

#[derive(Deserialize)]
pub struct Rollup {
    pub state: String,
    pub contexts: Page<Context>,
}

/// A check run. The aliases read a commit status, which is the older kind of check, as one too.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    pub database_id: Option<u64>,
    #[serde(alias = "context")]
    pub name: String,
    #[serde(alias = "description")]
    pub title: Option<String>,
    #[serde(alias = "state")]
    pub conclusion: Option<String>,
    #[serde(alias = "targetUrl")]
    pub details_url: Option<String>,
    check_suite: Option<CheckSuite>,
}

impl Context {
    /// The run of GitHub Actions that the check is a job of.
    pub fn run(&self) -> Option<&WorkflowRun> {
        self.check_suite.as_ref()?.workflow_run.as_ref()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CheckSuite {
    workflow_run: Option<WorkflowRun>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowRun {
    database_id: Option<u64>,
    event: String,
    pub workflow: Workflow,
}

impl WorkflowRun {
    pub fn repeats(&self, earlier: &Self) -> bool {
        self.database_id > earlier.database_id && self.event == earlier.event && self.workflow == earlier.workflow
    }
}

#[derive(Deserialize, PartialEq)]
pub struct Workflow {
    pub name: String,
}

#[derive(Deserialize)]
pub struct Opinion {
    pub state: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    pub is_resolved: bool,
    pub is_outdated: bool,
    pub path: String,
    pub line: Option<u32>,
    pub comments: Page<Written>,
}

/// A review or a comment. Only a review has a `state`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Written {
    pub author: Option<Author>,
    pub author_association: String,
    pub viewer_did_author: bool,
    pub published_at: Option<Timestamp>,
    pub is_minimized: bool,
    pub state: Option<String>,
    pub url: String,
    pub body: String,
}

#[derive(Deserialize)]
pub struct Author {
    #[serde(rename = "__typename")]
    pub kind: String,
    pub login: String,
}

#[derive(Deserialize)]
pub struct Found {
    pub pushed: Named,
    pub repository: Candidates,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Named {
    pub name_with_owner: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidates {
    pub pull_requests: Page<Candidate>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub url: String,
    pub head_repository: Option<Named>,
}
