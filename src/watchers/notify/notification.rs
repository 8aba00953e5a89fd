//! Which events cause a notification, and its text in each language.

use std::collections::HashMap;

use rusqlite::Connection;
use serde::Serialize;

use crate::base::text::{clip, headline, printable, visible, word};
use crate::config::{Action, Kind, Language};
use crate::model::event::{Decision, Event, Fact, NoticeCode, Status, by, stop, ways_to_allow_once};
use crate::model::verdict::Why;
use crate::policy::CallView;
use crate::store::approvals::{self, Approval};
use crate::store::{self, sessions, transcript};

const BODY_CHARS: usize = 300;
/// The longest command that a lock screen shows in full.
const SHORT_COMMAND_CHARS: usize = 40;

/// One text in English and in Korean, indexed by [`Language`].
type Translations = [&'static str; 2];

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NotificationKind {
    Approval,
    Question,
    Finished,
    Failed,
    Announcement,
    Test,
}

#[derive(Clone)]
pub struct Notification {
    pub kind: NotificationKind,
    heading: Translations,
    /// The session's title, or else its agent.
    about: Option<String>,
    body: String,
    pub session: Option<String>,
    pub approval: Option<String>,
    /// The command to approve, if it is short and plain enough to be allowed from the notification itself.
    pub command: Option<String>,
    /// The name of the device that caused the event. That device is not notified.
    pub by: Option<String>,
}

impl Notification {
    fn new(kind: NotificationKind, heading: Translations, body: &str) -> Self {
        let body = clip(body, BODY_CHARS);
        Self { kind, heading, about: None, body, session: None, approval: None, command: None, by: None }
    }

    pub fn test() -> Self {
        Self::new(
            NotificationKind::Test,
            ["Notifications work", "알림이 작동합니다"],
            &crate::platform::computer_name(),
        )
    }

    /// The end of the link that opens the session or approval in the app. It follows the device's id.
    pub fn link_path(&self) -> String {
        match (self.session.as_deref(), &self.approval) {
            (session, Some(approval)) => format!("/{}/{approval}", session.unwrap_or_default()),
            (Some(session), None) => format!("/{session}"),
            (None, None) => String::new(),
        }
    }

    /// With `private`, the text says only what kind of thing happened.
    pub fn title_and_body(&self, language: Language, private: bool) -> (String, String) {
        let pick = |words: Translations| words[language as usize].to_owned();
        match (&self.about, self.kind) {
            (_, NotificationKind::Approval) if private => {
                (pick(["An agent needs your approval", "승인이 필요합니다"]), pick(OPEN))
            }
            _ if private => (pick(self.heading), pick(OPEN)),
            (Some(about), _) => (format!("{} · {}", pick(self.heading), clip(about, 60)), self.body.clone()),
            (None, _) => (pick(self.heading), self.body.clone()),
        }
    }

    fn of_approval(approval: Approval) -> Self {
        let call = CallView(&approval.tool_call);
        let heading = match call.kind() {
            _ if approval.question.is_some() => ["A question for you", "질문이 있습니다"],
            _ if approval.verdict.gate.is_some() => ["Use a tool?", "도구를 사용할까요?"],
            Kind::Execute => ["Run a command?", "명령을 실행할까요?"],
            Kind::Edit => ["Edit a file?", "파일을 수정할까요?"],
            Kind::Delete => ["Delete a file?", "파일을 삭제할까요?"],
            Kind::Read | Kind::Search => ["Read a file?", "파일을 읽을까요?"],
            _ => ["Allow this?", "허용할까요?"],
        };
        let is_plain = |command: &String| {
            command.chars().count() <= SHORT_COMMAND_CHARS
                && !command.contains(['\n', '\t'])
                && visible(command) == *command
        };
        // If the policy asks for any other reason, the user should read that reason before allowing the command.
        let is_routine = call.kind() == Kind::Execute
            && matches!(approval.verdict.code, Why::Default | Why::Rule)
            && ways_to_allow_once(&approval.options) == 1;
        let kind = if approval.question.is_some() { NotificationKind::Question } else { NotificationKind::Approval };
        let body = match (&approval.question, call.kind().is_about_files(), &approval.cwd) {
            (Some(question), ..) => printable(&question.message),
            (None, true, Some(cwd)) => visible(&call.summary().replace(&format!("{cwd}/"), "")),
            (None, ..) => visible(&call.summary()),
        };
        Self {
            command: approval.tool_call.command().filter(|command| is_routine && is_plain(command)),
            about: approval.title.or(approval.agent),
            session: approval.session,
            approval: Some(approval.id),
            ..Self::new(kind, heading, &body)
        }
    }
}

const OPEN: Translations = ["Open Longleash to see it.", "Longleash를 열어 확인하세요."];
const FAILED: Translations = ["The agent failed", "에이전트가 실패했습니다"];

/// Turns the log's events into notifications. It must be given the events in order.
#[derive(Default)]
pub struct EventReader {
    /// For each session whose turn is about to fail or be abandoned, the message that says why.
    failure_causes: HashMap<String, String>,
}

impl EventReader {
    pub fn read(
        &mut self,
        db: &Connection,
        Event { session, fact, seq, .. }: Event,
    ) -> store::Result<Option<Notification>> {
        let announce = |heading, body: &str, by| {
            Ok(Some(Notification { by, ..Notification::new(NotificationKind::Announcement, heading, &visible(body)) }))
        };
        let id = session.clone().unwrap_or_default();
        let (kind, heading, body) = match fact {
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
            Fact::ToolChanged { server, tool } => {
                let heading = ["An MCP tool has changed", "MCP 도구가 바뀌었습니다"];
                return announce(heading, &format!("{server}: {tool}"), None);
            }
            Fact::PolicyChanged(change) if change.looser => {
                let added = change.added.iter().map(|rule| format!("+ {rule}"));
                let removed = change.removed.iter().map(|rule| format!("− {rule}"));
                let defaults = change.defaults.iter().map(|it| format!("{}: {}", word(it.kind), word(it.to)));
                let body = added.chain(removed).chain(defaults).collect::<Vec<_>>().join("\n");
                return announce(["The rules were loosened", "규칙이 완화되었습니다"], &body, Some(change.by));
            }
            Fact::Notice(notice) => {
                use NoticeCode::{AgentExited, AuthRequired, LimitReached, StartFailed, TurnFailed};
                if matches!(notice.code, AgentExited | AuthRequired | LimitReached | StartFailed | TurnFailed) {
                    self.failure_causes.insert(id, notice.message);
                }
                return Ok(None);
            }
            // Some agents cancel their turn after a denial. The user didn't see this denial, so must be notified.
            Fact::ApprovalResolved { decision: Decision::Deny, by, .. } if by == by::POLICY => {
                self.failure_causes.insert(id, String::new());
                return Ok(None);
            }
            Fact::TurnEnded { stop_reason, .. } => match (stop_reason.as_str(), self.failure_causes.remove(&id)) {
                (stop::CANCELLED, None) => return Ok(None),
                (stop::ERROR, cause) => (NotificationKind::Failed, FAILED, cause),
                (stop::INTERRUPTED, _) => {
                    (NotificationKind::Failed, ["The daemon stopped in mid-turn", "작업 도중 데몬이 멈췄습니다"], None)
                }
                (stop::END_TURN, _) => (NotificationKind::Finished, ["Finished", "완료"], None),
                _ => (NotificationKind::Finished, ["Stopped early", "도중에 멈춤"], None),
            },
            Fact::Status { status: Status::Failed } if self.failure_causes.contains_key(&id) => {
                (NotificationKind::Failed, FAILED, self.failure_causes.remove(&id))
            }
            _ => return Ok(None),
        };
        let Some(state) = sessions::get(db, &id)? else { return Ok(None) };
        let body = match body.filter(|cause| !cause.is_empty()) {
            Some(cause) => headline(&cause),
            None => transcript::last_answer(db, &id, seq)?,
        };
        let about = state.title.or(Some(state.agent));
        Ok(Some(Notification {
            about,
            session,
            ..Notification::new(kind, heading, &printable(&body.unwrap_or_default()))
        }))
    }
}
