//! Discovering an MCP server's authorization server, and checking that it is safe to sign in there.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rmcp::transport::auth::{AuthError, AuthorizationManager, AuthorizationMetadata, InMemoryCredentialStore};
use url::Url;

use super::guard::{AddressGuard, BlockedAddress};
use crate::base::phrase::{Phrase, ToPhrase, phrase};
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::mcp::servers::endpoint::{RemoteServer, is_local};

/// An authorization server, discovered anew for each sign-in or refresh.
pub struct AuthServer {
    pub manager: AuthorizationManager,
    pub metadata: AuthorizationMetadata,
    /// The store in which `manager` reads and saves tokens.
    pub store: InMemoryCredentialStore,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", self.to_phrase())]
pub enum SignInError {
    NoOAuth,
    OwnKey,
    PlainServer,
    NoPkce,
    PrivateIpLiteral,
    NoRegistration,
    OtherIssuer { before: String, now: String },
}

impl ToPhrase for SignInError {
    fn to_phrase(&self) -> Phrase {
        match self {
            Self::NoOAuth => phrase!(no_oauth, "it offers no OAuth sign-in"),
            Self::OwnKey => {
                phrase!(has_own_key, "its settings give it an Authorization header, which a sign-in would replace")
            }
            Self::PlainServer => phrase!(plain_server, "its `url` is plain http, over which no token is sent"),
            Self::NoPkce => phrase!(no_pkce, "its authorization server doesn't advertise PKCE with S256"),
            Self::PrivateIpLiteral => phrase!(
                private_ip_literal,
                "it names a private authorization server by its number, and only a host name is taken"
            ),
            Self::NoRegistration => phrase!(no_registration, "its authorization server lets no client register itself"),
            Self::OtherIssuer { before, now } => phrase!(
                other_issuer,
                "its authorization server is now {now}, and the client in the settings was used at {before}",
                now,
                before
            ),
        }
    }
}

impl AuthServer {
    /// `challenge` is a `WWW-Authenticate` header from the MCP server.
    pub async fn of(server: &RemoteServer, challenge: Option<&str>) -> Result<Self> {
        ensure!(server.url.scheme() == "https" || is_local(&server.url), SignInError::PlainServer);
        let guard = AddressGuard::new(&server.url, server.settings.allow_private);
        let mut manager =
            AuthorizationManager::new_with_oauth_http_client(resource(&server.url), Arc::new(guard)).await?;
        let found = manager.resolve_metadata_from_challenge(challenge).await;
        // rmcp skips a blocked address without saying why, so it is checked again to get the reason.
        if let Err(AuthError::AuthorizationServersUnavailable { authorization_servers: named, .. }) = &found
            && let Some(Ok(first)) = named.first().map(|url| Url::parse(url))
        {
            guard.admit(&first).await?;
            // With a custom HTTP client, rmcp can't be told to accept a private IP address in place of a name.
            let is_number = first.domain().is_none() && first.origin() != server.url.origin();
            let strict = AddressGuard::new(&server.url, false);
            ensure!(!is_number || strict.admit(&first).await.is_ok(), SignInError::PrivateIpLiteral);
        }
        let found = found?;
        ensure!(found.source.is_discovered(), SignInError::NoOAuth);

        let metadata = found.metadata;
        let methods = metadata.code_challenge_methods_supported.as_deref().unwrap_or_default();
        ensure!(methods.iter().any(|method| method == "S256"), SignInError::NoPkce);
        let endpoints = [&metadata.authorization_endpoint, &metadata.token_endpoint];
        for endpoint in endpoints.into_iter().chain(&metadata.registration_endpoint) {
            let url = endpoint
                .parse()
                .context(phrase!(endpoint_not_url, "its authorization server names an endpoint that is no URL"))?;
            guard.admit(&url).await?;
        }
        let store = InMemoryCredentialStore::new();
        manager.set_metadata(metadata.clone());
        manager.set_credential_store(store.clone());
        Ok(Self { manager, metadata, store })
    }
}

/// The URL without the parts that may hold a key, since the authorization server and the browser see it.
fn resource(url: &Url) -> Url {
    let mut bare = url.clone();
    let _ = (bare.set_username(""), bare.set_password(None));
    bare.set_query(None);
    bare.set_fragment(None);
    bare
}

/// Explains an error from any step of a sign-in, and how to fix it.
pub fn fault(server: &RemoteServer, error: &anyhow::Error) -> Fault {
    let name = &server.name;
    let tell_its_owner = || phrase!(owner_must_mend, "Its owner must mend that.");
    if let Some(blocked) = error.chain().find_map(|cause| cause.downcast_ref::<BlockedAddress>()) {
        let fix = match blocked {
            BlockedAddress::Private(_) => {
                phrase!(allow_private, "If you trust it there, set `allow_private = true` under [mcp.{name}].", name)
            }
            BlockedAddress::Plain(_) | BlockedAddress::Internal(_) => tell_its_owner(),
        };
        return Fault::new(
            server.mask.phrase(&phrase!(sign_in_blocked, "its sign-in is refused, as {blocked}", blocked)),
            fix,
        );
    }
    let fix = match error.downcast_ref() {
        Some(SignInError::NoOAuth) => {
            phrase!(give_key_in_headers, "If it takes a key, give that in `headers` under [mcp.{name}].", name)
        }
        Some(SignInError::OwnKey) => phrase!(take_header_out, "Take that out of `headers` under [mcp.{name}].", name),
        Some(SignInError::PlainServer) => {
            phrase!(give_https_address, "Give its https address under [mcp.{name}].", name)
        }
        Some(SignInError::NoPkce | SignInError::PrivateIpLiteral) => tell_its_owner(),
        Some(SignInError::NoRegistration) => {
            phrase!(register_client, "Register one there, and set `client_id` under [mcp.{name}.oauth].", name)
        }
        Some(SignInError::OtherIssuer { .. }) => {
            phrase!(log_out_first, "If you expect that, run `longleash mcp logout {name}` first.", name)
        }
        None => phrase!(check_and_log_in, "Check [mcp.{name}], and run `longleash mcp login {name}` again.", name),
    };
    let detail = error.downcast_ref().map_or_else(|| error.to_phrase(), SignInError::to_phrase);
    Fault::new(server.mask.phrase(&detail).without_full_stop().map(|it| clip(it, 500)), fix)
}
