//! Web Push: an encrypted message for one browser, signed with this computer's key.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use aws_lc_rs::agreement::{ECDH_P256, PrivateKey};
use aws_lc_rs::encoding::AsBigEndian;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair, Signature};
use axum::http::{Request, Uri, header};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;

use super::encryption::BrowserKeys;
use super::notification::{Notification, NotificationKind};
use crate::base::phrase::phrase;
use crate::base::text::fingerprint;
use crate::config::{PublicUrl, write_private};
use crate::network::is_loopback;
use crate::store::subscriptions::Subscription;

/// The browsers' push services. `jmt17.google.com` serves Chromium, and Chrome outside its stable channel.
const SERVICES: [&str; 5] =
    ["fcm.googleapis.com", "jmt17.google.com", "push.apple.com", "push.services.mozilla.com", "notify.windows.com"];
/// How long a push service keeps a message for a browser that is offline.
const TTL_SECONDS: u32 = 24 * 3600;
/// How often the signed token changes. Apple wants one that lasts at most a day and is renewed at most hourly.
const TOKEN_PERIOD_SECONDS: i64 = 6 * 3600;

/// The key that identifies this computer to push services (RFC 8292). It is created at its first use.
pub struct VapidKey {
    /// Holds the private P-256 scalar, as 32 big-endian bytes.
    file: PathBuf,
    loaded: Mutex<Option<Arc<EcdsaKeyPair>>>,
    /// This period's signatures, by expiry and signed text. Signing is randomized, so a stable token needs a cache.
    signatures: Mutex<HashMap<(i64, String), Signature>>,
}

impl VapidKey {
    pub fn new(file: PathBuf) -> Self {
        Self { file, loaded: Mutex::default(), signatures: Mutex::default() }
    }

    pub fn public(&self) -> Result<String> {
        Ok(BASE64.encode(self.pair()?.public_key()))
    }

    fn pair(&self) -> Result<Arc<EcdsaKeyPair>> {
        let mut loaded = self.loaded.lock();
        if let Some(pair) = &*loaded {
            return Ok(pair.clone());
        }
        if !self.file.exists() {
            let new = EcdsaKeyPair::generate(&ES256)?;
            write_private(&self.file, new.private_key().as_be_bytes()?.as_ref())?;
        }
        let private = std::fs::read(&self.file)?;
        // Only the type for key agreement can compute the public key from a bare scalar.
        let public = PrivateKey::from_private_key(&ECDH_P256, &private)
            .with_context(|| phrase!(push_key_damaged, "{file} is damaged. Delete it", file = self.file.display()))?
            .compute_public_key()?;
        let pair = EcdsaKeyPair::from_private_key_and_public_key(&ES256, &private, public.as_ref())?;
        Ok(loaded.insert(Arc::new(pair)).clone())
    }

    fn authorization(&self, service: &str, app: &str) -> Result<String> {
        let expires = (Timestamp::now().as_second() / TOKEN_PERIOD_SECONDS + 2) * TOKEN_PERIOD_SECONDS;
        // Apple refuses a contact at localhost.
        let is_public =
            app.parse().is_ok_and(|app: PublicUrl| app.origin.starts_with("https:") && !is_loopback(&app.host));
        let claims = json!({"aud": service, "exp": expires, "sub": if is_public { app } else { "mailto:longleash@example.com" }});
        let signed =
            format!("{}.{}", BASE64.encode(r#"{"typ":"JWT","alg":"ES256"}"#), BASE64.encode(claims.to_string()));
        let fresh = self.pair()?.sign(&SystemRandom::new(), signed.as_bytes())?;
        let mut signatures = self.signatures.lock();
        signatures.retain(|(expiry, _), _| *expiry == expires);
        let signature = signatures.entry((expires, signed.clone())).or_insert(fresh);
        Ok(format!("vapid t={signed}.{}, k={}", BASE64.encode(signature), self.public()?))
    }
}

/// Returns the endpoint's origin. A client chooses the endpoint, so only a known or configured push service is allowed.
fn service_of(endpoint: &Uri, more: &[PublicUrl]) -> Result<String> {
    let origin =
        endpoint.scheme_str().zip(endpoint.authority()).map(|(scheme, authority)| format!("{scheme}://{authority}"));
    let PublicUrl { origin, host } = origin.and_then(|it| it.parse().ok()).context("`endpoint` is no http(s) URL")?;
    let is_known = origin == format!("https://{host}")
        && SERVICES.iter().any(|it| host == *it || host.ends_with(&format!(".{it}")));
    anyhow::ensure!(
        is_known || more.iter().any(|service| service.origin == origin),
        phrase!(
            unknown_push_service,
            "{origin} is no known push service. If it is your browser's, add it to `services` under [push] in \
             config.toml",
            origin
        )
    );
    Ok(origin)
}

/// Checks that a subscription can be pushed to. Returns its keys and the origin of its push service.
pub fn validate(subscription: &Subscription, services: &[PublicUrl]) -> Result<(BrowserKeys, String)> {
    let endpoint: Uri = subscription.endpoint.parse().context("`endpoint` is no URL")?;
    let service = service_of(&endpoint, services)?;
    let is_origin = subscription.app.parse().is_ok_and(|app: PublicUrl| app.origin == subscription.app);
    anyhow::ensure!(is_origin, "`app` is no origin");
    let keys = BrowserKeys::parse(&subscription.keys.p256dh, &subscription.keys.auth);
    Ok((keys.context("`keys` are not a P-256 key and 16 bytes, in base64url")?, service))
}

/// What waits for the user: pending approvals, and sessions that have attention.
pub struct Waiting {
    pub approvals: usize,
    pub sessions: usize,
}

pub fn request(
    key: &VapidKey,
    services: &[PublicUrl],
    (device, to): (&str, &Subscription),
    notification: &Notification,
    Waiting { approvals, sessions }: Waiting,
) -> Result<Request<Vec<u8>>> {
    let (browser, service) = validate(to, services)?;
    let (title, body) = notification.title_and_body(to.language, to.private);
    let link = format!("{device}{}", notification.link_path());
    // A notification replaces an earlier one with the same tag. Each session and each approval has its own tag.
    let tag = fingerprint(format!("{link}{}", if notification.session.is_none() { &title } else { "" }));
    let command = notification.command.as_ref().filter(|_| to.allow_button && !to.private);
    let deny = (notification.kind == NotificationKind::Approval).then_some("deny");
    let actions = [deny, command.map(|_| "allow"), notification.resets_at.map(|_| "resume")];
    let waiting = approvals + sessions;
    let navigate = format!("{}/#open={link}", to.app);
    let message = json!({
        "web_push": 8030,
        "app_badge": waiting,
        "notification": {"title": title, "body": body, "navigate": navigate, "tag": tag, "lang": to.language, "app_badge": waiting},
        "longleash": {
            "kind": notification.kind, "device": device, "session": notification.session, "approval": notification.approval,
            "actions": Vec::from_iter(actions.into_iter().flatten()), "command": command,
            "approvals": approvals, "resetsAt": notification.resets_at,
        },
    });
    let request = Request::post(&to.endpoint)
        .header(header::AUTHORIZATION, key.authorization(&service, &to.app)?)
        .header(header::CONTENT_ENCODING, "aes128gcm")
        .header(header::CONTENT_TYPE, "application/octet-stream")
        .header("ttl", TTL_SECONDS)
        .header("urgency", if notification.kind.is_urgent() { "high" } else { "normal" })
        .header("topic", BASE64.encode(&tag));
    Ok(request.body(browser.encrypt(message.to_string().as_bytes()).context("it can't be encrypted")?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_key_is_loaded_and_its_token_is_reused() {
        // The sender's key pair in the example of RFC 8291.
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, BASE64.decode("yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw").unwrap()).unwrap();
        let key = VapidKey::new(file.path().into());
        assert!(key.public().unwrap().starts_with("BP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIg"));
        // A new period may begin between two of the three.
        let [a, b, c] = [(); 3].map(|()| key.authorization("https://push.example", "https://app.example").unwrap());
        assert!(a == b || b == c);
    }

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
