//! The agents whose own terminal interface Longleash can follow.

use super::{AgentSettings, PRESETS};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interface {
    Claude,
    Codex,
    OpenCode,
}

impl Interface {
    /// The name of its program, which is also that of our command and of its preset.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::OpenCode => "opencode",
        }
    }

    /// The interface that an agent's `resume` setting starts.
    pub fn of(agent: &AgentSettings) -> Option<Self> {
        let program = agent.resume.as_ref()?.first()?.rsplit('/').next()?;
        [Self::Claude, Self::Codex, Self::OpenCode].into_iter().find(|it| it.name() == program)
    }

    pub fn of_preset(id: &str) -> Option<Self> {
        Self::of(PRESETS.get(id)?)
    }

    /// The shell line that opens a session in this interface.
    pub fn command_for(self, session: &str) -> String {
        format!("longleash {} --session {session:.8}", self.name())
    }
}
