//! Finding a server's authorization server, and deciding whether it is fit to sign in at.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rmcp::transport::auth::{AuthError, AuthorizationManager, AuthorizationMetadata, InMemoryCredentialStore};
use url::Url;

use super::guard::{Barred, Guard};
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::mcp::servers::endpoint::{RemoteServer, is_local};

/// For one sign-in, or one refresh.
pub struct Authority {
    pub manager: AuthorizationManager,
    pub metadata: AuthorizationMetadata,
    /// Where the manager reads and leaves its tokens.
    pub store: InMemoryCredentialStore,
}

#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("it offers no OAuth sign-in")]
    NoOAuth,
    #[error("its settings give it an Authorization header, which a sign-in would replace")]
    OwnKey,
    #[error("its `url` is plain http, over which no token is sent")]
    PlainServer,
    #[error("its authorization server doesn't advertise PKCE with S256")]
    NoPkce,
    #[error("it names a private authorization server by its number, and only a host name is taken")]
    ByNumber,
    #[error("its authorization server lets no client register itself")]
    NoRegistration,
    #[error("its authorization server is now {now}, and the client in the settings was used at {before}")]
    OtherIssuer { before: String, now: String },
}

impl Authority {
    /// `challenge` is a `WWW-Authenticate` of the server's.
    pub async fn of(server: &RemoteServer, challenge: Option<&str>) -> Result<Self> {
        ensure!(server.url.scheme() == "https" || is_local(&server.url), Unfit::PlainServer);
        let guard = Guard::new(&server.url, server.settings.allow_private);
        let mut manager =
            AuthorizationManager::new_with_oauth_http_client(resource(&server.url), Arc::new(guard)).await?;
        let found = manager.resolve_metadata_from_challenge(challenge).await;
        // rmcp passes over a barred address, and doesn't say why.
        if let Err(AuthError::AuthorizationServersUnavailable { authorization_servers: named, .. }) = &found
            && let Some(Ok(first)) = named.first().map(|url| Url::parse(url))
        {
            guard.admit(&first).await?;
            // With a client of ours, rmcp can't be told to take a private address that is written as a number.
            let is_number = first.domain().is_none() && first.origin() != server.url.origin();
            ensure!(!is_number || Guard::new(&server.url, false).admit(&first).await.is_ok(), Unfit::ByNumber);
        }
        let found = found?;
        ensure!(found.source.is_discovered(), Unfit::NoOAuth);

        let metadata = found.metadata;
        let methods = metadata.code_challenge_methods_supported.as_deref().unwrap_or_default();
        ensure!(methods.iter().any(|method| method == "S256"), Unfit::NoPkce);
        let endpoints = [&metadata.authorization_endpoint, &metadata.token_endpoint];
        for endpoint in endpoints.into_iter().chain(&metadata.registration_endpoint) {
            guard
                .admit(&endpoint.parse().context("its authorization server names an endpoint that is no URL")?)
                .await?;
        }
        let store = InMemoryCredentialStore::new();
        manager.set_metadata(metadata.clone());
        manager.set_credential_store(store.clone());
        Ok(Self { manager, metadata, store })
    }
}

/// The authorization server and the browser are told this, so the places for a key are left out.
fn resource(url: &Url) -> Url {
    let mut bare = url.clone();
    let _ = (bare.set_username(""), bare.set_password(None));
    bare.set_query(None);
    bare.set_fragment(None);
    bare
}

/// Of any step of a sign-in.
pub fn fault(server: &RemoteServer, error: &anyhow::Error) -> Fault {
    let name = &server.name;
    let tell_its_owner = || "Its owner must mend that.".into();
    if let Some(barred) = error.chain().find_map(|cause| cause.downcast_ref::<Barred>()) {
        let fix = match barred {
            Barred::Private(_) => format!("If you trust it there, set `allow_private = true` under [mcp.{name}]."),
            Barred::Plain(_) | Barred::Internal(_) => tell_its_owner(),
        };
        return Fault::new(server.mask.text(&format!("its sign-in is refused, as {barred}")), fix);
    }
    let fix = match error.downcast_ref() {
        Some(Unfit::NoOAuth) => format!("If it takes a key, give that in `headers` under [mcp.{name}]."),
        Some(Unfit::OwnKey) => format!("Take that out of `headers` under [mcp.{name}]."),
        Some(Unfit::PlainServer) => format!("Give its https address under [mcp.{name}]."),
        Some(Unfit::NoPkce | Unfit::ByNumber) => tell_its_owner(),
        Some(Unfit::NoRegistration) => format!("Register one there, and set `client_id` under [mcp.{name}.oauth]."),
        Some(Unfit::OtherIssuer { .. }) => format!("If you expect that, run `longleash mcp logout {name}` first."),
        None => format!("Check [mcp.{name}], and run `longleash mcp login {name}` again."),
    };
    Fault::new(clip(server.mask.text(&format!("{error:#}")).trim_end_matches('.'), 500), fix)
}
