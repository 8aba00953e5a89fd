//! Which events cause a notification. That depends on the log alone, so any daemon finds the same.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Connection;

use super::notification::{Notification, NotificationKind, Translations};
use crate::base::phrase::Phrase;
use crate::base::text::{headline, printable, visible, word};
use crate::config::Action;
use crate::model::event::{Decision, Event, Fact, JobEnd, JobKind, JobState, Leash, NoticeCode, Seq, Status, by, stop};
use crate::store::jobs::{self, Job};
use crate::store::{self, approvals, log, sessions, transcript, turns};

/// An event that is older than this when a daemon gets to it is no longer news.
const STALE_AFTER: Duration = Duration::from_hours(24);
const FAILED: Translations = ["The agent failed", "에이전트가 실패했습니다"];

/// `event` is the JSON that the log stores.
pub fn notification_for(db: &Connection, event: &str) -> store::Result<Option<Notification>> {
    let Ok(Event { session, fact, seq, at }) = serde_json::from_str(event) else { return Ok(None) };
    if at + STALE_AFTER < Timestamp::now() {
        return Ok(None);
    }
    let (mut resets_at, mut answered_by) = (None, seq);
    let announce = |heading, body: &str, by| {
        Ok(Some(Notification { by, ..Notification::new(NotificationKind::Announcement, heading, &visible(body)) }))
    };
    let is_shown_at_desk = matches!(fact, Fact::TurnEnded { .. });
    let id = session.clone().unwrap_or_default();
    let (kind, heading, cause) = match fact {
        Fact::ApprovalRequested { approval_id, verdict, .. } if verdict.action == Action::Ask => {
            return Ok(approvals::get_pending(db, &approval_id)?.map(Notification::of_approval));
        }
        Fact::DevicePaired { name, .. } => {
            return announce(["A new device was added", "새 기기가 추가되었습니다"], &name, Some(name.clone()));
        }
        Fact::AgentAdded { agent, .. } => {
            return announce(["An agent was added or changed", "에이전트가 추가되거나 바뀌었습니다"], &agent, None);
        }
        Fact::ServerChanged { server, removed: false } => {
            let heading = ["An MCP server was added or changed", "MCP 서버가 추가되거나 바뀌었습니다"];
            return announce(heading, &server, None);
        }
        Fact::ProjectChanged { project, looser: true, by } => {
            return announce(["A project's settings were changed", "프로젝트 설정이 바뀌었습니다"], &project, Some(by));
        }
        Fact::LeashChanged { leash: Leash::Short, by } => {
            let Some(state) = sessions::get(db, &id)? else { return Ok(None) };
            let heading = ["A session was let out of its fence", "세션의 샌드박스가 해제되었습니다"];
            return announce(heading, &state.title.unwrap_or(state.agent), Some(by));
        }
        Fact::ToolChanged { server, tool } => {
            let heading = ["An MCP tool has changed", "MCP 도구가 바뀌었습니다"];
            return announce(heading, &format!("{server}: {tool}"), None);
        }
        Fact::PolicyChanged(change) if change.looser && session.is_none() => {
            let added = change.added.iter().map(|rule| format!("+ {rule}"));
            let removed = change.removed.iter().map(|rule| format!("− {rule}"));
            let defaults = change.defaults.iter().map(|it| format!("{}: {}", word(it.kind), word(it.to)));
            let body = added.chain(removed).chain(defaults).collect::<Vec<_>>().join("\n");
            return announce(["The rules were loosened", "규칙이 완화되었습니다"], &body, Some(change.by));
        }

        Fact::TurnEnded { usage_limit: Some(limit), .. } => {
            resets_at = limit.resets_at;
            (NotificationKind::UsageLimit, ["Usage limit reached", "사용 한도 도달"], failure_cause(db, &id, seq)?)
        }
        Fact::TurnEnded { stop_reason, prompt_id, .. } => match stop_reason.as_str() {
            stop::CANCELLED if failure_cause(db, &id, seq)?.is_none() => return Ok(None),
            stop::ERROR => (NotificationKind::Failed, FAILED, failure_cause(db, &id, seq)?),
            stop::INTERRUPTED => (NotificationKind::Failed, ["Interrupted in mid-turn", "작업 도중 중단됨"], None),
            // The end of the check notifies in its place.
            stop::END_TURN if jobs::follows_turn(db, &id, &prompt_id)? => return Ok(None),
            stop::END_TURN if turns::list(db, &id)?.iter().any(|it| it.id == prompt_id && it.origin.is_some()) => {
                // A steer ends such a turn by taking its work over, and the steer's turn will notify in its place.
                if sessions::get(db, &id)?.is_some_and(|it| matches!(it.status, Status::Running | Status::Waiting)) {
                    return Ok(None);
                }
                (NotificationKind::Finished, ["Background work finished", "백그라운드 작업 완료"], None)
            }
            stop::END_TURN => (NotificationKind::Finished, ["Finished", "완료"], None),
            _ => (NotificationKind::Finished, ["Stopped early", "도중에 멈춤"], None),
        },
        // Whoever stopped a job knows of it, and a check that a newer one replaced is no news.
        Fact::JobEnded(JobEnd { state: JobState::Stopped, .. }) => return Ok(None),
        Fact::JobEnded(JobEnd { kind: JobKind::Setup, state, .. }) if state != JobState::Passed => {
            (NotificationKind::Failed, ["The worktree's setup failed", "워크트리 준비 실패"], None)
        }
        Fact::JobEnded(JobEnd { kind: JobKind::Check, job_id, .. }) => {
            let Some(check) = jobs::get(db, &id, &job_id)? else { return Ok(None) };
            let after_turn = jobs::start_after_turn(db, &id, &job_id)?;
            answered_by = after_turn.unwrap_or(seq);
            let heading = check_heading(&check, after_turn.is_some());
            (NotificationKind::Finished, heading, after_turn.is_none().then_some(Phrase::verbatim(check.command)))
        }
        Fact::PullRequestChanged { pull_request: pull, news, by } => match super::pull_request::heading(&news, &by) {
            Some(heading) => (
                NotificationKind::PullRequest,
                heading,
                Some(Phrase::verbatim(format!("#{} {}", pull.number, pull.title))),
            ),
            None => return Ok(None),
        },
        Fact::Status { status: Status::Failed } => match failure_cause(db, &id, seq)? {
            None => return Ok(None),
            cause => (NotificationKind::Failed, FAILED, cause),
        },
        _ => return Ok(None),
    };
    let Some(state) = sessions::get(db, &id)? else { return Ok(None) };
    let cause = cause.filter(|cause| !cause.is_empty());
    let body = match &cause {
        Some(cause) => headline(cause),
        None => transcript::last_answer(db, &id, answered_by)?,
    };
    let about = state.title.or(Some(state.agent));
    Ok(Some(Notification {
        about,
        cause,
        session,
        resets_at,
        is_shown_at_desk,
        ..Notification::new(kind, heading, &printable(&body.unwrap_or_default()))
    }))
}

fn check_heading(check: &Job, follows_turn: bool) -> Translations {
    match (check.state, follows_turn) {
        (JobState::Passed, true) if check.stale => ["Finished, check out of date", "완료, 검사 다시 필요"],
        (JobState::Passed, false) if check.stale => ["Check out of date", "검사 다시 필요"],
        (JobState::Passed, true) => ["Finished, check passed", "완료, 검사 통과"],
        (JobState::Passed, false) => ["Check passed", "검사 통과"],
        (JobState::Interrupted, true) => ["Finished, check interrupted", "완료, 검사 중단됨"],
        (JobState::Interrupted, false) => ["Check interrupted", "검사 중단됨"],
        (_, true) => ["Finished, check failed", "완료, 검사 실패"],
        (_, false) => ["Check failed", "검사 실패"],
    }
}

/// The message that says why a session failed or gave up its turn at `seq`, unless the user has been told already.
fn failure_cause(db: &Connection, session: &str, seq: Seq) -> store::Result<Option<Phrase>> {
    use NoticeCode::{AgentExited, AuthRequired, LimitReached, StartFailed, TurnFailed};
    for fact in log::shortly_before(db, session, seq)?.iter().filter_map(log::StoredEvent::fact) {
        match fact {
            Fact::Notice(notice)
                if matches!(notice.code, AgentExited | AuthRequired | LimitReached | StartFailed | TurnFailed) =>
            {
                return Ok(Some(notice.message));
            }
            // Some agents cancel their turn after a denial. The user didn't see this denial, so must be notified.
            Fact::ApprovalResolved { decision: Decision::Deny, by, .. } if by == by::POLICY => {
                return Ok(Some(Phrase::default()));
            }
            Fact::TurnEnded { .. } | Fact::Status { status: Status::Failed } => break,
            _ => {}
        }
    }
    Ok(None)
}
