//! Sessions and the gateway: the routes that an agent is handed, and the gate's asks, which share the inbox.

use std::path::Path;

use super::{Request, Sessions};
use crate::access::{Borrower, Pass};
use crate::agent::Route;
use crate::base::limits::PENDING_APPROVALS;
use crate::base::refusal::{Code, Refusal};
use crate::config::ServerName;
use crate::model::event::{Decision, by};
use crate::model::update::ToolCall;
use crate::model::verdict::Verdict;
use crate::policy::tools::{self, Traits};
use crate::session::inbox::{Permission, Reply, resolved};
use crate::store::sessions::Place;
use crate::store::tools::changed;

impl Sessions {
    pub(super) fn lend_routes(&self, session: &str, place: &Place) -> (Vec<Pass>, Vec<Route>) {
        let (settings, project) = (self.agents.config.current(), Path::new(place.project()));
        let servers = settings.mcp.iter().filter(|(_, server)| server.is_for(&place.agent, project));
        let lent = servers.map(|(ServerName(name), _)| {
            let (session, agent, cwd) = (session.into(), place.agent.clone(), place.cwd.clone());
            let borrower = Borrower {
                session,
                agent,
                cwd,
                project: project.into(),
                listed: Default::default(),
                mode: None.into(),
            };
            let pass = self.access.lend(name, borrower);
            let route = Route { name: name.clone(), daemon: self.url.to_string(), token: pass.token.clone() };
            (pass, route)
        });
        lent.unzip()
    }

    pub async fn ask_at_gate(&self, session: Option<&str>, permission: Permission) -> Result<(), Refusal> {
        if let Some(session) = session {
            return self.request(session, Request::AskAtGate(permission.into())).await;
        }
        let mut inbox = self.sessionless.lock().await;
        if inbox.pending().len() >= PENDING_APPROVALS {
            return Err(
                Code::QueueFull.because(format!("{PENDING_APPROVALS} approvals already wait. Try again later."))
            );
        }
        self.store.append_to(None, [permission.requested()].into()).await?;
        inbox.add(permission);
        Ok(())
    }

    pub async fn withdraw(&self, session: Option<&str>, approval: String) -> Result<(), Refusal> {
        if let Some(session) = session {
            return self.request(session, Request::Withdraw { approval }).await;
        }
        let mut inbox = self.sessionless.lock().await;
        let withdrawn = inbox.take(|permission| permission.id == approval).into_iter();
        let facts = withdrawn.map(|permission| resolved(permission.id, Decision::Cancelled, by::AGENT, None));
        Ok(self.store.append_to(None, facts.collect()).await?)
    }

    pub(super) async fn answer_sessionless(self, approval: String, reply: Reply, by: String) -> Result<(), Refusal> {
        let mut inbox = self.sessionless.lock().await;
        inbox.answered_by(&approval, &reply)?;
        self.store
            .append_to(None, [resolved(approval.clone(), reply.decision.into(), &by, Some(&reply))].into())
            .await?;
        inbox.take(|permission| permission.id == approval);
        Ok(())
    }
}

/// What the gate will say, if the agent's call is of exactly one tool that the gateway has listed to it.
pub(super) fn verdict_ahead(all: &Sessions, call: &ToolCall, passes: &[Pass]) -> Option<Verdict> {
    let mut verdicts = Vec::new();
    for Pass { server, borrower, .. } in passes {
        let listed = borrower.listed.lock();
        for (tool, traits) in listed.iter().filter(|(tool, _)| tools::is_call_of(call, server, tool)) {
            // The change may have been accepted since.
            let flagged = all.store.glance(|db| changed(db, server)).ok()?;
            let has_changed = traits.has_changed && flagged.iter().any(|it| it.tool == *tool);
            let settings = all.agents.config.current();
            verdicts.push(tools::judge(settings.mcp.get(server.as_str())?, tool, Traits { has_changed, ..*traits }));
        }
    }
    verdicts.pop().filter(|_| verdicts.is_empty())
}
