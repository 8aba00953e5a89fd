//! One shipment at a time in a repository.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use tokio::time::{Instant, sleep};

use super::ShipResult;
use crate::model::event::ShipFailureCode as Code;
use crate::workspace::git::{self, Git};

const RETRY_AFTER: Duration = Duration::from_millis(100);

/// A lock on a file in the repository's git directory. The git commands of a shipment share it, so after a crash the
/// next daemon waits for those that are still running. The system releases it however its holders end.
pub struct ShipLock(pub(super) File);

impl ShipLock {
    pub async fn take(top: &Path) -> ShipResult<Self> {
        let shared = Git::at(top).args(["rev-parse", "--git-common-dir"]).output().await?;
        let path = top.join(git::path(shared.trim_ascii_end())).join("longleash-shipping");
        let cannot = || format!("{} can't be locked", path.display());
        let file = File::options().read(true).append(true).create(true).open(&path).with_context(cannot)?;
        let deadline = Instant::now() + super::commit::DEADLINE;
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(RETRY_AFTER).await,
                Err(TryLockError::WouldBlock) => {
                    return Err(Code::Busy.because(
                        "Another shipment in this repository has not ended. If its git hangs, end that on the computer.",
                    ));
                }
                locked => return Ok(locked.with_context(cannot).map(|()| Self(file))?),
            }
        }
    }
}
