//! Offers the inbox's pending approvals to the editor too. If the editor never responds, any other client can answer.

use serde_json::{Map, Value, json};

use super::session::OpenSession;
use super::updates;
use crate::agent::text_content;
use crate::base::refusal::{Code, Refusal};
use crate::faces::http::approvals::ApprovalList;
use crate::model::question::{Choice, Field, FieldType, Question};
use crate::rpc::wire::without_nulls;
use crate::session::inbox::{Remember, Reply, Ruling};
use crate::store::approvals::Approval;

/// The prefix of the ids of options that come from the agent, which tells them from ours.
const AGENT_OPTION_PREFIX: &str = "agent:";

pub struct OfferedApproval {
    pub approval: String,
    revision: u32,
    /// The id of our request. `None` once the editor has responded, or if it can't be asked.
    request: Option<Value>,
}

impl OpenSession {
    /// Asks about each pending approval that is new, or has changed since the editor was asked.
    pub(super) async fn offer_approvals(&mut self) {
        let Ok(ApprovalList { mut approvals }) = self.editor.daemon.get("/v1/approvals").await else { return };
        approvals.retain(|approval| approval.session.as_ref() == Some(&self.id));
        self.withdraw(|offered| {
            approvals.iter().any(|it| offered.approval == it.id && it.revision != offered.revision)
        })
        .await;
        approvals.retain(|approval| !self.offered.iter().any(|offered| offered.approval == approval.id));
        for approval in approvals {
            let connection = &self.editor.connection;
            let request = match &approval.question {
                None => Some(connection.request("session/request_permission", permission(&approval)).await),
                Some(question) if self.editor.supports_forms => {
                    Some(connection.request("elicitation/create", form(&self.id, question)).await)
                }
                Some(Question { message, .. }) => {
                    let advice = "The agent has a question. Answer it in the app, or with `longleash answer`.";
                    self.tell(&format!("{advice}\n\n{message}")).await;
                    None
                }
            };
            self.offered.push(OfferedApproval { approval: approval.id, revision: approval.revision, request });
        }
    }

    pub(super) async fn withdraw(&mut self, which: impl Fn(&OfferedApproval) -> bool) {
        let open: Vec<_> = self.offered.extract_if(.., |offered| which(offered)).filter_map(|it| it.request).collect();
        for request in open {
            self.editor.connection.notify("$/cancel_request", json!({"requestId": request})).await;
        }
    }

    pub(super) async fn answered(&mut self, request: &Value, result: &Value) {
        let Some(offered) = self.offered.iter_mut().find(|it| it.request.as_ref() == Some(request)) else { return };
        offered.request = None;
        let Some(reply) = reply_in(result) else { return };
        // An allow applies only to the revision that the editor showed. A deny applies to any revision.
        let reply = Reply { revision: (reply.decision == Ruling::Allow).then_some(offered.revision), ..reply };
        let path = format!("/v1/approvals/{}", offered.approval);
        let Err(error) = self.editor.daemon.post::<Reply>(&path, &reply).await else { return };
        // The editor hears of an ended or a changed request from the log.
        let is_outdated = |it: &Refusal| it.code == Code::AlreadyResolved || it.values.contains_key("changed");
        if !error.downcast_ref().is_some_and(is_outdated) {
            self.tell(&format!("That answer was not taken, and the request still waits in the app. {error:#}")).await;
        }
    }

    pub(super) async fn tell(&self, message: &str) {
        self.show(updates::remark(&crate::base::random::id(), message, self.editor.supports_notices)).await;
    }
}

/// Returns `None` for `cancelled`, which an editor also sends when a tab closes. The approval then stays in the inbox.
fn reply_in(result: &Value) -> Option<Reply> {
    Some(match result["outcome"]["optionId"].as_str().or(result["action"].as_str())? {
        "allow" => Ruling::Allow.into(),
        "always" => Reply { remember: Some(Remember::Always), ..Ruling::Allow.into() },
        "edits" => Reply { remember: Some(Remember::Edits), ..Ruling::Allow.into() },
        "accept" => Reply { content: result["content"].as_object().cloned(), ..Ruling::Allow.into() },
        "deny" | "decline" => Ruling::Deny.into(),
        other => Reply { option_id: Some(other.strip_prefix(AGENT_OPTION_PREFIX)?.into()), ..Ruling::Allow.into() },
    })
}

/// The parameters of a permission request. It offers the same answers as the app: "always" saves a Longleash rule.
fn permission(approval: &Approval) -> Value {
    let option = |id: &str, name: &str, kind: &str| json!({"optionId": id, "name": name, "kind": kind});
    let is_offered = |kind: &str| approval.options.iter().any(|option| option.kind == kind);
    let mut options: Vec<_> = (approval.choices.iter())
        .map(|it| {
            let kind = if it.kind == "allow_once" { "allow_once" } else { "allow_always" };
            option(&format!("{AGENT_OPTION_PREFIX}{}", it.option_id), it.name.as_ref().unwrap_or(&it.option_id), kind)
        })
        .collect();
    if options.is_empty() && is_offered("allow_once") {
        options.push(option("allow", "Allow", "allow_once"));
    } else if options.is_empty() && is_offered("allow_always") {
        options.push(option("allow", "Allow from now on", "allow_always"));
    }
    let rules: Vec<_> = approval.verdict.offer.iter().map(ToString::to_string).collect();
    if !rules.is_empty() {
        options.push(option("always", &format!("Always: {}", rules.join("; ")), "allow_always"));
    }
    if approval.offers_all_edits {
        options.push(option("edits", "Allow all edits in this session", "allow_always"));
    }
    options.push(option("deny", "Deny", "reject_once"));

    let mut call = Value::Object(approval.tool_call.0.clone());
    if !call["toolCallId"].is_string() {
        call["toolCallId"] = approval.id.as_str().into();
    }
    if approval.verdict.code.is_warning() {
        let warning = text_content(&approval.verdict.message);
        call["content"] =
            [warning].into_iter().chain(call["content"].as_array().cloned().unwrap_or_default()).collect();
    }
    json!({"sessionId": approval.session, "toolCall": updates::tool_call(call), "options": options})
}

fn form(session: &str, question: &Question) -> Value {
    let properties: Map<_, _> = question.fields.iter().map(|field| (field.name.clone(), property(field))).collect();
    let required: Vec<_> = question.fields.iter().filter(|field| field.required).map(|field| &field.name).collect();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"sessionId": session, "mode": "form", "message": question.message, "requestedSchema": schema})
}

fn property(field: &Field) -> Value {
    let choice = |it: &Choice| json!({"const": it.value, "title": it.name, "description": it.description});
    let choices: Vec<_> = field.choices.iter().map(choice).collect();
    let (min, max) = (field.min.map(|min| min.ceil() as i64), field.max.map(|max| max.floor() as i64));
    let format = field.format.as_deref().filter(|format| ["email", "uri", "date", "date-time"].contains(format));
    let mut property = match field.r#type {
        FieldType::Text => {
            json!({"type": "string", "minLength": min, "maxLength": max, "format": format, "pattern": field.pattern})
        }
        FieldType::Number => json!({"type": "number", "minimum": field.min, "maximum": field.max}),
        FieldType::Integer => json!({"type": "integer", "minimum": min, "maximum": max}),
        FieldType::Boolean => json!({"type": "boolean"}),
        FieldType::Choice => json!({"type": "string", "oneOf": choices}),
        FieldType::Choices => json!({"type": "array", "items": {"anyOf": choices}, "minItems": min, "maxItems": max}),
    };
    (property["title"], property["description"]) = (json!(field.title), json!(field.description));
    property["default"] = field.default.clone();
    without_nulls(property)
}
