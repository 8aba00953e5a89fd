//! One server's OAuth tokens, which all connections to it share. They are stored as a secret.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use oauth2::TokenResponse;
use parking_lot::Mutex;
use rmcp::transport::auth::{AuthError, CredentialStore, OAuthClientConfig, StoredCredentials};
use serde::{Deserialize, Serialize};

use super::authority::AuthServer;
use crate::base::daemon_log::log;
use crate::base::phrase::phrase;
use crate::base::text::fingerprint;
use crate::config::{EnvValue, SecretLocation, Secrets};
use crate::mcp::servers::endpoint::RemoteServer;
use crate::process::Mask;

/// A locked keychain prompts on a screen that nobody may be watching.
const KEYCHAIN_TIMEOUT: Duration = Duration::from_secs(30);
const RENEW_SECONDS_EARLY: u64 = 30;
const MAX_CHALLENGES: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
pub struct OAuthGrant {
    /// A fingerprint of the server's URL. The tokens are never sent to another URL.
    url: String,
    /// A fingerprint of the `url` setting as written, which can be compared without reading a secret.
    setting: String,
    /// The server's `WWW-Authenticate` header, used to find the authorization server again.
    challenge: Option<String>,
    /// The secret from dynamic client registration. A configured client's secret is not copied here.
    client_secret: Option<String>,
    /// The client id, the issuer and the tokens. If the tokens are rejected, only they are cleared.
    pub credentials: StoredCredentials,
}

pub struct Account {
    secrets: Secrets,
    secret: String,
    /// `None` until the secret is read.
    cached: Mutex<Option<Arc<OAuthGrant>>>,
    /// Held to read, refresh or replace the grant, because a refresh token may work only once.
    lock: tokio::sync::Mutex<()>,
    /// Each (URL fingerprint, `WWW-Authenticate` header) received since the last sign-in, oldest first.
    challenges: Mutex<Vec<(String, String)>>,
    generation: AtomicU64,
}

impl OAuthGrant {
    pub fn new(
        server: &RemoteServer,
        challenge: Option<String>,
        client_secret: Option<String>,
        credentials: StoredCredentials,
    ) -> Self {
        let setting = setting(server.settings.url.as_ref());
        Self { url: server.url_fingerprint.clone(), setting, challenge, client_secret, credentials }
    }

    pub fn is_for(&self, server: &RemoteServer) -> bool {
        self.url == server.url_fingerprint
    }

    pub fn hide(&self, mask: &mut Mask) {
        let secrets = [self.access_token(), self.refresh_token(), self.client_secret.as_deref()];
        secrets.into_iter().flatten().for_each(|secret| mask.add(secret));
    }

    fn access_token(&self) -> Option<&str> {
        Some(self.credentials.token_response.as_ref()?.access_token().secret())
    }

    fn refresh_token(&self) -> Option<&str> {
        Some(self.credentials.token_response.as_ref()?.refresh_token()?.secret())
    }

    fn is_due(&self) -> bool {
        let life = self.credentials.token_response.as_ref().and_then(TokenResponse::expires_in);
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        life.map(|life| life.as_secs()).zip(self.credentials.token_received_at).is_some_and(|(life, since)| {
            self.refresh_token().is_some() && now.saturating_sub(since) >= life - RENEW_SECONDS_EARLY.min(life / 2)
        })
    }
}

impl Account {
    pub fn new(secrets: Secrets, name: &str) -> Self {
        Self {
            secrets,
            secret: Secrets::sign_in_to(name),
            cached: Mutex::default(),
            lock: Default::default(),
            challenges: Mutex::default(),
            generation: AtomicU64::new(0),
        }
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    /// A grant in the keychain is assumed to be valid until it has been read.
    pub fn is_signed_in(&self, url: Option<&EnvValue>) -> bool {
        let is_good = |grant: Arc<OAuthGrant>| grant.setting == setting(url) && grant.access_token().is_some();
        match (self.place().ok().flatten(), self.cached()) {
            (None, _) => false,
            (Some(_), Some(grant)) => is_good(grant),
            (Some(SecretLocation::File), None) => {
                self.secrets.get(&self.secret).ok().and_then(parse).is_some_and(is_good)
            }
            (Some(SecretLocation::Keychain), None) => true,
        }
    }

    /// Loads the grant, whatever URL it is for. This also notices if a command has removed its secret.
    pub async fn load(&self) -> Result<Option<Arc<OAuthGrant>>> {
        let _guard = self.lock.lock().await;
        self.read().await
    }

    pub async fn token(self: &Arc<Self>, server: &Arc<RemoteServer>) -> Result<Option<String>> {
        let Some(grant) = self.cached().filter(|grant| grant.is_for(server)) else { return Ok(None) };
        match grant.access_token() {
            Some(token) if grant.is_due() => self.renew(server, token.into()).await,
            token => Ok(token.map(Into::into)),
        }
    }

    /// Returns a token to replace `stale`, or `None` if the user must sign in again.
    pub async fn renew(self: &Arc<Self>, server: &Arc<RemoteServer>, stale: String) -> Result<Option<String>> {
        let (this, server) = (self.clone(), server.clone());
        // Spawned, so that the new refresh token is saved even if the caller is cancelled.
        let renewal = tokio::spawn(async move {
            let _guard = this.lock.lock().await;
            let Some(grant) = this.read().await?.filter(|grant| grant.is_for(&server)) else { return Ok(None) };
            if grant.access_token() != Some(&stale) {
                return Ok(grant.access_token().map(Into::into));
            }
            let grant =
                Arc::new(OAuthGrant { credentials: this.refresh(&server, &grant).await?, ..OAuthGrant::clone(&grant) });
            *this.cached.lock() = Some(grant.clone());
            if let Err(error) = this.write(&grant).await {
                log(format_args!("The sign-in to \"{}\" will not outlast a restart: {error:#}", server.name));
            }
            Ok(grant.access_token().map(Into::into))
        });
        renewal.await?
    }

    pub async fn sign_in(&self, grant: OAuthGrant) -> Result<()> {
        let _guard = self.lock.lock().await;
        self.write(&grant).await?;
        self.replace_grant(Some(grant));
        Ok(())
    }

    pub async fn sign_out(&self) -> Result<()> {
        let _guard = self.lock.lock().await;
        if self.place()?.is_some() {
            self.with_secret(Secrets::remove).await?;
        }
        self.replace_grant(None);
        Ok(())
    }

    pub fn note_challenge(&self, server: &RemoteServer, challenge: &str) {
        let (mut all, new) = (self.challenges.lock(), (server.url_fingerprint.clone(), challenge.to_owned()));
        all.retain(|old| *old != new);
        all.push(new);
        if all.len() > MAX_CHALLENGES {
            all.remove(0);
        }
    }

    pub fn challenges(&self, server: &RemoteServer) -> Vec<String> {
        let all = self.challenges.lock();
        all.iter().filter(|(url, _)| *url == server.url_fingerprint).map(|(_, challenge)| challenge.clone()).collect()
    }

    /// The `client_secret` in the settings, if `client_id` is the client configured there.
    pub async fn configured_secret(&self, server: &RemoteServer, client_id: &str) -> Result<Option<String>> {
        let oauth = server.settings.oauth.as_ref().filter(|oauth| oauth.client_id.as_deref() == Some(client_id));
        let Some(secret) = oauth.and_then(|oauth| oauth.client_secret.as_ref()) else { return Ok(None) };
        self.secrets.value("client_secret", secret).await.map(Some).map_err(|fault| anyhow::anyhow!("{fault}"))
    }

    /// Returns credentials without tokens if the user must sign in again.
    async fn refresh(&self, server: &RemoteServer, grant: &OAuthGrant) -> Result<StoredCredentials> {
        let mut spent = grant.credentials.clone();
        spent.token_response = None;
        if grant.refresh_token().is_none() {
            return Ok(spent);
        }
        let AuthServer { mut manager, store, .. } = AuthServer::of(server, grant.challenge.as_deref()).await?;
        let mut client = OAuthClientConfig::new(&spent.client_id, server.url.as_str());
        client.client_secret = self.configured_secret(server, &spent.client_id).await?.or(grant.client_secret.clone());
        manager.configure_client(client)?;
        store.save(grant.credentials.clone()).await?;
        // The manager refuses to send the refresh token to an issuer other than the grant's.
        match manager.refresh_token().await {
            Ok(_) => Ok(store.load().await?.unwrap_or(spent)),
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => Ok(spent),
            Err(error) => {
                let mut mask = Mask::default();
                grant.hide(&mut mask);
                anyhow::bail!(mask.text(&error.to_string()))
            }
        }
    }

    fn replace_grant(&self, grant: Option<OAuthGrant>) {
        *self.cached.lock() = grant.map(Arc::new);
        self.challenges.lock().clear();
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    pub fn cached(&self) -> Option<Arc<OAuthGrant>> {
        self.cached.lock().clone()
    }

    fn place(&self) -> Result<Option<SecretLocation>> {
        Ok(self.secrets.list()?.remove(&self.secret))
    }

    async fn read(&self) -> Result<Option<Arc<OAuthGrant>>> {
        let grant = match (self.place()?, self.cached()) {
            (None, _) => None,
            (Some(_), None) => parse(self.with_secret(Secrets::get).await?),
            (Some(_), cached) => cached,
        };
        self.cached.lock().clone_from(&grant);
        Ok(grant)
    }

    async fn write(&self, grant: &OAuthGrant) -> Result<()> {
        let text = serde_json::to_string(grant)?;
        self.with_secret(|secrets, name| secrets.set(name, text)).await.map(drop)
    }

    async fn with_secret<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Secrets, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (secrets, name) = (self.secrets.clone(), self.secret.clone());
        let done = tokio::time::timeout(KEYCHAIN_TIMEOUT, tokio::task::spawn_blocking(move || work(&secrets, &name)));
        done.await.ok().context(phrase!(keychain_waits, "the keychain waits to be unlocked"))??
    }
}

/// A secret that is not a valid grant counts as signed out.
fn parse(text: Option<String>) -> Option<Arc<OAuthGrant>> {
    serde_json::from_str(&text?).ok()
}

fn setting(url: Option<&EnvValue>) -> String {
    fingerprint(url.map(ToString::to_string).unwrap_or_default())
}
