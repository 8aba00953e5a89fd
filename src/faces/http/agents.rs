//! Adding an agent, and the routes that start one only briefly: to examine it, or to list its own sessions.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Body, Id};
use super::{ApiResult, App, State};
use crate::agent::elsewhere::Openness;
use crate::agent::{Run, RunPurpose, RunReport, RunSpec};
use crate::base::paths::expand_home;
use crate::base::refusal::Code;
use crate::base::text::headline;
use crate::config::{self, AgentId, AgentSettings};
use crate::doctor::{self, Diagnosis, DoctorTarget};
use crate::model::event::Status;
use crate::platform::on_path;
use crate::session::agents::default_folder;
use crate::store::sessions;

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

#[derive(Serialize, ToSchema)]
pub struct AddedAgent {
    id: String,
    /// The whole command, including the arguments that the preset adds.
    command: Vec<String>,
    /// The path of the command's program, if it is found.
    #[schema(required)]
    program: Option<String>,
    #[schema(required)]
    preset: Option<String>,
    #[schema(required)]
    mode: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/agents", request_body = NewAgent,
    responses((status = 201, body = AddedAgent), (status = 200, body = AddedAgent))
)]
pub async fn add(app: State, Body(new): Body<NewAgent>) -> ApiResult<(StatusCode, Json<AddedAgent>)> {
    let invalid = |problem: String| Code::Invalid.because(problem);
    let id: AgentId = new.id.parse().map_err(invalid)?;
    let words = shlex::split(&new.line).ok_or_else(|| invalid("The command has an unclosed quote.".into()))?;
    let (command, args) =
        words.split_first().ok_or_else(|| invalid("The command is empty. Name the agent's program.".into()))?;
    // A relative path would name a different file in each session's folder.
    if command.contains('=') || command.trim().is_empty() || command.contains('/') && expand_home(command).is_relative()
    {
        return Err(invalid(
            "Begin with the program's name or its full path. Variables go in its `env` in config.toml.".into(),
        ));
    }
    if app.config.current().agents.contains_key(&id) {
        return Err(Code::Conflict.because(format!("There is already an agent {:?}. Pick another id.", id.0)));
    }
    let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let (preset, name, mode) = (AgentSettings::preset_of(command), given(new.name), given(new.mode));
    let settings =
        AgentSettings { preset, name, mode, command: command.clone(), args: args.into(), ..AgentSettings::default() };
    let AgentSettings { command, args, preset, mode, .. } = settings.clone().completed().map_err(invalid)?;
    let program = match command.contains('/') {
        true => Some(expand_home(&command)).filter(|path| crate::platform::is_executable(path)),
        false => on_path(&command, app.sessions.agents.launcher.path().await),
    };
    let saves = new.dry_run != Some(true);
    if saves {
        config::add_agent(app.config.path(), &id, &settings)
            .map_err(|error| Code::Conflict.because(format!("{error:#}")))?;
        app.sessions.rules.announce_edits().await?;
    }
    let (command, program) = ([vec![command], args].concat(), program.map(|path| path.to_string_lossy().into()));
    Ok((
        if saves { StatusCode::CREATED } else { StatusCode::OK },
        Json(AddedAgent { id: id.0, command, program, preset, mode }),
    ))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Examination {
    /// Only for `POST /v1/doctor`: a program and its arguments.
    #[serde(default)]
    pub command: Vec<String>,
    /// The folder to start the agent in. By default, it is the user's home.
    pub cwd: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/agents/{id}/doctor", params(("id" = String, Path)),
    request_body = Examination, responses((status = 200, body = Diagnosis))
)]
pub async fn examine_agent(app: State, Id(id): Id, Body(asked): Body<Examination>) -> ApiResult<Json<Diagnosis>> {
    asked.cwd.iter().try_for_each(|cwd| app.sessions.folders.check_unfenced(cwd))?;
    let _permit = app.brief_runs.acquire().await;
    doctor::examine(&app.gateway.connector, DoctorTarget::Agent(id), asked.cwd).await.map(Json)
}

#[utoipa::path(post, path = "/v1/doctor", request_body = Examination, responses((status = 200, body = Diagnosis)))]
pub async fn examine_command(app: State, Body(asked): Body<Examination>) -> ApiResult<Json<Diagnosis>> {
    asked.cwd.iter().try_for_each(|cwd| app.sessions.folders.check_unfenced(cwd))?;
    let _permit = app.brief_runs.acquire().await;
    doctor::examine(&app.gateway.connector, DoctorTarget::Command(asked.command), asked.cwd).await.map(Json)
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OwnSession {
    /// The agent's own id for the session.
    pub id: String,
    pub cwd: String,
    #[schema(required)]
    pub title: Option<String>,
    #[schema(required)]
    pub updated_at: Option<String>,
    /// The id of the Longleash session that continues this one, if there is any.
    #[schema(required)]
    pub session: Option<String>,
    pub openness: Openness,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OwnSessionList {
    pub sessions: Vec<OwnSession>,
}

#[utoipa::path(
    get, path = "/v1/agents/{id}/sessions", params(("id" = String, Path)),
    responses((status = 200, body = OwnSessionList))
)]
pub async fn own_sessions(app: State, Id(agent): Id) -> ApiResult<Json<OwnSessionList>> {
    let reports = run_briefly(&app, &agent, RunPurpose::ListSessions).await?;
    let listed =
        reports.into_iter().find_map(|report| if let RunReport::Listed(all) = report { Some(all) } else { None });
    let Some(listed) = listed else {
        return Err(Code::Invalid.because(format!("Agent \"{agent}\" can't list its own sessions.")));
    };
    let elsewhere = app.sessions.survey_elsewhere(&agent, &default_folder()).await?;
    let known = app.store.read(move |db| {
        let own = |listed: agent_client_protocol_schema::v1::SessionInfo| {
            let (id, cwd) = (listed.session_id.to_string(), listed.cwd.to_string_lossy().into_owned());
            let ours = sessions::having(db, &id)?;
            // The lock or the record of an agent that we run says nothing of other programs.
            let is_awake = ours.as_ref().is_some_and(|it| !matches!(it.status, Status::Asleep | Status::Failed));
            Ok(OwnSession {
                session: ours.map(|it| it.id),
                openness: if is_awake { Openness::Closed } else { elsewhere.find(&id, &cwd).openness },
                id,
                cwd,
                title: listed.title.as_deref().and_then(headline),
                updated_at: listed.updated_at,
            })
        };
        listed.into_iter().map(own).collect()
    });
    Ok(Json(OwnSessionList { sessions: known.await? }))
}

pub(super) async fn run_briefly(app: &App, agent: &str, purpose: RunPurpose) -> ApiResult<Vec<RunReport>> {
    let _permit = app.brief_runs.acquire().await;
    let spec = RunSpec { purpose, ..app.sessions.agents.spec(agent, &default_folder()).await? };
    Run::to_end(spec).await.map_err(|failure| Code::Invalid.because(failure.message))
}
