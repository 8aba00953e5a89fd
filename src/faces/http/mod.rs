//! The HTTP API. It checks who is asking and passes requests on, and holds no rule about sessions.
//!
//! `routes` lists every route. A request passes `connections` and `guard`, and then a handler in another file.

pub mod agent_settings;
pub mod agents;
pub mod approvals;
mod assets;
pub mod bridge;
pub mod changes;
pub mod choices;
pub mod comparisons;
pub mod composing;
mod connections;
pub mod daemon;
pub mod devices;
pub mod editor;
pub mod events;
mod extract;
mod files;
pub mod folder;
pub mod forks;
pub mod gateway;
mod guard;
mod history;
pub mod jobs;
pub mod leash;
mod notifications;
mod policy;
pub mod projects;
pub mod prompts;
pub mod pull_requests;
pub mod resuming;
mod routes;
mod secrets;
pub mod server_settings;
pub mod server_state;
mod servers;
pub mod sessions;
pub mod shipping;
mod sign_in;
mod stream;
mod streamable;
pub mod terminals;
pub mod widget;

use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
pub use connections::serve;
pub use guard::ACTING_FOR;
pub use routes::{openapi, router};
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::access::Access;
use crate::base::refusal::{Code, Refusal};
use crate::config::{Config, Home};
use crate::mcp::gateway::Gateway;
use crate::mcp::remote::Dialer;
use crate::network::RemoteAccess;
use crate::session::Sessions;
use crate::store::Store;
use crate::watchers::awake::Awake;
use crate::watchers::notify::Notifier;

pub struct App {
    pub awake: Awake,
    pub home: Home,
    pub config: Arc<Config>,
    pub store: Store,
    pub access: Arc<Access>,
    pub gateway: Arc<Gateway>,
    pub sessions: Sessions,
    pub remote: Arc<RemoteAccess>,
    pub notifier: Arc<Notifier>,
    pub dialer: Arc<Dialer>,
    /// Limits how many agents run at once outside any session, as for the doctor.
    pub brief_runs: Semaphore,
    pub delegating: tokio::sync::Mutex<()>,
    pub widgets: widget::Widgets,
    pub end: mpsc::Sender<Ending>,
    /// Cancelled when the daemon has stopped its sessions. Streams then send the last events, and close.
    pub ended: CancellationToken,
}

pub enum Ending {
    Shutdown,
    Restart(PathBuf),
}

type State = axum::extract::State<Arc<App>>;
type ApiResult<T> = Result<T, Refusal>;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub error: Refusal,
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.code {
            Code::BadRequest => StatusCode::BAD_REQUEST,
            Code::Unauthorized | Code::BadPairing => StatusCode::UNAUTHORIZED,
            Code::Forbidden | Code::SecretFile | Code::OutsideProject => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Code::AlreadyResolved
            | Code::OtherStore
            | Code::Unmerged
            | Code::FolderMissing
            | Code::BranchExists
            | Code::NoBase
            | Code::NoFence
            | Code::NoWorktree
            | Code::OpenElsewhere
            | Code::MayBeOpen
            | Code::Conflict => StatusCode::CONFLICT,
            Code::TooLarge | Code::QueueFull => StatusCode::PAYLOAD_TOO_LARGE,
            Code::Invalid | Code::BadBranch | Code::UnknownBase => StatusCode::UNPROCESSABLE_ENTITY,
            Code::GhMissing | Code::GhSignedOut | Code::GhFailed => StatusCode::FAILED_DEPENDENCY,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, Json(Failure { error: self })).into_response()
    }
}
