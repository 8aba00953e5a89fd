//! Whether a public address answers, as seen from this computer.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use reqwest::tls::TlsInfo;
use serde::Serialize;

use super::certificate::{fingerprint, validity};

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AddressCheck {
    pub url: String,
    /// The address that was connected to instead of the URL's host.
    pub dialled: Option<String>,
    pub answers: bool,
    pub problem: Option<String>,
    /// When the server's certificate expires.
    pub expires_at: Option<Timestamp>,
}

/// The certificate expected behind a relay. It must be the daemon's own, not merely a valid one.
pub struct OwnCertificate<'a> {
    pub fingerprint: &'a str,
    /// An address to connect to instead of the URL's host.
    pub address: Option<&'a str>,
}

pub async fn check(url: &str, own: Option<OwnCertificate<'_>>) -> AddressCheck {
    let (mut expires_at, dialled) = (None, own.as_ref().and_then(|own| Some(own.address?.to_owned())));
    let asked = tokio::time::timeout(RESPONSE_TIMEOUT, ask(url, own, &mut expires_at)).await.context("no answer came");
    let problem = asked.flatten().err().map(|error| error.root_cause().to_string());
    AddressCheck { url: url.into(), dialled, answers: problem.is_none(), problem, expires_at }
}

async fn ask(url: &str, own: Option<OwnCertificate<'_>>, expires_at: &mut Option<Timestamp>) -> Result<()> {
    let mut url = url::Url::parse(url)?.join("/health")?;
    let host = url.authority().to_owned();
    let mut client = reqwest::Client::builder().tls_info(true).redirect(reqwest::redirect::Policy::none());
    if own.is_some() {
        client = client.no_proxy().tls_danger_accept_invalid_certs(true);
    }
    if let Some(address) = own.as_ref().and_then(|own| own.address) {
        let found = Vec::from_iter(tokio::net::lookup_host(address).await?);
        client = client.resolve_to_addrs(url.host_str().unwrap_or_default(), &found);
        // reqwest would prefer the URL's port to that of `address`.
        let _ = url.set_port(None);
    }
    let response = client.build()?.get(url).header("host", host).send().await?;
    if let Some(shown) = response.extensions().get::<TlsInfo>().and_then(TlsInfo::peer_certificate) {
        ensure!(
            own.is_none_or(|own| own.fingerprint == fingerprint(shown)),
            "it shows a certificate that is not this computer's, so someone may be posing as it"
        );
        *expires_at = Some(validity(shown)?.1);
    }
    ensure!(response.status().is_success(), "it answered {}", response.status());
    let health = http_body_util::Limited::new(reqwest::Body::from(response), 1024);
    let health = http_body_util::BodyExt::collect(health).await.map(|body| body.to_bytes()).unwrap_or_default();
    let health: serde_json::Value = serde_json::from_slice(&health).unwrap_or_default();
    ensure!(health["ok"] == true, "something else answers there");
    Ok(())
}
