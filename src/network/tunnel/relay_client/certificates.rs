//! The certificate for our name at the relay: serving it, and renewing it in time.
//!
//! Every time here is by the wall clock, since a timer stands still while the computer sleeps.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use instant_acme::{CertificateIdentifier, Error};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;
use utoipa::ToSchema;

use super::acme::{self, Authority};
use crate::base::daemon_log::log;
use crate::base::random;
use crate::base::text::clip;
use crate::config::{RelaySettings, write_private};
use crate::network::certificate::{fingerprint, validity};

const ACME_ALPN: &[u8] = b"acme-tls/1";
const LOOK_EVERY: Duration = Duration::from_secs(15);
const ORDER_WITHIN: Duration = Duration::from_secs(240);
const ADVICE_WITHIN: Duration = Duration::from_secs(30);
/// Let's Encrypt allows five failures an hour.
const AFTER_REFUSAL: SignedDuration = SignedDuration::from_mins(15);
const AFTER_NO_ANSWER: SignedDuration = SignedDuration::from_mins(1);
const ASK_AT_LEAST_EVERY: SignedDuration = SignedDuration::from_hours(6);

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CertificateState {
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    /// Its SHA-256.
    pub fingerprint: String,
    /// The DNS record that keeps anyone else from getting one.
    #[schema(required)]
    pub caa: Option<String>,
    /// Why it could not be renewed.
    #[schema(required)]
    pub problem: Option<String>,
}

pub struct Certificates {
    pub tls: TlsAcceptor,
    host: String,
    authority: Authority,
    file: PathBuf,
    shown: Arc<Shown>,
    schedule: Mutex<Schedule>,
}

#[derive(Debug, Default)]
struct Shown {
    current: Mutex<Option<Issued>>,
    challenge: Mutex<Option<Arc<CertifiedKey>>>,
}

#[derive(Clone, Debug)]
struct Issued {
    key: Arc<CertifiedKey>,
    from: Timestamp,
    until: Timestamp,
    caa: Option<String>,
}

/// It outlasts a lost connection, or a bad network would use up the authority's limits.
#[derive(Clone, Default)]
struct Schedule {
    /// When the authority would have it renewed, and when to ask that again.
    advised: Option<Timestamp>,
    ask_at: Timestamp,
    no_order_before: Timestamp,
    refusals: u32,
    problem: Option<String>,
}

impl ResolvesServerCert for Shown {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        match hello.alpn().is_some_and(|mut protocols| protocols.any(|it| it == ACME_ALPN)) {
            true => self.challenge.lock().clone(),
            false => self.current.lock().as_ref().map(|issued| issued.key.clone()),
        }
    }
}

impl Certificates {
    pub fn load(host: &str, settings: &RelaySettings, folder: &Path) -> Result<Self> {
        let shown = Arc::new(Shown::default());
        let mut tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(shown.clone());
        tls.alpn_protocols = vec![b"http/1.1".into(), ACME_ALPN.into()];
        let (authority, file) = (Authority::new(settings, folder), folder.join("certificate.pem"));
        let it =
            Self { tls: Arc::new(tls).into(), host: host.into(), authority, file, shown, schedule: Mutex::default() };
        // One that is damaged, or for another name or authority, is as good as none.
        let saved = std::fs::read_to_string(&it.file).ok().filter(|pem| pem.starts_with(&it.heading()));
        *it.shown.current.lock() = saved.and_then(|pem| it.read(&pem).ok());
        Ok(it)
    }

    fn heading(&self) -> String {
        format!("For {} from {}\n", self.host, self.authority.directory)
    }

    fn read(&self, pem: &str) -> Result<Issued> {
        let chain = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>()?;
        let (from, until) = validity(chain.first().context("there is no certificate")?)?;
        let key = CertifiedKey::from_der(
            chain,
            PrivateKeyDer::from_pem_slice(pem.as_bytes())?,
            &aws_lc_rs::default_provider(),
        )?;
        Ok(Issued { key: key.into(), from, until, caa: self.authority.caa(&self.host) })
    }

    fn current(&self) -> Option<Issued> {
        self.shown.current.lock().clone().filter(|issued| Timestamp::now() < issued.until)
    }

    /// None while there is no valid one.
    pub fn state(&self) -> Option<CertificateState> {
        let (Issued { key, until, caa, .. }, problem) = (self.current()?, self.schedule.lock().problem.clone());
        Some(CertificateState { expires_at: until, fingerprint: fingerprint(&key.cert[0]), caa, problem })
    }

    /// To be run only while we are registered, since the authority checks through the relay.
    pub async fn keep(&self, report: impl Fn(Option<String>)) -> Infallible {
        loop {
            let problem = self.schedule.lock().problem.clone();
            report(problem);
            let (now, current, schedule) = (Timestamp::now(), self.current(), self.schedule.lock().clone());
            let two_thirds = current.as_ref().map(|it| it.from + it.until.duration_since(it.from) * 2 / 3);
            let due = two_thirds.map_or(now, |at| schedule.advised.unwrap_or(at)).max(schedule.no_order_before);
            match current {
                Some(current) if schedule.ask_at <= now => self.ask_when(&current).await,
                current if due <= now => self.renew(current.filter(|_| schedule.advised.is_some())).await,
                _ => sleep(LOOK_EVERY.min(due.duration_since(now).unsigned_abs())).await,
            }
        }
    }

    /// By ARI, which also tells of a certificate that is about to be revoked.
    async fn ask_when(&self, current: &Issued) {
        let asking = async {
            let id = CertificateIdentifier::try_from(&current.key.cert[0]).map_err(anyhow::Error::msg)?;
            let (advice, again) = self.authority.account().await?.renewal_info(&id).await?;
            let [start, end] =
                [advice.suggested_window.start, advice.suggested_window.end].map(|it| it.unix_timestamp());
            // Anywhere in the window, so that the authority's load is spread.
            let at = Timestamp::from_second(start + ((end - start) as f64 * random::fraction()) as i64)?;
            anyhow::Ok((at, SignedDuration::try_from(again.max(LOOK_EVERY))?))
        };
        let advice = timeout(ADVICE_WITHIN, asking).await.ok().and_then(Result::ok);
        let mut schedule = self.schedule.lock();
        schedule.advised = advice.map(|(at, _)| at).or(schedule.advised);
        schedule.ask_at =
            Timestamp::now() + advice.map_or(ASK_AT_LEAST_EVERY, |(_, again)| again.min(ASK_AT_LEAST_EVERY));
    }

    /// Naming the one that it `replaces` exempts an order from the authority's limits.
    async fn renew(&self, replaces: Option<Issued>) {
        // Holds if the relay is lost halfway.
        self.schedule.lock().no_order_before = Timestamp::now() + AFTER_NO_ANSWER;
        let mut was_issued = false;
        let ordering = async {
            let replaces = replaces.as_ref().and_then(|old| CertificateIdentifier::try_from(&old.key.cert[0]).ok());
            let show = |challenge| *self.shown.challenge.lock() = Some(challenge);
            let pem = acme::order(&self.authority.account().await?, &self.host, replaces, show).await?;
            was_issued = true;
            let issued = self.read(&pem)?;
            anyhow::ensure!(Timestamp::now() < issued.until, "it has expired by this computer's clock");
            if let Err(error) = write_private(&self.file, (self.heading() + &pem).as_bytes()) {
                log(format_args!("The new certificate is in use, but the next start must order another. {error:#}"));
            }
            Ok(issued)
        };
        let outcome = timeout(ORDER_WITHIN, ordering).await.context("no answer came").flatten();
        *self.shown.challenge.lock() = None;
        let (now, mut schedule) = (Timestamp::now(), self.schedule.lock());
        let error = match outcome {
            Ok(issued) => {
                // Whatever the authority advises, there is no ordering in a loop.
                let rest = (issued.until.duration_since(now) / 3).min(SignedDuration::from_hours(1));
                *schedule = Schedule { no_order_before: now + rest, ..Schedule::default() };
                return *self.shown.current.lock() = Some(issued);
            }
            Err(error) => error,
        };
        let refusal = match error.downcast_ref() {
            Some(Error::Api(refusal)) => Some(refusal),
            _ => None,
        };
        // One that was issued counts against the authority's limits, usable or not.
        let wait = if refusal.is_some() || was_issued {
            schedule.refusals += 1;
            AFTER_REFUSAL * (1 << (schedule.refusals - 1).min(5))
        } else {
            AFTER_NO_ANSWER
        };
        let hint = match refusal.and_then(|it| it.r#type.as_deref()?.rsplit(':').next()) {
            Some("caa") => " The CAA record must name this computer's account.",
            Some("connection" | "dns" | "tls" | "unauthorized") => " It must reach the relay at that name on port 443.",
            _ => "",
        };
        let cause = refusal.and_then(|it| it.detail.clone()).unwrap_or_else(|| format!("{error:#}"));
        let problem = format!(
            "{} gave no certificate for {}: {}.{hint} `longleash remote relay` tries again at once.",
            self.authority.directory,
            self.host,
            clip(cause.trim_end_matches('.'), 500)
        );
        if self.current().is_some() && schedule.problem.is_none() {
            log(&problem);
        }
        (schedule.no_order_before, schedule.problem) = (now + wait, Some(problem));
    }
}
