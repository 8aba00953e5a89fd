//! Forwards Claude Code's permission requests and questions to the daemon, and returns the answers.

use serde_json::{Value, json};

use super::{ClaudeBridge, calls, questions};
use crate::agent::claude_messages::ALWAYS_ASK_TOOLS;
use crate::rpc::wire::Response;

impl ClaudeBridge {
    pub(super) fn ask(&mut self, control_id: &Value, request: &Value) {
        let mut call = calls::describe(
            &request["tool_use_id"],
            request["tool_name"].as_str().unwrap_or_default(),
            &request["input"],
        );
        if needs_a_person(request) {
            call["_meta"]["longleash"] = json!({"needsPerson": true});
        }
        let options = json!([
            {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
            {"optionId": "deny", "name": "Deny", "kind": "reject_once"},
        ]);
        let ours = self.peer.request(
            "session/request_permission",
            &json!({"sessionId": self.session, "toolCall": call, "options": options}),
        );
        self.asking.insert(ours, (control_id.clone(), request.clone()));
    }

    /// Forwards a question from Claude Code or from one of its MCP servers, as a form.
    pub(super) fn question(&mut self, control_id: &Value, request: &Value) {
        let (message, schema) = match request["subtype"] == "elicitation" {
            true => (request["message"].clone(), request["requested_schema"].clone()),
            false => questions::form(&request["input"]),
        };
        let mode = request["mode"].as_str().unwrap_or("form");
        let params = json!({"sessionId": self.session, "toolCallId": request["tool_use_id"], "mode": mode, "message": message, "requestedSchema": schema});
        self.asking.insert(self.peer.request("elicitation/create", &params), (control_id.clone(), request.clone()));
    }

    pub(super) fn answered(&mut self, Response { id, outcome }: Response) {
        let Some((request_id, asked)) = self.asking.remove(&id) else { return };
        let (answer, input) = (outcome.unwrap_or_default(), asked["input"].clone());
        let verdict = match (asked["tool_name"] == questions::TOOL, &answer["action"]) {
            _ if asked["subtype"] == "elicitation" => {
                if answer.is_null() {
                    json!({"action": "cancel"})
                } else {
                    answer
                }
            }
            (true, action) if action == "accept" => {
                json!({"behavior": "allow", "updatedInput": questions::answered(input, &answer["content"])})
            }
            (true, _) => json!({"behavior": "deny", "message": "The user did not answer."}),
            (false, _) if answer["outcome"]["optionId"] == "allow" => {
                json!({"behavior": "allow", "updatedInput": input})
            }
            (false, _) => json!({"behavior": "deny", "message": "The user did not allow this."}),
        };
        self.respond_to_control(json!({"subtype": "success", "request_id": request_id, "response": verdict}));
    }
}

/// Whether the user's settings or Claude Code itself want a person to answer, so that the policy must not allow it.
fn needs_a_person(request: &Value) -> bool {
    let is_by_rule = request["decision_reason_type"] == "rule" || request["matched_ask_rule"].is_object();
    is_by_rule && !ALWAYS_ASK_TOOLS.iter().any(|tool| request["tool_name"] == *tool)
        || request["decision_reason_type"] == "hook"
        || request["requires_user_interaction"] == true
        || request["default_to_no"] == true
        || request["classifier_approvable"] == false
}
