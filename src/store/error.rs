//! The store's error type, which tells a damaged database from a failure that may pass.

use rusqlite::ErrorCode;

use crate::base::phrase::{Phrase, ToPhrase, phrase};
use crate::base::refusal::{Code, Refusal};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.to_phrase())]
pub enum StoreError {
    Failed(String),
    Damaged(String),
}

impl ToPhrase for StoreError {
    fn to_phrase(&self) -> Phrase {
        match self {
            Self::Failed(cause) => {
                phrase!(database_failed, "The database failed: {cause}. Check that its disk has room.", cause)
            }
            Self::Damaged(cause) => phrase!(
                database_damaged,
                "The database is damaged ({cause}), so nothing is written to it. With the daemon shut down, run \
                 `longleash restore FOLDER` on a backup, or move longleash.db and its -wal and -shm away to begin \
                 anew.",
                cause
            ),
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Code::Unavailable.because(error.to_phrase())
    }
}
