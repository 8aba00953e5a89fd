//! The fuzz target for arbitrary frames from Claude Code during a turn, mixed with arbitrary messages from the daemon.

use serde_json::json;
use tokio::io::AsyncReadExt;

use super::{ClaudeBridge, ClaudeTurn, PendingControl, child};
use crate::agent::fuzz::{block_on, received};
use crate::rpc::peer::Peer;
use crate::rpc::wire::{self, Incoming};

pub fn claude_driver(data: &[u8]) {
    // Without slashes, an edit can't name a file outside the current folder, which would be read for its diff.
    let data = Vec::from_iter(data.iter().map(|&byte| if byte == b'/' { b'_' } else { byte }));
    let said = block_on(async {
        let ((ours, mut theirs), mut bytes) = (tokio::io::duplex(usize::MAX), Vec::new());
        let mut bridge = ClaudeBridge::new(Peer::new(tokio::io::empty(), ours), Vec::new());
        bridge.turn = Some(ClaudeTurn::new(json!("turn"), "u".into()));
        let opening = PendingControl::Open { request: json!("open") };
        bridge.controls.extend((data.len() % 2 == 0).then(|| ("open".into(), opening)));
        for line in data.split(|&byte| byte == b'\n') {
            child::frame(line).iter().for_each(|frame| bridge.on_frame(frame));
            let mut messages = Vec::new();
            wire::decode(line, &mut messages);
            messages.into_iter().for_each(|message| bridge.on_acp_message(message));
        }
        bridge.peer.finish().await;
        theirs.read_to_end(&mut bytes).await.expect("it is in memory");
        received(&bytes, usize::MAX).await
    });
    assert!(!said.iter().any(|message| matches!(message, Incoming::Noise(_))), "it says only ACP: {said:?}");
    let ends = said.iter().filter(|it| matches!(it, Incoming::Response(answer) if answer.id == "turn"));
    assert!(ends.count() <= 1, "a turn ends once");
}
