//! The store's error type, which tells a damaged database from a failure that may pass.

use rusqlite::ErrorCode;

use crate::base::refusal::{Code, Refusal};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("The database failed: {0}. Check that its disk has room.")]
    Failed(String),
    #[error(
        "The database is damaged ({0}), so nothing is written to it. With the daemon shut down, run `longleash \
         restore FOLDER` on a backup, or move longleash.db and its -wal and -shm away to begin anew."
    )]
    Damaged(String),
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
        Code::Unavailable.because(error.to_string())
    }
}
