//! Taking the checkpoints around a session's turns.

use std::path::Path;

use anyhow::{Context, Result};

use crate::event::{Counts, Fact, NoticeCode};
use crate::store::{Outlast, Store, sessions};
use crate::workspace::{self, ChangedFile, Vaults};

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub id: String,
    /// Since the one before the turn, if this is the one after it.
    pub changes: Option<Counts>,
}

/// An error is the cause, for a notice.
pub async fn take(store: &Store, vaults: &Vaults, session: &str, since: Option<&str>) -> Result<Checkpoint, String> {
    let taking = async {
        let place = store.glance(|db| sessions::place(db, session))?.context("the session is gone")?;
        // A session keeps to one repository, so that any two of its checkpoints can be compared.
        let root = match place.repository {
            Some(root) => root,
            None => {
                let root = workspace::root_of(Path::new(&place.cwd)).context("the folder is no longer in git")?;
                let root = root.to_str().context("the repository's path is not UTF-8")?.to_owned();
                let row = (session.to_owned(), root.clone());
                store.write(Outlast::Kill, move |batch| sessions::set_repository(batch, &row.0, &row.1)).await?;
                root
            }
        };
        let vault = vaults.of(Path::new(&root));
        let id = vault.hold().await.take(session).await?;
        let changes = match since {
            Some(before) => Some(ChangedFile::count(&vault.changes(before, &id).await?)),
            None => None,
        };
        anyhow::Ok(Checkpoint { id, changes })
    };
    taking.await.map_err(|error| format!("{error:#}"))
}

pub fn failure(cause: &str) -> Fact {
    Fact::Notice(
        NoticeCode::CheckpointFailed.saying(format!("No checkpoint was taken, so this turn can't be undone: {cause}")),
    )
}

pub fn turn_ended(prompt_id: String, stop_reason: String, after: Option<Checkpoint>) -> Fact {
    let (checkpoint, changes) = after.map_or((None, None), |after| (Some(after.id), after.changes));
    Fact::TurnEnded { prompt_id, stop_reason, checkpoint, changes }
}
