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

impl ForkPoint {
    /// The end of a conversation that is outside Longleash, wherever that is when it is copied.
    pub fn end_of(agent_session: &str) -> Self {
        Self { agent_session: agent_session.into(), message: String::new() }
    }

    pub fn is_end(&self) -> bool {
        self.message.is_empty()
    }
}

/// How the agent knows the conversation before the point that was gone back to. `exact` is the agent's own copy, with
/// everything that it had read and thought. `briefing` is the end of the transcript, sent with the next prompt. `none`
/// means that nothing came before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Memory {
    Exact,
    Briefing,
    None,
}

/// The session and the turn that a fork began from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ForkedFrom {
    /// The parent's id. The parent may have been deleted since.
    pub session: String,
    pub turn: String,
    pub memory: Memory,
    /// True if the fork works in its parent's folder, on the files as they are, and not in a worktree of its own.
    pub shares_folder: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fork {
    pub parent: ForkedFrom,
    /// The `seq` of the turn's `turn_started` in the parent.
    pub turn_seq: u64,
    /// The parent's title.
    #[schema(required)]
    pub title: Option<String>,
    /// The end of the parent's conversation up to that turn, as Markdown. This copy outlives the parent.
    pub conversation: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fork_point: Option<ForkPoint>,
    /// The folder that the conversation was in.
    pub former_cwd: String,
    pub cwd: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rewind {
    /// The first turn that was abandoned.
    pub turn: String,
    /// The `seq` of that turn's `turn_started`. The conversation from there up to this event is abandoned.
    pub from: u64,
    pub memory: Memory,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fork_point: Option<ForkPoint>,
    /// The folder that the earlier conversation was in.
    pub former_cwd: String,
    pub by: String,
}
