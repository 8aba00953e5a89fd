//! Connecting to a remote MCP server over HTTP, authenticated by its configured headers or by OAuth.

mod client;
mod error;
mod post;

use std::collections::HashMap;
use std::sync::Arc;

use client::AuthenticatedClient;
pub use error::{RemoteError, explain};
use parking_lot::Mutex;
use reqwest::StatusCode;
use reqwest::redirect::{Action, Attempt, Policy};
use rmcp::RoleClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use url::Url;

use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::{Code, Fault, Refusal};
use crate::config::{EnvValue, Secrets, ServerSettings, ServerTransport};
use crate::mcp::oauth::account::Account;
use crate::mcp::oauth::{Login, Logins};
use crate::mcp::servers::endpoint::{RemoteServer, client_builder, is_local};
use crate::process::Mask;

const MAX_REDIRECTS: usize = 5;
/// High, because a server that responds in plain JSON occupies one request until its tool finishes.
const MAX_CONCURRENT_REQUESTS: usize = 1024;

/// Opens connections to remote servers, and holds the HTTP clients and the sign-ins that they share.
pub struct Dialer {
    secrets: Secrets,
    /// Keyed by (is loopback, is plain HTTP). Built on first use, as loading the system's certificates is costly.
    clients: Mutex<HashMap<(bool, bool), reqwest::Client>>,
    accounts: Mutex<HashMap<String, Arc<Account>>>,
    pub logins: Logins,
}

impl Dialer {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, clients: Mutex::default(), accounts: Mutex::default(), logins: Logins::default() }
    }

    /// Creates a transport to the server, and adds the secrets and tokens that it starts with to `mask`.
    pub async fn transport(
        &self,
        name: &str,
        settings: &ServerSettings,
        url: &EnvValue,
        mask: &mut Mask,
    ) -> Result<impl Transport<RoleClient> + use<>, Fault> {
        let server = RemoteServer::resolve(&self.secrets, name, settings, url, mask).await?;
        let (http, account) = (self.client(&server.url)?, self.account(name));
        let unread = |error| {
            Fault::new(
                phrase!(sign_in_unreadable, "its sign-in can't be read: {error}", error),
                phrase!(mend_and_try_again, "Mend that, and try again."),
            )
        };
        account.load().await.map_err(unread)?.inspect(|grant| grant.hide(mask));
        let config = StreamableHttpClientTransportConfig::with_uri(server.url.as_str())
            .custom_headers(server.headers.clone())
            .max_concurrent_requests(MAX_CONCURRENT_REQUESTS);
        Ok(StreamableHttpClientTransport::with_client(AuthenticatedClient::new(http, server, account), config))
    }

    /// Never waits for the keychain.
    pub fn is_signed_in(&self, name: &str, settings: &ServerSettings) -> bool {
        self.account(name).is_signed_in(settings.url.as_ref())
    }

    /// A counter that increases at each sign-in and sign-out.
    pub fn generation(&self, name: &str) -> u64 {
        self.accounts.lock().get(name).map_or(0, |account| account.generation())
    }

    /// Starts a sign-in, after which the browser is sent back to `redirect`.
    pub async fn log_in(&self, name: &str, settings: &ServerSettings, redirect: &str) -> Result<Login, Refusal> {
        let refusal = |fault| crate::mcp::oauth::cant_sign_in(name, fault);
        let ServerTransport::Url(url) = settings.reach().map_err(refusal)? else {
            return Err(refusal(Fault::new(
                phrase!(is_local_program, "it is a local program"),
                phrase!(give_keys_in_env, "Give it its keys in `env`."),
            )));
        };
        let mut mask = Mask::default();
        let server = RemoteServer::resolve(&self.secrets, name, settings, url, &mut mask).await.map_err(refusal)?;
        let http = self.client(&server.url).map_err(refusal)?;
        self.logins.begin(&http, server.into(), self.account(name), redirect).await
    }

    pub async fn log_out(&self, name: &str) -> Result<(), Refusal> {
        self.logins.withdraw(name);
        let refusal = |error| {
            Code::Unavailable.because(phrase!(cant_sign_out, "Can't sign out of \"{name}\": {error}", name, error))
        };
        self.account(name).sign_out().await.map_err(refusal)
    }

    fn account(&self, name: &str) -> Arc<Account> {
        let new = || Arc::new(Account::new(self.secrets.clone(), name));
        self.accounts.lock().entry(name.into()).or_insert_with(new).clone()
    }

    fn client(&self, url: &Url) -> Result<reqwest::Client, Fault> {
        let kind = (is_local(url), url.scheme() == "http");
        if let Some(client) = self.clients.lock().get(&kind) {
            return Ok(client.clone());
        }
        let client = client_builder(url).redirect(Policy::custom(within_origin)).build().map_err(|error| {
            let cause = anyhow::Error::from(error);
            Fault::new(
                phrase!(https_not_set_up, "HTTPS can't be set up: {cause}", cause = Phrase::of(cause.root_cause())),
                phrase!(install_certificates, "Install the system's certificates."),
            )
        })?;
        Ok(self.clients.lock().entry(kind).or_insert(client).clone())
    }
}

/// Follows only a 307 or 308 within the origin. Credentials must not leave it, and other redirects drop the body.
fn within_origin(attempt: Attempt) -> Action {
    let keeps_body = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_body && stays && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}
