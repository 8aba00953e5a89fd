//! Reading a session's events or its transcript, a page at a time.

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::extract::{Id, Query, page_size};
use super::sessions::PageBefore;
use super::{ApiResult, App, State};
use crate::base::limits;
use crate::model::event::{Event, Seq};
use crate::session::no_such_session;
use crate::store::log::{self, StoredEvent};
use crate::store::{self, sessions};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageAfter {
    after: Option<u64>,
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct EventList {
    #[schema(value_type = Vec<Event>)]
    pub(super) events: Vec<Box<RawValue>>,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/events", params(("id" = String, Path), PageAfter),
    responses((status = 200, body = EventList))
)]
pub async fn page(app: State, Id(id): Id, Query(page): Query<PageAfter>) -> ApiResult<Json<EventList>> {
    let (after, limit) = (page.after.unwrap_or(0), page_size(page.limit, limits::PAGE)?);
    check_session(&app, &id).await?;
    let events = app.store.read(move |db| as_stored(log::after(db, Some(&id), after, limit)?)).await?;
    Ok(Json(EventList { events }))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Transcript {
    #[schema(value_type = Vec<Event>)]
    pub events: Vec<Box<RawValue>>,
    /// The value of `before` that fetches the previous page, if there is one.
    #[schema(required)]
    pub before: Option<u64>,
    /// Pass this as `after` to `GET /v1/stream`, to follow the session from here.
    pub seq: u64,
}

#[utoipa::path(
    get, path = "/v1/sessions/{id}/transcript", params(("id" = String, Path), PageBefore),
    responses((status = 200, body = Transcript))
)]
pub async fn transcript(app: State, Id(id): Id, Query(page): Query<PageBefore>) -> ApiResult<Json<Transcript>> {
    let (before, limit) = (page.before.unwrap_or(Seq::MAX), page_size(page.limit, 100)?);
    check_session(&app, &id).await?;
    let reading = app.store.read(move |db| {
        let page = store::transcript::page(db, &id, before, limit)?;
        Ok(Transcript { events: as_stored(page.entries)?, before: page.before, seq: page.seq })
    });
    Ok(Json(reading.await?))
}

pub(super) async fn check_session(app: &App, id: &str) -> ApiResult<()> {
    let wanted = id.to_owned();
    let exists = app.store.read(move |db| sessions::exists(db, &wanted)).await?;
    exists.then_some(()).ok_or_else(|| no_such_session(id))
}

pub(super) fn as_stored(events: Vec<StoredEvent>) -> store::Result<Vec<Box<RawValue>>> {
    events.into_iter().map(|event| Ok(RawValue::from_string(event.json)?)).collect()
}
