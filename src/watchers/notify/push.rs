//! Web Push: an encrypted message for one browser, signed with this computer's key.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use axum::http::{Request, Uri, header};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;
use web_push_native::p256::PublicKey;
use web_push_native::p256::ecdsa::signature::Signer;
use web_push_native::p256::ecdsa::{Signature, SigningKey};
use web_push_native::p256::elliptic_curve::rand_core::OsRng;
use web_push_native::{Auth, WebPushBuilder};

use super::notification::{News, NewsKind};
use crate::base::text::fingerprint;
use crate::config::{PublicUrl, write_private};
use crate::network::is_loopback;
use crate::store::subscriptions::Subscription;

/// Google has two: Chromium, and Chrome outside its stable channel, subscribe at the second.
const SERVICES: [&str; 5] =
    ["fcm.googleapis.com", "jmt17.google.com", "push.apple.com", "push.services.mozilla.com", "notify.windows.com"];
const KEPT_FOR: Duration = Duration::from_hours(24);
/// Apple wants a token of at most a day that is renewed at most hourly. Signing is deterministic, so within one such
/// period the token stays the same with no cache.
const TOKEN_PERIOD_SECONDS: i64 = 6 * 3600;

/// The VAPID key, made at its first use.
pub struct Key {
    file: PathBuf,
    loaded: Mutex<Option<SigningKey>>,
}

impl Key {
    pub fn new(file: PathBuf) -> Self {
        Self { file, loaded: Mutex::default() }
    }

    pub fn public(&self) -> Result<String> {
        Ok(BASE64.encode(self.get()?.verifying_key().to_encoded_point(false)))
    }

    fn get(&self) -> Result<SigningKey> {
        let mut loaded = self.loaded.lock();
        if let Some(key) = &*loaded {
            return Ok(key.clone());
        }
        if !self.file.exists() {
            write_private(&self.file, &SigningKey::random(&mut OsRng).to_bytes())?;
        }
        let key = SigningKey::from_slice(&std::fs::read(&self.file)?);
        Ok(loaded.insert(key.with_context(|| format!("{} is damaged. Delete it", self.file.display()))?).clone())
    }

    fn authorization(&self, service: &str, app: &str) -> Result<String> {
        let expires = (Timestamp::now().as_second() / TOKEN_PERIOD_SECONDS + 2) * TOKEN_PERIOD_SECONDS;
        // Apple refuses a contact at localhost.
        let is_public =
            app.parse().is_ok_and(|app: PublicUrl| app.origin.starts_with("https:") && !is_loopback(&app.host));
        let claims = json!({"aud": service, "exp": expires, "sub": if is_public { app } else { "mailto:longleash@example.com" }});
        let signed =
            format!("{}.{}", BASE64.encode(r#"{"typ":"JWT","alg":"ES256"}"#), BASE64.encode(claims.to_string()));
        let signature: Signature = self.get()?.sign(signed.as_bytes());
        Ok(format!("vapid t={signed}.{}, k={}", BASE64.encode(signature.to_bytes()), self.public()?))
    }
}

/// The origin of an endpoint that we may post to. It comes from a client, so only push services are taken.
fn service_of(endpoint: &Uri, more: &[PublicUrl]) -> Result<String> {
    let origin =
        endpoint.scheme_str().zip(endpoint.authority()).map(|(scheme, authority)| format!("{scheme}://{authority}"));
    let PublicUrl { origin, host } = origin.and_then(|it| it.parse().ok()).context("`endpoint` is no http(s) URL")?;
    let is_known = origin == format!("https://{host}")
        && SERVICES.iter().any(|it| host == *it || host.ends_with(&format!(".{it}")));
    anyhow::ensure!(
        is_known || more.iter().any(|service| service.origin == origin),
        "{origin} is no known push service. If it is your browser's, add it to `services` under [push] in config.toml"
    );
    Ok(origin)
}

/// Fails if nothing could be sent to it. Also gives its service's origin.
pub fn addressee(subscription: &Subscription, services: &[PublicUrl]) -> Result<(WebPushBuilder, String)> {
    let endpoint: Uri = subscription.endpoint.parse().context("`endpoint` is no URL")?;
    let service = service_of(&endpoint, services)?;
    subscription
        .app
        .parse::<PublicUrl>()
        .ok()
        .filter(|app| app.origin == subscription.app)
        .context("`app` is no origin")?;
    let decode = |text: &str| BASE64.decode(text.trim_end_matches('=')).ok();
    let key = decode(&subscription.keys.p256dh).and_then(|key| PublicKey::from_sec1_bytes(&key).ok());
    let auth = decode(&subscription.keys.auth).and_then(Auth::from_exact_iter);
    let (key, auth) = key.zip(auth).context("`keys` are not a P-256 key and 16 bytes, in base64url")?;
    Ok((WebPushBuilder::new(endpoint, key, auth).with_valid_duration(KEPT_FOR), service))
}

pub fn request(
    key: &Key,
    services: &[PublicUrl],
    (device, to): (&str, &Subscription),
    news: &News,
    waiting: usize,
) -> Result<Request<Vec<u8>>> {
    let (builder, service) = addressee(to, services)?;
    let (title, body) = news.words(to.language, to.private);
    let place = format!("{device}{}", news.place());
    // A session's later news replaces its earlier, and each approval stands alone.
    let tag = fingerprint(format!("{place}{}", if news.session.is_none() { &title } else { "" }));
    let command = news.command.as_ref().filter(|_| to.allow_button && !to.private);
    let actions = [(news.kind == NewsKind::Approval).then_some("deny"), command.map(|_| "allow")];
    let navigate = format!("{}/#open={place}", to.app);
    let message = json!({
        "web_push": 8030,
        "app_badge": waiting,
        "notification": {"title": title, "body": body, "navigate": navigate, "tag": tag, "lang": to.language, "app_badge": waiting},
        "longleash": {
            "kind": news.kind, "device": device, "session": news.session, "approval": news.approval,
            "actions": Vec::from_iter(actions.into_iter().flatten()), "command": command,
        },
    });
    let mut request = builder.build(message.to_string()).map_err(|error| anyhow!("it can't be encrypted: {error}"))?;
    let headers = request.headers_mut();
    headers.insert(header::AUTHORIZATION, key.authorization(&service, &to.app)?.parse()?);
    headers.insert("urgency", if news.kind == NewsKind::Finished { "normal" } else { "high" }.parse()?);
    headers.insert("topic", BASE64.encode(&tag).parse()?);
    Ok(request)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_push_services_are_posted_to() {
        let mine = ["http://127.0.0.1:9".parse().unwrap()];
        let is_taken = |endpoint: &str| service_of(&endpoint.parse().unwrap(), &mine).is_ok();
        for endpoint in [
            "https://fcm.googleapis.com/a",
            "https://jmt17.google.com/fcm/send/a",
            "https://web.push.apple.com:443/a",
            "http://127.0.0.1:9/a",
        ] {
            assert!(is_taken(endpoint), "{endpoint}");
        }
        for endpoint in [
            "http://fcm.googleapis.com/a",
            "https://fcm.googleapis.com:8443/a",
            "https://fcm.googleapis.com.example/a",
            "https://notpush.apple.com/a",
            "https://script.google.com/a",
            "https://fcm.googleapis.com@a.example/",
            "https://a@fcm.googleapis.com/",
            "http://127.0.0.1:10/a",
            "/a",
        ] {
            assert!(!is_taken(endpoint), "{endpoint}");
        }
    }
}
