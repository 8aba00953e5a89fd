//! What an agent says it can do, and what that means for its user.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::config::AgentSettings;
use crate::model::event::SessionOption;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Ability {
    pub id: AbilityId,
    pub has: bool,
    pub detail: String,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AbilityId {
    Resume,
    Load,
    List,
    Images,
    McpHttp,
    Modes,
}

/// Lists the abilities in `hello`, the result of `initialize`. `options` is `None` if no session opened, and modes are
/// then left out.
pub fn of(hello: &Value, options: Option<&[SessionOption]>, settings: &AgentSettings) -> Vec<Ability> {
    let can = crate::agent::capabilities_in(hello);
    let mut abilities = Vec::new();
    let mut add = |id, has, with: &str, without: &str| {
        abilities.push(Ability { id, has, detail: if has { with } else { without }.into() });
    };

    let without = match can.load_session {
        true => "It wakes by loading its history, which takes longer.",
        false => "It forgets the conversation whenever it sleeps, is stopped, or the daemon restarts.",
    };
    add(AbilityId::Resume, can.session_capabilities.resume.is_some(), "It wakes with its conversation.", without);

    let without = "A session begun in its own terminal can't show its history here.";
    add(AbilityId::Load, can.load_session, "It can replay a conversation.", without);

    let with = "Sessions begun in its own terminal can be continued here.";
    let without = "Sessions begun in its own terminal can't be listed here.";
    add(
        AbilityId::List,
        can.session_capabilities.list.is_some() || settings.interface_program() == Some("gemini"),
        with,
        without,
    );

    let without = "A prompt with an image is refused.";
    add(AbilityId::Images, can.prompt_capabilities.image, "A prompt may hold images.", without);

    let without = "It reaches only MCP servers that it can start as commands.";
    add(AbilityId::McpHttp, can.mcp_capabilities.http, "It reaches MCP servers by URL.", without);

    if let Some(options) = options {
        let mode = options.iter().find(|option| option.is_mode());
        let values: Vec<_> = mode.iter().flat_map(|mode| &mode.choices).map(|choice| choice.value.as_str()).collect();
        let asking = match &settings.asking_modes {
            Some(modes) => format!("It asks in: {}.", modes.join(", ")),
            None => "If it asks before it acts in only some, `mode` in its settings should name one.".into(),
        };
        let with = format!("{}. {asking}", values.join(", "));
        add(AbilityId::Modes, mode.is_some(), &with, "Whether it asks before it acts is up to its own settings.");
    }
    abilities
}
