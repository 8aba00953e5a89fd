//! What an agent has running in the background, and how much of its plan's quota is left.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A subagent, or a command that the agent has left running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub id: String,
    pub kind: TaskKind,
    pub title: String,
    /// Whether this task can be stopped without stopping the session.
    pub stoppable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    Subagent,
    Command,
}

/// One of the usage limits of the agent's plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuotaWindow {
    /// The agent's name for the limit, such as `five_hour` or `seven_day`.
    pub name: String,
    #[schema(required)]
    pub used_percent: Option<u32>,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub resets_at: Option<Timestamp>,
    pub reached: bool,
}

/// The usage limit at which a turn stopped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageLimit {
    /// Null if the agent didn't say when the limit resets.
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub resets_at: Option<Timestamp>,
}
