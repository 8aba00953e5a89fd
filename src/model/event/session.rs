//! What a session is doing, where it works, and who started it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What a session is doing. `waiting` means that an approval needs a person. A session that is `asleep` or `failed` has
/// no agent process, and the next prompt starts one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Starting,
    Idle,
    Running,
    Waiting,
    Asleep,
    Failed,
}

/// A git worktree that was created for a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Worktree {
    pub path: String,
    pub branch: String,
    /// The project folder that the worktree was created from.
    pub project: String,
    /// The branch that the worktree started from, and that its work is merged into. Absent if it started from a
    /// detached `HEAD`, or was made by a release that didn't record this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
}

/// The client that started a session, if that was neither the app nor the terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StartedBy {
    pub face: Face,
    pub name: String,
    /// The session whose agent delegated this one.
    #[schema(required)]
    pub parent: Option<String>,
    /// The number of delegations that led to this session.
    pub depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Face {
    Editor,
    Mcp,
    Widget,
}

/// The caller that a session belongs to. A widget or an MCP client can use only the sessions that it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Holder {
    /// The id of the caller's token, or the folder in which `longleash mcp` runs.
    pub id: String,
    /// The caller's own id for the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
}
