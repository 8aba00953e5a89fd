//! `[push]` and `[webhook]`.

use axum::http::Uri;
use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::{EnvValue, PublicUrl};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct PushSettings {
    /// Push services to allow in addition to those of the major browsers.
    pub services: Vec<PublicUrl>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct WebhookSettings {
    /// An ntfy topic's name is its password, so this too may be a secret.
    #[serde(deserialize_with = "url")]
    pub url: EnvValue,
    pub token: Option<EnvValue>,
    #[serde(default)]
    pub format: WebhookFormat,
    #[serde(default)]
    pub language: Language,
    #[serde(default)]
    pub private: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WebhookFormat {
    #[default]
    Ntfy,
    Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    #[default]
    En,
    Ko,
}

/// Parses the webhook's URL. The error doesn't quote the URL, which may be a secret.
pub fn webhook_url(text: &str) -> Result<Uri, &'static str> {
    let url = text.trim().parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    match url {
        Some(url) if url.authority().is_some_and(|it| it.as_str().contains('@')) => {
            Err("the webhook's `url` holds a login. Give it a `token` instead")
        }
        url => url.ok_or("the webhook's `url` is one such as https://ntfy.sh/my-topic"),
    }
}

fn url<'de, D: Deserializer<'de>>(from: D) -> Result<EnvValue, D::Error> {
    let url = EnvValue::deserialize(from)?;
    if let EnvValue::Text(text) = &url {
        webhook_url(text).map_err(de::Error::custom)?;
    }
    Ok(url)
}
