//! Opening a connection: starting or dialling a server, and finding out which era it speaks.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::connection::ServerConnection;
use super::folder::ServerFolders;
use super::pipes::StdioTransport;
use super::process::{self, ServerProcess};
use super::profile::ClientProfile;
use super::router::{GatewayClient, MessageRouter, OldClient, RoutingTransport};
use super::server::{Epoch, ServerState};
use super::supervisor::Supervisor;
use crate::base::VERSION;
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::config::ServerTransport;
use crate::mcp::remote::{self, RemoteError};
use crate::process::{Mask, StdioProcess};

pub struct Handshake<'a> {
    pub server: &'a Arc<ServerState>,
    pub profile: &'a ClientProfile,
    /// The session's folder, if the server is started for one session.
    pub folder: Option<&'a str>,
    pub upstream_id: &'a Arc<str>,
    pub old_client: Option<OldClient>,
    /// Cancelling this aborts the handshake, or later closes the connection.
    pub ended: &'a CancellationToken,
}

enum HandshakeError {
    /// The server refused or broke off the handshake, which may mean that it speaks the other era.
    Rejected(RemoteError),
    Other(RemoteError),
}

impl From<Fault> for HandshakeError {
    fn from(fault: Fault) -> Self {
        Self::Other(RemoteError { fault, needs_sign_in: false })
    }
}

impl Handshake<'_> {
    /// Tries the client's own era first, because a server that speaks both may behave differently in each.
    pub async fn run(&self) -> Result<Supervisor, RemoteError> {
        let epoch = self.server.epoch();
        let is_new = epoch.only_new.unwrap_or(self.profile.is_new());
        let opened = match self.attempt(&epoch, is_new).await {
            Ok(opened) => opened,
            Err(HandshakeError::Other(trouble)) => return Err(trouble),
            Err(HandshakeError::Rejected(first)) => self.attempt(&epoch, !is_new).await.map_err(|_| first)?,
        };
        if opened.connection.is_new() != is_new {
            self.server.remember_era(opened.connection.is_new());
        }
        Ok(opened)
    }

    async fn attempt(&self, epoch: &Epoch, is_new: bool) -> Result<Supervisor, HandshakeError> {
        let (name, connector, settings) = (&self.server.name, &self.server.connector, &epoch.settings);
        let (profile, mut mask, mut process) = (self.profile, Mask::default(), None);
        let old_version = if profile.is_new() { ClientProfile::default().version } else { profile.version.clone() };
        let config = ClientConfig::new(profile.capabilities.clone(), Implementation::new("longleash", VERSION));
        let router =
            Arc::new(MessageRouter::new(self.server.clone(), self.upstream_id.clone(), self.old_client.clone()));
        let client = GatewayClient { config: config.with_protocol_version(old_version), router: router.clone() };
        let mode = match is_new {
            true => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                legacy_version: None,
            },
            false => ClientLifecycleMode::Initialize,
        };
        let limit = connector.agents.limits().start;
        let opening: BoxFuture<_> = match settings.reach()? {
            ServerTransport::Command(_) => {
                let StdioProcess { child, stdin, stdout, stderr, family } =
                    process::start(connector, name, settings, self.folder, &mut mask).await?;
                process = Some(ServerProcess { child, stderr, family });
                let inner = StdioTransport::new(stdin, stdout, mask.clone());
                Box::pin(client.serve_with_lifecycle(RoutingTransport { inner, router }, mode))
            }
            ServerTransport::Url(url) => {
                let inner = connector.dialer.transport(name, settings, url, &mut mask).await?;
                Box::pin(client.serve_with_lifecycle(RoutingTransport { inner, router }, mode))
            }
        };
        let error = match self.ended.run_until_cancelled(timeout(limit, opening)).await {
            Some(Ok(Ok(service))) => {
                let ended = self.ended.child_token();
                let connection =
                    ServerConnection::new(&service, profile.clone(), self.folder, epoch.clone(), mask, ended).into();
                return Ok(Supervisor { connection, service, process });
            }
            Some(Ok(Err(error))) => Some(error),
            Some(Err(_)) | None => None,
        };

        let of_remote =
            error.as_ref().and_then(|error| remote::explain(name, settings, error)).filter(|_| process.is_none());
        let mut trouble = of_remote.unwrap_or_else(|| {
            let detail = match &error {
                None => phrase!(server_timeout, "it didn't answer within {seconds} seconds", seconds = limit.as_secs()),
                Some(ClientInitializeError::JsonRpcError(error)) => {
                    phrase!(
                        server_refused_start,
                        "it refused to start: {cause}",
                        cause = clip(&mask.text(&error.message), 500)
                    )
                }
                Some(ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::TransportError { .. }) => {
                    phrase!(server_gave_no_answer, "it ended without an answer")
                }
                Some(error) => {
                    phrase!(
                        not_mcp,
                        "it doesn't answer as an MCP server does: {cause}",
                        cause = clip(&mask.text(&error.to_string()), 500)
                    )
                }
            };
            RemoteError {
                fault: Fault::new(detail, phrase!(check_server_table, "Check [mcp.{name}] in config.toml.", name)),
                needs_sign_in: false,
            }
        });
        if let Some(mut process) = process {
            trouble.fault.detail = trouble.fault.detail + process.exit_report().await;
            process.family.end().await;
            if ServerFolders::of(connector, name, settings, self.folder).is_own {
                trouble.fault.fix = trouble.fault.fix
                    + phrase!(
                        runs_in_empty_folder,
                        " It runs in an empty folder; `cwd = \".\"` runs it in the session's."
                    );
            }
        }
        trouble.fault.detail = mask.phrase(&trouble.fault.detail);
        let is_rejected = error.is_some() && !trouble.needs_sign_in;
        Err(if is_rejected { HandshakeError::Rejected(trouble) } else { HandshakeError::Other(trouble) })
    }
}
