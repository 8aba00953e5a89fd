//! The webhook's request: a plain POST, for users who don't use Web Push.

use anyhow::{Context, Result};
use axum::http::{Request, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::notification::Notification;
use crate::base::phrase::phrase;
use crate::config::{Secrets, WebhookFormat, WebhookSettings, webhook_url};

/// `app` is the web app's URL, which the notification links to.
pub async fn request(
    webhook: &WebhookSettings,
    secrets: &Secrets,
    app: &str,
    notification: &Notification,
) -> Result<Request<Vec<u8>>> {
    let url = webhook_url(&secrets.value("url", &webhook.url).await?).map_err(anyhow::Error::msg)?;
    let mut request = Request::post(url);
    if let Some(token) = &webhook.token {
        request =
            request.header(header::AUTHORIZATION, format!("Bearer {}", secrets.value("token", token).await?.trim()));
    }
    let (title, body) = notification.title_and_body(webhook.language, webhook.private);
    let url = format!("{app}/#open={}", notification.link_path());
    let request = match webhook.format {
        WebhookFormat::Ntfy => request
            .header(header::CONTENT_TYPE, "text/plain; charset=utf-8")
            // ntfy decodes RFC 2047, which makes any text safe in a header.
            .header("title", format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode(&title)))
            .header("priority", if notification.kind.is_urgent() { "high" } else { "default" })
            .header("click", url)
            .body(if body.is_empty() { title } else { body }),
        WebhookFormat::Json => {
            let message = json!({"kind": notification.kind, "title": title, "body": body, "url": url, "session": notification.session, "approval": notification.approval, "resetsAt": notification.resets_at});
            request.header(header::CONTENT_TYPE, "application/json").body(message.to_string())
        }
    };
    Ok(request.context(phrase!(bad_webhook_token, "its `token` can't stand in a header"))?.map(String::into_bytes))
}
