//! The words of a notification about a pull request.

use super::notification::Translations;
use crate::model::event::{PullRequestNews, by};

/// The heading for the most pressing of `news`. Whoever merged or closed it in Longleash needn't be told so.
pub fn heading(news: &[PullRequestNews], by: &str) -> Option<Translations> {
    Some(match news.first()? {
        PullRequestNews::Merged | PullRequestNews::Closed if by != by::DAEMON => return None,
        PullRequestNews::Merged => ["Pull request merged", "PR 병합됨"],
        PullRequestNews::Closed => ["Pull request closed", "PR 닫힘"],
        PullRequestNews::ChecksFailed => ["A pull request's check failed", "PR 검사 실패"],
        PullRequestNews::ChangesRequested => ["Changes requested", "PR 수정 요청"],
        PullRequestNews::Approved => ["Pull request approved", "PR 승인됨"],
        PullRequestNews::Commented => ["New comment on a pull request", "PR에 새 코멘트"],
        PullRequestNews::ChecksPassed => ["A pull request's checks passed", "PR 검사 통과"],
    })
}
