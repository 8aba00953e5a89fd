//! Why a request was not carried out, in the form that every face shows.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    /// Names the cause and the fix.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    Unauthorized,
    #[serde(rename = "bad_code")]
    BadPairing,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    AlreadyResolved,
    OtherStore,
    Unmerged,
    Conflict,
    TooLarge,
    QueueFull,
    Invalid,
    Unavailable,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into() }
    }
}
