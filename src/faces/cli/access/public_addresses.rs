//! Checks the daemon's public addresses, for `status` and `doctor`.

use anyhow::Result;
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};

use crate::config::Config;
use crate::doctor::CheckStatus;
use crate::faces::client::Client;
use crate::faces::http::daemon::DaemonInfo;
use crate::network::check::{AddressCheck, OwnCertificate, check};
use crate::network::{Address, Reach};

/// A certificate this close to expiry should already have been renewed, so it gets a warning.
const EXPIRES_SOON: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct StatusLine {
    pub status: CheckStatus,
    pub detail: String,
}

pub async fn check_all(client: &Client, info: &DaemonInfo) -> Result<Vec<AddressCheck>> {
    let dialled =
        Config::load(client.home.config_file()).ok().and_then(|config| config.current().relay.address.clone());
    let own = |address: &Address| {
        let tunnel = info.tunnel.as_ref().filter(|tunnel| tunnel.url.as_ref() == Some(&address.url))?;
        Some(OwnCertificate { fingerprint: &tunnel.certificate.as_ref()?.fingerprint, address: dialled.as_deref() })
    };
    let public = info.addresses.iter().filter(|it| it.reach == Reach::Anywhere || own(it).is_some());
    Ok(join_all(public.map(|address| check(&address.url, own(address)))).await)
}

pub fn findings(info: &DaemonInfo, checked: &[AddressCheck]) -> Vec<StatusLine> {
    let mut findings = Vec::from_iter(checked.iter().map(finding));
    let Some(tunnel) = &info.tunnel else { return findings };
    if tunnel.url.is_none() {
        let detail = format!("The tunnel is down. {}", tunnel.problem.as_deref().unwrap_or("It is starting."));
        findings.push(StatusLine { status: CheckStatus::Fail, detail });
    }
    if let Some(problem) = tunnel.certificate.as_ref().and_then(|certificate| certificate.problem.as_ref()) {
        let detail = format!("The certificate was not renewed. {problem}");
        findings.push(StatusLine { status: CheckStatus::Warn, detail });
    }
    findings
}

fn finding(AddressCheck { url, dialled, problem, expires_at, .. }: &AddressCheck) -> StatusLine {
    let expires_soon = expires_at.is_some_and(|at| at.duration_since(Timestamp::now()) < EXPIRES_SOON);
    let (status, mut detail) = match problem {
        Some(problem) => (CheckStatus::Fail, format!("{url} doesn't answer from here: {problem}.")),
        None => (if expires_soon { CheckStatus::Warn } else { CheckStatus::Pass }, format!("{url} answers.")),
    };
    detail.extend(expires_at.map(|at| format!(" Its certificate expires on {}.", at.strftime("%F"))));
    detail.extend(dialled.as_ref().map(|address| format!(" It was dialled at {address}, not by its name.")));
    StatusLine { status, detail }
}
