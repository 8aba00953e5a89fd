//! What `status` and the doctor say of the public addresses.

use anyhow::Result;
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};

use crate::config::Config;
use crate::doctor::CheckStatus;
use crate::faces::client::Client;
use crate::faces::http::daemon::DaemonInfo;
use crate::network::check::{Checked, Own, check};
use crate::network::{Address, Reach};

/// Whoever renews it should have done so by then.
const EXPIRES_SOON: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Finding {
    pub status: CheckStatus,
    pub detail: String,
}

pub async fn check_all(client: &Client, info: &DaemonInfo) -> Result<Vec<Checked>> {
    let dialled =
        Config::load(client.home.config_file()).ok().and_then(|config| config.current().relay.address.clone());
    let own = |address: &Address| {
        let tunnel = info.tunnel.as_ref().filter(|tunnel| tunnel.url.as_ref() == Some(&address.url))?;
        Some(Own { fingerprint: &tunnel.certificate.as_ref()?.fingerprint, address: dialled.as_deref() })
    };
    let public = info.addresses.iter().filter(|it| it.reach == Reach::Anywhere || own(it).is_some());
    Ok(join_all(public.map(|address| check(&address.url, own(address)))).await)
}

pub fn findings(info: &DaemonInfo, checked: &[Checked]) -> Vec<Finding> {
    let of_address = |Checked { url, dialled, problem, expires_at, .. }: &Checked| {
        let expiry =
            expires_at.map(|at| format!(" Its certificate expires on {}.", at.strftime("%F"))).unwrap_or_default();
        let way = dialled
            .as_ref()
            .map(|address| format!(" It was dialled at {address}, not by its name."))
            .unwrap_or_default();
        let is_late = expires_at.is_some_and(|at| at.duration_since(Timestamp::now()) < EXPIRES_SOON);
        match problem {
            Some(problem) => Finding {
                status: CheckStatus::Fail,
                detail: format!("{url} doesn't answer from here: {problem}.{expiry}{way}"),
            },
            None => Finding {
                status: if is_late { CheckStatus::Warn } else { CheckStatus::Pass },
                detail: format!("{url} answers.{expiry}{way}"),
            },
        }
    };
    let down = info.tunnel.iter().filter(|tunnel| tunnel.url.is_none()).map(|tunnel| Finding {
        status: CheckStatus::Fail,
        detail: format!("The tunnel is down. {}", tunnel.problem.as_deref().unwrap_or("It is starting.")),
    });
    let unrenewed = info.tunnel.iter().filter_map(|tunnel| tunnel.certificate.as_ref()?.problem.as_ref());
    let unrenewed = unrenewed.map(|problem| Finding {
        status: CheckStatus::Warn,
        detail: format!("The certificate was not renewed. {problem}"),
    });
    checked.iter().map(of_address).chain(down).chain(unrenewed).collect()
}
