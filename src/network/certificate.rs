//! Inspecting certificates, and creating the LAN's self-signed one.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use jiff::Timestamp;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use sha2::{Digest, Sha256};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::base::phrase::phrase;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Apple's systems refuse a certificate that is valid for more than 825 days.
const VALID_DAYS: u32 = 820;
const RENEW_DAYS: u32 = 730;

/// The SHA-256 fingerprint, formatted as browsers show it.
pub fn fingerprint(der: &[u8]) -> String {
    Vec::from_iter(Sha256::digest(der).iter().map(|byte| format!("{byte:02X}"))).join(":")
}

/// The start and the end of a certificate's validity.
pub fn validity(der: &[u8]) -> Result<(Timestamp, Timestamp)> {
    let valid = x509_parser::parse_x509_certificate(der)?.1.tbs_certificate.validity;
    Ok((Timestamp::from_second(valid.not_before.timestamp())?, Timestamp::from_second(valid.not_after.timestamp())?))
}

/// Loads the LAN's certificate and its fingerprint, first creating one for `hosts` if it is missing or old. It is saved
/// because a phone warns about each new certificate.
pub fn load(path: &Path, hosts: Vec<String>) -> Result<(TlsAcceptor, String)> {
    let made = path.metadata().and_then(|file| file.modified());
    if !made.is_ok_and(|made| made.elapsed().unwrap_or_default() < DAY * RENEW_DAYS) {
        crate::config::write_private(path, make(hosts)?.as_bytes())?;
    }
    let read = || {
        let (certificate, key) = (CertificateDer::from_pem_file(path)?, PrivateKeyDer::from_pem_file(path)?);
        let print = fingerprint(&certificate);
        let server = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)?;
        anyhow::Ok((TlsAcceptor::from(Arc::new(server)), print))
    };
    read().with_context(|| {
        phrase!(
            certificate_unusable,
            "Can't use {file}. Delete it, and a new certificate is made",
            file = path.display()
        )
    })
}

fn make(hosts: Vec<String>) -> Result<String> {
    let key = KeyPair::generate()?;
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, "Longleash");
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // A phone's clock may be behind.
    params.not_before = (SystemTime::now() - DAY).into();
    params.not_after = (SystemTime::now() + DAY * VALID_DAYS).into();
    Ok(params.self_signed(&key)?.pem() + &key.serialize_pem())
}
