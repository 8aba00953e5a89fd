//! A sign-in, from the address that the user opens to the answer that their browser brings back.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ListToolsRequest, RequestId};
use rmcp::transport::auth::{AuthError, CredentialStore, OAuthClientConfig, WWWAuthenticateParams};
use rmcp::transport::streamable_http_client::StreamableHttpClient;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;
use utoipa::{IntoParams, ToSchema};

use super::account::{Account, Grant};
use super::authority::{self, Authority, Unfit};
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::config::{OAuth, Settings};
use crate::mcp::servers::endpoint::RemoteServer;

const LIFE: Duration = Duration::from_secs(600);
const AT_ONCE: usize = 32;
const PROBE_WITHIN: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Login {
    /// For the user to open. It is always http or https.
    pub url: String,
    /// To wait for the outcome by.
    pub id: String,
}

/// What the authorization server sends back through the browser.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Callback {
    state: Option<String>,
    code: Option<String>,
    iss: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

type Outcome = Result<(), Refusal>;

/// The oldest first.
#[derive(Default)]
pub struct Logins(Mutex<VecDeque<Attempt>>);

struct Attempt {
    id: String,
    ends: Instant,
    /// Taken by the first answer, good or bad.
    open: Option<Open>,
    outcome: watch::Receiver<Option<Outcome>>,
}

struct Open {
    state: String,
    server: Arc<RemoteServer>,
    account: Arc<Account>,
    authority: Authority,
    challenge: Option<String>,
    registered_secret: Option<String>,
    outcome: watch::Sender<Option<Outcome>>,
}

impl Logins {
    pub async fn begin(
        &self,
        http: &reqwest::Client,
        server: Arc<RemoteServer>,
        account: Arc<Account>,
        redirect: &str,
    ) -> Result<Login, Refusal> {
        let (url, open) =
            prepare(http, server.clone(), account, redirect).await.map_err(|error| refusal(&server, &error))?;
        Ok(Login { url: url.into(), id: self.keep(open) })
    }

    /// Gives the server's name.
    pub async fn finish(&self, callback: Callback, settings: &Settings) -> Result<String, Refusal> {
        let open = self.take(callback.state.as_deref().unwrap_or_default(), Instant::now()).ok_or_else(lapsed)?;
        let server = open.server.clone();
        if settings.mcp.get(server.name.as_str()).is_none_or(|now| now.url != server.settings.url) {
            return Err(lapsed());
        }
        // A code works once, so a browser that leaves must not cut its exchange short.
        let exchange = tokio::spawn(async move {
            let outcome = open.redeem(callback).await.map_err(|error| refusal(&open.server, &error));
            open.outcome.send_replace(Some(outcome.clone()));
            outcome
        });
        exchange.await.map_err(|_| lapsed())?.map(|()| server.name.clone())
    }

    pub async fn outcome(&self, id: &str) -> Outcome {
        let found = self.0.lock().iter().find(|it| it.id == id).map(|it| (it.ends, it.outcome.clone()));
        let (ends, mut outcome) = found.ok_or_else(lapsed)?;
        let told = timeout_at(ends, outcome.wait_for(Option::is_some)).await;
        told.ok().and_then(|told| told.ok()?.clone()).unwrap_or_else(|| Err(lapsed()))
    }

    pub fn withdraw(&self, name: &str) {
        self.0.lock().retain(|attempt| attempt.open.as_ref().is_none_or(|open| open.server.name != name));
    }

    /// Gives its id.
    fn keep(&self, open: Open) -> String {
        let (id, mut attempts) = (random::id(), self.0.lock());
        if attempts.len() == AT_ONCE {
            attempts.pop_front();
        }
        let outcome = open.outcome.subscribe();
        attempts.push_back(Attempt { id: id.clone(), ends: Instant::now() + LIFE, open: Some(open), outcome });
        id
    }

    fn take(&self, state: &str, now: Instant) -> Option<Open> {
        let mut attempts = self.0.lock();
        attempts.retain(|attempt| now < attempt.ends);
        attempts.iter_mut().find_map(|attempt| attempt.open.take_if(|open| open.state == state))
    }
}

async fn prepare(
    http: &reqwest::Client,
    server: Arc<RemoteServer>,
    account: Arc<Account>,
    redirect: &str,
) -> Result<(Url, Open)> {
    ensure!(!server.has_own_key(), Unfit::OwnKey);
    let challenges = account.challenges(&server);
    let challenge = probe(http, &server).await.or(challenges.last().cloned());
    let mut authority = Authority::of(&server, challenge.as_deref()).await?;
    let (oauth, earlier) = (server.settings.oauth.clone().unwrap_or_default(), account.load().await?);

    let issuer = authority.metadata.issuer.clone();
    if let Some(earlier) = earlier.as_ref().map(|grant| &grant.credentials)
        && oauth.client_id.as_ref() == Some(&earlier.client_id)
        && earlier.issuer != issuer
    {
        bail!(Unfit::OtherIssuer {
            before: earlier.issuer.clone().unwrap_or_default(),
            now: issuer.unwrap_or_default()
        });
    }

    let mut scopes = oauth.scopes.clone();
    if scopes.is_empty() {
        scopes = authority.manager.select_initial_scopes(&[]).await;
    }
    let lacking = lacking_scopes(&challenges, &server.url);
    let held = earlier.filter(|it| !lacking.is_empty() && it.is_for(&server) && it.credentials.issuer == issuer);
    for scope in held.iter().flat_map(|grant| &grant.credentials.granted_scopes).chain(&lacking) {
        scopes.extend((!scopes.contains(scope)).then(|| scope.clone()));
    }
    let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();

    let registered_secret = introduce(&server, &account, &mut authority, &oauth, redirect, &scopes).await?;
    let url = Url::parse(&authority.manager.get_authorization_url(&scopes).await?)?;
    // The last one is ours, whatever the endpoint's own query holds.
    let state = url.query_pairs().filter(|(key, _)| key == "state").last().context("no state was made")?.1.into();
    let outcome = watch::Sender::new(None);
    Ok((url, Open { state, server, account, authority, challenge, registered_secret, outcome }))
}

/// Asks without a token, by POST: many servers challenge no GET, which is all that rmcp tries.
async fn probe(http: &reqwest::Client, server: &RemoteServer) -> Option<String> {
    let request = ClientRequest::ListToolsRequest(ListToolsRequest::default());
    let message = ClientJsonRpcMessage::request(request, RequestId::Number(0));
    let answer = http.post_message(server.url.as_str().into(), message, None, None, server.headers.clone());
    timeout(PROBE_WITHIN, answer).await.ok()?.err()?.auth_challenge().map(Into::into)
}

fn lacking_scopes(challenges: &[String], server: &Url) -> Vec<String> {
    let asked = challenges.iter().map(|challenge| WWWAuthenticateParams::parse(challenge, server));
    let scopes: Vec<_> = asked.filter(WWWAuthenticateParams::is_insufficient_scope).filter_map(|it| it.scope).collect();
    scopes.iter().flat_map(|scope| scope.split_whitespace()).map(Into::into).collect()
}

/// Says which client this is. Gives the secret of a new registration, which rmcp's own session would not hand out.
async fn introduce(
    server: &RemoteServer,
    account: &Account,
    Authority { manager, metadata, .. }: &mut Authority,
    oauth: &OAuth,
    redirect: &str,
    scopes: &[&str],
) -> Result<Option<String>> {
    ensure!(oauth.client_id.is_some() || oauth.client_secret.is_none(), "it has a `client_secret` and no `client_id`");
    let is_document = |url: Url| url.scheme() == "https" && url.path() != "/";
    ensure!(
        oauth.client_metadata_url.as_ref().is_none_or(|url| url.parse().is_ok_and(is_document)),
        "its `client_metadata_url` is no https URL with a path"
    );
    let reads_documents = metadata.additional_fields.get("client_id_metadata_document_supported") == Some(&true.into());
    let Some(id) = oauth.client_id.as_ref().or(oauth.client_metadata_url.as_ref().filter(|_| reads_documents)) else {
        ensure!(metadata.registration_endpoint.is_some(), Unfit::NoRegistration);
        return Ok(manager.register_client("Longleash", redirect, scopes).await?.client_secret);
    };
    let mut client = OAuthClientConfig::new(id, redirect);
    client.client_secret = account.configured_secret(server, id).await?;
    manager.configure_client(client)?;
    Ok(None)
}

impl Open {
    async fn redeem(&self, callback: Callback) -> Result<()> {
        let Authority { manager, metadata, store } = &self.authority;
        let Callback { code, iss, error, error_description, .. } = callback;
        if let Some(error) = error {
            // rmcp checks the issuer of a code alone, and another's words are not to be shown as this one's.
            let promised = metadata.additional_fields.get("authorization_response_iss_parameter_supported");
            let is_its_own = if iss.is_some() { iss == metadata.issuer } else { promised != Some(&true.into()) };
            ensure!(is_its_own, "an error came back that is not from its issuer");
            bail!(
                "its authorization server said: {}",
                error_description.map_or(error.clone(), |it| format!("{error}: {it}"))
            );
        }
        let code = code.context("the answer holds no code")?;
        manager.exchange_code_for_token_with_issuer(&code, &self.state, iss.as_deref()).await?;
        let credentials = store.load().await?.ok_or(AuthError::AuthorizationRequired)?;
        let grant = Grant::new(&self.server, self.challenge.clone(), self.registered_secret.clone(), credentials);
        self.account.sign_in(grant).await
    }
}

fn refusal(server: &RemoteServer, error: &anyhow::Error) -> Refusal {
    Code::Invalid.because(format!("Can't sign in to \"{}\": {}", server.name, authority::fault(server, error)))
}

fn lapsed() -> Refusal {
    let minutes = LIFE.as_secs() / 60;
    Code::NotFound.because(format!("This sign-in is used, withdrawn or over {minutes} minutes old. Start it again."))
}

#[cfg(test)]
mod tests {
    use rmcp::transport::auth::AuthorizationManager;

    use super::*;
    use crate::config::{EnvValue, Home, Secrets};
    use crate::mcp::oauth::guard::Guard;

    async fn open(state: &str) -> Open {
        let (home, url) = (tempfile::tempdir().unwrap(), "http://127.0.0.1/mcp");
        let (secrets, setting) = (Secrets::of(&Home::at(home.path().into())), EnvValue::Text(url.into()));
        let server =
            RemoteServer::resolve(&secrets, "docs", &Default::default(), &setting, &mut Default::default()).await;
        let (server, account) = (server.unwrap().into(), Account::new(secrets, "docs").into());
        let guard = Arc::new(Guard::new(&url.parse().unwrap(), false));
        let manager = AuthorizationManager::new_with_oauth_http_client(url, guard).await.unwrap();
        let authority = Authority { manager, metadata: Default::default(), store: Default::default() };
        let outcome = watch::Sender::new(None);
        Open { state: state.into(), server, account, authority, challenge: None, registered_secret: None, outcome }
    }

    #[tokio::test]
    async fn a_state_is_taken_once_in_its_time_and_only_so_many_wait() {
        let logins = Logins::default();
        for state in 0..=AT_ONCE {
            logins.keep(open(&state.to_string()).await);
        }
        assert!(logins.take("0", Instant::now()).is_none());
        assert!(logins.take("1", Instant::now()).is_some());
        assert!(logins.take("1", Instant::now()).is_none());
        assert!(logins.take("2", Instant::now() + LIFE).is_none());
    }
}
