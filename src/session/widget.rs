//! What a widget's token may do with sessions. `policy::widget` gives the verdicts, and this applies them.

use super::inbox::{Reply, Ruling, already_resolved, changed_since_shown};
use super::review::Review;
use super::{Request, SessionSetup, Sessions, UndoScope, UndoSelection, no_such_approval};
use crate::access::Caller;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal, blocking};
use crate::model::event::{Face, Holder, Seq, StartedBy, Status};
use crate::policy::offers_all_edits;
use crate::policy::widget::{self, WidgetAnswer};
use crate::store::approvals::{self, Approval};
use crate::store::{log, sessions};
use crate::workspace::{Blocked, UndoFile};

/// The pending approvals that `caller` may see, each marked with whether a widget may allow it.
pub async fn visible_approvals(all: &Sessions, caller: &Caller) -> Result<Vec<Approval>, Refusal> {
    let mut pending = all.store.read(approvals::pending).await?;
    pending.retain(|it| all.check_holder(caller, it.session.as_deref().unwrap_or_default()).is_ok());
    blocking(|| Ok(pending.into_iter().map(marked).collect())).await
}

/// Sets `in_page` and `offers_all_edits`. This looks at the files that the call would edit, so it may block.
fn marked(approval: Approval) -> Approval {
    let Approval { tool_call, options, verdict, cwd, .. } = &approval;
    let in_page = cwd.as_ref().is_some_and(|cwd| widget::may_allow(tool_call, options, verdict, cwd.as_ref()));
    Approval { in_page, offers_all_edits: offers_all_edits(tool_call, options, verdict), ..approval }
}

/// Refuses an answer that a widget may not give. Returns the answer as it is to be counted.
pub async fn check_answer(all: &Sessions, caller: &Caller, id: &str, mut reply: Reply) -> Result<Reply, Refusal> {
    if caller.holder().is_none() {
        return Ok(reply);
    }
    let session = all.store.read_inline(|db| approvals::session_of(db, id))?.flatten().unwrap_or_default();
    all.check_holder(caller, &session).map_err(|_| no_such_approval(id))?;
    let approval = all.store.read_inline(|db| approvals::get_pending(db, id))?.ok_or_else(already_resolved)?;
    let approval = blocking(|| Ok(marked(approval))).await?;
    let allows = reply.decision == Ruling::Allow;
    let options = approval.options.iter().filter(|option| reply.option_id.as_ref() == Some(&option.option_id));
    let answer = WidgetAnswer { allows, saves_rules: reply.remember.is_some(), options: options.collect() };
    answer.check(approval.in_page || approval.question.is_some())?;
    // The agent may change the call meanwhile, so an allow counts only for the revision that was judged here.
    if allows && *reply.revision.get_or_insert(approval.revision) != approval.revision {
        return Err(changed_since_shown());
    }
    Ok(reply)
}

/// A widget must learn nothing of the user's other sessions.
pub fn undo_scope(caller: &Caller) -> UndoScope {
    if caller.holder().is_some() { UndoScope::Session } else { UndoScope::Project }
}

/// Previews an undo. For a widget, the files that [`check_undo`] would refuse are blocked.
pub async fn preview_undo(review: &Review, caller: &Caller) -> Result<Vec<UndoFile>, Refusal> {
    let mut files = review.preview(undo_scope(caller)).await?;
    let is_source =
        |file: &UndoFile| file.old_path.iter().chain([&file.path]).all(|it| widget::is_ordinary(it.as_ref()));
    for file in files.iter_mut().filter(|file| caller.holder().is_some() && !is_source(file)) {
        file.blocked.get_or_insert(Blocked::NotSource);
        // A partial file would still be offered whole.
        (file.selected, file.partial) = (false, false);
    }
    Ok(files)
}

/// Refuses an undo that a widget may not make. Returns the selection with the checked files named, so that no
/// other file can join it later.
pub async fn check_undo(review: &Review, caller: &Caller, selection: UndoSelection) -> Result<UndoSelection, Refusal> {
    if caller.holder().is_none() {
        return Ok(selection);
    }
    let (mut files, UndoSelection { paths, whole }) = (preview_undo(review, caller).await?, selection);
    let by_default = || files.iter().filter(|file| file.selected).map(|file| file.path.clone()).collect();
    let paths = paths.unwrap_or_else(by_default);
    files.retain(|file| paths.contains(&file.path) || whole.contains(&file.path));
    widget::check_undo(paths.iter().chain(&whole).chain(files.iter().flat_map(|file| &file.old_path)))?;
    Ok(UndoSelection { paths: Some(paths), whole })
}

/// Maps the names that widgets give their conversations to sessions.
#[derive(Default)]
pub struct Conversations {
    /// Held while a session is made or handed over, so that a second call finds that done.
    opening: tokio::sync::Mutex<()>,
}

impl Conversations {
    /// Returns the id of the session called `name`, with `agent` awake or starting in it, and the log's newest `seq`
    /// from before that. A new or missing name makes a new session. `provider` is the client's word for the agent.
    pub async fn open(
        &self,
        all: &Sessions,
        caller: &Caller,
        name: Option<String>,
        agent: String,
        provider: &str,
    ) -> Result<(String, Seq), Refusal> {
        let (_opening, since) = (self.opening.lock().await, all.store.read_inline(log::newest)?);
        let known =
            name.as_ref().map(|name| all.store.read_inline(|db| sessions::of_conversation(db, &caller.id, name)));
        let Some(session) = known.transpose()?.flatten() else {
            let started_by = Some(StartedBy { face: Face::Widget, name: caller.name.clone(), parent: None, depth: 0 });
            let holder = Some(Holder { id: caller.id.clone(), conversation: name });
            let (cwd, within) = (caller.restrictions.cwd.clone().unwrap_or_default(), caller.restrictions.cwd.clone());
            let setup = SessionSetup { agent, cwd, within, started_by, holder, ..SessionSetup::default() };
            return Ok((all.create(setup).await?, since));
        };
        match session.status {
            _ if session.agent == agent => all.request(&session.id, Request::Start).await?,
            Status::Running | Status::Waiting => {
                let message = phrase!(
                    switch_during_turn,
                    "A turn is running. Let it end, or cancel it, before you go on with `{provider}`.",
                    provider
                );
                return Err(Code::Conflict.because(message));
            }
            _ => all.hand_over(session.id.clone(), agent, caller.name.clone()).await?,
        }
        Ok((session.id, since))
    }
}
