//! Reading the start of a connection: the optional PROXY header, and the TLS ClientHello.

use std::io;
use std::net::IpAddr;

use ppp::v2::{Addresses, Header};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_rustls::rustls::server::Acceptor;

use super::protocol::ALPN;

const HELLO_BYTES: u64 = 16 << 10;
/// The size of a PROXY header's fixed part, which ends with the length of the rest.
const PROXY_START: usize = 16;
const PROXY_REST: usize = 1024;

#[derive(Debug, PartialEq)]
pub struct Hello {
    /// The server name (SNI), in lower case.
    pub name: String,
    pub is_daemon: bool,
    /// Every byte that was read, to be forwarded.
    pub bytes: Vec<u8>,
}

pub async fn read(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<Hello> {
    let (mut acceptor, mut bytes, mut socket) = (Acceptor::default(), Vec::new(), socket.take(HELLO_BYTES));
    loop {
        let known = bytes.len();
        bytes.reserve(2048);
        if socket.read_buf(&mut bytes).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut news = &bytes[known..];
        while !news.is_empty() {
            acceptor.read_tls(&mut news)?;
            if let Some(accepted) = acceptor.accept().map_err(|(error, _)| io::Error::other(error))? {
                let hello = accepted.client_hello();
                let name = hello.server_name().ok_or(io::ErrorKind::InvalidData)?.to_ascii_lowercase();
                let is_daemon = hello.alpn().is_some_and(|mut protocols| protocols.any(|it| it == ALPN));
                return Ok(Hello { name, is_daemon, bytes });
            }
        }
    }
}

/// The client's address from a PROXY header, or `None` for the load balancer's own health check.
pub async fn proxied_from(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<Option<IpAddr>> {
    let mut header = vec![0; PROXY_START];
    socket.read_exact(&mut header).await?;
    let rest = usize::from(u16::from_be_bytes([header[PROXY_START - 2], header[PROXY_START - 1]]));
    if !header.starts_with(ppp::v2::PROTOCOL_PREFIX) || rest > PROXY_REST {
        return Err(io::ErrorKind::InvalidData.into());
    }
    header.resize(PROXY_START + rest, 0);
    socket.read_exact(&mut header[PROXY_START..]).await?;
    Ok(match Header::try_from(&header[..]).map_err(io::Error::other)?.addresses {
        Addresses::IPv4(ends) => Some(ends.source_address.into()),
        Addresses::IPv6(ends) => Some(ends.source_address.into()),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, stream};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use tokio_rustls::rustls::ClientConnection;
    use tokio_util::io::StreamReader;

    use super::*;

    fn a_daemons_hello() -> Vec<u8> {
        let tls = super::super::protocol::daemon_tls(&rcgen::KeyPair::generate().unwrap()).unwrap();
        let mut bytes = Vec::new();
        ClientConnection::new(tls, "Abc.relay.example".try_into().unwrap()).unwrap().write_tls(&mut bytes).unwrap();
        bytes
    }

    fn read_in_pieces(bytes: &[u8], size: usize) -> io::Result<Hello> {
        read(&mut StreamReader::new(stream::iter(bytes.chunks(size).map(io::Result::Ok)))).now_or_never().unwrap()
    }

    proptest! {
        #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_hello_reads_the_same_in_any_records_and_packets(record in 4..2000usize, packet in 1..3000usize) {
            let hello = a_daemons_hello();
            let records = hello[5..].chunks(record).flat_map(|part| [&hello[..3], &(part.len() as u16).to_be_bytes(), part].concat());
            let bytes = Vec::from_iter(records);
            let expected = Hello { name: "abc.relay.example".into(), is_daemon: true, bytes: bytes.clone() };
            prop_assert_eq!(read_in_pieces(&bytes, packet).unwrap(), expected);
        }

        #[test]
        fn a_cut_hello_is_an_error_and_a_damaged_one_loses_no_byte(at: prop::sample::Index, byte: u8) {
            let mut bytes = a_daemons_hello();
            let at = at.index(bytes.len());
            prop_assert!(read_in_pieces(&bytes[..at], 100).is_err());
            bytes[at] = byte;
            prop_assert!(read_in_pieces(&bytes, 100).map_or(true, |hello| bytes.starts_with(&hello.bytes)));
        }
    }
}
