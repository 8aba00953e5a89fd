//! The protocol between a daemon and a relay, as specified in `docs/relay.md`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use aws_lc_rs::hmac;
use rcgen::{CertificateParams, KeyPair};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncWrite, BufWriter};
use tokio_rustls::rustls::client::Resumption;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use tokio_rustls::rustls::version::TLS13;
use tokio_rustls::rustls::{
    ClientConfig, ConnectionCommon, DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme,
};
use tokio_util::compat::{Compat, TokioAsyncReadCompatExt};

/// Marks a daemon's connection. Its SNI is its own name, so a load balancer routes it like its phones.
pub const ALPN: &[u8] = b"longleash-relay/1";
pub const HEARTBEAT: Duration = Duration::from_secs(15);
/// The most connections from phones to one daemon.
pub const STREAMS: usize = 128;
pub const PROOF_BYTES: usize = 32;
const NAME_CHARS: usize = 26;

/// The relay's answer to a daemon's proof.
pub mod answer {
    pub const REGISTERED: u8 = 0;
    pub const WRONG_NAME: u8 = 1;
    pub const WRONG_INVITATION: u8 = 2;
}

/// A daemon's name: 130 bits of its public key's hash, so nobody else can claim it.
pub fn name_of(subject_public_key_info: &[u8]) -> String {
    data_encoding::BASE32.encode(&Sha256::digest(subject_public_key_info))[..NAME_CHARS].to_ascii_lowercase()
}

/// Proves knowledge of the invitation. It is bound to this TLS session, so an impostor relay can't replay it.
pub fn proof<Side>(tls: &ConnectionCommon<Side>, invitation: &str) -> Result<hmac::Tag, Error> {
    let binding = tls.export_keying_material([0; PROOF_BYTES], b"EXPORTER-longleash-relay", None)?;
    Ok(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, invitation.trim().as_bytes()), &binding))
}

pub fn multiplexed<T: AsyncRead + AsyncWrite + Unpin>(
    tls: T,
    mode: yamux::Mode,
) -> yamux::Connection<Compat<BufWriter<T>>> {
    // Exceeding yamux's limit closes the connection, so both sides have headroom. A daemon that stalled receives its
    // whole backlog at once. The relay stays below 256 unacknowledged streams, where opening one would block.
    let streams = if mode == yamux::Mode::Client { STREAMS * 32 } else { STREAMS * 2 - 1 };
    let mut config = yamux::Config::default();
    config
        .set_max_num_streams(streams)
        .set_max_connection_receive_window(Some(streams * yamux::DEFAULT_CREDIT as usize));
    // Buffering puts a frame's header and a small body in one packet.
    yamux::Connection::new(BufWriter::with_capacity(2048, tls).compat(), config, mode)
}

/// The relay's TLS settings. Each process has a new key, by which a daemon tells one relay from another.
pub fn relay_tls() -> Result<Arc<ServerConfig>> {
    let (chain, key) = self_signed(&KeyPair::generate()?)?;
    let mut config = ServerConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into())
        .with_protocol_versions(&[&TLS13])?
        .with_client_cert_verifier(AnyKey::new())
        .with_single_cert(chain, key)?;
    (config.alpn_protocols, config.send_tls13_tickets) = (vec![ALPN.into()], 0);
    Ok(config.into())
}

pub fn daemon_tls(key: &KeyPair) -> Result<Arc<ClientConfig>> {
    let (chain, key) = self_signed(key)?;
    let mut config = ClientConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into())
        .with_protocol_versions(&[&TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(AnyKey::new())
        .with_client_auth_cert(chain, key)?;
    (config.alpn_protocols, config.resumption) = (vec![ALPN.into()], Resumption::disabled());
    Ok(config.into())
}

fn self_signed(key: &KeyPair) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
    Ok((vec![CertificateParams::default().self_signed(key)?.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into())))
}

/// Accepts any certificate whose key the peer holds. A daemon's key is its identity, and a relay needs no trust.
#[derive(Debug)]
struct AnyKey(WebPkiSupportedAlgorithms);

impl AnyKey {
    fn new() -> Arc<Self> {
        Arc::new(Self(crypto::aws_lc_rs::default_provider().signature_verification_algorithms))
    }
}

/// The methods that the client's and the server's verifier traits have in common.
macro_rules! check_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(Error::General("only TLS 1.3 is spoken".into()))
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            crypto::verify_tls13_signature(message, certificate, signature, &self.0)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.0.supported_schemes()
        }
    };
}

impl ClientCertVerifier for AnyKey {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    check_signatures!();
}

impl ServerCertVerifier for AnyKey {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    check_signatures!();
}
