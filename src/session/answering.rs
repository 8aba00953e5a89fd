//! Taking a person's answer to an approval, and saying what ended the approval if the answer comes too late.

use std::time::Duration;

use super::inbox::{Reply, Ruling};
use super::{Sessions, no_such_approval, widget};
use crate::access::Caller;
use crate::base::phrase::Phrase;
use crate::base::refusal::{Code, Refusal, blocking};
use crate::store::approvals::{self, ApprovalKind};
use crate::store::audit::{self, ApprovalState};

/// If a form's patterns take longer than this to match, they are left for the agent to check.
const PATTERN_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn answer(all: &Sessions, caller: Caller, id: &str, reply: Reply) -> Result<(), Refusal> {
    let answering = async {
        let counted = widget::check_answer(all, &caller, id, reply).await?;
        check_form(all, id, &counted).await?;
        all.answer(id.into(), counted, caller.name.clone()).await
    };
    match answering.await {
        Err(refusal) if refusal.code == Code::AlreadyResolved => {
            Err(too_late(&state(all, &caller, id)?).unwrap_or(refusal))
        }
        outcome => outcome,
    }
}

/// How the approval whose id starts with `start` stands.
pub fn state(all: &Sessions, caller: &Caller, start: &str) -> Result<ApprovalState, Refusal> {
    let may_see = |it: &ApprovalState| all.check_holder(caller, it.session.as_deref().unwrap_or_default()).is_ok();
    all.store.read_inline(|db| audit::approval(db, start))?.filter(may_see).ok_or_else(|| no_such_approval(start))
}

/// The refusal of an answer to an approval that has ended. The app words this itself, from the approval's state.
pub fn too_late(approval: &ApprovalState) -> Option<Refusal> {
    let ending = approval.resolution.as_ref()?.in_words(matches!(approval.kind, ApprovalKind::Question));
    Some(Code::AlreadyResolved.because(Phrase::verbatim(format!("That request no longer waits. It was {ending}."))))
}

/// The session checks a form too, but leaves out the agent's patterns, since those could hold up the async worker.
async fn check_form(all: &Sessions, id: &str, reply: &Reply) -> Result<(), Refusal> {
    let Some(content) = reply.content.clone().filter(|_| reply.decision == Ruling::Allow) else { return Ok(()) };
    let pending = all.store.read_inline(|db| approvals::get_pending(db, id))?;
    let Some(question) = pending.and_then(|approval| approval.question) else { return Ok(()) };
    let checking = blocking(move || question.check_with_patterns(&content));
    tokio::time::timeout(PATTERN_TIMEOUT, checking).await.unwrap_or(Ok(()))
}
