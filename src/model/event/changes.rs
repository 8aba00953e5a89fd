//! The size of a turn's changes to files, and undoing them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The size of a change: how many files it touched, and how many lines it added and removed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub files: usize,
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Undo {
    pub undo_id: String,
    /// The id of the turn or earlier undo that was reversed.
    pub turn: String,
    /// After a rewind, the ids of the later turns whose changes were reversed together with those of `turn`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub later: Vec<String>,
    /// If `turn` is an undo, the id of the turn that first made these changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// True if the changes of `origin` were brought back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redo: bool,
    pub paths: Vec<String>,
    pub changes: Counts,
    /// The snapshot of the project's files before the undo.
    pub before: String,
    /// The snapshot of the project's files after the undo.
    pub after: String,
    pub by: String,
}

impl Undo {
    /// Fills in `origin` and `redo`, if this undo reverses one of the `earlier` undos.
    pub fn following(self, earlier: &[Self]) -> Self {
        let reversed = earlier.iter().find(|undo| undo.undo_id == self.turn);
        let origin = reversed.map(|undo| undo.original_turn().into());
        Self { origin, redo: reversed.is_some_and(|undo| !undo.redo), ..self }
    }

    pub fn original_turn(&self) -> &str {
        self.origin.as_ref().unwrap_or(&self.turn)
    }
}
