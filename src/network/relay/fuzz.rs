//! The fuzz target for the first bytes of a connection.

use std::io;

use futures_util::{FutureExt, stream};
use tokio_util::io::StreamReader;

use super::hello;

pub fn relay_handshake(data: &[u8]) {
    for is_proxied in [false, true] {
        let read = |size: usize| {
            let mut socket = StreamReader::new(stream::iter(data.chunks(size).map(io::Result::Ok)));
            let reading = async {
                let from = if is_proxied { hello::proxied_from(&mut socket).await.ok()? } else { None };
                Some((from, hello::read(&mut socket).await.ok()?))
            };
            reading.now_or_never().expect("all bytes are there")
        };
        let (whole, in_pieces) = (read(usize::MAX), read(data.len() % 61 + 1));
        // Trailing bytes may make a single large read fail, but must never change where the connection is routed.
        if let Some(((from, hello), (same_from, same))) = whole.zip(in_pieces) {
            assert_eq!((from, &hello.name, hello.is_daemon), (same_from, &same.name, same.is_daemon));
            assert!(hello.bytes.starts_with(&same.bytes) || same.bytes.starts_with(&hello.bytes));
            assert!(is_proxied || data.starts_with(&hello.bytes), "all that was read is passed on");
            assert!(hello.name.bytes().all(|byte| byte.is_ascii_graphic() && !byte.is_ascii_uppercase()));
        }
    }
}
