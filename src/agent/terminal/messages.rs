//! The commands and reports that only a run in a terminal has. Like the others, they may only grow.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::event::{Obstacle, Prompt};
use crate::model::update::ToolCall;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DeskCommand {
    /// A daemon has attached. The answer is [`DeskReport::CaughtUp`] with the same number.
    CatchUp(u64),
    /// No daemon is attached. This comes from the terminal's own process.
    Detached,
    /// The prompt stays in the queue until a [`DeskReport::Prompted`] names it. The other answer is `Declined`.
    Offer(Prompt),
    /// The turn's checkpoint is taken, so the agent may begin. It is to be told the note.
    Proceed {
        request: u64,
        note: Option<String>,
    },
    Screened {
        request: u64,
        screening: Screening,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum DeskReport {
    /// The agent did not wait for the answer to any earlier report.
    CaughtUp(u64),
    /// A prompt was submitted. With no `offer`, it was typed at the desk. The answer is [`DeskCommand::Proceed`].
    Prompted {
        request: u64,
        text: String,
        offer: Option<String>,
    },
    Declined,
    Obstacle(Option<Obstacle>),
    /// A call is about to run, whether or not the agent will ask. The answer is [`DeskCommand::Screened`].
    Screen {
        request: u64,
        call: ToolCall,
    },
    /// The person at the desk has answered a permission request or a question.
    Answered {
        request: Value,
        is_allowed: bool,
    },
}

/// What the user's rules say to a call that the agent may not ask about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Screening {
    /// The agent's own settings decide.
    #[default]
    Pass,
    Ask,
    /// The text tells the agent why.
    Deny(String),
}
