//! Decides whether a call may be made, by the rules, the rate limits and the user's approval, and audits it.
//!
//! A tool call is in the audit before the gate lets it through: as an approval if the user was asked, else by `record`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, ClientRequest, ProgressNotificationParam};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::exchange::Exchange;
use super::folder::ServerFolders;
use super::tools::{ToolList, ToolStatus};
use crate::base::limits::{ASKED_BYTES, MIB, NAME_CHARS};
use crate::base::refusal::{Code, Refusal};
use crate::base::text::clip;
use crate::config::Action;
use crate::model::event::Fact;
use crate::model::update::ToolCall;
use crate::model::verdict::{Gated, ToolChange, Verdict, Why};
use crate::policy::CallView;
use crate::policy::tool_rules::ToolRules;
use crate::policy::tools::{ToolTraits, may_be_slow_to_judge};
use crate::session::Sessions;
use crate::session::inbox::PendingApproval;
use crate::store::audit::{self, AuditOutcome};
use crate::store::{self, MustSurvive, Store, mcp_clients, tools};

/// How often a call that waits for approval reports progress. Most clients time out after a minute with no report.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// Each call that is slow to judge takes a thread, so a burst of such calls waits here.
static JUDGING: Semaphore = Semaphore::const_new(4);

pub struct Gate {
    pub store: Store,
    pub sessions: Sessions,
}

impl Gate {
    pub(super) fn rules_for(&self, exchange: &Exchange) -> ToolRules {
        self.sessions.rules.for_tools(exchange.token_session.as_deref())
    }

    /// The tools as the caller is to see them: without the denied ones, and each as the user last accepted it.
    pub async fn tools_to_show(&self, exchange: &Exchange<'_>, tools: &ToolList) -> store::Result<Vec<Value>> {
        let (mut shown, mut traits_by_name) = (Vec::new(), BTreeMap::new());
        let (rules, server) = (self.rules_for(exchange), &exchange.upstream.server.name);
        for listed in &tools.all {
            let (traits, change) = listed.status(Some(&self.store), server)?;
            if rules.judge(server, &exchange.settings, &listed.tool.name, traits).action != Action::Deny {
                traits_by_name.insert(listed.tool.name.to_string(), traits);
                shown.extend(listed.as_accepted(change.as_ref()));
            }
        }
        // The session uses this list to recognise its agent's own permission requests for these tools.
        if exchange.session().is_some() {
            let (token, listed) = (exchange.token.caller.id.clone(), json!(traits_by_name).to_string());
            if self.store.read_inline(|db| mcp_clients::listed_tools(db, &token))?.as_ref() != Some(&listed) {
                let write = move |batch: &mut _| mcp_clients::set_listed_tools(batch, &token, &listed);
                self.store.write(MustSurvive::Kill, write).await?;
            }
        }
        Ok(shown)
    }

    /// Returns `Ok` if the tool may be called. An error's message tells the calling model why it may not.
    pub async fn admit_call(&self, exchange: &mut Exchange<'_>, params: &CallToolRequestParams) -> Result<(), Refusal> {
        let server = &exchange.upstream.server;
        let replaced = server.epoch().ended;
        let rules = self.rules_for(exchange);
        let status = self.look_up(exchange, &rules, &params.name).await;
        let call = for_display(exchange, &params.name, params.arguments.clone().unwrap_or_default().into());
        let verdict = verdict(exchange, &rules, &params.name, &call, &status, self.objection(exchange, &call).await);
        if verdict.action != Action::Ask {
            return self.record(exchange, &call, verdict).await;
        }
        let gate = verdict.gate.clone();
        self.ask_user(exchange, &call, verdict, &replaced).await?;
        // The settings may have changed while the user was deciding.
        let still_allowed = exchange.token.refresh_settings().and_then(|settings| {
            let now = self.rules_for(exchange).judge(&server.name, &settings, &params.name, ToolTraits::default());
            let is_denied = now.action == Action::Deny;
            let changed = "Longleash denied this call. The server's settings have changed since it was made.";
            if replaced.is_cancelled() || is_denied { Err(Code::Forbidden.for_agent(changed)) } else { Ok(()) }
        });
        if let Err(refusal) = still_allowed {
            // The audit has the user's approval, so it must also say that the call was not made.
            let _ = self.record(exchange, &call, Verdict { gate, ..unavailable(&refusal.message) }).await;
            return Err(refusal);
        }
        // By allowing a call of a changed tool, the user accepts the change.
        if let Ok((_, Some(ToolChange { after, .. }))) = status {
            let (name, tool) = (server.name.clone(), params.name.clone());
            self.store.write(MustSurvive::Kill, move |batch| tools::accept(batch, &name, &tool, &after)).await?;
            server.announce_tools();
        }
        Ok(())
    }

    /// Resources and prompts have no rules of their own, but their arguments are judged, as either can return a file.
    /// From inside a fence they are a way out like any tool, so there they are also judged as one, by the method's name.
    pub async fn admit_read(&self, exchange: &mut Exchange<'_>, request: &ClientRequest) -> Result<(), Refusal> {
        let arguments = match request {
            ClientRequest::ReadResourceRequest(read) => json!({"uri": read.params.uri}),
            ClientRequest::GetPromptRequest(get) => json!({"name": get.params.name, "arguments": get.params.arguments}),
            _ => return Ok(()),
        };
        let call = for_display(exchange, request.method(), arguments);
        let (server, settings) = (&exchange.upstream.server.name, &exchange.settings);
        let as_tool = || self.rules_for(exchange).judge(server, settings, request.method(), ToolTraits::default());
        let verdicts = exchange.is_fenced().then(as_tool).into_iter().chain(self.objection(exchange, &call).await);
        let Some(objection) = verdicts.max_by_key(|verdict| verdict.action) else { return Ok(()) };
        let verdict = denial_by_mode(exchange, &call, &objection).unwrap_or(objection);
        let verdict = Verdict { gate: Some(gated(exchange, request.method(), true, None)), ..verdict };
        match verdict.action {
            Action::Ask => self.ask_user(exchange, &call, verdict, &exchange.upstream.server.epoch().ended).await,
            _ => self.record(exchange, &call, verdict).await,
        }
    }

    /// The policy's strictest verdict against the paths, hosts and commands in a call's arguments, if it has one.
    async fn objection(&self, exchange: &Exchange<'_>, call: &ToolCall) -> Option<Verdict> {
        let server = &exchange.upstream.server;
        let working = ServerFolders::of(&server.connector, &server.name, &exchange.settings, exchange.folder()).working;
        let (agent, folder, project) = match exchange.token_session.as_deref() {
            Some(it) => (it.agent.as_str(), it.cwd.as_ref(), it.project.as_path()),
            None => ("", working.as_path(), working.as_path()),
        };
        // A server may resolve a relative path in its own folder, or in the session's, which it can learn as a root.
        let mut folders = vec![folder, &working];
        folders.dedup();
        let objections =
            folders.into_iter().filter_map(|folder| self.sessions.rules.judge_arguments(agent, folder, project, call));
        let strictest = || objections.min_by_key(|verdict| Reverse(verdict.action));
        // Only short work may stay on the daemon's one worker.
        if !may_be_slow_to_judge(call) {
            return strictest();
        }
        let _permit = JUDGING.acquire().await;
        tokio::task::block_in_place(strictest)
    }

    /// Returns `Ok` once the user has allowed the call, unless a rule denies its arguments by then.
    pub(super) async fn ask_user(
        &self,
        exchange: &mut Exchange<'_>,
        call: &ToolCall,
        verdict: Verdict,
        server_replaced: &CancellationToken,
    ) -> Result<(), Refusal> {
        let permission = PendingApproval::at_gate(call.clone(), verdict.clone());
        let approval = permission.id.clone();
        if let Err(refusal) = self.sessions.ask_at_gate(exchange.session(), permission).await {
            return self.record(exchange, call, Verdict { gate: verdict.gate, ..unavailable(&refusal.message) }).await;
        }
        self.wait_for_approval(exchange, approval, server_replaced).await?;
        match self.objection(exchange, call).await.filter(|objection| objection.action == Action::Deny) {
            Some(denial) => self.record(exchange, call, Verdict { gate: verdict.gate, ..denial }).await,
            None => Ok(()),
        }
    }

    /// Finds the tool in the server's list. An error says why the tool can't be called.
    async fn look_up(&self, exchange: &Exchange<'_>, rules: &ToolRules, tool: &str) -> Result<ToolStatus, String> {
        let server = &exchange.upstream.server.name;
        // Listing would start the server, which a denied call must not do.
        if rules.judge(server, &exchange.settings, tool, ToolTraits::default()).action == Action::Deny {
            return Ok(ToolStatus::default());
        }
        let tools = exchange.upstream.tools_for_call(&exchange.profile, tool).await;
        let tools = tools.map_err(|error| error.for_client(server).message)?;
        if tools.malformed.iter().any(|name| name.eq_ignore_ascii_case(tool)) {
            return Err("The server's description of this tool is not valid MCP.".into());
        }
        // A server that ignores case would run `WIPE` as `wipe`.
        let in_any_case = || tools.all.iter().find(|listed| listed.tool.name.eq_ignore_ascii_case(tool));
        let status = tools.get(tool).or_else(in_any_case).map(|listed| listed.status(Some(&self.store), server));
        status.unwrap_or(Ok(ToolStatus::default())).map_err(|error| error.to_string())
    }

    /// Audits a call that was decided without the user. Returns `Ok` only if the call is both stored and allowed.
    pub(super) async fn record(
        &self,
        exchange: &Exchange<'_>,
        call: &ToolCall,
        verdict: Verdict,
    ) -> Result<(), Refusal> {
        let outcome = match (verdict.action, verdict.code) {
            (Action::Allow, _) => Ok(()),
            (_, Why::Unavailable) => Err(Code::Unavailable.for_agent(&verdict.message)),
            _ => Err(Code::Forbidden.for_agent(format!("Longleash denied this call. {}", verdict.message))),
        };
        let fact =
            Fact::ToolCalled { summary: CallView(call).summary(), verdict: Verdict { offer: Vec::new(), ..verdict } };
        self.store.append_to(exchange.session(), [fact].into()).await.map_err(|cause| {
            Code::Unavailable.for_agent(format!("This call was not made, as it can't be stored in the audit. {cause}"))
        })?;
        outcome
    }

    /// The approval is withdrawn if the client cancels or disconnects, or if the server is replaced.
    async fn wait_for_approval(
        &self,
        exchange: &mut Exchange<'_>,
        approval: String,
        server_replaced: &CancellationToken,
    ) -> Result<(), Refusal> {
        let (context, disconnected) = (exchange.context, exchange.disconnected);
        let (token, mut log_changes) = (context.meta.get_progress_token(), self.store.watch(None));
        let mut reports = tokio::time::interval(PROGRESS_INTERVAL);
        while ![&context.ct, disconnected, server_replaced].iter().any(|end| end.is_cancelled()) {
            match self.store.read_inline(|db| audit::answer(db, &approval))? {
                (AuditOutcome::Pending, _) => {}
                (AuditOutcome::Allow, _) => return Ok(()),
                (AuditOutcome::Deny, reason) => return Err(denied_by_user(reason)),
                _ => break,
            }
            tokio::select! {
                _ = log_changes.changed() => {}
                () = context.ct.cancelled() => {}
                () = disconnected.cancelled() => {}
                () = server_replaced.cancelled() => {}
                Some(token) = async { let token = token.clone()?; reports.tick().await; Some(token) } => {
                    let report = ProgressNotificationParam::new(token, exchange.progress_offset);
                    exchange.progress_offset += 1.0;
                    let sending = context.peer.notify_progress(report.with_message("Waiting for the user's approval"));
                    disconnected.run_until_cancelled(sending).await;
                }
            }
        }
        self.sessions.withdraw(exchange.session(), approval).await?;
        Err(Code::Conflict.for_agent("The request for the user's approval was withdrawn, so the tool did not run."))
    }
}

pub fn denied_by_user(reason: Option<String>) -> Refusal {
    let reason = reason.map(|reason| format!(" They said: {reason}")).unwrap_or_default();
    Code::Forbidden.for_agent(format!("The user denied this call.{reason}"))
}

/// Combines the tool's rules, the objection to its arguments, the turn's mode and the rate limits into one verdict.
fn verdict(
    exchange: &Exchange,
    rules: &ToolRules,
    tool: &str,
    call: &ToolCall,
    status: &Result<ToolStatus, String>,
    objection: Option<Verdict>,
) -> Verdict {
    let (server, settings) = (&exchange.upstream.server, &exchange.settings);
    let (traits, change) = status.clone().unwrap_or_default();
    let judged = rules.judge(&server.name, settings, tool, traits);
    // If both are equally strict, the objection wins, because a warning about an argument tells the user more.
    let judged = objection.filter(|objection| objection.action >= judged.action).unwrap_or(judged);
    let risky = judged.action != Action::Allow && judged.code != Why::RunsOutside || traits.is_risky(tool);
    let judged = denial_by_mode(exchange, call, &judged).unwrap_or(judged);
    let verdict = match (status, judged.action) {
        (_, Action::Deny) => judged,
        (Err(cause), _) => unavailable(cause),
        (_, Action::Ask) if call.field("rawInput").to_string().len() > ASKED_BYTES => unavailable(&format!(
            "A person must allow this tool, and is shown at most {} MiB of arguments. Send less.",
            ASKED_BYTES / MIB
        )),
        _ => match server.count_call(settings, tool) {
            Ok(()) => judged,
            Err(limit) => Verdict { action: Action::Deny, ..Why::RateLimit.about(&limit.to_string()).into() },
        },
    };
    Verdict { gate: Some(gated(exchange, tool, risky, change)), ..verdict }
}

/// A turn in `plan` mode denies every call, and a turn in `dontAsk` mode denies a call that would ask the user.
fn denial_by_mode(exchange: &Exchange, call: &ToolCall, verdict: &Verdict) -> Option<Verdict> {
    let mode = *exchange.token_session.as_ref()?.mode.lock();
    mode?.denial(call, verdict)
}

pub(super) fn gated(exchange: &Exchange, tool: &str, risky: bool, change: Option<ToolChange>) -> Box<Gated> {
    let (server, caller) = (exchange.upstream.server.name.clone(), exchange.token.caller.name.clone());
    Gated { server, tool: clip(tool, NAME_CHARS), caller, risky, change }.into()
}

fn unavailable(cause: &str) -> Verdict {
    Verdict { action: Action::Deny, message: cause.into(), ..Why::Unavailable.about(cause).into() }
}

/// The call as the policy, the inbox and the audit see it, with the server's keys masked.
pub(super) fn for_display(exchange: &Exchange, tool: &str, arguments: Value) -> ToolCall {
    let (server, tool) = (&exchange.upstream.server.name, clip(tool, NAME_CHARS));
    let masked = exchange.upstream.last_connection(&exchange.profile).and_then(|it| it.mask.value(&arguments));
    ToolCall::of_gateway(server, &tool, masked.unwrap_or(arguments))
}
