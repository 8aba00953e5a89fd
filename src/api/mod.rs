//! The HTTP face. It holds no rule about sessions: it checks who asks, and passes requests on.

pub mod agents;
pub mod approvals;
mod assets;
pub mod changes;
mod composing;
pub mod daemon;
pub mod devices;
pub mod events;
mod extract;
mod guard;
mod library;
mod notifications;
pub mod places;
mod policy;
pub mod prompts;
pub mod sessions;
mod stream;

use std::path::PathBuf;
use std::sync::Arc;

use axum::http::{StatusCode, header};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
pub use guard::OverLan;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{OpenApi, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::access::Access;
use crate::config::Config;
use crate::notify::Notifier;
use crate::refusal::{Code, Refusal};
use crate::remote::Remote;
use crate::session::{Fate, Sessions};
use crate::store::Store;
use crate::store::devices::Scope;
use crate::store::sessions::Archive;

pub struct App {
    pub config: Arc<Config>,
    pub store: Store,
    pub access: Access,
    pub sessions: Sessions,
    pub remote: Arc<Remote>,
    pub notifier: Arc<Notifier>,
    /// Agents that run outside any session, as for the doctor.
    pub errands: Semaphore,
    pub end: mpsc::Sender<Ending>,
    /// Streams deliver what is stored, and close.
    pub ended: CancellationToken,
}

pub enum Ending {
    Shutdown,
    Restart(PathBuf),
}

type State = axum::extract::State<Arc<App>>;
type Answer<T> = Result<T, Refusal>;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub error: Refusal,
}

#[derive(OpenApi)]
#[openapi(info(title = "Longleash"), security(("token" = [])), components(schemas(Failure, Fate, Archive)))]
struct Document;

/// Each route is listed under the scopes that reach it.
fn routes() -> OpenApiRouter<Arc<App>> {
    let only = |scopes: &'static [Scope]| from_fn(move |request, next| guard::require(scopes, request, next));
    let anyone = OpenApiRouter::new().routes(routes!(daemon::health)).routes(routes!(devices::pair));
    let viewers = OpenApiRouter::new()
        .routes(routes!(places::agents))
        .routes(routes!(sessions::list))
        .routes(routes!(sessions::get))
        .routes(routes!(events::page))
        .routes(routes!(events::transcript))
        .routes(routes!(stream::stream))
        .routes(routes!(approvals::pending))
        .route_layer(only(&[Scope::Owner, Scope::Device, Scope::View]));
    let devices = OpenApiRouter::new()
        .routes(routes!(places::folders))
        .routes(routes!(agents::examine_agent))
        .routes(routes!(agents::own_sessions))
        .routes(routes!(sessions::trace))
        .routes(routes!(sessions::hand_back))
        .routes(routes!(sessions::create))
        .routes(routes!(sessions::hand_over))
        .routes(routes!(prompts::prompt))
        .routes(routes!(prompts::edit_prompt))
        .routes(routes!(prompts::remove_prompt))
        .routes(routes!(prompts::reorder))
        .routes(routes!(composing::attach))
        .routes(routes!(composing::attachment))
        .routes(routes!(composing::commands))
        .routes(routes!(composing::files))
        .routes(routes!(library::edit))
        .routes(routes!(library::search))
        .routes(routes!(library::export))
        .routes(routes!(notifications::push_info))
        .routes(routes!(notifications::subscribe))
        .routes(routes!(notifications::unsubscribe))
        .routes(routes!(notifications::test_push))
        .routes(routes!(notifications::test_webhook))
        .routes(routes!(notifications::presence))
        .routes(routes!(agents::add))
        .routes(routes!(daemon::set_up_remote))
        .routes(routes!(sessions::cancel))
        .routes(routes!(sessions::release))
        .routes(routes!(sessions::stop))
        .routes(routes!(sessions::choose))
        .routes(routes!(sessions::delete))
        .routes(routes!(changes::changes))
        .routes(routes!(changes::diff))
        .routes(routes!(changes::preview))
        .routes(routes!(changes::undo))
        .routes(routes!(changes::worktree))
        .routes(routes!(changes::remove_worktree))
        .routes(routes!(policy::view))
        .routes(routes!(policy::add_rule))
        .routes(routes!(policy::remove_rule))
        .routes(routes!(policy::audit_page))
        .routes(routes!(policy::announcements))
        .routes(routes!(approvals::answer))
        .routes(routes!(devices::offer_pairing))
        .routes(routes!(devices::devices))
        .routes(routes!(devices::revoke))
        .routes(routes!(devices::create_token))
        .routes(routes!(daemon::info))
        .routes(routes!(daemon::turn_on_lan))
        .route_layer(only(&[Scope::Owner, Scope::Device]));
    let owner = OpenApiRouter::new()
        .routes(routes!(agents::examine_command))
        .routes(routes!(daemon::restart))
        .routes(routes!(daemon::shutdown))
        .route_layer(only(&[Scope::Owner]));
    OpenApiRouter::with_openapi(Document::openapi()).merge(anyone).merge(viewers).merge(devices).merge(owner)
}

pub fn router(app: Arc<App>) -> Router {
    Router::from(routes())
        .fallback(assets::serve)
        .method_not_allowed_fallback(async || Code::MethodNotAllowed.because("This route takes another method."))
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

/// For work on files, which can take its time.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Answer<T> + Send + 'static) -> Answer<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Code::Unavailable.because(error.to_string()))?
}

pub fn openapi() -> utoipa::openapi::OpenApi {
    let mut document = routes().into_openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.code {
            Code::BadRequest => StatusCode::BAD_REQUEST,
            Code::Unauthorized | Code::BadPairing => StatusCode::UNAUTHORIZED,
            Code::Forbidden => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Code::AlreadyResolved | Code::OtherStore | Code::Unmerged | Code::Conflict => StatusCode::CONFLICT,
            Code::TooLarge | Code::QueueFull => StatusCode::PAYLOAD_TOO_LARGE,
            Code::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, Json(Failure { error: self })).into_response()
    }
}
