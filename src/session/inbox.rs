//! What waits for a person. Taking an item out is the only way to answer it, so the first answer wins.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::base::phrase::{Phrase, phrase};
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::word;
use crate::config::{Action, Kind, Rule};
use crate::model::event::{CancelCause, Decision, Fact, PermissionMode, PermissionOption, ways_to_allow_once};
use crate::model::question::Question;
use crate::model::update::ToolCall;
use crate::model::verdict::{Verdict, Why};
use crate::policy::{CallView, offers_all_edits};

/// An approval while it is pending: an agent's request for permission, its question, or a question of the gateway's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PendingApproval {
    pub id: String,
    /// The agent's own id for the request. Agents reuse these.
    pub request: Value,
    /// What the request itself said about the call.
    stated: ToolCall,
    /// The call as people see it: everything that is known of it, with `stated` taking precedence.
    pub shown: ToolCall,
    pub options: Vec<PermissionOption>,
    pub verdict: Verdict,
    pub question: Option<Question>,
    /// How many times the approval has been updated.
    pub revision: u32,
    /// The permission mode of the turn in which it was asked.
    mode: Option<PermissionMode>,
}

/// A person's answer.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    pub decision: Ruling,
    /// With `allow`: saves the rules that the verdict offers, or allows all the session's edits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remember: Option<Remember>,
    /// With `deny`: tells the agent why, as a prompt that steers the turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The id of one of the options that the agent offered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub option_id: Option<String>,
    /// With `allow`: the values for a question's fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<std::collections::HashMap<String, Value>>)]
    pub content: Option<Map<String, Value>>,
    /// The command that the person was shown. If the call's command is another, the answer is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_command: Option<String>,
    /// The revision that the person was shown. If the approval has changed since, the answer is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
}

/// What a person can decide.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Allow,
    Deny,
    /// Dismisses a question.
    Cancel,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Remember {
    /// Keep the rules on offer for this session
    Session,
    /// Save the rules on offer in config.toml
    Always,
    /// Allow all edits in this session
    Edits,
}

impl Remember {
    /// The rules that are kept for an approval that offers `offer`.
    pub fn rules(self, offer: &[Rule]) -> Vec<Rule> {
        match self {
            Self::Always => offer.to_vec(),
            Self::Session => offer.iter().map(|rule| Rule { project: None, ..rule.clone() }).collect(),
            Self::Edits => vec![Rule::allowing(Kind::Edit)],
        }
    }
}

impl From<Ruling> for Decision {
    fn from(ruling: Ruling) -> Self {
        match ruling {
            Ruling::Allow => Self::Allow,
            Ruling::Deny => Self::Deny,
            Ruling::Cancel => Self::Cancelled,
        }
    }
}

impl From<Ruling> for Reply {
    fn from(decision: Ruling) -> Self {
        Self {
            decision,
            remember: None,
            reason: None,
            option_id: None,
            content: None,
            if_command: None,
            revision: None,
        }
    }
}

impl Reply {
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty())
    }
}

impl PendingApproval {
    pub fn new(
        request: Value,
        stated: ToolCall,
        options: Vec<PermissionOption>,
        verdict: Verdict,
        shown: ToolCall,
    ) -> Self {
        let (verdict, shown) = (within_options(verdict, &options), with_kind(shown));
        Self { id: random::id(), request, stated, shown, options, verdict, question: None, revision: 0, mode: None }
    }

    pub fn for_question(request: Value, call: Value, question: Question) -> Self {
        let shown =
            ToolCall(Map::from_iter([("toolCallId".into(), call), ("title".into(), question.message.as_str().into())]));
        Self {
            question: Some(question),
            ..Self::new(request, shown.clone(), Vec::new(), Why::Question.alone().into(), shown)
        }
    }

    /// An approval for the gateway or a fence's proxy. No reply is sent for it, as they read the answer from the log.
    pub fn at_gate(call: ToolCall, verdict: Verdict) -> Self {
        let option = |kind: &str| PermissionOption { option_id: kind.into(), name: None, kind: kind.into() };
        Self::new(Value::Null, call.clone(), vec![option("allow_once"), option("reject_once")], verdict, call)
    }

    pub fn is_at_gate(&self) -> bool {
        self.verdict.gate.is_some() || self.verdict.connection.is_some()
    }

    /// A job's connection has nothing to do with the agent, which may not even have started.
    pub fn is_for_job(&self) -> bool {
        self.verdict.connection.as_ref().is_some_and(|connection| connection.job.is_some())
    }

    pub fn requested(&self) -> Fact {
        Fact::ApprovalRequested {
            approval_id: self.id.clone(),
            tool_call: self.shown.clone(),
            options: self.options.clone(),
            verdict: self.verdict.clone(),
            question: self.question.clone(),
        }
    }

    fn is_as_shown(&self, reply: &Reply) -> bool {
        (reply.if_command.is_none() || reply.if_command == self.shown.command())
            && reply.revision.is_none_or(|revision| revision == self.revision)
    }

    pub fn with_mode(mut self, mode: Option<PermissionMode>) -> Self {
        self.mode = mode;
        self.judged(self.verdict.clone());
        self
    }

    /// Sets the verdict, as limited by the agent's options and the turn's mode. Returns true if it changed.
    pub fn judged(&mut self, verdict: Verdict) -> bool {
        let verdict = within_options(verdict, &self.options);
        let verdict = self.mode.and_then(|mode| mode.denial(&self.shown, &verdict)).unwrap_or(verdict);
        std::mem::replace(&mut self.verdict, verdict) != self.verdict
    }

    /// The policy's answer, if it has one.
    pub fn decided(&self) -> Option<Decision> {
        match self.verdict.action {
            Action::Allow => Some(Decision::Allow),
            Action::Deny => Some(Decision::Deny),
            Action::Ask => None,
        }
    }

    fn check(&self, reply: &Reply) -> Result<(), Phrase> {
        let allows = reply.decision == Ruling::Allow;
        let fits = |option: &PermissionOption| option.kind.starts_with(if allows { "allow" } else { "reject" });
        let problem = match (&reply.option_id, reply.remember) {
            _ if self.question.is_none() && (reply.decision == Ruling::Cancel || reply.content.is_some()) => {
                phrase!(not_a_question, "This is no question. Allow or deny it.")
            }
            (Some(id), _) if !self.options.iter().any(|option| option.option_id == *id && fits(option)) => {
                phrase!(
                    no_such_approval_option,
                    "The agent offers no such option for that decision. See the approval's `options`."
                )
            }
            (None, _) if allows && self.question.is_none() && self.option_for(Decision::Allow).is_none() => {
                phrase!(no_way_to_allow, "The agent offers no way to allow this. Deny it.")
            }
            (_, Some(_)) if !allows => {
                phrase!(only_allow_remembered, "Only an allow is remembered. To deny such calls, add a rule.")
            }
            (_, Some(Remember::Edits)) if !offers_all_edits(&self.shown, &self.options, &self.verdict) => {
                phrase!(all_edits_not_offered, "Allowing all edits would not cover this call, so that is not on offer.")
            }
            (_, Some(Remember::Session | Remember::Always)) if self.verdict.offer.is_empty() => {
                phrase!(no_rule_offered, "No rule is on offer for this call. Allow it once.")
            }
            _ if allows && reply.reason().is_some() => {
                phrase!(only_deny_has_reason, "Only a deny takes a reason. Send it as a prompt.")
            }
            _ => return Ok(()),
        };
        Err(problem)
    }

    /// The id of the agent's option for a decision. It is picked by kind, as ids and positions differ between agents.
    pub fn option_for(&self, decision: Decision) -> Option<String> {
        let kinds: &[&str] = match decision {
            Decision::Allow => &["allow_once", "allow_always"],
            Decision::Deny => &["reject_once"],
            Decision::Cancelled => &[],
        };
        let option = kinds.iter().find_map(|kind| self.options.iter().find(|option| option.kind == *kind))?;
        Some(option.option_id.clone())
    }

    pub fn is_about(&self, call: &ToolCall) -> bool {
        call.id().is_some() && self.shown.id() == call.id()
    }

    /// Merges a later update of the call, which can't override `stated`. Returns true if a person would see a change.
    pub fn learn(&mut self, update: &ToolCall) -> bool {
        let mut merged = self.shown.clone();
        merged.merge(update);
        merged.merge_request(&self.stated);
        let before = std::mem::replace(&mut self.shown, with_kind(merged));
        ["title", "kind", "content", "locations", "rawInput"]
            .iter()
            .any(|name| before.field(name) != self.shown.field(name))
    }
}

/// A call is shown as the kind that the policy takes it for, so that Goose's `other` can read "Run a command".
fn with_kind(mut call: ToolCall) -> ToolCall {
    let kind = CallView(&call).kind();
    if kind != Kind::Other {
        call.0.insert("kind".into(), word(kind).into());
    }
    call
}

/// The policy may allow a call only if the agent offers exactly one way to allow it once. Otherwise a person is asked.
fn within_options(verdict: Verdict, options: &[PermissionOption]) -> Verdict {
    let why = match ways_to_allow_once(options) {
        0 => Why::NoAllowOnce,
        1 => return verdict,
        _ => Why::Choice,
    };
    if verdict.action == Action::Allow { why.alone().into() } else { Verdict { offer: Vec::new(), ..verdict } }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inbox(Vec<PendingApproval>);

impl Inbox {
    pub fn add(&mut self, permission: PendingApproval) {
        self.0.push(permission);
    }

    pub fn pending(&self) -> &[PendingApproval] {
        &self.0
    }

    /// The approval that `reply` would resolve. It may be gone, as a phone, a terminal and a cancel can race for it.
    pub fn answered_by(&self, id: &str, reply: &Reply) -> Result<&PendingApproval, Refusal> {
        let permission = self.0.iter().find(|permission| permission.id == id).ok_or_else(already_resolved)?;
        if !permission.is_as_shown(reply) {
            return Err(changed_since_shown());
        }
        permission.check(reply).map_err(|problem| Code::Invalid.because(problem))?;
        if let Some(question) = permission.question.as_ref().filter(|_| reply.decision == Ruling::Allow) {
            question.check(reply.content.as_ref().unwrap_or(&Map::new()))?;
        }
        Ok(permission)
    }

    pub fn pending_mut(&mut self) -> &mut [PendingApproval] {
        &mut self.0
    }

    pub fn take(&mut self, which: impl Fn(&PendingApproval) -> bool) -> Vec<PendingApproval> {
        self.0.extract_if(.., |permission| which(permission)).collect()
    }
}

pub fn resolved(approval_id: String, decision: Decision, by: &str, reply: Option<&Reply>) -> Fact {
    let (option_id, reason) =
        (reply.and_then(|it| it.option_id.clone()), reply.and_then(Reply::reason).map(Into::into));
    Fact::ApprovalResolved { approval_id, decision, by: by.into(), option_id, reason, cause: None }
}

pub fn cancelled(approval_id: String, cause: CancelCause, by: &str) -> Fact {
    let (decision, cause) = (Decision::Cancelled, Some(cause));
    Fact::ApprovalResolved { approval_id, decision, by: by.into(), option_id: None, reason: None, cause }
}

pub fn already_resolved() -> Refusal {
    Code::AlreadyResolved.because(phrase!(already_resolved, "This was already answered or withdrawn."))
}

pub fn changed_since_shown() -> Refusal {
    Code::Conflict
        .because(phrase!(request_changed, "The request has changed since it was shown. Look at it again."))
        .with("changed", "request")
}
