//! A plain POST, for those without push.

use anyhow::{Context, Result, anyhow};
use axum::http::{Request, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::notification::{News, NewsKind};
use crate::config::{Secrets, Webhook, WebhookFormat, webhook_url};

/// `app` is the best address of the app.
pub async fn request(webhook: &Webhook, secrets: &Secrets, app: &str, news: &News) -> Result<Request<Vec<u8>>> {
    let value = async |name, value| secrets.value(name, value).await.map_err(|fault| anyhow!("{fault}"));
    let mut request = Request::post(webhook_url(&value("url", &webhook.url).await?).map_err(anyhow::Error::msg)?);
    if let Some(token) = &webhook.token {
        request = request.header(header::AUTHORIZATION, format!("Bearer {}", value("token", token).await?.trim()));
    }
    let (title, body) = news.words(webhook.language, webhook.private);
    let url = format!("{app}/#open={}", news.place());
    let request = match webhook.format {
        WebhookFormat::Ntfy => request
            .header(header::CONTENT_TYPE, "text/plain; charset=utf-8")
            // RFC 2047, which ntfy reads: any text is then safe in a header.
            .header("title", format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode(&title)))
            .header("priority", if news.kind == NewsKind::Finished { "default" } else { "high" })
            .header("click", url)
            .body(if body.is_empty() { title } else { body }),
        WebhookFormat::Json => {
            let message = json!({"kind": news.kind, "title": title, "body": body, "url": url, "session": news.session, "approval": news.approval});
            request.header(header::CONTENT_TYPE, "application/json").body(message.to_string())
        }
    };
    Ok(request.context("its `token` can't stand in a header")?.map(String::into_bytes))
}
