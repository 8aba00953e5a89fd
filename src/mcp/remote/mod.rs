//! Reaching a remote MCP server, with its headers or a sign-in.

mod account;
mod authority;
mod client;
mod error;
mod guard;
mod login;
mod post;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use account::Account;
use client::{Headers, Link};
pub use error::{Trouble, explain};
use login::Logins;
pub use login::{Callback, Login};
use parking_lot::Mutex;
use reqwest::StatusCode;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use rmcp::RoleClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use url::Url;

use crate::base::refusal::{Code, Fault, Refusal};
use crate::base::text::fingerprint;
use crate::config::{EnvValue, Reach, Secrets, ServerSettings};
use crate::mcp::servers::reveal;
use crate::network::is_loopback;
use crate::process::Mask;

const CONNECT_WITHIN: Duration = Duration::from_secs(15);
const OWN_HEADERS: [&str; 3] = ["accept", "last-event-id", "mcp-session-id"];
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

/// A server's settings, with their secrets read.
pub struct Server {
    name: String,
    settings: ServerSettings,
    url: Url,
    /// Of `url`.
    fingerprint: String,
    headers: Headers,
    mask: Mask,
}

impl Server {
    /// The settings' own key then goes in place of a sign-in's.
    fn has_own_key(&self) -> bool {
        self.headers.contains_key(&AUTHORIZATION)
    }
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
        let link = self.link(name, settings, url, mask).await?;
        let unread = |error| Fault::new(format!("its sign-in can't be read: {error:#}"), "Mend that, and try again.");
        link.account.load().await.map_err(unread)?.inspect(|grant| grant.hide(mask));
        let config = StreamableHttpClientTransportConfig::with_uri(link.server.url.as_str())
            .custom_headers(link.server.headers.clone())
            .max_concurrent_requests(CALLS_AT_ONCE);
        Ok(StreamableHttpClientTransport::with_client(link, config))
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
        let link = self.link(name, settings, url, &mut Mask::default()).await.map_err(refusal)?;
        self.logins.begin(link, redirect).await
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

    async fn link(
        &self,
        name: &str,
        settings: &ServerSettings,
        url: &EnvValue,
        mask: &mut Mask,
    ) -> Result<Link, Fault> {
        let wrong = |detail: String| Fault::new(detail, format!("Correct it under [mcp.{name}]."));
        let url = Url::parse(reveal(&self.secrets, "url", url, mask).await?.trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| wrong("its `url` is no http or https URL".into()))?;
        let mut headers = Headers::new();
        for (header, value) in &settings.headers {
            let mut value = HeaderValue::try_from(reveal(&self.secrets, header, value, mask).await?.trim())
                .map_err(|_| wrong(format!("its header {header:?} holds a control character")))?;
            value.set_sensitive(true);
            let header = HeaderName::try_from(header).map_err(|_| wrong(format!("{header:?} is no header's name")))?;
            if OWN_HEADERS.contains(&header.as_str()) {
                return Err(wrong(format!("its header {header} is one that MCP itself sets")));
            }
            headers.insert(header, value);
        }
        let (http, fingerprint) = (self.client(&url)?, fingerprint(url.as_str()));
        let server =
            Server { name: name.into(), settings: settings.clone(), url, fingerprint, headers, mask: mask.clone() };
        Ok(Link::new(http, server, self.account(name)))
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

fn is_local(url: &Url) -> bool {
    url.host_str().is_some_and(is_loopback)
}

fn client_builder(url: &Url) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder().user_agent(format!("longleash/{}", crate::base::VERSION));
    let builder = builder.connect_timeout(CONNECT_WITHIN).referer(false);
    match (is_local(url), url.scheme()) {
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder,
    }
}

/// Headers and tokens are for one origin, and any other redirect would turn a POST into a GET.
fn within_origin(attempt: Attempt) -> Action {
    let keeps_body = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_body && stays && attempt.previous().len() <= REDIRECTS { attempt.follow() } else { attempt.stop() }
}
