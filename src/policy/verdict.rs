//! What the policy made of a call, and why.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::config::{Action, Rule};
use crate::text::clip;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub action: Action,
    pub code: Why,
    /// The command, path, host or piece of syntax that `code` is about.
    #[schema(required)]
    pub subject: Option<String>,
    pub message: String,
    /// Those that decided.
    pub rules: Vec<Rule>,
    /// The narrowest rules that would allow such a call.
    pub offer: Vec<Rule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    Default,
    Rule,
    Unparsed,
    Substitution,
    Redirection,
    Syntax,
    NoCommand,
    NoPaths,
    BadUrl,
    Outside,
    WideFolder,
    Secret,
    Git,
    AgentSettings,
    Longleash,
    NoAllowOnce,
    Choice,
    Question,
}

/// A reason to ask, whatever the rules allow.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    pub why: Why,
    subject: Option<String>,
}

impl Why {
    pub fn about(self, subject: &str) -> Doubt {
        Doubt { why: self, subject: Some(clip(subject, 200)) }
    }

    pub fn alone(self) -> Doubt {
        Doubt { why: self, subject: None }
    }

    pub fn is_warning(self) -> bool {
        matches!(self, Self::Secret | Self::Git | Self::AgentSettings | Self::Longleash)
    }
}

impl From<Doubt> for Verdict {
    fn from(Doubt { why, subject }: Doubt) -> Self {
        let it = subject.as_deref().unwrap_or_default();
        let message = match why {
            Why::Default | Why::Rule => String::new(),
            Why::Unparsed => "The command line can't be parsed with certainty.".into(),
            Why::Substitution => format!("`{it}` is filled in only as the command runs."),
            Why::Redirection => format!("`{it}` redirects to or from a file or a document."),
            Why::Syntax => format!("Rules can't follow the shell syntax `{it}`."),
            Why::NoCommand => "The agent gave no command but its title, which may not be what runs.".into(),
            Why::NoPaths => "The agent didn't name all the files that this touches.".into(),
            Why::BadUrl => format!("`{it}` is not a plain http or https URL."),
            Why::Outside => format!("{it} is outside the session's folder, or may lead out of it."),
            Why::WideFolder => "The session's folder is your home or above, where no file is allowed unasked.".into(),
            Why::Secret => format!("{it} may hold a secret."),
            Why::Git => format!("{it} is part of the repository's .git folder, where a file can run commands."),
            Why::AgentSettings => format!("{it} holds an agent's settings, which can stop it from asking."),
            Why::Longleash => {
                format!("{it} is or holds Longleash's own files: through them an agent could answer its own requests.")
            }
            Why::NoAllowOnce => "The agent offers no way to allow this just once.".into(),
            Why::Question => "The agent has a question.".into(),
            Why::Choice => "The agent offers several ways to go on.".into(),
        };
        Self { action: Action::Ask, code: why, subject, message, rules: Vec::new(), offer: Vec::new() }
    }
}
