//! Reaching a remote MCP server, with its headers or a sign-in.

mod client;
mod error;
mod post;

use std::collections::HashMap;
use std::sync::Arc;

use client::Link;
pub use error::{Trouble, explain};
use parking_lot::Mutex;
use reqwest::StatusCode;
use reqwest::redirect::{Action, Attempt, Policy};
use rmcp::RoleClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use url::Url;

use crate::base::refusal::{Code, Fault, Refusal};
use crate::config::{EnvValue, Reach, Secrets, ServerSettings};
use crate::mcp::oauth::Logins;
use crate::mcp::oauth::account::Account;
pub use crate::mcp::oauth::{Callback, Login};
use crate::mcp::servers::endpoint::{RemoteServer, client_builder, is_local};
use crate::process::Mask;

const REDIRECTS: usize = 5;
/// A server that answers in plain JSON holds a place until its tool ends.
const CALLS_AT_ONCE: usize = 1024;

pub struct Dialer {
    secrets: Secrets,
    /// By whether it is local, and plain. Made at first use, as the system's certificates cost time and memory.
    clients: Mutex<HashMap<(bool, bool), reqwest::Client>>,
    accounts: Mutex<HashMap<String, Arc<Account>>>,
    pub logins: Logins,
}

impl Dialer {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, clients: Mutex::default(), accounts: Mutex::default(), logins: Logins::default() }
    }

    /// Adds the secrets and tokens that it starts with to `mask`.
    pub async fn transport(
        &self,
        name: &str,
        settings: &ServerSettings,
        url: &EnvValue,
        mask: &mut Mask,
    ) -> Result<impl Transport<RoleClient> + use<>, Fault> {
        let server = RemoteServer::resolve(&self.secrets, name, settings, url, mask).await?;
        let (http, account) = (self.client(&server.url)?, self.account(name));
        let unread = |error| Fault::new(format!("its sign-in can't be read: {error:#}"), "Mend that, and try again.");
        account.load().await.map_err(unread)?.inspect(|grant| grant.hide(mask));
        let config = StreamableHttpClientTransportConfig::with_uri(server.url.as_str())
            .custom_headers(server.headers.clone())
            .max_concurrent_requests(CALLS_AT_ONCE);
        Ok(StreamableHttpClientTransport::with_client(Link::new(http, server, account), config))
    }

    /// It doesn't wait for a keychain.
    pub fn is_signed_in(&self, name: &str, settings: &ServerSettings) -> bool {
        self.account(name).is_signed_in(settings.url.as_ref())
    }

    /// Rises at each sign-in and sign-out.
    pub fn generation(&self, name: &str) -> u64 {
        self.accounts.lock().get(name).map_or(0, |account| account.generation())
    }

    /// The browser will be sent back to `redirect`.
    pub async fn log_in(&self, name: &str, settings: &ServerSettings, redirect: &str) -> Result<Login, Refusal> {
        let refusal = |fault| Code::Invalid.because(format!("Can't sign in to \"{name}\": {fault}"));
        let Reach::Url(url) = settings.reach().map_err(refusal)? else {
            return Err(refusal(Fault::new("it is a local program", "Give it its keys in `env`.")));
        };
        let mut mask = Mask::default();
        let server = RemoteServer::resolve(&self.secrets, name, settings, url, &mut mask).await.map_err(refusal)?;
        let http = self.client(&server.url).map_err(refusal)?;
        self.logins.begin(&http, server.into(), self.account(name), redirect).await
    }

    pub async fn log_out(&self, name: &str) -> Result<(), Refusal> {
        self.logins.withdraw(name);
        let refusal = |error| Code::Unavailable.because(format!("Can't sign out of \"{name}\": {error:#}"));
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
            Fault::new(format!("HTTPS can't be set up: {}", cause.root_cause()), "Install the system's certificates.")
        })?;
        Ok(self.clients.lock().entry(kind).or_insert(client).clone())
    }
}

/// Headers and tokens are for one origin, and any other redirect would turn a POST into a GET.
fn within_origin(attempt: Attempt) -> Action {
    let keeps_body = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_body && stays && attempt.previous().len() <= REDIRECTS { attempt.follow() } else { attempt.stop() }
}
