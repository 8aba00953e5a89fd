//! Starting or dialling a server, and finding out its era.

use std::sync::Arc;

use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt};
use tokio::time::timeout;

use super::connection::{Link, Profile};
use super::folder::Folders;
use super::pipes::Pipes;
use super::process::{self, Local};
use super::router::{StandIn, Tap};
use super::server::Epoch;
use super::upstream::Upstream;
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::config::Reach;
use crate::mcp::remote::{self, Trouble};
use crate::process::{Mask, Started};

enum Failure {
    /// It may well speak the other one.
    Era(Trouble),
    Other(Trouble),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Other(Trouble { fault, needs_sign_in: false })
    }
}

impl Link {
    /// The caller's own era is tried first: a server of both may serve each differently.
    pub(super) async fn open(upstream: &Arc<Upstream>, profile: &Profile) -> Result<Arc<Self>, Trouble> {
        let (server, epoch) = (&upstream.server, upstream.server.epoch());
        let is_new = epoch.only_new.unwrap_or(profile.is_new());
        let link = match Self::attempt(upstream, &epoch, profile, is_new).await {
            Ok(link) => link,
            Err(Failure::Other(trouble)) => return Err(trouble),
            Err(Failure::Era(first)) => Self::attempt(upstream, &epoch, profile, !is_new).await.map_err(|_| first)?,
        };
        if link.is_new() != is_new {
            server.speaks_only(Some(link.is_new()));
        }
        Ok(link)
    }

    async fn attempt(
        upstream: &Arc<Upstream>,
        epoch: &Epoch,
        profile: &Profile,
        is_new: bool,
    ) -> Result<Arc<Self>, Failure> {
        let (name, means, settings) = (&upstream.server.name, &upstream.server.means, &epoch.settings);
        let (board, mut mask, mut local) = (Arc::new(upstream.switchboard()), Mask::default(), None);
        let old_version = if profile.is_new() { Profile::default().version } else { profile.version.clone() };
        let config =
            ClientConfig::new(profile.capabilities.clone(), Implementation::new("longleash", crate::base::VERSION));
        let us = StandIn(config.with_protocol_version(old_version), board.clone());
        let mode = match is_new {
            true => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                legacy_version: None,
            },
            false => ClientLifecycleMode::Initialize,
        };
        let patience = means.agents.limits().start;
        let opening: futures_util::future::BoxFuture<_> = match settings.reach()? {
            Reach::Command(_) => {
                let started = process::start(means, name, settings, upstream.folder.as_deref(), &mut mask);
                let Started { child, stdin, stdout, stderr, family } = started.await?;
                local = Some(Local { child, stderr, family });
                Box::pin(us.serve_with_lifecycle(Tap(Pipes::new(stdin, stdout, mask.clone()), board.clone()), mode))
            }
            Reach::Url(url) => {
                let transport = means.dialer.transport(name, settings, url, &mut mask).await?;
                Box::pin(us.serve_with_lifecycle(Tap(transport, board.clone()), mode))
            }
        };
        let error = match upstream.ended.run_until_cancelled(timeout(patience, opening)).await {
            Some(Ok(Ok(service))) => {
                return Ok(Self::start(upstream, service, local, profile.clone(), epoch.clone(), mask));
            }
            Some(Ok(Err(error))) => Some(error),
            Some(Err(_)) | None => None,
        };

        let explained =
            error.as_ref().and_then(|error| remote::explain(name, settings, error)).filter(|_| local.is_none());
        let mut trouble = explained.unwrap_or_else(|| {
            let detail = match &error {
                None => format!("it didn't answer within {} seconds", patience.as_secs()),
                Some(ClientInitializeError::JsonRpcError(error)) => {
                    format!("it refused to start: {}", clip(&mask.text(&error.message), 500))
                }
                Some(ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::TransportError { .. }) => {
                    "it ended without an answer".into()
                }
                Some(error) => {
                    format!("it doesn't answer as an MCP server does: {}", clip(&mask.text(&error.to_string()), 500))
                }
            };
            Trouble { fault: Fault::new(detail, format!("Check [mcp.{name}] in config.toml.")), needs_sign_in: false }
        });
        if let Some(mut local) = local {
            let ending = local.ending().await;
            local.family.end().await;
            trouble.fault.detail += &ending;
            if Folders::of(means, name, settings, upstream.folder.as_deref()).is_apart {
                trouble.fault.fix += " It runs in an empty folder; `cwd = \".\"` runs it in the session's.";
            }
        }
        trouble.fault.detail = mask.text(&trouble.fault.detail);
        Err(if error.is_some() && !trouble.needs_sign_in { Failure::Era(trouble) } else { Failure::Other(trouble) })
    }
}
