//! Delegation by a session that is on a long leash. It asks first, and the other agent is fenced too.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::delegation::Delegation;
use crate::access::TokenSession;
use crate::base::limits::{ASKED_BYTES, MIB};
use crate::base::refusal::{Code, Refusal};
use crate::config::{Action, Cwd};
use crate::mcp::gateway::denied_by_user;
use crate::model::event::{Fact, Leash, Worktree};
use crate::model::update::ToolCall;
use crate::model::verdict::{Gated, Verdict};
use crate::policy::CallView;
use crate::policy::tool_rules::{BRIDGE, DELEGATE};
use crate::session::inbox::PendingApproval;
use crate::session::{SessionSetup, Sessions, WorktreeCopy};
use crate::store::audit::{self, AuditOutcome};
use crate::store::sessions::{self, Session};
use crate::workspace::fenced;

/// The caller's own session, which is on a long leash.
pub struct FencedParent {
    pub id: String,
    cwd: PathBuf,
    worktree: Worktree,
}

impl FencedParent {
    /// The parent's prompt is about its own worktree, which the other agent can't see.
    pub fn readdressed(&self, text: &str, child: &Session) -> String {
        child.worktree.as_ref().map_or_else(|| text.into(), |copy| text.replace(&self.worktree.path, &copy.path))
    }

    /// Lets the parent's git see what `child` has committed, and returns the words that tell its agent so.
    pub async fn hand_back(&self, child: &Session) -> Option<String> {
        let branch = &child.worktree.as_ref()?.branch;
        // If this fails, the branch arrives with the parent's next turn.
        let _ = fenced::sync_if_project_moved(&self.worktree).await;
        Some(format!(
            "It works in a copy of your files, so your folder is unchanged. What it commits is on the branch \
             {branch}, which you can merge. Have it commit any change that you need."
        ))
    }

    /// Where `asked` is below the top of the worktree. The disk is not consulted, so an error reveals nothing of it.
    fn below(&self, asked: &str) -> Result<PathBuf, Refusal> {
        let folder = self.cwd.join(asked);
        let below = folder.strip_prefix(&self.worktree.path).ok();
        let below = below.filter(|below| below.components().all(|part| matches!(part, Component::Normal(_))));
        below.map(Path::to_owned).ok_or_else(|| {
            let top = &self.worktree.path;
            Code::Forbidden.for_agent(format!("You are on a long leash, so `cwd` must be {top} or a folder below it."))
        })
    }
}

impl Delegation<'_> {
    pub(super) fn fenced_parent(&self) -> Result<Option<FencedParent>, Refusal> {
        let place = self.caller.parent.as_ref().map(|id| self.store.read_inline(|db| sessions::place(db, id)));
        let place = place.transpose()?.flatten().filter(|place| place.leash == Leash::Long);
        if place.is_none() && self.caller.in_fence.is_none() {
            return Ok(None);
        }
        let parent = self
            .caller
            .parent
            .clone()
            .zip(place)
            .and_then(|(id, place)| Some(FencedParent { id, cwd: place.cwd.into(), worktree: place.worktree? }));
        parent
            .map(Some)
            .ok_or_else(|| Code::Conflict.for_agent("Your session has lost its worktree or its long leash."))
    }

    /// A session of `agent` in a fence of its own, on a copy of the parent's files.
    pub(super) async fn fenced_setup(
        &self,
        parent: &FencedParent,
        agent: String,
        cwd: Option<String>,
    ) -> Result<SessionSetup, Refusal> {
        let Worktree { path, project, .. } = &parent.worktree;
        let is_within = |only: &String| parent.cwd.starts_with(only) || Path::new(project).starts_with(only);
        if let Some(only) = self.caller.restrictions.cwd.as_ref().filter(|only| !is_within(only)) {
            return Err(Code::Forbidden.for_agent(format!("This caller may start sessions only in or below {only}.")));
        }
        let mut below = parent.below(cwd.as_deref().unwrap_or_default())?;
        self.sessions.agents.check_successor(&agent, path).await?;
        if self.sessions.agents.settings(&agent).is_some_and(|it| it.cwd == Some(Cwd::GitRoot)) {
            below.clear();
        }
        let copy = Some(WorktreeCopy { of: parent.id.clone(), below });
        Ok(SessionSetup {
            agent,
            cwd: project.clone(),
            in_worktree: true,
            leash: Leash::Long,
            copy,
            ..Default::default()
        })
    }

    /// Returns `Ok` once a rule or the user has allowed the caller to send a prompt with these `arguments`.
    /// The agent's own request proves nothing here, as any command in the fence can call the bridge.
    pub(super) async fn admit_prompt(&self, caller: &TokenSession, arguments: Value) -> Result<(), Refusal> {
        let is_too_long = arguments.to_string().len() > ASKED_BYTES;
        let call = ToolCall::of_gateway(BRIDGE, DELEGATE, arguments);
        let verdict = self.sessions.rules.for_tools(Some(caller)).judge_bridge(DELEGATE);
        let mode = *caller.mode.lock();
        let verdict = mode.and_then(|mode| mode.denial(&call, &verdict)).unwrap_or(verdict);
        let (risky, name) = (verdict.action == Action::Deny, caller.agent.clone());
        let gate = Gated { server: BRIDGE.into(), tool: DELEGATE.into(), caller: name, risky, change: None };
        let verdict = Verdict { gate: Some(gate.into()), ..verdict };
        let outcome = match verdict.action {
            Action::Ask if is_too_long => {
                let most = ASKED_BYTES / MIB;
                return Err(
                    Code::TooLarge.for_agent(format!("The user must allow this, and is shown at most {most} MiB."))
                );
            }
            Action::Ask => return self.ask_user(&caller.session, PendingApproval::at_gate(call, verdict)).await,
            Action::Allow => Ok(()),
            Action::Deny => Err(Code::Forbidden.for_agent(format!("Longleash denied this call. {}", verdict.message))),
        };
        let fact = Fact::ToolCalled { summary: CallView(&call).summary(), verdict };
        self.store.append(&caller.session, [fact].into()).await?;
        outcome
    }

    async fn ask_user(&self, session: &str, permission: PendingApproval) -> Result<(), Refusal> {
        let (approval, mut changes) = (permission.id.clone(), self.store.watch(Some(session.into())));
        let mut waiting = Waiting(Some((self.sessions.clone(), session.into(), approval.clone())));
        self.sessions.ask_at_gate(Some(session), permission).await?;
        loop {
            match self.store.read_inline(|db| audit::answer(db, &approval))? {
                (AuditOutcome::Pending, _) => changes.changed().await.map_err(|_| withdrawn())?,
                (outcome, reason) => {
                    waiting.0 = None;
                    return match outcome {
                        AuditOutcome::Allow => Ok(()),
                        AuditOutcome::Deny => Err(denied_by_user(reason)),
                        _ => Err(withdrawn()),
                    };
                }
            }
        }
    }
}

fn withdrawn() -> Refusal {
    Code::Conflict.for_agent("The request for the user's approval was withdrawn, so nothing was sent.")
}

/// A session and its approval, which is withdrawn if the caller hangs up.
struct Waiting(Option<(Sessions, String, String)>);

impl Drop for Waiting {
    fn drop(&mut self) {
        if let Some((sessions, session, approval)) = self.0.take() {
            tokio::spawn(async move { sessions.withdraw(Some(&session), approval).await });
        }
    }
}
