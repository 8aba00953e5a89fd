//! The HTTP client that posts to push services and the webhook. It follows no redirects.

use std::time::Duration;

use anyhow::{Context, Result};
use axum::http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use reqwest::Client;
use reqwest::redirect::Policy;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;
use utoipa::ToSchema;

use crate::base::phrase::{Phrase, Wording, phrase};
use crate::base::text::clip;
use crate::network::is_local_name;

const TIMEOUT: Duration = Duration::from_secs(15);
const RESPONSE_BYTES: usize = 16 << 10;

/// Each client is made at its first use, since reading the system's certificates costs time and memory.
#[derive(Default)]
pub struct DeliveryClient {
    direct: OnceCell<Client>,
    /// Honours `HTTPS_PROXY` and `NO_PROXY`, because some networks reach the internet only through a proxy.
    proxied: OnceCell<Client>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub ok: bool,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail_wording: Option<Wording>,
    #[serde(skip)]
    pub status: Option<StatusCode>,
    /// Set if the request is worth retrying. Holds the service's `Retry-After`, or zero.
    #[serde(skip)]
    pub retry: Option<Duration>,
}

impl Receipt {
    pub fn unsent(detail: Phrase) -> Self {
        Self { ok: false, detail_wording: detail.wording(), detail: detail.into(), status: None, retry: None }
    }
}

impl DeliveryClient {
    /// The receipt names only the host, because the rest of the URL and the token may be secret.
    pub async fn post(&self, request: Request<Vec<u8>>) -> Receipt {
        let host = request.uri().host().unwrap_or_default().to_owned();
        let token =
            request.headers().get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
        let secrets = [Some(request.uri().path().trim_start_matches('/')), request.uri().query(), token];
        let secrets: Vec<_> =
            secrets.into_iter().flatten().filter(|secret| secret.len() >= 4).map(str::to_owned).collect();
        let answer = tokio::time::timeout(TIMEOUT, self.exchange(request))
            .await
            .context(phrase!(no_answer_came, "no answer came"));
        match answer.flatten() {
            Ok((status, wait, body)) => {
                let quoted = secrets.iter().fold(body, |body, secret| body.replace(secret, "…"));
                let quoted = if status.is_success() { String::new() } else { format!(" {}", clip(quoted.trim(), 300)) };
                let retry = (status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()).then_some(wait);
                let detail = phrase!(
                    host_answered,
                    "{host} answered {status}.{quoted}",
                    host,
                    status = status.to_string(),
                    quoted
                );
                Receipt { ok: status.is_success(), status: Some(status), retry, ..Receipt::unsent(detail) }
            }
            Err(error) => Receipt {
                retry: Some(Duration::ZERO),
                ..Receipt::unsent(phrase!(cant_reach_host, "Can't reach {host}: {error}.", host, error))
            },
        }
    }

    async fn exchange(&self, request: Request<Vec<u8>>) -> Result<(StatusCode, Duration, String)> {
        // Only HTTPS may use the proxy. Over plain HTTP, the proxy would see the message and its token.
        let url = request.uri();
        let may_use_proxy = url.scheme_str() == Some("https") && !url.host().is_some_and(is_local_name);
        let (client, builder) = match may_use_proxy {
            true => (&self.proxied, Client::builder()),
            false => (&self.direct, Client::builder().no_proxy()),
        };
        // Connections are not reused: pushes are minutes apart, and a laptop may change networks between them.
        let connect = async || builder.redirect(Policy::none()).pool_max_idle_per_host(0).build();
        let posting = async { client.get_or_try_init(connect).await?.execute(request.try_into()?).await };
        let (head, body) = Response::from(posting.await.map_err(reqwest::Error::without_url)?).into_parts();
        let wait = head.headers.get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok()).unwrap_or(0);
        let body = Limited::new(body, RESPONSE_BYTES).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        Ok((head.status, Duration::from_secs(wait), String::from_utf8_lossy(&body).into()))
    }
}
