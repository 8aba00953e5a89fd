//! ACME: the daemon's account at a certificate authority, and ordering a certificate by `tls-alpn-01`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use instant_acme::{
    Account, AccountBuilder, AuthorizationStatus, CertificateIdentifier, ChallengeType, Error, Identifier, NewAccount,
    NewOrder, Order, OrderStatus, Problem, RetryPolicy,
};
use rcgen::{CertificateParams, CustomExtension, KeyPair};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_rustls::rustls::crypto::aws_lc_rs::sign::any_supported_type;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::sign::CertifiedKey;

use crate::base::paths::expand_home;
use crate::base::phrase::phrase;
use crate::config::{RelaySettings, write_private};

const POLLING: RetryPolicy = RetryPolicy::new().backoff(1.5).timeout(Duration::from_secs(90));

pub struct CertificateAuthority {
    pub directory: String,
    root: Option<PathBuf>,
    /// Keeps the account of every directory ever used, because a CAA record may still name it.
    file: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SavedAccount {
    url: String,
    /// What the authority is called in a CAA record.
    caa_identity: Option<String>,
    credentials: Value,
}

impl CertificateAuthority {
    pub fn new(settings: &RelaySettings, folder: &Path) -> Self {
        let root = settings.acme_root.as_deref().map(expand_home);
        Self { directory: settings.acme_directory.clone(), root, file: folder.join("account.json") }
    }

    /// The DNS record that lets only this account get a certificate for `host`.
    pub fn caa(&self, host: &str) -> Option<String> {
        let SavedAccount { url, caa_identity, .. } = self.saved().ok()?.remove(&self.directory)?;
        Some(format!("{host}. CAA 0 issue \"{}; accounturi={url}\"", caa_identity?))
    }

    pub async fn account(&self) -> Result<Account> {
        let mut all = self.saved()?;
        if let Some(saved) = all.get(&self.directory) {
            return Ok(self.builder()?.from_credentials(serde_json::from_str(&saved.credentials.to_string())?).await?);
        }
        let (builder, caa_identity) = (self.builder()?, self.caa_identity().await?);
        let anonymous = NewAccount { contact: &[], terms_of_service_agreed: true, only_return_existing: false };
        let (account, credentials) = builder.create(&anonymous, self.directory.clone(), None).await?;
        let saved =
            SavedAccount { url: account.id().into(), caa_identity, credentials: serde_json::to_value(credentials)? };
        all.insert(self.directory.clone(), saved);
        write_private(&self.file, &serde_json::to_vec_pretty(&all)?)?;
        Ok(account)
    }

    fn builder(&self) -> Result<AccountBuilder> {
        let Some(root) = &self.root else { return Ok(Account::builder()?) };
        Account::builder_with_root(root)
            .with_context(|| phrase!(acme_root_unusable, "`acme_root`, {file}, can't be used", file = root.display()))
    }

    /// Fetches the directory again, because `instant-acme` doesn't expose its CAA identities.
    async fn caa_identity(&self) -> Result<Option<String>> {
        let mut client =
            reqwest::Client::builder().no_proxy().user_agent(format!("longleash/{}", crate::base::VERSION));
        if let Some(root) = &self.root {
            client = client.tls_certs_only([reqwest::Certificate::from_pem(&std::fs::read(root)?)?]);
        }
        let directory: Value = client.build()?.get(&self.directory).send().await?.error_for_status()?.json().await?;
        Ok(directory["meta"]["caaIdentities"][0].as_str().map(Into::into))
    }

    fn saved(&self) -> Result<BTreeMap<String, SavedAccount>> {
        if !self.file.try_exists()? {
            return Ok(BTreeMap::new());
        }
        // The parser's error message could quote the private key.
        let damaged = |_| {
            anyhow!(phrase!(
                acme_account_damaged,
                "{file} is damaged. Restore it; or delete it, and renew any CAA record",
                file = self.file.display()
            ))
        };
        serde_json::from_slice(&std::fs::read(&self.file)?).map_err(damaged)
    }
}

/// Orders a certificate, and returns its chain and key as PEM. `show` must serve the challenge's certificate.
pub async fn order(
    account: &Account,
    host: &str,
    replaces: Option<CertificateIdentifier<'_>>,
    show: impl Fn(Arc<CertifiedKey>),
) -> Result<String> {
    let names = [Identifier::Dns(host.into())];
    let renewal = match replaces {
        Some(old) => Some(account.new_order(&NewOrder::new(&names).replaces(old)).await),
        None => None,
    };
    let mut order = match renewal {
        // `replaces` is refused if the certificate was already replaced, as by an order that was never saved.
        None | Some(Err(Error::Api(Problem { status: Some(400 | 403 | 404 | 409), .. }))) => {
            account.new_order(&NewOrder::new(&names)).await?
        }
        Some(order) => order?,
    };
    let mut authorizations = order.authorizations();
    while let Some(mut authorization) = authorizations.next().await.transpose()? {
        if authorization.status == AuthorizationStatus::Pending {
            let mut challenge =
                authorization.challenge(ChallengeType::TlsAlpn01).context("it offers no tls-alpn-01 challenge")?;
            show(challenge_certificate(host, challenge.key_authorization().digest().as_ref())?);
            challenge.set_ready().await?;
        }
    }
    if order.poll_ready(&POLLING).await? != OrderStatus::Ready {
        return Err(why_invalid(account, &order).await?);
    }
    let key = order.finalize().await?;
    Ok(format!("{}\n{key}", order.poll_certificate(&POLLING).await?.trim_end()))
}

fn challenge_certificate(host: &str, digest: &[u8]) -> Result<Arc<CertifiedKey>> {
    let (key, mut params) = (KeyPair::generate()?, CertificateParams::new([host.to_owned()])?);
    params.custom_extensions = vec![CustomExtension::new_acme_identifier(digest)];
    let signer = any_supported_type(&PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
    Ok(CertifiedKey::new(vec![params.self_signed(&key)?.into()], signer).into())
}

/// Finds why an order is invalid. Only its challenge has the reason, and must be fetched again.
async fn why_invalid(account: &Account, order: &Order) -> Result<anyhow::Error> {
    let mut order = account.order(order.url().into()).await?;
    let mut authorizations = order.authorizations();
    let authorization = authorizations.next().await.transpose()?;
    let problem = authorization.and_then(|it| it.challenges.iter().find_map(|challenge| challenge.error.clone()));
    let unexplained =
        || Problem { r#type: None, detail: Some("the order is invalid".into()), status: None, subproblems: Vec::new() };
    Ok(Error::Api(problem.unwrap_or_else(unexplained)).into())
}
