//! ACP's config options and its older modes and models, as one list.

use agent_client_protocol_schema::v1::{
    SessionConfigKind, SessionConfigOption, SessionConfigSelectOptions, SessionModeState,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::phrase::{Phrase, phrase};
use crate::base::text::word;
use crate::model::event::SessionOption;
use crate::model::question::Choice;

/// The id of the option that stands for ACP's older `modes`. An option with this id and no category is the mode.
pub const MODE: &str = "mode";
/// The id and the category of the option that stands for ACP's older `models`.
const MODEL: &str = "model";

#[derive(Default)]
pub struct Options {
    pub list: Vec<SessionOption>,
    /// Whether the mode is set like any other option, and not by `session/set_mode`.
    mode_is_option: bool,
}

impl Options {
    /// Starts from what an earlier run knew, as an agent that resumes need not list its options again.
    pub fn remembered(list: Vec<SessionOption>) -> Self {
        Self { mode_is_option: list.iter().any(|option| option.is_mode() && option.id != MODE), list }
    }

    pub fn mode(&self) -> Option<&SessionOption> {
        self.list.iter().find(|option| option.is_mode())
    }

    pub fn get(&self, id: &str) -> Option<&SessionOption> {
        self.list.iter().find(|option| option.id == id)
    }

    /// Takes in the response that opens a session. A config option takes the place of the older `modes` or `models`.
    pub fn learn(&mut self, opened: &Value) {
        self.learn_config_options(&opened["configOptions"]);
        if let (false, Ok(modes)) = (self.mode_is_option, SessionModeState::deserialize(&opened["modes"])) {
            self.list.retain(|option| !option.is_mode());
            self.list.insert(0, mode_option(modes));
        }
        self.offer_older_model(model_option(&opened["models"]));
    }

    /// Takes in the `configOptions` of any message. Null changes nothing.
    pub fn learn_config_options(&mut self, config_options: &Value) {
        let Some(options) = config_options.as_array() else { return };
        let older_mode = self.mode().filter(|_| !self.mode_is_option).cloned();
        let older_model = self.list.iter().find(|option| option.legacy).cloned();
        self.list = options.iter().filter_map(select).collect();
        self.mode_is_option = self.mode().is_some();
        self.list.splice(..0, older_mode.filter(|_| !self.mode_is_option));
        self.offer_older_model(older_model);
    }

    fn offer_older_model(&mut self, model: Option<SessionOption>) {
        let Some(model) = model else { return };
        self.list.retain(|option| !option.legacy);
        if self.list.iter().all(|option| option.id != MODEL && option.category.as_deref() != Some(MODEL)) {
            self.list.push(model);
        }
    }

    pub fn set(&mut self, id: &str, value: &str) {
        if let Some(option) = self.list.iter_mut().find(|option| option.id == id) {
            value.clone_into(&mut option.value);
        }
    }

    /// The method that selects a value, and its parameters.
    pub fn request(&self, session: &str, id: &str, value: &str) -> (&'static str, Value) {
        if id == MODE && !self.mode_is_option {
            ("session/set_mode", json!({"sessionId": session, "modeId": value}))
        } else if self.get(id).is_some_and(|option| option.legacy) {
            ("session/set_model", json!({"sessionId": session, "modelId": value}))
        } else {
            ("session/set_config_option", json!({"sessionId": session, "configId": id, "value": value}))
        }
    }

    /// Takes in the response to [`Self::request`]. Fails if the agent reports a different value.
    pub fn confirm(&mut self, id: &str, value: &str, answer: &Value) -> Result<(), Phrase> {
        self.set(id, value);
        self.learn_config_options(&answer["configOptions"]);
        match self.get(id) {
            Some(option) if option.value != value => {
                Err(phrase!(option_kept, "the agent kept \"{value}\"", value = option.value))
            }
            _ => Ok(()),
        }
    }
}

/// Converts a config option of the kind `select`, which is the only kind that we advertise.
fn select(option: &Value) -> Option<SessionOption> {
    let option = SessionConfigOption::deserialize(option).ok()?;
    let SessionConfigKind::Select(select) = option.kind else { return None };
    let choices = match select.options {
        SessionConfigSelectOptions::Ungrouped(choices) => choices,
        SessionConfigSelectOptions::Grouped(groups) => groups.into_iter().flat_map(|group| group.options).collect(),
        _ => return None,
    };
    let choices = choices.into_iter().map(|it| choice(it.value, it.name, it.description)).collect();
    let (id, value) = (option.id.to_string(), select.current_value.to_string());
    let category = option.category.map(word).or_else(|| (id == MODE).then(|| MODE.into()));
    Some(SessionOption { id, name: option.name, category, value, choices, legacy: false })
}

fn mode_option(modes: SessionModeState) -> SessionOption {
    let choices = modes.available_modes.into_iter().map(|it| choice(it.id, it.name, it.description)).collect();
    let (category, value) = (Some(MODE.into()), modes.current_mode_id.to_string());
    SessionOption { id: MODE.into(), name: "Mode".into(), category, value, choices, legacy: false }
}

/// ACP has dropped `models`, so its schema has no type for them. Kiro and Gemini CLI offer their models in no other way.
fn model_option(models: &Value) -> Option<SessionOption> {
    let parse = |model: &Value| {
        let [id, name, description] = ["modelId", "name", "description"].map(|key| model[key].as_str());
        Some(choice(id?, name.or(id)?.into(), description.map(Into::into)))
    };
    let choices: Vec<_> = models["availableModels"].as_array()?.iter().filter_map(parse).collect();
    let value = models["currentModelId"].as_str().filter(|_| !choices.is_empty())?.into();
    let category = Some(MODEL.into());
    Some(SessionOption { id: MODEL.into(), name: "Model".into(), category, value, choices, legacy: true })
}

fn choice(value: impl ToString, name: String, description: Option<String>) -> Choice {
    Choice { value: value.to_string(), name, description }
}
