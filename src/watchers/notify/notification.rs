//! A notification, and its text in each language.

use jiff::Timestamp;
use serde::Serialize;

use crate::base::phrase::Phrase;
use crate::base::text::{clip, headline, printable, visible};
use crate::config::{Kind, Language};
use crate::model::event::ways_to_allow_once;
use crate::model::verdict::Why;
use crate::platform;
use crate::policy::CallView;
use crate::store::approvals::Approval;

const BODY_CHARS: usize = 300;
/// The longest command that a lock screen shows in full.
const SHORT_COMMAND_CHARS: usize = 40;

/// One text in English and in Korean, indexed by [`Language`].
pub type Translations = [&'static str; 2];

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NotificationKind {
    Approval,
    Question,
    Finished,
    Failed,
    UsageLimit,
    PullRequest,
    Announcement,
    Test,
}

impl NotificationKind {
    pub fn is_urgent(self) -> bool {
        !matches!(self, Self::Finished | Self::PullRequest)
    }
}

#[derive(Clone)]
pub struct Notification {
    pub kind: NotificationKind,
    pub heading: Translations,
    /// The session's title, or else its agent.
    pub about: Option<String>,
    pub body: String,
    /// The failure that `body` sums up in English.
    pub cause: Option<Phrase>,
    pub session: Option<String>,
    pub approval: Option<String>,
    /// The command to approve, if it is short and plain enough to be allowed from the notification itself.
    pub command: Option<String>,
    /// The name of the device that caused the event. That device is not notified.
    pub by: Option<String>,
    /// When the usage limit at which the turn stopped resets.
    pub resets_at: Option<Timestamp>,
    /// Whether the agent's own terminal shows this too, if the session is open in it.
    pub is_shown_at_desk: bool,
}

impl Notification {
    pub fn new(kind: NotificationKind, heading: Translations, body: &str) -> Self {
        let body = clip(body, BODY_CHARS);
        Self {
            kind,
            heading,
            about: None,
            body,
            cause: None,
            session: None,
            approval: None,
            command: None,
            by: None,
            resets_at: None,
            is_shown_at_desk: false,
        }
    }

    pub fn test() -> Self {
        Self::new(NotificationKind::Test, ["Notifications work", "알림이 작동합니다"], &platform::computer_name())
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
        let reset = self.resets_at.map(|time| reset_in_words(time, language));
        let body = reset.unwrap_or_else(|| if private { pick(OPEN) } else { self.body_in(language) });
        let title = match (&self.about, self.kind) {
            (_, NotificationKind::Approval) if private => pick(["An agent needs your approval", "승인이 필요합니다"]),
            (Some(about), _) if !private => format!("{} · {}", pick(self.heading), clip(about, 60)),
            _ => pick(self.heading),
        };
        (title, body)
    }

    fn body_in(&self, language: Language) -> String {
        let translated = self.cause.as_ref().filter(|_| matches!(language, Language::Ko)).map(Phrase::in_korean);
        translated.as_deref().and_then(headline).map_or_else(|| self.body.clone(), |line| printable(&line))
    }

    pub fn of_approval(approval: Approval) -> Self {
        let call = CallView(&approval.tool_call);
        let heading = match call.kind() {
            _ if approval.question.is_some() => ["A question for you", "질문이 있습니다"],
            _ if approval.verdict.gate.is_some() => ["Use a tool?", "도구를 사용할까요?"],
            _ if approval.verdict.connection.is_some() => ["Connect to a host?", "호스트에 연결할까요?"],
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
            is_shown_at_desk: approval.verdict.gate.is_none(),
            ..Self::new(kind, heading, &body)
        }
    }
}

const OPEN: Translations = ["Open Longleash to see it.", "Longleash를 열어 확인하세요."];

/// The reader may be in another zone than this computer, so this names the zone, and also says how long the wait is.
fn reset_in_words(time: Timestamp, language: Language) -> String {
    let minutes = (time.duration_since(Timestamp::now()).as_secs().max(0) + 59) / 60;
    let (hours, minutes, time) = (minutes / 60, minutes % 60, platform::local_time(time));
    match (language, hours) {
        (Language::En, 0) => format!("Resets in {minutes} min, at {time}."),
        (Language::En, _) => format!("Resets in {hours} h {minutes} min, at {time}."),
        (Language::Ko, 0) => format!("{minutes}분 뒤인 {time}에 초기화됩니다."),
        (Language::Ko, _) => format!("{hours}시간 {minutes}분 뒤인 {time}에 초기화됩니다."),
    }
}
