//! Starting sessions, listing them, and telling them what to do.

use agent_client_protocol_schema::v1::ContentBlock;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Id, Query, page_size};
use super::{Answer, App, State};
use crate::access::Caller;
use crate::agent::TraceLine;
use crate::event::{Delivery, Prompt, Seq};
use crate::limits::{MIB, NAME_CHARS, PROMPT_BYTES};
use crate::random;
use crate::refusal::Code;
use crate::session::{Fate, Request, no_such_session};
use crate::store::sessions::{self, Session, SessionList};
use crate::text::shell_line;

/// JSON may spell a byte with six.
const PROMPT_BODY_BYTES: usize = 7 * PROMPT_BYTES;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewSession {
    pub agent: String,
    pub cwd: String,
    /// The id of one of the agent's own sessions, to continue.
    pub adopt: Option<String>,
    /// Gives it a git worktree and a branch of its own.
    pub worktree: Option<bool>,
}

#[utoipa::path(post, path = "/v1/sessions", request_body = NewSession, responses((status = 201, body = Session)))]
pub async fn create(app: State, Body(new): Body<NewSession>) -> Answer<(StatusCode, Json<Session>)> {
    let id = app.sessions.create(new.agent, &new.cwd, new.adopt, new.worktree == Some(true)).await?;
    Ok((StatusCode::CREATED, get(app, Id(id)).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Backwards {
    pub(super) before: Option<u64>,
    pub(super) limit: Option<usize>,
}

#[utoipa::path(get, path = "/v1/sessions", params(Backwards), responses((status = 200, body = SessionList)))]
pub async fn list(app: State, Query(page): Query<Backwards>) -> Answer<Json<SessionList>> {
    let (before, limit) = (page.before.unwrap_or(Seq::MAX), page_size(page.limit, 50)?);
    Ok(Json(app.store.read(move |db| sessions::list(db, before, limit)).await?))
}

#[utoipa::path(get, path = "/v1/sessions/{id}", params(("id" = String, Path)), responses((status = 200, body = Session)))]
pub async fn get(app: State, Id(id): Id) -> Answer<Json<Session>> {
    let missing = no_such_session(&id);
    app.store.read(move |db| sessions::get(db, &id)).await?.map(Json).ok_or(missing)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Deletion {
    worktree: Option<Fate>,
}

#[utoipa::path(delete, path = "/v1/sessions/{id}", params(("id" = String, Path), Deletion), responses((status = 204)))]
pub async fn delete(
    app: State,
    Id(id): Id,
    Extension(caller): Extension<Caller>,
    Query(how): Query<Deletion>,
) -> Answer<StatusCode> {
    app.sessions.delete(id, how.worktree, caller.name).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
// A misspelt `interrupt` must not quietly queue.
#[serde(deny_unknown_fields)]
pub struct NewPrompt {
    pub text: Option<String>,
    /// ACP content blocks, in place of `text`.
    pub content: Option<Vec<Value>>,
    /// Chosen by the client, so that a retry adds nothing.
    pub id: Option<String>,
    pub interrupt: Option<bool>,
    pub steer: Option<bool>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    pub id: String,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/prompts", params(("id" = String, Path)),
    request_body = NewPrompt, responses((status = 202, body = Accepted))
)]
pub async fn prompt(
    app: State,
    Id(session): Id,
    Extension(caller): Extension<Caller>,
    Body(new): Body<NewPrompt, PROMPT_BODY_BYTES>,
) -> Answer<(StatusCode, Json<Accepted>)> {
    let may_repeat = new.id.is_some();
    let prompt = new.check(caller.name)?;
    let id = prompt.prompt_id.clone();
    match may_repeat {
        true => app.sessions.prompt_once(&session, prompt).await?,
        false => app.sessions.request(&session, Request::Prompt(prompt)).await?,
    }
    Ok((StatusCode::ACCEPTED, Json(Accepted { id })))
}

impl NewPrompt {
    fn check(self, by: String) -> Answer<Prompt> {
        let invalid = |message: &str| Code::Invalid.because(message);
        let (bytes, text) = match (self.text, &self.content) {
            (Some(text), None) if !text.trim().is_empty() => (text.len(), text),
            (None, Some(blocks)) if !blocks.is_empty() => {
                (blocks.iter().map(|it| it.to_string().len()).sum(), text_of(blocks)?)
            }
            (Some(_), Some(_)) => return Err(invalid("Send `text` or `content`, not both.")),
            _ => return Err(invalid("The prompt is empty. Send `text`, or ACP blocks as `content`.")),
        };
        if bytes > PROMPT_BYTES {
            return Err(Code::TooLarge.because(format!(
                "This prompt has {bytes} bytes, and the limit is {} MiB. Put the text in a file, and name the file.",
                PROMPT_BYTES / MIB
            )));
        }
        let delivery = match (self.interrupt == Some(true), self.steer == Some(true)) {
            (true, true) => return Err(invalid("Set `interrupt` or `steer`, not both.")),
            (true, false) => Delivery::Interrupt,
            (false, true) => Delivery::Steer,
            (false, false) => Delivery::Queue,
        };
        let prompt_id = self.id.unwrap_or_else(random::id);
        if !(1..=NAME_CHARS).contains(&prompt_id.chars().count()) {
            return Err(invalid(&format!("A prompt's `id` has 1 to {NAME_CHARS} characters.")));
        }
        Ok(Prompt { prompt_id, text: text.into(), content: self.content.map(Into::into), delivery, by })
    }
}

/// What a transcript shows of the blocks.
fn text_of(blocks: &[Value]) -> Answer<String> {
    let shown = blocks.iter().enumerate().map(|(index, block)| match ContentBlock::deserialize(block) {
        Ok(ContentBlock::Text(block)) => Ok(block.text),
        Ok(ContentBlock::ResourceLink(link)) => Ok(format!("[{}]", link.name)),
        Ok(_) => Ok(format!("[{}]", block["type"].as_str().unwrap_or_default())),
        Err(error) => Err(Code::Invalid.because(format!("`content[{index}]` is no ACP content block: {error}."))),
    });
    Ok(shown.collect::<Answer<Vec<_>>>()?.join("\n"))
}

#[utoipa::path(post, path = "/v1/sessions/{id}/cancel", params(("id" = String, Path)), responses((status = 202)))]
pub async fn cancel(app: State, Id(id): Id, Extension(caller): Extension<Caller>) -> Answer<StatusCode> {
    pass_on(&app, &id, Request::Cancel { by: caller.name }).await
}

#[utoipa::path(post, path = "/v1/sessions/{id}/continue", params(("id" = String, Path)), responses((status = 202)))]
pub async fn release(app: State, Id(id): Id) -> Answer<StatusCode> {
    pass_on(&app, &id, Request::Continue).await
}

#[utoipa::path(post, path = "/v1/sessions/{id}/stop", params(("id" = String, Path)), responses((status = 202)))]
pub async fn stop(app: State, Id(id): Id, Extension(caller): Extension<Caller>) -> Answer<StatusCode> {
    pass_on(&app, &id, Request::Stop { by: caller.name }).await
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OptionChoice {
    pub id: String,
    pub value: String,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/options", params(("id" = String, Path)),
    request_body = OptionChoice, responses((status = 202))
)]
pub async fn choose(app: State, Id(session): Id, Body(choice): Body<OptionChoice>) -> Answer<StatusCode> {
    pass_on(&app, &session, Request::Choose { id: choice.id, value: choice.value }).await
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Released {
    /// The shell line that goes on with the conversation in the agent's own terminal.
    #[schema(required)]
    pub command: Option<String>,
}

#[utoipa::path(
    post, path = "/v1/sessions/{id}/release", params(("id" = String, Path)), responses((status = 200, body = Released))
)]
pub async fn hand_back(app: State, Id(id): Id, Extension(caller): Extension<Caller>) -> Answer<Json<Released>> {
    pass_on(&app, &id, Request::Stop { by: caller.name }).await?;
    let saved = app.store.read(move |db| sessions::saved(db, &id)).await?;
    let command = saved.and_then(|saved| {
        let (template, own) = (app.sessions.agents.settings(&saved.place.agent)?.resume?, saved.agent_session?);
        let words: Vec<_> = template.iter().map(|word| word.replace("{session}", &own)).collect();
        Some(format!("{} && {}", shell_line(["cd", &saved.place.cwd]), shell_line(words.iter().map(String::as_str))))
    });
    Ok(Json(Released { command }))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TraceList {
    pub lines: Vec<TraceLine>,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/trace", params(("id" = String, Path)), responses((status = 200, body = TraceList))
)]
pub async fn trace(app: State, Id(id): Id) -> Answer<Json<TraceList>> {
    super::events::check_session(&app, &id).await?;
    Ok(Json(TraceList { lines: app.sessions.traces.lines(&id) }))
}

async fn pass_on(app: &App, session: &str, request: Request) -> Answer<StatusCode> {
    app.sessions.request(session, request).await.map(|()| StatusCode::ACCEPTED)
}
