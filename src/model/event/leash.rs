//! How much a session's agent may do without asking.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// On a `short` leash, the agent has the user's rights, and the policy decides what it may do unasked. On a `long`
/// one, it runs inside a fence that the operating system enforces, and is asked only about what would cross it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Leash {
    #[default]
    Short,
    Long,
}

impl Leash {
    pub fn is_short(&self) -> bool {
        *self == Self::Short
    }

    /// Tells of a change to this leash.
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Short => "The leash was shortened, so the agent no longer works inside a fence.",
            Self::Long => "The leash was lengthened, so the agent works inside a fence.",
        }
    }
}

/// What the fence kept from a program. The subject of a `read` or a `write` is a path, and that of a `port` is a number.
/// A `host` was refused without a question, and an `address` is a host that is private or this computer's own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BlockedKind {
    Read,
    Write,
    Port,
    Host,
    Address,
}

impl BlockedKind {
    pub fn sentence(self, subject: &str) -> String {
        match self {
            Self::Read => format!("The fence blocked reading {subject}."),
            Self::Write => format!("The fence blocked writing {subject}."),
            Self::Port => format!("The fence blocked local port {subject}."),
            Self::Host => format!("The fence blocked the host {subject}."),
            Self::Address => format!("The fence blocked {subject}, which is a private address."),
        }
    }
}
