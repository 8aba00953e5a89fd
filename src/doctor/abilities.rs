//! What an agent says it can do, and what that means for its user.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::base::phrase::{Phrase, Wording, phrase};
use crate::config::AgentSettings;
use crate::model::event::SessionOption;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ability {
    pub id: AbilityId,
    pub has: bool,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail_wording: Option<Wording>,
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
    let mut add = |id, has, with: Phrase, without: Phrase| {
        let detail = if has { with } else { without };
        abilities.push(Ability { id, has, detail_wording: detail.wording(), detail: detail.into() });
    };

    let without = match can.load_session {
        true => phrase!(wakes_by_loading, "It wakes by loading its history, which takes longer."),
        false => phrase!(
            forgets_on_sleep,
            "It forgets the conversation whenever it sleeps, is stopped, or the daemon restarts."
        ),
    };
    add(
        AbilityId::Resume,
        can.session_capabilities.resume.is_some(),
        phrase!(wakes_with_conversation, "It wakes with its conversation."),
        without,
    );

    let without = phrase!(cant_load, "A session begun in its own terminal can't show its history here.");
    add(AbilityId::Load, can.load_session, phrase!(can_load, "It can replay a conversation."), without);

    let with = phrase!(can_list, "Sessions begun in its own terminal can be continued here.");
    let without = phrase!(cant_list, "Sessions begun in its own terminal can't be listed here.");
    add(
        AbilityId::List,
        can.session_capabilities.list.is_some() || settings.interface_program() == Some("gemini"),
        with,
        without,
    );

    let without = phrase!(refuses_images, "A prompt with an image is refused.");
    add(AbilityId::Images, can.prompt_capabilities.image, phrase!(takes_images, "A prompt may hold images."), without);

    let without = phrase!(only_stdio_servers, "It reaches only MCP servers that it can start as commands.");
    add(
        AbilityId::McpHttp,
        can.mcp_capabilities.http,
        phrase!(takes_http_servers, "It reaches MCP servers by URL."),
        without,
    );

    if let Some(options) = options {
        let mode = options.iter().find(|option| option.is_mode());
        let values: Vec<_> = mode.iter().flat_map(|mode| &mode.choices).map(|choice| choice.value.as_str()).collect();
        let asking = match &settings.asking_modes {
            Some(modes) => phrase!(asks_in_modes, "It asks in: {modes}.", modes = modes.join(", ")),
            None => phrase!(
                name_an_asking_mode,
                "If it asks before it acts in only some, `mode` in its settings should name one."
            ),
        };
        let with = Phrase::verbatim(values.join(", ")) + ". " + asking;
        add(
            AbilityId::Modes,
            mode.is_some(),
            with,
            phrase!(has_no_modes, "Whether it asks before it acts is up to its own settings."),
        );
    }
    abilities
}
