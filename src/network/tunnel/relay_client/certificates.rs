//! The certificate for the daemon's name at the relay: serving it, and renewing it in time.
//!
//! All deadlines use the wall clock, because timers stop while the computer sleeps.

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

use super::acme::{self, CertificateAuthority};
use crate::base::daemon_log::log;
use crate::base::phrase::{Phrase, Wording, phrase};
use crate::base::random;
use crate::base::text::clip;
use crate::config::{RelaySettings, write_private};
use crate::network::certificate::{fingerprint, validity};

const ACME_ALPN: &[u8] = b"acme-tls/1";
const POLL_INTERVAL: Duration = Duration::from_secs(15);
const ORDER_TIMEOUT: Duration = Duration::from_secs(240);
const ARI_TIMEOUT: Duration = Duration::from_secs(30);
/// Let's Encrypt allows five failures an hour.
const RETRY_AFTER_REFUSAL: SignedDuration = SignedDuration::from_mins(15);
const RETRY_AFTER_ERROR: SignedDuration = SignedDuration::from_mins(1);
const MAX_ARI_INTERVAL: SignedDuration = SignedDuration::from_hours(6);

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CertificateState {
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    /// The certificate's SHA-256.
    pub fingerprint: String,
    /// The DNS record that keeps anyone else from getting a certificate for this name.
    #[schema(required)]
    pub caa: Option<String>,
    /// Why the certificate could not be renewed.
    #[schema(required)]
    pub problem: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem_wording: Option<Wording>,
}

pub struct Certificates {
    pub tls: TlsAcceptor,
    host: String,
    authority: CertificateAuthority,
    file: PathBuf,
    resolver: Arc<CertResolver>,
    schedule: Mutex<RenewalSchedule>,
}

#[derive(Debug, Default)]
struct CertResolver {
    current: Mutex<Option<IssuedCertificate>>,
    challenge: Mutex<Option<Arc<CertifiedKey>>>,
}

#[derive(Clone, Debug)]
struct IssuedCertificate {
    key: Arc<CertifiedKey>,
    from: Timestamp,
    until: Timestamp,
    caa: Option<String>,
}

/// Kept across reconnections, or a flaky network would exhaust the authority's rate limits.
#[derive(Clone, Default)]
struct RenewalSchedule {
    /// The renewal time that the authority suggested. It is asked again at `ask_at`.
    advised: Option<Timestamp>,
    ask_at: Timestamp,
    no_order_before: Timestamp,
    refusals: u32,
    problem: Option<Phrase>,
}

impl ResolvesServerCert for CertResolver {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        match hello.alpn().is_some_and(|mut protocols| protocols.any(|it| it == ACME_ALPN)) {
            true => self.challenge.lock().clone(),
            false => self.current.lock().as_ref().map(|issued| issued.key.clone()),
        }
    }
}

impl Certificates {
    pub fn load(host: &str, settings: &RelaySettings, folder: &Path) -> Result<Self> {
        let resolver = Arc::new(CertResolver::default());
        let mut tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(resolver.clone());
        tls.alpn_protocols = vec![b"http/1.1".into(), ACME_ALPN.into()];
        let (authority, file) = (CertificateAuthority::new(settings, folder), folder.join("certificate.pem"));
        let (tls, host) = (Arc::new(tls).into(), host.into());
        let it = Self { tls, host, authority, file, resolver, schedule: Mutex::default() };
        // A saved certificate is ignored if it is damaged, or is for another name or authority.
        let saved = std::fs::read_to_string(&it.file).ok().filter(|pem| pem.starts_with(&it.heading()));
        *it.resolver.current.lock() = saved.and_then(|pem| it.read(&pem).ok());
        Ok(it)
    }

    fn heading(&self) -> String {
        format!("For {} from {}\n", self.host, self.authority.directory)
    }

    fn read(&self, pem: &str) -> Result<IssuedCertificate> {
        let chain = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>()?;
        let (from, until) = validity(chain.first().context("there is no certificate")?)?;
        let private_key = PrivateKeyDer::from_pem_slice(pem.as_bytes())?;
        let key = CertifiedKey::from_der(chain, private_key, &aws_lc_rs::default_provider())?;
        Ok(IssuedCertificate { key: key.into(), from, until, caa: self.authority.caa(&self.host) })
    }

    fn current(&self) -> Option<IssuedCertificate> {
        self.resolver.current.lock().clone().filter(|issued| Timestamp::now() < issued.until)
    }

    /// `None` while there is no valid certificate.
    pub fn state(&self) -> Option<CertificateState> {
        let (IssuedCertificate { key, until, caa, .. }, problem) =
            (self.current()?, self.schedule.lock().problem.clone());
        let (problem_wording, problem) = (problem.as_ref().and_then(Phrase::wording), problem.map(Into::into));
        Some(CertificateState {
            expires_at: until,
            fingerprint: fingerprint(&key.cert[0]),
            caa,
            problem,
            problem_wording,
        })
    }

    /// Must run only while the daemon is registered, because the authority validates through the relay.
    pub async fn keep_renewed(&self, report: impl Fn(Option<Phrase>)) -> Infallible {
        loop {
            let problem = self.schedule.lock().problem.clone();
            report(problem);
            let (now, current, schedule) = (Timestamp::now(), self.current(), self.schedule.lock().clone());
            let two_thirds = current.as_ref().map(|it| it.from + it.until.duration_since(it.from) * 2 / 3);
            let due = two_thirds.map_or(now, |at| schedule.advised.unwrap_or(at)).max(schedule.no_order_before);
            match current {
                Some(current) if schedule.ask_at <= now => self.fetch_renewal_time(&current).await,
                current if due <= now => self.renew(current.filter(|_| schedule.advised.is_some())).await,
                _ => sleep(POLL_INTERVAL.min(due.duration_since(now).unsigned_abs())).await,
            }
        }
    }

    /// Asks by ARI (ACME Renewal Information), which also warns of a certificate that is about to be revoked.
    async fn fetch_renewal_time(&self, current: &IssuedCertificate) {
        let asking = async {
            let id = CertificateIdentifier::try_from(&current.key.cert[0]).map_err(anyhow::Error::msg)?;
            let (advice, again) = self.authority.account().await?.renewal_info(&id).await?;
            let [start, end] =
                [advice.suggested_window.start, advice.suggested_window.end].map(|it| it.unix_timestamp());
            // A random time in the window spreads the authority's load.
            let at = Timestamp::from_second(start + ((end - start) as f64 * random::fraction()) as i64)?;
            anyhow::Ok((at, SignedDuration::try_from(again.max(POLL_INTERVAL))?))
        };
        let advice = timeout(ARI_TIMEOUT, asking).await.ok().and_then(Result::ok);
        let mut schedule = self.schedule.lock();
        schedule.advised = advice.map(|(at, _)| at).or(schedule.advised);
        schedule.ask_at = Timestamp::now() + advice.map_or(MAX_ARI_INTERVAL, |(_, again)| again.min(MAX_ARI_INTERVAL));
    }

    /// Orders a new certificate. Naming the one that it `replaces` exempts the order from rate limits.
    async fn renew(&self, replaces: Option<IssuedCertificate>) {
        // Set first, so that it applies even if losing the relay cancels this future.
        self.schedule.lock().no_order_before = Timestamp::now() + RETRY_AFTER_ERROR;
        let mut was_issued = false;
        let ordering = async {
            let replaces = replaces.as_ref().and_then(|old| CertificateIdentifier::try_from(&old.key.cert[0]).ok());
            let show = |challenge| *self.resolver.challenge.lock() = Some(challenge);
            let pem = acme::order(&self.authority.account().await?, &self.host, replaces, show).await?;
            was_issued = true;
            let issued = self.read(&pem)?;
            anyhow::ensure!(Timestamp::now() < issued.until, "it has expired by this computer's clock");
            if let Err(error) = write_private(&self.file, (self.heading() + &pem).as_bytes()) {
                log(format_args!("The new certificate is in use, but the next start must order another. {error:#}"));
            }
            Ok(issued)
        };
        let outcome =
            timeout(ORDER_TIMEOUT, ordering).await.context(phrase!(no_answer_came, "no answer came")).flatten();
        *self.resolver.challenge.lock() = None;
        let (now, mut schedule) = (Timestamp::now(), self.schedule.lock());
        let error = match outcome {
            Ok(issued) => {
                // A minimum wait, so that bad advice from the authority can't cause a loop of orders.
                let rest = (issued.until.duration_since(now) / 3).min(SignedDuration::from_hours(1));
                *schedule = RenewalSchedule { no_order_before: now + rest, ..RenewalSchedule::default() };
                return *self.resolver.current.lock() = Some(issued);
            }
            Err(error) => error,
        };
        let refusal = match error.downcast_ref() {
            Some(Error::Api(refusal)) => Some(refusal),
            _ => None,
        };
        // An issued certificate counts against the rate limits even if it is unusable.
        let wait = if refusal.is_some() || was_issued {
            schedule.refusals += 1;
            RETRY_AFTER_REFUSAL * (1 << (schedule.refusals - 1).min(5))
        } else {
            RETRY_AFTER_ERROR
        };
        let hint = match refusal.and_then(|it| it.r#type.as_deref()?.rsplit(':').next()) {
            Some("caa") => phrase!(caa_hint, " The CAA record must name this computer's account."),
            Some("connection" | "dns" | "tls" | "unauthorized") => {
                phrase!(port_443_hint, " It must reach the relay at that name on port 443.")
            }
            _ => Phrase::default(),
        };
        let cause = refusal.and_then(|it| it.detail.clone()).unwrap_or_else(|| format!("{error:#}"));
        let problem = phrase!(
            no_certificate,
            "{authority} gave no certificate for {host}: {cause}.{hint} `longleash remote relay` tries again at once.",
            authority = self.authority.directory,
            host = self.host,
            cause = clip(cause.trim_end_matches('.'), 500),
            hint
        );
        if self.current().is_some() && schedule.problem.is_none() {
            log(&problem);
        }
        (schedule.no_order_before, schedule.problem) = (now + wait, Some(problem));
    }
}
