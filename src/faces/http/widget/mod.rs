//! The widget's routes. A widget names its conversations itself, and has them with its token's agent or Claude Code.

pub mod sites;
pub mod turn;

use axum::Json;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};
use utoipa::ToSchema;

use super::extract::Body;
use super::stream::Cursor;
use super::{ApiResult, App, State};
use crate::access::{Caller, PendingKnocks};
use crate::base::phrase::{Phrase, Wording, phrase};
use crate::base::refusal::{Code, check_name};
use crate::base::text::word;
use crate::model::event::{Fact, NoticeCode, Status};
use crate::network::Reach;
use crate::session::widget::Conversations;
use crate::session::{Request, no_such_session};
use crate::store::devices::TokenRestrictions;
use crate::store::log;
use crate::store::sessions::{self, Session};

const SDK_AGENT: &str = "claude-sdk";

#[derive(Default)]
pub struct Widgets {
    knocks: PendingKnocks,
    conversations: Conversations,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    #[default]
    Acp,
    Sdk,
}

impl Provider {
    fn agent(self, restrictions: &TokenRestrictions) -> String {
        match self {
            Self::Acp => restrictions.agent.clone().unwrap_or_default(),
            Self::Sdk => SDK_AGENT.into(),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WidgetInfo {
    cwd: String,
    providers: Vec<ProviderInfo>,
    #[schema(required)]
    phone_address: Option<String>,
    /// The id of the database. It and `seq` are the same as in `GET /v1/daemon`.
    store: String,
    seq: u64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProviderInfo {
    id: Provider,
    agent: String,
    name: String,
    /// Why the agent can't start, if it can't.
    #[schema(required)]
    problem: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    problem_wording: Option<Wording>,
}

#[utoipa::path(get, path = "/v1/widget", operation_id = "widget_info", responses((status = 200, body = WidgetInfo)))]
pub async fn info(app: State, caller: Caller) -> ApiResult<Json<WidgetInfo>> {
    let (agents, mut providers) = (&app.sessions.agents, Vec::new());
    for id in [Provider::Acp, Provider::Sdk] {
        let agent = id.agent(&caller.restrictions);
        let name = agents.settings(&agent).and_then(|settings| settings.name).unwrap_or_else(|| agent.clone());
        let problem = agents.offered(&agent).await.err().map(|refusal| refusal.message);
        let problem_wording = problem.as_ref().and_then(Phrase::wording);
        providers.push(ProviderInfo { id, agent, name, problem: problem.map(Into::into), problem_wording });
    }
    let phone_address = app.remote.addresses().into_iter().find(|it| it.reach != Reach::Computer).map(|it| it.url);
    let (store, seq) = (app.store.id().into(), app.store.read_inline(log::newest)?);
    Ok(Json(WidgetInfo { cwd: caller.restrictions.cwd.unwrap_or_default(), providers, phone_address, store, seq }))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    /// The client's own name for the conversation. Without it, a new conversation begins.
    client_session_id: Option<String>,
    provider: Option<Provider>,
    model: Option<String>,
}

#[utoipa::path(post, path = "/v1/widget/session", request_body = Conversation, responses((status = 200, body = Session)))]
pub async fn session(app: State, caller: Caller, Body(wanted): Body<Conversation>) -> ApiResult<Json<Session>> {
    let id = open(&app, &caller, wanted).await?;
    Ok(Json(current(&app, &id)?))
}

/// Gives the id of the conversation's session, whose agent is the wanted one, awake or starting.
async fn open(app: &State, caller: &Caller, wanted: Conversation) -> ApiResult<String> {
    let Conversation { client_session_id: conversation, provider, model } = wanted;
    conversation.iter().try_for_each(|id| check_name(phrase!(a_client_session_id, "A `clientSessionId`"), id))?;
    let provider = provider.unwrap_or_default();
    let agent = provider.agent(&caller.restrictions);
    let (id, since) =
        app.widgets.conversations.open(&app.sessions, caller, conversation, agent, &word(provider)).await?;
    if let Some(model) = model.filter(|model| !model.is_empty()) {
        choose_model(app, Cursor::new(app.0.clone(), caller.clone(), Some(id.clone()), since), &id, model).await?;
    }
    Ok(id)
}

/// Returns once the agent has switched to `model`, so that the next prompt goes to that model.
async fn choose_model(app: &App, mut news: Cursor, id: &str, model: String) -> ApiResult<()> {
    let (mut has_asked, deadline) = (false, Instant::now() + app.sessions.agents.limits().start);
    loop {
        let session = current(app, id)?;
        match session.options.iter().find(|option| option.category.as_deref() == Some("model")) {
            Some(option) if option.value == model => return Ok(()),
            Some(option) if !std::mem::replace(&mut has_asked, true) => {
                app.sessions.request(id, Request::Choose { id: option.id.clone(), value: model.clone() }).await?;
            }
            // The agent failed to start. The prompt that follows will fail too, and report the cause.
            _ if matches!(session.status, Status::Failed | Status::Asleep) => return Ok(()),
            None if session.status != Status::Starting => {
                return Err(Code::Invalid.because(phrase!(
                    no_models,
                    "Agent {agent:?} offers no models. Leave out `model`.",
                    agent = session.agent
                )));
            }
            _ => {}
        }
        let silent =
            || Code::Unavailable.because(phrase!(model_not_taken, "The agent has not taken the model. Try again."));
        for fact in timeout_at(deadline, news.facts()).await.ok().flatten().ok_or_else(silent)? {
            if let Fact::Notice(notice) = fact
                && has_asked
                && notice.code == NoticeCode::OptionFailed
            {
                return Err(Code::Invalid.because(notice.message));
            }
        }
    }
}

fn current(app: &App, id: &str) -> ApiResult<Session> {
    app.store.read_inline(|db| sessions::get(db, id))?.ok_or_else(|| no_such_session(id))
}
