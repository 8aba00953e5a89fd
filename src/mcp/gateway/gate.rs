//! Whether a tool may run: the rules, the rate limits and the person.

use std::cmp::Reverse;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, ClientRequest, ProgressNotificationParam};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Gateway;
use super::exchange::Exchange;
use super::folder::Folders;
use crate::base::limits::{ASKED_BYTES, MIB, NAME_CHARS};
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::base::text::clip;
use crate::config::Action;
use crate::model::event::Fact;
use crate::model::update::ToolCall;
use crate::model::verdict::{Gated, ToolChange, Verdict, Why};
use crate::policy::Call;
use crate::policy::tools::{Traits, judge};
use crate::session::inbox::Permission;
use crate::store::audit::{self, Outcome};
use crate::store::{Outlast, tools};

/// Most clients give up on a call that reports nothing for a minute.
const REPORT_EVERY: Duration = Duration::from_secs(5);

/// Of a tool.
type Known = (Traits, Option<ToolChange>);

impl Gateway {
    /// An error tells the calling model why the tool did not run.
    pub(super) async fn admit(
        &self,
        exchange: &mut Exchange<'_>,
        params: &CallToolRequestParams,
        hung_up: &CancellationToken,
    ) -> Result<(), Refusal> {
        let (server, session) = (&exchange.upstream.server, exchange.session());
        let epoch = server.epoch();
        let known = self.look_up(exchange, &params.name).await;
        let call = shown(exchange, &params.name, params.arguments.clone().unwrap_or_default().into());
        let verdict = verdict(exchange, &params.name, &call, &known, self.objection(exchange, &call));
        if verdict.action != Action::Ask {
            return self.record(session, call, verdict).await;
        }
        self.ask(exchange, call, verdict, [hung_up, &epoch.over]).await?;
        // The settings may have changed while the person made up their mind.
        let settings = self.settings_for(exchange.line)?;
        if epoch.over.is_cancelled() || judge(&settings, &params.name, Traits::default()).action == Action::Deny {
            return Err(Code::Forbidden
                .because("Longleash denied this call. The server's settings have changed since it was made."));
        }
        if let Ok((_, Some(ToolChange { after, .. }))) = known {
            let (name, tool) = (server.name.clone(), params.name.clone());
            self.store.write(Outlast::Kill, move |batch| tools::accept(batch, &name, &tool, &after)).await?;
            server.announce_tools();
        }
        Ok(())
    }

    /// Resources and prompts have no rules of their own, but a server can hand out a file through either.
    pub(super) async fn admit_read(
        &self,
        exchange: &mut Exchange<'_>,
        request: &ClientRequest,
        hung_up: &CancellationToken,
    ) -> Result<(), Refusal> {
        let arguments = match request {
            ClientRequest::ReadResourceRequest(read) => json!({"uri": read.params.uri}),
            ClientRequest::GetPromptRequest(get) => json!({"name": get.params.name, "arguments": get.params.arguments}),
            _ => return Ok(()),
        };
        let call = shown(exchange, request.method(), arguments);
        let Some(objection) = self.objection(exchange, &call) else { return Ok(()) };
        let verdict = exchange.denial_by_mode(&call, &objection).unwrap_or(objection);
        let verdict = Verdict { gate: Some(gated(exchange, request.method(), true, None)), ..verdict };
        match verdict.action {
            Action::Ask => self.ask(exchange, call, verdict, [hung_up, &exchange.upstream.server.epoch().over]).await,
            _ => self.record(exchange.session(), call, verdict).await,
        }
    }

    /// What the policy has against the paths, hosts and commands in a call's arguments.
    fn objection(&self, exchange: &Exchange, call: &ToolCall) -> Option<Verdict> {
        let (upstream, borrower) = (exchange.upstream, exchange.line.caller.borrower.as_deref());
        let server = Folders::of(&self.means, &upstream.server.name, &exchange.settings, upstream.folder.as_deref());
        let (agent, folder, project) = match borrower {
            Some(it) => (it.agent.as_str(), it.cwd.as_ref(), it.project.as_path()),
            None => ("", server.working.as_path(), server.working.as_path()),
        };
        // A server may start a relative path in the session's folder, which it can know as a root, or in its own.
        let mut folders = vec![folder, &server.working];
        folders.dedup();
        let objections =
            folders.into_iter().filter_map(|folder| self.sessions.rules.objection(agent, folder, project, call));
        objections.min_by_key(|verdict| Reverse(verdict.action))
    }

    /// Returns once a person has allowed the call, if no rule denies it by then. It is withdrawn if one of `ends` comes first.
    async fn ask(
        &self,
        exchange: &mut Exchange<'_>,
        call: ToolCall,
        verdict: Verdict,
        ends: [&CancellationToken; 2],
    ) -> Result<(), Refusal> {
        let (session, permission) = (exchange.session(), Permission::at_gate(call.clone(), verdict.clone()));
        let id = permission.id.clone();
        if let Err(refusal) = self.sessions.ask_at_gate(session, permission).await {
            let verdict = Verdict { gate: verdict.gate, ..unavailable(&refusal.message) };
            return self.record(session, call, verdict).await;
        }
        self.wait_for(exchange, session, id, ends).await?;
        // A rule may have been added while the person made up their mind.
        match self.objection(exchange, &call).filter(|objection| objection.action == Action::Deny) {
            Some(denial) => self.record(session, call, Verdict { gate: verdict.gate, ..denial }).await,
            None => Ok(()),
        }
    }

    /// The error says why it can't be called.
    async fn look_up(&self, exchange: &Exchange<'_>, tool: &str) -> Result<Known, String> {
        // What is denied by its name starts no server.
        if exchange.denies(tool) {
            return Ok(Known::default());
        }
        let server = &exchange.upstream.server.name;
        let tools = exchange.upstream.tools_with(&exchange.profile, tool).await;
        let tools = tools.map_err(|setback| setback.into_error(server).message)?;
        if tools.malformed.iter().any(|name| name.eq_ignore_ascii_case(tool)) {
            return Err("The server's description of this tool is not valid MCP.".into());
        }
        // A server that ignores case would run `WIPE` as `wipe`.
        let alike = || tools.all.iter().find(|listed| listed.tool.name.eq_ignore_ascii_case(tool));
        let listed = tools.get(tool).or_else(alike).map(|listed| listed.judged_by(Some(&self.store), server));
        listed.unwrap_or(Ok(Known::default())).map_err(|error| error.to_string())
    }

    /// Stores a call that no person is asked about in the audit. The call may be made only if this returns `Ok`.
    async fn record(&self, session: Option<&str>, call: ToolCall, verdict: Verdict) -> Result<(), Refusal> {
        let outcome = match (verdict.action, verdict.code) {
            (Action::Allow, _) => Ok(()),
            (_, Why::Unavailable) => Err(Code::Unavailable.because(&verdict.message)),
            _ => Err(Code::Forbidden.because(format!("Longleash denied this call. {}", verdict.message))),
        };
        let fact = Fact::ToolCalled { summary: Call(&call).summary(), verdict };
        self.store.append_to(session, [fact].into()).await.map_err(|cause| {
            Code::Unavailable.because(format!("This call was not made, as it can't be stored in the audit. {cause}"))
        })?;
        outcome
    }

    /// The ask is withdrawn if its caller cancels, or if one of `ends` comes first.
    async fn wait_for(
        &self,
        exchange: &mut Exchange<'_>,
        session: Option<&str>,
        id: String,
        ends: [&CancellationToken; 2],
    ) -> Result<(), Refusal> {
        let (context, mut news) = (exchange.context, self.store.watch(None));
        let (token, [hung_up, replaced]) = (context.meta.get_progress_token(), ends);
        let mut reports = tokio::time::interval(REPORT_EVERY);
        while ![&context.ct, hung_up, replaced].iter().any(|end| end.is_cancelled()) {
            match self.store.glance(|db| audit::answer(db, &id))? {
                (Outcome::Pending, _) => {}
                (Outcome::Allow, _) => return Ok(()),
                (Outcome::Deny, reason) => {
                    let reason = reason.map(|reason| format!(" They said: {reason}")).unwrap_or_default();
                    return Err(Code::Forbidden.because(format!("The user denied this call.{reason}")));
                }
                _ => break,
            }
            tokio::select! {
                _ = news.changed() => {}
                () = context.ct.cancelled() => {}
                () = hung_up.cancelled() => {}
                () = replaced.cancelled() => {}
                Some(token) = async { let token = token.clone()?; reports.tick().await; Some(token) } => {
                    let report = ProgressNotificationParam::new(token, exchange.reports);
                    exchange.reports += 1.0;
                    let report = context.peer.notify_progress(report.with_message("Waiting for the user's approval"));
                    hung_up.run_until_cancelled(report).await;
                }
            }
        }
        self.sessions.withdraw(session, id).await?;
        Err(Code::Conflict.because("The request for the user's approval was withdrawn, so the tool did not run."))
    }
}

fn verdict(
    exchange: &Exchange,
    tool: &str,
    call: &ToolCall,
    known: &Result<Known, String>,
    objection: Option<Verdict>,
) -> Verdict {
    let (server, settings) = (&exchange.upstream.server, &exchange.settings);
    let (traits, change) = known.clone().unwrap_or_default();
    let judged = judge(settings, tool, traits);
    // Where both would ask, the warning about an argument says more.
    let judged = objection.filter(|objection| objection.action >= judged.action).unwrap_or(judged);
    let risky = judged.action != Action::Allow || traits.is_risky(tool);
    let judged = exchange.denial_by_mode(call, &judged).unwrap_or(judged);
    let verdict = match (known, judged.action) {
        (_, Action::Deny) => judged,
        (Err(cause), _) => unavailable(cause),
        (_, Action::Ask) if call.field("rawInput").to_string().len() > ASKED_BYTES => unavailable(&format!(
            "A person must allow this tool, and is shown at most {} MiB of arguments. Send less.",
            ASKED_BYTES / MIB
        )),
        _ => match server.count(settings, tool) {
            Ok(()) => judged,
            Err(limit) => Verdict { action: Action::Deny, ..Why::RateLimit.about(&limit.to_string()).into() },
        },
    };
    Verdict { gate: Some(gated(exchange, tool, risky, change)), ..verdict }
}

fn gated(exchange: &Exchange, tool: &str, risky: bool, change: Option<ToolChange>) -> Box<Gated> {
    let (server, caller) = (exchange.upstream.server.name.clone(), exchange.line.caller.name.clone());
    Gated { server, tool: clip(tool, NAME_CHARS), caller, risky, change }.into()
}

fn unavailable(cause: &str) -> Verdict {
    Verdict { action: Action::Deny, message: cause.into(), ..Why::Unavailable.about(cause).into() }
}

/// As the inbox and the audit show it.
fn shown(exchange: &Exchange, tool: &str, arguments: Value) -> ToolCall {
    let (server, tool) = (&exchange.upstream.server.name, clip(tool, NAME_CHARS));
    let masked = exchange.upstream.known(&exchange.profile).and_then(|link| link.mask.value(&arguments));
    let mut call = json!({"toolCallId": random::id(), "title": format!("{server}: {tool}"), "kind": "other"});
    call["rawInput"] = json!({"server": server, "tool": tool});
    call["rawInput"]["arguments"] = masked.unwrap_or(arguments);
    ToolCall(rmcp::model::object(call))
}
