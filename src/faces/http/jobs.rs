//! A session's jobs: its worktree's setup, the project's check, and commands.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id, Ids, Query};
use super::prompts::{Accepted, NewPrompt};
use super::{ApiResult, State};
use crate::access::Caller;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, check_name};
use crate::base::text::fingerprint;
use crate::model::event::{JobKind, JobState};
use crate::session::jobs::{CheckState, NewJob};
use crate::store::jobs::{Job, JobOutput};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct JobList {
    /// Newest first.
    pub jobs: Vec<Job>,
}

#[utoipa::path(get, path = "/v1/sessions/{id}/jobs", params(("id" = String, Path)), responses((status = 200, body = JobList)))]
pub async fn list_jobs(app: State, Id(session): Id) -> ApiResult<Json<JobList>> {
    Ok(Json(JobList { jobs: app.sessions.jobs.list(session).await? }))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JobRequest {
    pub kind: JobKind,
    /// The shell line to run, if `kind` is `command`.
    pub command: Option<String>,
    /// An id for the job. A second request with the same id starts nothing, so a retry is safe.
    pub id: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/jobs", params(("id" = String, Path)),
    request_body = JobRequest, responses((status = 201, body = Job))
)]
pub async fn start_job(
    app: State,
    Id(session): Id,
    caller: Caller,
    Body(JobRequest { kind, command, id }): Body<JobRequest>,
) -> ApiResult<(StatusCode, Json<Job>)> {
    let new = match (kind, command) {
        (JobKind::Setup, None) => NewJob::Setup,
        (JobKind::Check, None) => NewJob::Check,
        (JobKind::Command, Some(line)) if !line.trim().is_empty() && !line.contains('\0') => NewJob::Command(line),
        (JobKind::Command, _) => {
            return Err(
                Code::Invalid.because(phrase!(job_needs_command, "Give a shell line, with no NUL, as `command`."))
            );
        }
        _ => {
            return Err(Code::Invalid.because(phrase!(
                job_takes_no_command,
                "A setup or a check runs the project's own line. Leave out `command`."
            )));
        }
    };
    id.iter().try_for_each(|id| check_name(phrase!(a_job_id, "A job's `id`"), id))?;
    Ok((StatusCode::CREATED, Json(app.sessions.jobs.start(&session, new, id, &caller.name).await?)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OutputQuery {
    /// The offset in bytes from which output is wanted.
    after: Option<u64>,
    /// If the job is running and has printed nothing new, waits up to 20 s for news.
    wait: Option<bool>,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/jobs/{jobId}", params(("id" = String, Path), ("jobId" = String, Path), OutputQuery),
    responses((status = 200, body = JobOutput))
)]
pub async fn job_output(
    app: State,
    Ids(session, id): Ids,
    caller: Caller,
    Query(OutputQuery { after, wait }): Query<OutputQuery>,
) -> ApiResult<Json<JobOutput>> {
    let output = app.sessions.jobs.output(&session, &id, after.unwrap_or(0), wait == Some(true)).await?;
    caller.check_not_revoked().map(|()| Json(output))
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/jobs/{jobId}/stop", params(("id" = String, Path), ("jobId" = String, Path)),
    responses((status = 202))
)]
pub async fn stop_job(app: State, Ids(session, id): Ids) -> ApiResult<StatusCode> {
    app.sessions.jobs.stop(&session, &id).await.map(|()| StatusCode::ACCEPTED)
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JobWording {
    /// The words that go before the end of the job's output.
    pub text: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/jobs/{jobId}/send", params(("id" = String, Path), ("jobId" = String, Path)),
    request_body = JobWording, responses((status = 202, body = Accepted))
)]
pub async fn send_job(
    app: State,
    Ids(session, job): Ids,
    caller: Caller,
    Body(JobWording { text }): Body<JobWording>,
) -> ApiResult<(StatusCode, Json<Accepted>)> {
    let Job { state, kind, .. } = app.sessions.jobs.get(&session, &job)?;
    let usual = match (kind, state) {
        (JobKind::Command, _) | (_, JobState::Passed) => "I ran a command. Here is its output.",
        (JobKind::Check, _) => "The project's check failed. Find the cause, and fix it.",
        (JobKind::Setup, _) => "The worktree's setup failed. Find the cause, and fix it.",
    };
    // The prompt's id follows from the job's, so a second tap sends nothing.
    let id = fingerprint(&job);
    let new = NewPrompt { text: text.or_else(|| Some(usual.into())), id: Some(id.clone()), ..NewPrompt::default() };
    let wording = new.check(caller.name, &app.sessions.runs.attachments(&session), "")?;
    let prompt = app.sessions.jobs.prompt_about(&session, &job, wording).await?;
    app.sessions.prompt_once(&session, prompt).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { id })))
}

#[utoipa::path(delete, path = "/v1/sessions/{id}/setup", params(("id" = String, Path)), responses((status = 204)))]
pub async fn skip_setup(app: State, Id(session): Id, caller: Caller) -> ApiResult<StatusCode> {
    app.sessions.jobs.skip_setup(&session, caller.name).await.map(|()| StatusCode::NO_CONTENT)
}

#[utoipa::path(get, path = "/v1/sessions/{id}/check", params(("id" = String, Path)), responses((status = 200, body = CheckState)))]
pub async fn check_state(app: State, Id(session): Id) -> ApiResult<Json<CheckState>> {
    app.sessions.jobs.check_state(&session).await.map(Json)
}
