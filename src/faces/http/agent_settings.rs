//! Adding, changing and removing an agent.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::bail;
use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::servers::{base_folder, unconfirmed, with_catalog};
use super::{ApiResult, App, State};
use crate::base::paths::expand_home;
use crate::base::phrase::{Phrase, ToPhrase, phrase};
use crate::base::refusal::Code;
use crate::base::text::fingerprint;
use crate::config::{self, AgentId, AgentSettings, EnvValue, command_words};
use crate::mcp::servers::editing::{Redacted, secrets_in, shown_values};
use crate::platform::{is_executable, on_path};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewAgent {
    id: String,
    /// The program and its arguments, quoted as for a shell. No shell runs it.
    line: String,
    name: Option<String>,
    mode: Option<String>,
    dry_run: Option<bool>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AddedAgent {
    pub id: String,
    /// The whole command, including the arguments that the preset adds.
    pub command: Vec<String>,
    /// The path of the command's program, if it is found.
    #[schema(required)]
    pub program: Option<String>,
    #[schema(required)]
    pub preset: Option<String>,
    #[schema(required)]
    pub mode: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/agents", request_body = NewAgent,
    responses((status = 201, body = AddedAgent), (status = 200, body = AddedAgent))
)]
pub async fn add(app: State, Body(new): Body<NewAgent>) -> ApiResult<(StatusCode, Json<AddedAgent>)> {
    let id: AgentId = new.id.parse().map_err(|problem| Code::Invalid.because(problem))?;
    let (command, args) = command_of(&new.line, &base_folder(None)?)?;
    if app.config.current().agents.contains_key(&id) {
        let message =
            phrase!(agent_exists, "There is already an agent {id:?}. Edit that one, or pick another id.", id = id.0);
        return Err(Code::Conflict.because(message));
    }
    let (preset, name, mode) = (AgentSettings::preset_of(&command), new.name.and_then(given), new.mode.and_then(given));
    let settings = AgentSettings { preset, name, mode, command, args, ..AgentSettings::default() };
    let whole = completed(settings.clone())?;
    let saves = new.dry_run != Some(true);
    if saves {
        config::add_agent(app.config.path(), &id, &settings)
            .map_err(|error| Code::Conflict.because(error.to_phrase()))?;
        app.sessions.rules.announce_edits().await?;
    }
    Ok((if saves { StatusCode::CREATED } else { StatusCode::OK }, Json(describe(&app, id.0, whole).await)))
}

/// What can be edited of an agent. Each key is shown as `<secret NAME>`.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct AgentForm {
    pub line: String,
    #[schema(required)]
    pub name: Option<String>,
    #[schema(required)]
    pub mode: Option<String>,
    pub env: BTreeMap<String, String>,
}

#[utoipa::path(
    get, path = "/v1/agents/{id}", params(("id" = String, Path)), responses((status = 200, body = AgentForm))
)]
pub async fn agent_form(app: State, Id(id): Id) -> ApiResult<Json<AgentForm>> {
    let file = app.config.path().to_owned();
    with_catalog(&app, move |catalog| {
        let written = written(&file, &id)?;
        let shown = catalog.redact_agent(&id, &with_whole_command(&written)?)?.settings;
        let (line, env) = (shown.target(), shown_values(&shown.env));
        Ok(Json(AgentForm { line, name: written.name, mode: written.mode, env }))
    })
    .await
}

/// A field that is left out stays as it is.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AgentChange {
    pub line: Option<String>,
    /// The folder from which a relative path in `line` starts. By default, it is the user's home.
    pub relative_to: Option<String>,
    /// An empty name or mode is removed.
    pub name: Option<String>,
    pub mode: Option<String>,
    /// All of its variables. A key in one is moved into a secret.
    pub env: Option<BTreeMap<String, String>>,
    pub dry_run: Option<bool>,
    /// The `confirmation` of the dry run that the user agreed to.
    pub confirmed: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedAgent {
    pub agent: AddedAgent,
    pub env: BTreeMap<String, String>,
    /// The secrets in which the keys that were pasted will be stored.
    pub new_secrets: Vec<String>,
    /// The secrets that a changed command or environment would be given.
    pub sent_secrets: Vec<String>,
    /// Set if the command or the variables change. Saving then needs it as `confirmed`.
    #[schema(required)]
    pub confirmation: Option<String>,
}

#[utoipa::path(
    patch, path = "/v1/agents/{id}", params(("id" = String, Path)), request_body = AgentChange,
    responses((status = 200, body = ChangedAgent))
)]
pub async fn change_agent(app: State, Id(id): Id, Body(change): Body<AgentChange>) -> ApiResult<Json<ChangedAgent>> {
    let (file, name) = (app.config.path().to_owned(), id.clone());
    let changing = with_catalog(&app, move |catalog| {
        let old = written(&file, &id)?;
        let before = catalog.redact_agent(&id, &with_whole_command(&old)?)?;
        let new = change.applied_to(&old, &before)?;
        let is_same_start = (&old.command, &old.args, &old.env) == (&new.command, &new.args, &new.env);
        let offer = catalog.offer_agent(&id, new.clone())?;
        let after = catalog.redact_agent(&id, &with_whole_command(&offer.settings)?)?.settings;
        let confirmation = (!is_same_start).then(|| fingerprint(serde_json::json!([id, new]).to_string()));
        match (change.dry_run, &confirmation) {
            (Some(true), _) => {}
            (_, None) => config::change_agent(&file, &AgentId(id), &old, &new)?,
            _ if confirmation == change.confirmed => catalog.change_agent(&AgentId(id), &old, &offer)?,
            _ => bail!(unconfirmed()),
        }
        let args = after.args.iter().map(ToString::to_string).collect();
        let shown = AgentSettings { args, env: after.env.clone(), ..completed(new)? };
        // A key in an argument is only shown as a secret. It stays text in the settings.
        let sent = secrets_in(after.env.values());
        Ok((shown, offer.new_secrets(), sent, confirmation))
    });
    let (shown, new_secrets, sent, confirmation) = changing.await?;
    let [new_secrets, sent_secrets] =
        [new_secrets, Vec::from_iter(sent)].map(|names| if confirmation.is_some() { names } else { Vec::new() });
    let (env, agent) = (shown_values(&shown.env), describe(&app, name, shown).await);
    Ok(Json(ChangedAgent { agent, env, new_secrets, sent_secrets, confirmation }))
}

#[utoipa::path(delete, path = "/v1/agents/{id}", params(("id" = String, Path)), responses((status = 204)))]
pub async fn remove_agent(app: State, Id(id): Id) -> ApiResult<StatusCode> {
    let file = app.config.path().to_owned();
    with_catalog(&app, move |_| written(&file, &id).and_then(|_| config::remove_agent(&file, &AgentId(id)))).await?;
    Ok(StatusCode::NO_CONTENT)
}

impl AgentChange {
    fn applied_to(&self, old: &AgentSettings, shown: &Redacted) -> anyhow::Result<AgentSettings> {
        let mut new = old.clone();
        if let Some(line) = self.line.as_ref().filter(|line| **line != shown.settings.target()) {
            let (command, args) = command_of(line, &base_folder(self.relative_to.as_deref())?)?;
            let as_text = |word: &String| match shown.restore(word)? {
                EnvValue::Text(text) => Ok(text),
                _ => bail!(Code::Invalid.because(phrase!(
                    secret_in_agent_command,
                    "An agent gets a secret in a variable, not in its command."
                ))),
            };
            new.args = args.iter().map(as_text).collect::<anyhow::Result<_>>()?;
            if Some(&command) != shown.settings.command.as_ref() {
                // A preset that the user chose stays. One that only came with the old program goes with it.
                let chosen = old.preset.clone().filter(|_| old.preset != AgentSettings::preset_of(&old.command));
                (new.preset, new.command) = (AgentSettings::preset_of(&command).or(chosen), command);
            }
        }
        if let Some(env) = &self.env {
            new.env = shown.restore_all(env, &old.env)?;
            let is_usable = |name: &String| !name.is_empty() && !name.contains(['=', '\0']);
            if !new.env.keys().all(is_usable) || env.values().any(|value| value.contains('\0')) {
                bail!(Code::Invalid.because(phrase!(
                    bad_agent_variable,
                    "A variable needs a name with no `=` in it, and can't hold a NUL."
                )));
            }
        }
        new.name = self.name.clone().map_or(new.name, given);
        new.mode = self.mode.clone().map_or(new.mode, given);
        Ok(new)
    }
}

fn written(file: &Path, id: &str) -> anyhow::Result<AgentSettings> {
    let missing = || {
        Code::NotFound.because(phrase!(
            agent_not_in_settings,
            "The settings have no agent {id:?}. Only an added one is there.",
            id
        ))
    };
    Ok(config::written_agent(file, &AgentId(id.into()))?.ok_or_else(missing)?)
}

/// The agent's own settings, but with the command that its preset completes.
fn with_whole_command(written: &AgentSettings) -> ApiResult<AgentSettings> {
    let AgentSettings { command, args, .. } = completed(written.clone())?;
    Ok(AgentSettings { command, args, ..written.clone() })
}

fn completed(settings: AgentSettings) -> ApiResult<AgentSettings> {
    settings.completed().map_err(|problem| Code::Invalid.because(Phrase::verbatim(problem)))
}

fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.trim().is_empty())
}

fn command_of(line: &str, folder: &Path) -> ApiResult<(String, Vec<String>)> {
    let words = command_words::with_full_paths(command_words::split_line(line)?, folder);
    let (command, args) = words.split_first().ok_or_else(|| {
        Code::Invalid.because(phrase!(agent_command_empty, "The command is empty. Name the agent's program."))
    })?;
    // A relative path would name a different file in each session's folder.
    if command.contains('=') || command.trim().is_empty() || command.contains('/') && expand_home(command).is_relative()
    {
        let message = phrase!(
            begin_with_program,
            "Begin with the program's name or its full path. To give it variables, edit it afterwards."
        );
        return Err(Code::Invalid.because(message));
    }
    match command_words::relative_script(command, args) {
        Some(script) => Err(command_words::no_such_script(script, folder)),
        None => Ok((command.clone(), args.into())),
    }
}

async fn describe(
    app: &App,
    id: String,
    AgentSettings { command, args, preset, mode, .. }: AgentSettings,
) -> AddedAgent {
    let program = match command.contains('/') {
        true => Some(expand_home(&command)).filter(|path| is_executable(path)),
        false => on_path(&command, app.sessions.agents.launcher.path().await),
    };
    let program = program.map(|path| path.to_string_lossy().into());
    AddedAgent { id, command: [vec![command], args].concat(), program, preset, mode }
}
