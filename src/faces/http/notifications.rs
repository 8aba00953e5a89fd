//! Subscribing a device to push notifications, and testing push and the webhook.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::Body;
use super::{ApiResult, State};
use crate::access::Caller;
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::store::MustSurvive;
use crate::store::devices::Scope;
use crate::store::subscriptions::{self, Subscription};
use crate::watchers::notify::{Receipt, Recipient};

#[derive(Serialize, ToSchema)]
pub struct PushInfo {
    /// The VAPID public key, in base64url.
    key: String,
    subscribed: bool,
    /// Whether a webhook is configured.
    webhook: bool,
}

#[utoipa::path(get, path = "/v1/push", responses((status = 200, body = PushInfo)))]
pub async fn push_info(app: State, caller: Caller) -> ApiResult<Json<PushInfo>> {
    let subscribed = app.store.read_inline(|db| subscriptions::of(db, &caller.id))?.is_some();
    Ok(Json(PushInfo { key: app.notifier.public_key()?, subscribed, webhook: app.config.current().webhook.is_some() }))
}

#[utoipa::path(put, path = "/v1/push", request_body = Subscription, responses((status = 204)))]
pub async fn subscribe(app: State, caller: Caller, Body(new): Body<Subscription>) -> ApiResult<StatusCode> {
    if caller.scope == Scope::Owner {
        return Err(Code::Invalid
            .because(phrase!(only_devices_subscribe, "Only a paired device can subscribe. Use its token.")));
    }
    app.notifier.subscribe(caller.id, new).await.map(|()| StatusCode::NO_CONTENT)
}

#[utoipa::path(delete, path = "/v1/push", responses((status = 204)))]
pub async fn unsubscribe(app: State, caller: Caller) -> ApiResult<StatusCode> {
    app.store.write(MustSurvive::PowerCut, move |batch| subscriptions::remove(batch, &caller.id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(post, path = "/v1/push/test", responses((status = 200, body = Receipt)))]
pub async fn test_push(app: State, caller: Caller) -> Json<Receipt> {
    Json(app.notifier.test(&Recipient::Device(caller.id)).await)
}

#[utoipa::path(post, path = "/v1/webhook/test", responses((status = 200, body = Receipt)))]
pub async fn test_webhook(app: State) -> Json<Receipt> {
    Json(app.notifier.test(&Recipient::Webhook).await)
}

#[derive(Deserialize, ToSchema)]
pub struct Presence {
    /// The session that the device is showing, if any.
    session: Option<String>,
}

#[utoipa::path(post, path = "/v1/presence", request_body = Presence, responses((status = 204)))]
pub async fn presence(app: State, caller: Caller, Body(presence): Body<Presence>) -> StatusCode {
    app.notifier.note_presence(caller.id, presence.session);
    StatusCode::NO_CONTENT
}
