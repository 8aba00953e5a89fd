//! The authorization code flow, from the URL that the user opens to the callback that their browser makes.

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

use super::account::{Account, OAuthGrant};
use super::authority::{self, AuthServer, SignInError};
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::{Code, Fault, Refusal};
use crate::config::{OAuthSettings, Settings};
use crate::mcp::servers::endpoint::RemoteServer;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_ATTEMPTS: usize = 32;
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Login {
    /// The page for the user to open. It is always http or https.
    pub url: String,
    /// The id with which to wait for the sign-in's outcome.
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

type LoginOutcome = Result<(), Refusal>;

/// The recent sign-ins, oldest first.
#[derive(Default)]
pub struct Logins(Mutex<VecDeque<LoginAttempt>>);

struct LoginAttempt {
    id: String,
    ends: Instant,
    /// Taken by the first callback, whether or not it succeeds.
    pending: Option<PendingLogin>,
    outcome: watch::Receiver<Option<LoginOutcome>>,
}

struct PendingLogin {
    state: String,
    server: Arc<RemoteServer>,
    account: Arc<Account>,
    authority: AuthServer,
    challenge: Option<String>,
    registered_secret: Option<String>,
    outcome: watch::Sender<Option<LoginOutcome>>,
}

impl Logins {
    pub async fn begin(
        &self,
        http: &reqwest::Client,
        server: Arc<RemoteServer>,
        account: Arc<Account>,
        redirect: &str,
    ) -> Result<Login, Refusal> {
        let (url, pending) =
            prepare(http, server.clone(), account, redirect).await.map_err(|error| refusal(&server, &error))?;
        Ok(Login { url: url.into(), id: self.keep(pending) })
    }

    /// Completes the sign-in that `callback` belongs to, and returns the server's name.
    pub async fn finish(&self, callback: Callback, settings: &Settings) -> Result<String, Refusal> {
        let pending = self.take(callback.state.as_deref().unwrap_or_default(), Instant::now()).ok_or_else(expired)?;
        let server = pending.server.clone();
        if settings.mcp.get(server.name.as_str()).is_none_or(|now| now.url != server.settings.url) {
            return Err(expired());
        }
        // Spawned, because a code works only once and the browser may disconnect during the exchange.
        let exchange = tokio::spawn(async move {
            let outcome = pending.redeem(callback).await.map_err(|error| refusal(&pending.server, &error));
            pending.outcome.send_replace(Some(outcome.clone()));
            outcome
        });
        exchange.await.map_err(|_| expired())?.map(|()| server.name.clone())
    }

    pub async fn outcome(&self, id: &str) -> LoginOutcome {
        let found = self.0.lock().iter().find(|it| it.id == id).map(|it| (it.ends, it.outcome.clone()));
        let (ends, mut outcome) = found.ok_or_else(expired)?;
        let told = timeout_at(ends, outcome.wait_for(Option::is_some)).await;
        told.ok().and_then(|told| told.ok()?.clone()).unwrap_or_else(|| Err(expired()))
    }

    pub fn withdraw(&self, name: &str) {
        self.0.lock().retain(|attempt| attempt.pending.as_ref().is_none_or(|pending| pending.server.name != name));
    }

    /// Stores a sign-in, and returns its id.
    fn keep(&self, pending: PendingLogin) -> String {
        let (id, mut attempts) = (random::id(), self.0.lock());
        if attempts.len() == MAX_ATTEMPTS {
            attempts.pop_front();
        }
        let (ends, outcome) = (Instant::now() + LOGIN_TIMEOUT, pending.outcome.subscribe());
        attempts.push_back(LoginAttempt { id: id.clone(), ends, pending: Some(pending), outcome });
        id
    }

    fn take(&self, state: &str, now: Instant) -> Option<PendingLogin> {
        let mut attempts = self.0.lock();
        attempts.retain(|attempt| now < attempt.ends);
        attempts.iter_mut().find_map(|attempt| attempt.pending.take_if(|pending| pending.state == state))
    }
}

async fn prepare(
    http: &reqwest::Client,
    server: Arc<RemoteServer>,
    account: Arc<Account>,
    redirect: &str,
) -> Result<(Url, PendingLogin)> {
    ensure!(!server.has_own_key(), SignInError::OwnKey);
    let challenges = account.challenges(&server);
    let challenge = probe(http, &server).await.or(challenges.last().cloned());
    let mut authority = AuthServer::of(&server, challenge.as_deref()).await?;
    let (oauth, earlier) = (server.settings.oauth.clone().unwrap_or_default(), account.load().await?);

    let issuer = authority.metadata.issuer.clone();
    if let Some(earlier) = earlier.as_ref().map(|grant| &grant.credentials)
        && oauth.client_id.as_ref() == Some(&earlier.client_id)
        && earlier.issuer != issuer
    {
        let (before, now) = (earlier.issuer.clone().unwrap_or_default(), issuer.unwrap_or_default());
        bail!(SignInError::OtherIssuer { before, now });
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

    let registered_secret = identify_client(&server, &account, &mut authority, &oauth, redirect, &scopes).await?;
    let url = Url::parse(&authority.manager.get_authorization_url(&scopes).await?)?;
    // The endpoint's own query may also have a `state`. The one that rmcp added comes last.
    let state = url.query_pairs().filter(|(key, _)| key == "state").last().context("no state was made")?.1.into();
    let outcome = watch::Sender::new(None);
    Ok((url, PendingLogin { state, server, account, authority, challenge, registered_secret, outcome }))
}

/// Gets the server's challenge with a POST that has no token. rmcp tries only GET, which many don't challenge.
async fn probe(http: &reqwest::Client, server: &RemoteServer) -> Option<String> {
    let request = ClientRequest::ListToolsRequest(ListToolsRequest::default());
    let message = ClientJsonRpcMessage::request(request, RequestId::Number(0));
    let answer = http.post_message(server.url.as_str().into(), message, None, None, server.headers.clone());
    timeout(PROBE_TIMEOUT, answer).await.ok()?.err()?.auth_challenge().map(Into::into)
}

fn lacking_scopes(challenges: &[String], server: &Url) -> Vec<String> {
    let asked = challenges.iter().map(|challenge| WWWAuthenticateParams::parse(challenge, server));
    let scopes: Vec<_> = asked.filter(WWWAuthenticateParams::is_insufficient_scope).filter_map(|it| it.scope).collect();
    scopes.iter().flat_map(|scope| scope.split_whitespace()).map(Into::into).collect()
}

/// Configures or registers the OAuth client. Returns a new registration's secret, which rmcp's session would hide.
async fn identify_client(
    server: &RemoteServer,
    account: &Account,
    AuthServer { manager, metadata, .. }: &mut AuthServer,
    oauth: &OAuthSettings,
    redirect: &str,
    scopes: &[&str],
) -> Result<Option<String>> {
    ensure!(
        oauth.client_id.is_some() || oauth.client_secret.is_none(),
        phrase!(secret_without_client, "it has a `client_secret` and no `client_id`")
    );
    let is_document = |url: Url| url.scheme() == "https" && url.path() != "/";
    ensure!(
        oauth.client_metadata_url.as_ref().is_none_or(|url| url.parse().is_ok_and(is_document)),
        phrase!(bad_metadata_url, "its `client_metadata_url` is no https URL with a path")
    );
    let reads_documents = metadata.additional_fields.get("client_id_metadata_document_supported") == Some(&true.into());
    let Some(id) = oauth.client_id.as_ref().or(oauth.client_metadata_url.as_ref().filter(|_| reads_documents)) else {
        ensure!(metadata.registration_endpoint.is_some(), SignInError::NoRegistration);
        return Ok(manager.register_client("Longleash", redirect, scopes).await?.client_secret);
    };
    let mut client = OAuthClientConfig::new(id, redirect);
    client.client_secret = account.configured_secret(server, id).await?;
    manager.configure_client(client)?;
    Ok(None)
}

impl PendingLogin {
    async fn redeem(&self, callback: Callback) -> Result<()> {
        let AuthServer { manager, metadata, store } = &self.authority;
        let Callback { code, iss, error, error_description, .. } = callback;
        if let Some(error) = error {
            // rmcp checks the issuer only for a code. Another party's error must not be shown as this server's.
            let promised = metadata.additional_fields.get("authorization_response_iss_parameter_supported");
            let is_its_own = if iss.is_some() { iss == metadata.issuer } else { promised != Some(&true.into()) };
            ensure!(is_its_own, phrase!(error_from_other_issuer, "an error came back that is not from its issuer"));
            let description = error_description.map(|it| format!(": {it}")).unwrap_or_default();
            bail!(phrase!(authority_said, "its authorization server said: {error}{description}", error, description));
        }
        let code = code.context(phrase!(answer_has_no_code, "the answer holds no code"))?;
        manager.exchange_code_for_token_with_issuer(&code, &self.state, iss.as_deref()).await?;
        let credentials = store.load().await?.ok_or(AuthError::AuthorizationRequired)?;
        let grant = OAuthGrant::new(&self.server, self.challenge.clone(), self.registered_secret.clone(), credentials);
        self.account.sign_in(grant).await
    }
}

fn refusal(server: &RemoteServer, error: &anyhow::Error) -> Refusal {
    cant_sign_in(&server.name, authority::fault(server, error))
}

pub fn cant_sign_in(name: &str, fault: Fault) -> Refusal {
    Code::Invalid.because(phrase!(cant_sign_in, "Can't sign in to \"{name}\": {fault}", name, fault))
}

fn expired() -> Refusal {
    let minutes = LOGIN_TIMEOUT.as_secs() / 60;
    Code::NotFound.because(phrase!(
        sign_in_expired,
        "This sign-in is used, withdrawn or over {minutes} minutes old. Start it again.",
        minutes
    ))
}

#[cfg(test)]
mod tests {
    use rmcp::transport::auth::AuthorizationManager;

    use super::*;
    use crate::config::{EnvValue, Home, Secrets};
    use crate::mcp::oauth::guard::AddressGuard;

    async fn pending(state: &str) -> PendingLogin {
        let (home, url) = (tempfile::tempdir().unwrap(), "http://127.0.0.1/mcp");
        let (secrets, setting) = (Secrets::of(&Home::at(home.path().into())), EnvValue::Text(url.into()));
        let server =
            RemoteServer::resolve(&secrets, "docs", &Default::default(), &setting, &mut Default::default()).await;
        let (server, account) = (server.unwrap().into(), Account::new(secrets, "docs").into());
        let guard = Arc::new(AddressGuard::new(&url.parse().unwrap(), false));
        let manager = AuthorizationManager::new_with_oauth_http_client(url, guard).await.unwrap();
        let authority = AuthServer { manager, metadata: Default::default(), store: Default::default() };
        let (state, outcome) = (state.into(), watch::Sender::new(None));
        PendingLogin { state, server, account, authority, challenge: None, registered_secret: None, outcome }
    }

    #[tokio::test]
    async fn a_state_is_taken_once_in_its_time_and_only_so_many_wait() {
        let logins = Logins::default();
        for state in 0..=MAX_ATTEMPTS {
            logins.keep(pending(&state.to_string()).await);
        }
        assert!(logins.take("0", Instant::now()).is_none());
        assert!(logins.take("1", Instant::now()).is_some());
        assert!(logins.take("1", Instant::now()).is_none());
        assert!(logins.take("2", Instant::now() + LOGIN_TIMEOUT).is_none());
    }
}
