//! Not followed yet.

use std::ffi::OsString;

use tokio::sync::mpsc;

use super::{Desk, Opening, Order, Started};

pub const STEERABLE: bool = false;

pub fn is_interactive(_: &[OsString]) -> bool {
    true
}

pub async fn start(opening: Opening, _: Desk, _: mpsc::UnboundedReceiver<Order>) -> anyhow::Result<Started> {
    let mut command = opening.launch.command(&opening.program);
    command.args(opening.args);
    Ok(Started { command, task: tokio::spawn(async {}) })
}
