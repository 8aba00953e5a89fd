//! The agent's own terminal interface, while a session is open in it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The agent's own interface, as `longleash claude` and its like start it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Terminal {
    /// Why the next prompt in the queue can't be given to it. Null if no prompt waits for that.
    #[schema(required)]
    pub obstacle: Option<Obstacle>,
}

/// What keeps a prompt out of a terminal: the interface is not ready yet, someone has half typed a prompt, a dialog is
/// open, or the program was suspended with Ctrl-Z.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TerminalObstacle)]
pub enum Obstacle {
    Starting,
    Draft,
    Dialog,
    Suspended,
}
