//! The HTTP client of one connection. It adds the OAuth token, and refreshes it when the server rejects it.

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId};
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::{AuthRequiredError, StreamableHttpClient, StreamableHttpPostResponse};

use super::error::{HttpError, status_of};
use super::post::{Events, PostResult, SharedMask, masked_and_sealed, post};
use crate::base::limits::LINE_BYTES;
use crate::mcp::oauth::account::Account;
use crate::mcp::oauth::authority::{self, AuthServer, SignInError};
use crate::mcp::servers::endpoint::{Headers, RemoteServer};

/// Replaces rmcp's `AuthClient`, which refreshes once per rejected request, and loses a refresh that is cancelled.
#[derive(Clone)]
pub struct AuthenticatedClient {
    http: reqwest::Client,
    server: Arc<RemoteServer>,
    account: Arc<Account>,
    /// Masks the server's keys, and every token that this client has sent.
    mask: SharedMask,
    last_token: Arc<Mutex<Option<String>>>,
}

impl AuthenticatedClient {
    pub fn new(http: reqwest::Client, server: RemoteServer, account: Arc<Account>) -> Self {
        let mask = Arc::new(server.mask.clone().into());
        Self { http, server: server.into(), account, mask, last_token: Arc::default() }
    }

    /// Masks a token before its first use, because the very next response may quote it.
    fn hide(&self, token: &Option<String>) {
        if let Some(token) = token
            && self.last_token.lock().replace(token.clone()).as_ref() != Some(token)
        {
            let mut mask = self.mask.lock();
            mask.add(token);
            self.account.cached().inspect(|grant| grant.hide(&mut mask));
        }
    }

    /// Fails with `AuthRequired` or `InsufficientScope` only where a sign-in would help.
    async fn send<T, F>(&self, request: impl Fn(Option<String>) -> F + Sync) -> Result<T, HttpError>
    where
        F: Future<Output = Result<T, HttpError>>,
    {
        let (server, account) = (&self.server, &self.account);
        let request = |token| {
            self.hide(&token);
            request(token)
        };
        let unrenewed = |error| AuthError::TokenRefreshFailed(authority::fault(server, &error).to_string());
        let token = if server.has_own_key() { None } else { account.token(server).await.map_err(unrenewed)? };
        let mut failure = match request(token.clone()).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        if let Some(stale) = token.clone().filter(|_| status_of(&failure) == Some(401))
            && let Some(fresh) = account.renew(server, stale).await.map_err(unrenewed)?
        {
            failure = match request(Some(fresh)).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
        }
        Err(self.classify(failure, token.is_some()).await)
    }

    async fn classify(&self, failure: HttpError, had_token: bool) -> HttpError {
        let Some(status @ (401 | 403)) = status_of(&failure) else {
            return if let HttpError::Client(error) = failure { error.without_url().into() } else { failure };
        };
        let challenge = failure.auth_challenge();
        let wants_more = matches!(&failure, HttpError::InsufficientScope(lack) if lack.can_upgrade());
        let would_help = match had_token {
            true => status == 401 || wants_more,
            false => !self.server.has_own_key() && self.offers_oauth(challenge).await,
        };
        if !would_help {
            return HttpError::UnexpectedServerResponse(format!("HTTP {status}").into());
        }
        challenge.inspect(|challenge| self.account.note_challenge(&self.server, challenge));
        match wants_more && had_token {
            true => failure,
            false => HttpError::AuthRequired(AuthRequiredError::new(challenge.unwrap_or_default().into())),
        }
    }

    async fn offers_oauth(&self, challenge: Option<&str>) -> bool {
        let is_there = |error: anyhow::Error| matches!(error.downcast_ref(), Some(SignInError::NoPkce));
        self.server.settings.oauth.is_some()
            || challenge.is_some_and(|challenge| challenge.contains("resource_metadata"))
            || AuthServer::of(&self.server, challenge).await.map_or_else(is_there, |_| true)
    }
}

impl StreamableHttpClient for AuthenticatedClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> PostResult {
        let answer = self.send(|token| {
            let request = self.http.post(&*uri).headers(headers.clone().into_iter().collect());
            let request = token.into_iter().fold(request, reqwest::RequestBuilder::bearer_auth);
            post(request, &message, session.as_deref(), &self.mask)
        });
        match &message {
            JsonRpcMessage::Request(request) => ensure_response(answer.await, &request.id, session.is_some()),
            _ => answer.await,
        }
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let events = self.send(|token| {
            let (uri, session, last_event) = (uri.clone(), session.clone(), last_event.clone());
            self.http.get_stream_with_max_sse_event_size(uri, session, last_event, token, headers.clone(), LINE_BYTES)
        });
        Ok(masked_and_sealed(events.await?, self.mask.clone()))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.send(|token| self.http.delete_session(uri.clone(), session.clone(), token, headers.clone())).await
    }
}

/// Turns the result of a POST into a response to request `id` or an error. Otherwise rmcp would wait for ever.
fn ensure_response(answer: PostResult, id: &RequestId, has_session: bool) -> PostResult {
    // After a restart, many servers answer 400 instead of 404. On `SessionExpired`, rmcp reconnects and retries.
    let is_forgotten = |words: &str| {
        has_session && ["session", "not initialized"].iter().any(|sign| words.to_lowercase().contains(sign))
    };
    match answer {
        Ok(StreamableHttpPostResponse::Accepted) => Err(HttpError::UnexpectedServerResponse("HTTP 202".into())),
        Ok(StreamableHttpPostResponse::Json(JsonRpcMessage::Error(mut error), session)) => {
            // Retry only a request that the server never ran. A tool's own error may also mention a session.
            let is_unread = error.id.as_ref() != Some(id) || error.error.message.starts_with("Bad Request: No valid");
            if is_unread && is_forgotten(&error.error.message) {
                return Err(HttpError::SessionExpired);
            }
            error.id = Some(id.clone());
            Ok(StreamableHttpPostResponse::Json(JsonRpcMessage::Error(error), session))
        }
        Err(HttpError::UnexpectedServerResponse(words)) if words.starts_with("HTTP 400") && is_forgotten(&words) => {
            Err(HttpError::SessionExpired)
        }
        other => other,
    }
}
