//! The bridge over HTTP, and the route behind `longleash mcp`.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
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
use super::{Answer, App, State};
use crate::access::Caller;
use crate::mcp::bridge::{Ask, Backend, Bridge, Delegation, Delegator};
use crate::session::agents::real_folder;
use crate::store::devices::Confines;

/// The id of the session whose agent calls.
const PARENT: &str = "longleash-parent";

struct InDaemon(Arc<App>);

impl Backend for InDaemon {
    async fn ask(&self, ask: Ask, context: &RequestContext<RoleServer>) -> Result<Value, String> {
        let request = context.extensions.get::<Parts>();
        let caller =
            request.and_then(|it| it.extensions.get::<Caller>()).filter(|caller| !caller.revoked.is_cancelled());
        let Caller { id, name, confines, .. } = caller.ok_or("This token was revoked.")?.clone();
        let parent = request.and_then(|it| it.headers.get(PARENT)?.to_str().ok()).map(Into::into);
        answer(&self.0, &Delegator { id, name, confines, parent }, ask).await.map_err(|refusal| refusal.message)
    }
}

/// With no MCP session, for old revisions too: there is then no id to bind to a token, and none to lose in a restart.
pub async fn serve(app: State, request: Request) -> Answer<Response> {
    let request = mended(request, PROMPT_BODY_BYTES).await?;
    let config = http_config(PROMPT_BODY_BYTES, &app.ended).with_legacy_session_mode(false);
    let bridge = move || Ok(Bridge(InDaemon(app.0.clone())));
    let service = StreamableHttpService::new(bridge, Arc::new(NeverSessionManager::default()), config);
    Ok(service.handle(request).await.into_response())
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Relayed {
    /// All that call for one folder are one caller.
    pub folder: String,
    pub parent: Option<String>,
    #[schema(value_type = Value)]
    pub ask: Ask,
}

#[utoipa::path(post, path = "/v1/stdio/bridge", request_body = Relayed, responses((status = 200, body = Value)))]
pub async fn relayed(
    app: State,
    Extension(caller): Extension<Caller>,
    Body(Relayed { folder, parent, ask }): Body<Relayed, PROMPT_BODY_BYTES>,
) -> Answer<Json<Value>> {
    let folder = real_folder(&folder)?;
    let confines = Confines { cwd: Some(folder.clone()), ..Confines::default() };
    answer(&app, &Delegator { id: folder, name: caller.name, confines, parent }, ask).await.map(Json)
}

async fn answer(app: &App, caller: &Delegator, ask: Ask) -> Answer<Value> {
    Delegation { sessions: &app.sessions, store: &app.store, caller, counting: &app.delegating }.answer(ask).await
}
