//! The bridge's five tools, on either transport.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool, object,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::delegation::{BridgeRequest, PROMPT_ID_PREFIX, TurnReport, TurnStatus};
use super::workspace;
use crate::base::random;
use crate::mcp::gateway::SESSION_KEY;
use crate::policy::tool_rules::BRIDGE;

const DEFAULT_WAIT: f64 = 45.0;
const LONGEST_WAIT: f64 = 3600.0;
/// How long `cancel` waits for the turn to end. Most agents end it at once.
const CANCEL_WAIT: Duration = Duration::from_secs(15);
/// How often a `prompt` that waits for the user's approval reports progress, which keeps some clients waiting.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
/// How long a client may cache the list of tools, which changes only with a new version of Longleash.
const LIST_TTL_MS: u64 = 3_600_000;

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let report = Arc::new(object(json!({
        "type": "object",
        "properties": {
            "session": {"type": "string"},
            "status": {"type": "string", "enum": ["done", "running", "needs_approval", "failed"]},
            "text": {"type": "string"},
            "detail": {"type": "string"},
        },
        "required": ["session", "status", "text"],
    })));
    let mut tools: Vec<Tool> = serde_json::from_str(include_str!("tools.json")).expect("tools.json lists tools");
    tools.iter_mut().for_each(|tool| _ = tool.output_schema.get_or_insert_with(|| report.clone()));
    tools
});

pub type Context = RequestContext<RoleServer>;

/// Identifies the caller and takes its requests to the daemon: directly, or over HTTP from `longleash mcp`.
pub trait BridgeBackend: Send + Sync + 'static {
    /// An error is a message for the calling model.
    fn ask(&self, ask: BridgeRequest, context: &Context) -> impl Future<Output = Result<Value, String>> + Send;

    /// Whether to ask the client for its open folder before each call, and put that in the context's extensions.
    fn needs_workspace(&self) -> bool {
        false
    }
}

/// The caller's session, if the call came through the gateway.
pub fn stated_session(context: &Context) -> Option<String> {
    context.meta.get(SESSION_KEY)?.as_str().map(Into::into)
}

pub struct BridgeServer<B>(pub B);

/// The arguments of all the tools together. Null and an empty string count as absent, since models send both for that.
#[derive(Deserialize)]
struct ToolArguments {
    text: Option<String>,
    agent: Option<String>,
    cwd: Option<String>,
    session: Option<String>,
    cursor: Option<String>,
    wait_seconds: Option<f64>,
}

impl<B: BridgeBackend> ServerHandler for BridgeServer<B> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(BRIDGE, crate::base::VERSION))
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(TOOLS.clone()).with_ttl_ms(LIST_TTL_MS).with_cache_scope(CacheScope::Public))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        TOOLS.iter().find(|tool| tool.name == name).cloned()
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        mut context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        if self.get_tool(&call.name).is_none() {
            return Err(ErrorData::invalid_params(format!("There is no tool {:?}.", call.name), None));
        }
        if self.0.needs_workspace() {
            match workspace::of_client(&call, &context).await {
                Ok(found) => found.into_iter().for_each(|found| _ = context.extensions.insert(found)),
                Err(question) => return Ok(question.into()),
            }
        }
        let mut arguments = call.arguments.unwrap_or_default();
        arguments.retain(|_, value| value != "");
        // Cancelling the call ends only the wait. The delegated turn continues.
        let outcome = context.ct.run_until_cancelled(self.run(&call.name, arguments.into(), &context)).await;
        Ok(match outcome.unwrap_or_else(|| Err("The call was cancelled.".into())) {
            Ok(value) if value["status"] == "failed" && call.name != "cancel" => {
                CallToolResult::structured_error(value)
            }
            Ok(value) => CallToolResult::structured(value),
            Err(cause) => CallToolResult::error(vec![ContentBlock::text(cause)]),
        }
        .into())
    }
}

impl<B: BridgeBackend> BridgeServer<B> {
    async fn run(&self, tool: &str, arguments: Value, context: &Context) -> Result<Value, String> {
        let ToolArguments { text, agent, cwd, session, cursor, wait_seconds } =
            serde_path_to_error::deserialize(arguments).map_err(|error| format!("An argument is wrong: {error}."))?;
        let seconds = Some(wait_seconds.unwrap_or(DEFAULT_WAIT)).filter(|it| (0.0..=LONGEST_WAIT).contains(it));
        let timeout = Duration::from_secs_f64(seconds.ok_or(format!("`wait_seconds` is from 0 to {LONGEST_WAIT}."))?);
        let mut progress = Progress { context, reports: 0.0 };
        match (tool, session) {
            ("list_agents", _) => self.0.ask(BridgeRequest::ListAgents, context).await,
            ("prompt", session) => {
                let (id, text) = (format!("{PROMPT_ID_PREFIX}{}", random::id()), text.unwrap_or_default());
                let (began, request) =
                    (Instant::now(), BridgeRequest::Prompt { id: id.clone(), text, session, agent, cwd });
                let session = progress.during(self.0.ask(request, context)).await?;
                let left = timeout.saturating_sub(began.elapsed());
                self.wait(session.as_str().unwrap_or_default(), Some(id), left, progress).await
            }
            (_, None) => Err("Give `session`, as `prompt` returned it.".into()),
            ("wait", Some(session)) => self.wait(&session, None, timeout, progress).await,
            ("read", Some(session)) => self.0.ask(BridgeRequest::Read { session, cursor }, context).await,
            (_, Some(session)) => {
                self.0.ask(BridgeRequest::Cancel { session: session.clone() }, context).await?;
                self.wait(&session, None, CANCEL_WAIT, progress).await
            }
        }
    }

    /// Polls until the turn ends or `timeout` passes. For a new prompt it also returns as soon as the turn needs
    /// approval, so that the caller learns of that. A later `wait` waits through the approval.
    async fn wait(
        &self,
        session: &str,
        new_prompt: Option<String>,
        timeout: Duration,
        mut progress: Progress<'_>,
    ) -> Result<Value, String> {
        let (deadline, outwaits_approvals) = (Instant::now() + timeout, new_prompt.is_none());
        let (context, mut activity) = (progress.context, None::<String>);
        loop {
            // The first report is sent at once, because an HTTP client gets the response's headers only with it.
            progress.report(format!("Session {session}: {}", activity.as_deref().unwrap_or("working"))).await;
            let (prompt, patience) = (new_prompt.clone(), deadline.saturating_duration_since(Instant::now()));
            let look = BridgeRequest::Look { session: session.into(), prompt, patience, outwaits_approvals };
            // The error names the session, as the caller could otherwise never return to a turn that is still running.
            let value = self.0.ask(look, context).await.map_err(|cause| format!("{cause} (session {session})"))?;
            let report = TurnReport::deserialize(&value).map_err(|error| error.to_string())?;
            let goes_on = report.status == TurnStatus::Running
                || report.status == TurnStatus::NeedsApproval && outwaits_approvals;
            if !goes_on || Instant::now() >= deadline {
                return Ok(value);
            }
            activity = report.detail;
        }
    }
}

/// The progress reports of one call, if its client takes any.
struct Progress<'a> {
    context: &'a Context,
    reports: f64,
}

impl Progress<'_> {
    async fn report(&mut self, message: String) {
        if let Some(token) = self.context.meta.get_progress_token() {
            self.reports += 1.0;
            let report = ProgressNotificationParam::new(token, self.reports).with_message(message);
            let _ = self.context.peer.notify_progress(report).await;
        }
    }

    async fn during<T>(&mut self, sending: impl Future<Output = T>) -> T {
        let mut sending = std::pin::pin!(sending);
        loop {
            match tokio::time::timeout(PROGRESS_INTERVAL, &mut sending).await {
                Ok(outcome) => return outcome,
                Err(_) => self.report("Not sent yet. The user may have to allow it first.".into()).await,
            }
        }
    }
}
