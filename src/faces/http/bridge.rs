//! The bridge's routes: `/mcp` for MCP clients on HTTP, and the routes that `longleash mcp` calls for those on stdio.

use std::sync::Arc;

use axum::Json;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::extract::Body;
use super::prompts::PROMPT_BODY_BYTES;
use super::streamable::{http_config, mended};
use super::{ApiResult, App, State};
use crate::access::Caller;
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::mcp::bridge::{BridgeBackend, BridgeRequest, BridgeServer, Delegation, Delegator, stated_session};
use crate::session::agents::real_folder;
use crate::store::devices::TokenRestrictions;

/// The header in which a calling agent gives the id of its own session.
const PARENT_HEADER: &str = "longleash-parent";

/// What `longleash mcp` calls from inside a fence, where only the routes under `/mcp` can be reached.
pub const FROM_FENCE: &str = "/mcp/_bridge";

struct DaemonBackend(Arc<App>);

impl BridgeBackend for DaemonBackend {
    async fn ask(&self, ask: BridgeRequest, context: &RequestContext<RoleServer>) -> Result<Value, String> {
        let request = context.extensions.get::<Parts>();
        let caller =
            request.and_then(|it| it.extensions.get::<Caller>()).filter(|caller| !caller.revoked.is_cancelled());
        let caller = caller.ok_or("This token was revoked.")?.clone();
        let header = || request.and_then(|it| it.headers.get(PARENT_HEADER)?.to_str().ok()).map(Into::into);
        let caller = delegator(caller, stated_session(context).or_else(header));
        answer(&self.0, &caller, ask).await.map_err(|refusal| refusal.message.into())
    }
}

/// A fenced agent's token says whose it is. Each of the agent's runs has another, so its id can't be the holder.
fn delegator(caller: Caller, stated_parent: Option<String>) -> Delegator {
    let (token_session, Caller { id, name, restrictions, .. }) = (caller.token_session(), caller);
    match token_session {
        Some(it) => {
            Delegator { id: "fence".into(), name, restrictions, parent: Some(it.session.clone()), in_fence: Some(it) }
        }
        None => Delegator { id, name, restrictions, parent: stated_parent, in_fence: None },
    }
}

#[derive(Serialize, Deserialize)]
pub struct FromFence {
    pub ask: BridgeRequest,
}

pub async fn from_fence(
    app: State,
    caller: Caller,
    Body(FromFence { ask }): Body<FromFence, PROMPT_BODY_BYTES>,
) -> ApiResult<Json<Value>> {
    if caller.token_session().is_none() {
        return Err(
            Code::Forbidden.because(phrase!(fenced_route, "This route is for a fenced agent's own token. Use `/mcp`."))
        );
    }
    answer(&app, &delegator(caller, None), ask).await.map(Json)
}

/// No revision of MCP gets a session here, so there is no session id to bind to a token or to lose in a restart.
pub async fn serve(app: State, request: Request) -> ApiResult<Response> {
    let request = mended(request, PROMPT_BODY_BYTES).await?;
    let config = http_config(PROMPT_BODY_BYTES, &app.ended).with_legacy_session_mode(false);
    let bridge = move || Ok(BridgeServer(DaemonBackend(app.0.clone())));
    let service = StreamableHttpService::new(bridge, Arc::new(NeverSessionManager::default()), config);
    Ok(service.handle(request).await.into_response())
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Relayed {
    /// The folder that sessions are confined to. All requests with the same folder count as one caller.
    pub folder: String,
    pub parent: Option<String>,
    #[schema(value_type = Value)]
    pub ask: BridgeRequest,
}

#[utoipa::path(post, path = "/v1/stdio/bridge", request_body = Relayed, responses((status = 200, body = Value)))]
pub async fn relayed(
    app: State,
    caller: Caller,
    Body(Relayed { folder, parent, ask }): Body<Relayed, PROMPT_BODY_BYTES>,
) -> ApiResult<Json<Value>> {
    let folder = real_folder(&folder)?;
    let restrictions = TokenRestrictions { cwd: Some(folder.clone()), ..TokenRestrictions::default() };
    answer(&app, &Delegator { id: folder, name: caller.name, restrictions, parent, in_fence: None }, ask)
        .await
        .map(Json)
}

async fn answer(app: &App, caller: &Delegator, ask: BridgeRequest) -> ApiResult<Value> {
    let delegation = Delegation { sessions: &app.sessions, store: &app.store, caller, start_lock: &app.delegating };
    // This future is large. Unboxed, each of `rmcp`'s layers would keep copies of it, and overflow a debug build's stack.
    Box::pin(delegation.answer(ask)).await
}
