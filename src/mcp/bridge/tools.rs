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

use super::delegation::{Ask, PROMPT_MARK, Stage, Standing};
use super::workspace;
use crate::base::random;

const DEFAULT_WAIT: f64 = 45.0;
const LONGEST_WAIT: f64 = 3600.0;
/// Most agents end a turn at once when told to.
const CANCEL_WAIT: Duration = Duration::from_secs(15);
/// The list changes only with the binary.
const LIST_KEEPS_MS: u64 = 3_600_000;

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let standing = Arc::new(object(json!({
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
    tools.iter_mut().for_each(|tool| _ = tool.output_schema.get_or_insert_with(|| standing.clone()));
    tools
});

pub type Context = RequestContext<RoleServer>;

/// The way to the sessions, which also knows who calls.
pub trait Backend: Send + Sync + 'static {
    /// An error is for the calling model to read.
    fn ask(&self, ask: Ask, context: &Context) -> impl Future<Output = Result<Value, String>> + Send;

    /// Whether it needs the folder that the client has open, which it then finds in each call's context.
    fn needs_workspace(&self) -> bool {
        false
    }
}

pub struct Bridge<B>(pub B);

/// Those of all the tools. Models send null or an empty string for what they mean to leave out.
#[derive(Deserialize)]
struct Arguments {
    text: Option<String>,
    agent: Option<String>,
    cwd: Option<String>,
    session: Option<String>,
    cursor: Option<String>,
    wait_seconds: Option<f64>,
}

impl<B: Backend> ServerHandler for Bridge<B> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("longleash", crate::base::VERSION))
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(TOOLS.clone())
            .with_ttl_ms(LIST_KEEPS_MS)
            .with_cache_scope(CacheScope::Public))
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
        // Giving up here ends only the wait. The turn goes on.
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

impl<B: Backend> Bridge<B> {
    async fn run(&self, tool: &str, arguments: Value, context: &Context) -> Result<Value, String> {
        let Arguments { text, agent, cwd, session, cursor, wait_seconds } =
            serde_path_to_error::deserialize(arguments).map_err(|error| format!("An argument is wrong: {error}."))?;
        let seconds = Some(wait_seconds.unwrap_or(DEFAULT_WAIT)).filter(|it| (0.0..=LONGEST_WAIT).contains(it));
        let patience = Duration::from_secs_f64(seconds.ok_or(format!("`wait_seconds` is from 0 to {LONGEST_WAIT}."))?);
        match (tool, session) {
            ("list_agents", _) => self.0.ask(Ask::ListAgents, context).await,
            ("prompt", session) => {
                let (id, text) = (format!("{PROMPT_MARK}{}", random::id()), text.unwrap_or_default());
                let session = self.0.ask(Ask::Prompt { id: id.clone(), text, session, agent, cwd }, context).await?;
                self.wait(session.as_str().unwrap_or_default(), Some(id), patience, context).await
            }
            (_, None) => Err("Give `session`, as `prompt` returned it.".into()),
            ("wait", Some(session)) => self.wait(&session, None, patience, context).await,
            ("read", Some(session)) => self.0.ask(Ask::Read { session, cursor }, context).await,
            (_, Some(session)) => {
                self.0.ask(Ask::Cancel { session: session.clone() }, context).await?;
                self.wait(&session, None, CANCEL_WAIT, context).await
            }
        }
    }

    /// A new prompt tells its caller at once that it needs approval. A later wait is for that approval too.
    async fn wait(
        &self,
        session: &str,
        new_prompt: Option<String>,
        patience: Duration,
        context: &Context,
    ) -> Result<Value, String> {
        let (deadline, outwaits_approvals) = (Instant::now() + patience, new_prompt.is_none());
        let (mut reports, mut news) = (0.0, None::<String>);
        loop {
            // The first goes at once: until then, an HTTP client has not even had the response's headers.
            if let Some(token) = context.meta.get_progress_token() {
                reports += 1.0;
                let message = format!("Session {session}: {}", news.as_deref().unwrap_or("working"));
                let _ = context
                    .peer
                    .notify_progress(ProgressNotificationParam::new(token, reports).with_message(message))
                    .await;
            }
            let (prompt, patience) = (new_prompt.clone(), deadline.saturating_duration_since(Instant::now()));
            let look = Ask::Look { session: session.into(), prompt, patience, outwaits_approvals };
            // Without its handle, the caller could never come back to a turn that goes on.
            let value = self.0.ask(look, context).await.map_err(|cause| format!("{cause} (session {session})"))?;
            let standing = Standing::deserialize(&value).map_err(|error| error.to_string())?;
            let goes_on =
                standing.status == Stage::Running || standing.status == Stage::NeedsApproval && outwaits_approvals;
            if !goes_on || Instant::now() >= deadline {
                return Ok(value);
            }
            news = standing.detail;
        }
    }
}
