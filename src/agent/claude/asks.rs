//! Forwards Claude Code's permission requests and questions to the daemon, and returns the answers.

use serde_json::{Map, Value, json};

use super::{ClaudeBridge, calls};
use crate::agent::claude_messages::ALWAYS_ASK_TOOLS;
use crate::agent::{allow_or_deny, questionnaire};
use crate::rpc::wire::Response;

pub const QUESTION_TOOL: &str = "AskUserQuestion";

impl ClaudeBridge {
    pub(super) fn on_control_request(&mut self, id: &Value, request: &Value) {
        let (method, params) = if request["tool_name"] == QUESTION_TOOL || request["subtype"] == "elicitation" {
            ("elicitation/create", form_params(&self.session, request))
        } else if request["subtype"] == "can_use_tool" {
            ("session/request_permission", permission_params(&self.session, request))
        } else {
            return self.respond_to_control(json!({"subtype": "error", "request_id": id, "error": "Not supported"}));
        };
        self.asking.insert(self.peer.request(method, &params), (id.clone(), request.clone()));
    }

    pub(super) fn answered(&mut self, Response { id, outcome }: Response) {
        let Some((request_id, asked)) = self.asking.remove(&id) else { return };
        let (answer, input) = (outcome.unwrap_or_default(), asked["input"].clone());
        let verdict = match asked["subtype"] == "elicitation" {
            true if answer.is_null() => json!({"action": "cancel"}),
            true => answer,
            false if asked["tool_name"] == QUESTION_TOOL => question_verdict(input, &answer),
            false => verdict(input, answer["outcome"]["optionId"] == "allow"),
        };
        self.respond_to_control(json!({"subtype": "success", "request_id": request_id, "response": verdict}));
    }
}

/// The answer to a permission request for a call with this `input`.
pub fn verdict(input: Value, is_allowed: bool) -> Value {
    match is_allowed {
        true => json!({"behavior": "allow", "updatedInput": input}),
        false => json!({"behavior": "deny", "message": "The user did not allow this."}),
    }
}

/// The answer to a call of `QUESTION_TOOL`, from the result of its form.
pub fn question_verdict(input: Value, answer: &Value) -> Value {
    match answer["action"] == "accept" {
        true => verdict(with_answers(input, &answer["content"]), true),
        false => json!({"behavior": "deny", "message": "The user did not answer."}),
    }
}

fn permission_params(session: &str, request: &Value) -> Value {
    let tool = request["tool_name"].as_str().unwrap_or_default();
    let mut call = calls::describe(&request["tool_use_id"], tool, &request["input"]);
    if is_meant_for_a_person(request) {
        call["_meta"]["longleash"] = json!({"needsPerson": true});
    } else if request["default_to_no"] == true || request["classifier_approvable"] == false {
        // Claude Code's own checks guard the computer, which a long leash's fence does too.
        call["_meta"]["longleash"] = json!({"needsPerson": true, "isSafetyCheck": true});
    }
    json!({"sessionId": session, "toolCall": call, "options": allow_or_deny()})
}

/// The form for a question from Claude Code or from one of its MCP servers.
pub fn form_params(session: &str, request: &Value) -> Value {
    let (message, schema) = match request["subtype"] == "elicitation" {
        true => (request["message"].clone(), request["requested_schema"].clone()),
        false => questionnaire::form(questions(&request["input"]), "Claude"),
    };
    let (call, mode) = (&request["tool_use_id"], request["mode"].as_str().unwrap_or("form"));
    json!({"sessionId": session, "toolCallId": call, "mode": mode, "message": message, "requestedSchema": schema})
}

/// Whether the user's settings or the tool itself want a person to answer, so that the policy must not allow it.
fn is_meant_for_a_person(request: &Value) -> bool {
    let is_by_rule = request["decision_reason_type"] == "rule" || request["matched_ask_rule"].is_object();
    is_by_rule && !ALWAYS_ASK_TOOLS.iter().any(|tool| request["tool_name"] == *tool)
        || request["decision_reason_type"] == "hook"
        || request["requires_user_interaction"] == true
}

fn questions(input: &Value) -> &[Value] {
    input["questions"].as_array().map_or(&[], Vec::as_slice)
}

/// Adds `answers` to the tool's input: what was picked and typed, keyed by each question's text.
fn with_answers(mut input: Value, content: &Value) -> Value {
    let answer = |(index, asked): (usize, &Value)| {
        Some((asked["question"].as_str()?.to_owned(), Value::from(questionnaire::answer(content, index)?)))
    };
    let answers: Map<_, _> = questions(&input).iter().enumerate().filter_map(answer).collect();
    input.as_object_mut().map(|fields| fields.insert("answers".into(), answers.into()));
    input
}
