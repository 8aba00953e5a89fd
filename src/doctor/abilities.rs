//! What an agent says it can do, and what that means for its user.

use agent_client_protocol_schema::v1::InitializeResponse;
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
    let can = InitializeResponse::deserialize(hello).map(|it| it.agent_capabilities).unwrap_or_default();
    let ability =
        |id, has, with: &str, without: &str| Ability { id, has, detail: if has { with } else { without }.into() };
    let no_resume = match can.load_session {
        true => "It wakes by loading its history, which takes longer.",
        false => "It forgets the conversation whenever it sleeps, is stopped, or the daemon restarts.",
    };
    let mut abilities = vec![
        ability(
            AbilityId::Resume,
            can.session_capabilities.resume.is_some(),
            "It wakes with its conversation.",
            no_resume,
        ),
        ability(
            AbilityId::Load,
            can.load_session,
            "It can replay a conversation.",
            "A session begun in its own terminal can't show its history here.",
        ),
        ability(
            AbilityId::List,
            can.session_capabilities.list.is_some(),
            "Sessions begun in its own terminal can be continued here.",
            "Sessions begun in its own terminal can't be listed here.",
        ),
        ability(
            AbilityId::Images,
            can.prompt_capabilities.image,
            "A prompt may hold images.",
            "A prompt with an image is refused.",
        ),
        ability(
            AbilityId::McpHttp,
            can.mcp_capabilities.http,
            "It reaches MCP servers by URL.",
            "It reaches only MCP servers that it can start as commands.",
        ),
    ];
    abilities.extend(options.map(|options| {
        let mode = options.iter().find(|option| option.is_mode());
        let values: Vec<_> = mode.iter().flat_map(|mode| &mode.choices).map(|choice| choice.value.as_str()).collect();
        let asking = match &settings.asking_modes {
            Some(modes) => format!("It asks in: {}.", modes.join(", ")),
            None => "If it asks before it acts in only some, `mode` in its settings should name one.".into(),
        };
        let with = format!("{}. {asking}", values.join(", "));
        ability(AbilityId::Modes, mode.is_some(), &with, "Whether it asks before it acts is up to its own settings.")
    }));
    abilities
}
