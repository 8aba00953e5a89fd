//! The fuzz target for arbitrary bytes on an agent's stdout.

use std::io::{self, Cursor};

use futures_util::stream;
use serde_json::Value;
use tokio_util::io::StreamReader;

use crate::model::question::Question;
use crate::model::update::Update;
use crate::rpc::peer::Peer;
use crate::rpc::wire::Incoming;

const LAST: &[u8] = b"\n{\"jsonrpc\":\"2.0\",\"method\":\"last\"}\n";

pub fn line_peer(data: &[u8]) {
    let bytes = [data, LAST].concat();
    let [whole, in_pieces] = [bytes.len(), data.len() % 61 + 1].map(|size| block_on(received(&bytes, size)));
    assert_eq!(format!("{whole:?}"), format!("{in_pieces:?}"), "how it arrives makes no difference");
    assert!(
        matches!(whole.last(), Some(Incoming::Notification { method, .. }) if method == "last"),
        "nothing costs the next line its message"
    );
    for incoming in whole {
        let (Incoming::Request { params, .. } | Incoming::Notification { params, .. }) = incoming else { continue };
        let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
        let _ = Question::parse(&params);
        if let Ok(update) = Update::within(&params.to_string()) {
            let stored = serde_json::to_string(&update).expect("an update can be stored");
            assert_eq!(
                Update::within(&format!(r#"{{"update":{stored}}}"#)).expect("and read again").text(),
                update.text()
            );
        }
    }
}

/// Everything that a peer decodes from `bytes` when it reads `size` bytes at a time.
pub async fn received(bytes: &[u8], size: usize) -> Vec<Incoming> {
    let pieces = Vec::from_iter(bytes.chunks(size).map(|piece| io::Result::Ok(Cursor::new(piece.to_vec()))));
    let (mut peer, mut all) = (Peer::new(StreamReader::new(stream::iter(pieces)), tokio::io::sink()), Vec::new());
    while peer.read().await {
        all.extend(std::iter::from_fn(|| peer.take()));
    }
    all
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().expect("it needs no driver").block_on(work)
}
