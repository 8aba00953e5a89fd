//! Going back to an earlier turn, in a new session or in the same one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A place in an agent's own conversation, at which the agent can make an exact copy of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ForkPoint {
    pub agent_session: String,
    /// The agent's id for the last message that the copy keeps.
    pub message: String,
}
