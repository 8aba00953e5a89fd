//! Reading a request's parts, with errors in the API's own form.

use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;

use super::ApiResult;
use crate::access::Caller;
use crate::base::limits::{self, MIB};
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::{Code, Refusal};
use crate::base::text::{clip, mend_surrogates};

/// A client that is still sending would miss the error, so up to this much of an oversized body is read and dropped.
const DRAIN_BYTES: usize = 64 * MIB;

/// A JSON body of at most `LIMIT` bytes.
pub struct Body<T, const LIMIT: usize = { 64 << 10 }>(pub T);

impl<T: DeserializeOwned, S: Sync, const LIMIT: usize> FromRequest<S> for Body<T, LIMIT> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> ApiResult<Self> {
        let Some(bytes) = bytes_of(request, LIMIT).await? else {
            let prompt = limits::PROMPT_BYTES / MIB;
            let message = phrase!(
                body_too_large,
                "This body is over {kib} KiB, and a prompt is at most {prompt} MiB. Send less.",
                kib = LIMIT >> 10,
                prompt
            );
            return Err(Code::TooLarge.because(message));
        };
        let no_json = |error: &dyn std::fmt::Display| {
            Code::BadRequest.because(phrase!(body_not_json, "The body is no JSON: {error}.", error = Phrase::of(error)))
        };
        let text =
            mend_surrogates(str::from_utf8(&bytes).map_err(|error| no_json(&error))?.trim_start_matches('\u{feff}'));
        let json: serde_json::Value = serde_json::from_str(&text).map_err(|error| no_json(&error))?;
        let wrong = |error: &dyn ToString| {
            Code::Invalid.because(phrase!(
                body_wrong,
                "The body is wrong: {cause}.",
                cause = clip(&error.to_string(), 300)
            ))
        };
        if !json.is_object() {
            return Err(wrong(&"expected an object"));
        }
        serde_path_to_error::deserialize(json).map(Self).map_err(|error| wrong(&error))
    }
}

/// Reads the request's body. Returns `None` if it has more than `limit` bytes.
pub async fn bytes_of(request: Request, limit: usize) -> ApiResult<Option<Vec<u8>>> {
    let caller = request.extensions().get::<Caller>().cloned();
    let (mut body, mut bytes, mut length) = (request.into_body(), Vec::new(), 0);
    while length <= DRAIN_BYTES
        && let Some(frame) = body.frame().await
    {
        let frame = frame.map_err(|error| {
            Code::BadRequest.because(phrase!(
                body_cut_short,
                "The body was cut short: {error}.",
                error = Phrase::of(error)
            ))
        })?;
        let data = frame.into_data().unwrap_or_default();
        length += data.len();
        if length <= limit {
            bytes.extend_from_slice(&data);
        }
    }
    // A device could send a request's head, wait until it is revoked, and then send the body.
    caller.iter().try_for_each(Caller::check_not_revoked)?;
    Ok((length <= limit).then_some(bytes))
}

/// A handler takes a `Caller` to learn whose token the request has. The guard has already checked the token.
impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        parts
            .extensions
            .get()
            .cloned()
            .ok_or_else(|| Code::Unauthorized.because(phrase!(token_needed, "This route needs a token.")))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|error| Code::Invalid.because(Phrase::verbatim(error.body_text())))
    }
}

/// The `{id}` of the path.
pub struct Id(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let id = Path::from_request_parts(parts, state).await;
        id.map(|Path(id)| Self(id)).map_err(|error| Code::NotFound.because(Phrase::verbatim(error.body_text())))
    }
}

/// The two ids of a path: a session's, and that of something in the session.
pub struct Ids(pub String, pub String);

impl<S: Send + Sync> FromRequestParts<S> for Ids {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let ids = Path::from_request_parts(parts, state).await;
        ids.map(|Path((outer, inner))| Self(outer, inner))
            .map_err(|error| Code::NotFound.because(Phrase::verbatim(error.body_text())))
    }
}

/// The number of items for a page. A `limit` that is too high is lowered to the maximum.
pub fn page_size(limit: Option<usize>, default: usize) -> ApiResult<usize> {
    match limit.unwrap_or(default) {
        0 => Err(Code::Invalid.because(phrase!(bad_limit, "`limit` is from 1 to {most}.", most = limits::PAGE))),
        limit => Ok(limit.min(limits::PAGE)),
    }
}
