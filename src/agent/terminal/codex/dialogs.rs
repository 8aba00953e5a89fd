//! The requests with which Codex's server opens a dialog, as ACP's approvals and forms, and the answers to them.

use serde_json::{Value, json};

use super::diffs;
use super::feed::Feed;
use super::items::{self, list, text, text_content};
use crate::agent::questionnaire;

pub const COMMAND: &str = "item/commandExecution/requestApproval";
const FILES: &str = "item/fileChange/requestApproval";
const PERMISSIONS: &str = "item/permissions/requestApproval";
const QUESTIONS: &str = "item/tool/requestUserInput";
const ELICITATION: &str = "mcpServer/elicitation/request";

pub enum Dialog {
    /// A tool call to allow or deny.
    Approval(Value),
    /// The parameters of `elicitation/create`.
    Question(Value),
}

/// None if only the terminal can answer the request. `id` stands in for a call that has no id of its own.
pub fn read(request: &Value, feed: &Feed, id: &str) -> Option<Dialog> {
    let params = &request["params"];
    Some(match text(&request["method"]) {
        COMMAND => Dialog::Approval(command(params)),
        FILES => {
            let changes = feed.running(&params["itemId"]).map_or(&Value::Null, |item| &item["changes"]);
            let mut call = diffs::call(&params["itemId"], changes);
            if params["grantRoot"].is_string() {
                call["rawInput"]["grantRoot"] = params["grantRoot"].clone();
            }
            Dialog::Approval(call)
        }
        PERMISSIONS => Dialog::Approval(json!({
            "toolCallId": params["itemId"], "title": "Additional sandbox permissions", "kind": "other",
            "rawInput": {"permissions": params["permissions"], "cwd": params["cwd"], "reason": params["reason"]},
        })),
        QUESTIONS => Dialog::Question(questions(params)?),
        ELICITATION if params["_meta"]["codex_approval_kind"] == "mcp_tool_call" => {
            Dialog::Approval(mcp_tool(params, feed, id))
        }
        ELICITATION if params["mode"] == "form" || params["mode"] == "url" => {
            let names = ["mode", "message", "requestedSchema", "url", "elicitationId"];
            Dialog::Question(names.into_iter().filter_map(|name| Some((name, params.get(name)?.clone()))).collect())
        }
        _ => return None,
    })
}

fn command(params: &Value) -> Value {
    let mut call =
        items::command_call(&params["itemId"], &items::command_line(text(&params["command"])), &params["cwd"]);
    if params["additionalPermissions"].is_object() {
        call["rawInput"]["additionalPermissions"] = params["additionalPermissions"].clone();
    }
    let network = &params["networkApprovalContext"];
    if let Some(host) = network["host"].as_str() {
        let url = format!("{}://{host}", text(&network["protocol"]));
        call["title"] = format!("Network access to {url}").into();
        call["rawInput"]["url"] = url.into();
    }
    if let Some(reason) = params["reason"].as_str() {
        call["content"] = json!([text_content(reason)]);
    }
    // A rule that allows a command line says nothing of these, nor of what Codex reserves for a person.
    if network.is_object() || params["kind"].as_str().is_some_and(|kind| kind != "command") {
        call["_meta"] = json!({"longleash": {"needsPerson": true}});
    }
    call
}

/// The request doesn't name its item, so that is found by what it calls.
fn mcp_tool(params: &Value, feed: &Feed, id: &str) -> Value {
    let (server, meta) = (&params["serverName"], &params["_meta"]);
    let agrees = |stated: &Value, value: &Value| stated.is_null() || stated == value;
    let mut calls = feed.items().filter(|item| {
        item["server"] == *server
            && agrees(&meta["tool_name"], &item["tool"])
            && agrees(&meta["tool_params"], &item["arguments"])
    });
    let only = calls.next().filter(|_| calls.next().is_none()).and_then(items::call);
    only.unwrap_or_else(|| items::mcp_call(&id.into(), text(server), text(&meta["tool_name"]), &meta["tool_params"]))
}

/// A secret is asked for only in the terminal, because an answer from elsewhere would be logged.
fn questions(params: &Value) -> Option<Value> {
    let asked = params["questions"].as_array().filter(|asked| asked.iter().all(|it| it["isSecret"] != true))?;
    let (message, mut schema) = questionnaire::form(asked, "Codex");
    for (number, _) in (1..).zip(asked).filter(|(_, it)| list(&it["options"]).next().is_none()) {
        let mut pick = schema["properties"].as_object_mut()?.shift_remove(&format!("pick{number}"))?;
        schema["properties"][format!("other{number}")]["title"] = pick["title"].take();
    }
    Some(json!({"mode": "form", "message": message, "requestedSchema": schema}))
}

/// Whether a request asks for no more than to run its command or to make its edits.
pub fn asks_only_to_proceed(request: &Value) -> bool {
    let params = &request["params"];
    [COMMAND, FILES].contains(&text(&request["method"]))
        && params["kind"].as_str().is_none_or(|kind| kind == "command")
        && ["additionalPermissions", "networkApprovalContext", "grantRoot"].iter().all(|name| params[name].is_null())
}

/// The result that allows or denies an approval, for this once.
pub fn decision(request: &Value, is_allowed: bool) -> Value {
    let word = if is_allowed { "accept" } else { "decline" };
    match text(&request["method"]) {
        PERMISSIONS if is_allowed => json!({"permissions": request["params"]["permissions"], "scope": "turn"}),
        PERMISSIONS => json!({"permissions": {}, "scope": "turn"}),
        ELICITATION => json!({"action": word}),
        _ => json!({"decision": word}),
    }
}

/// The result for a question that was answered with ACP's `answer`.
pub fn filled_in(request: &Value, answer: &Value) -> Value {
    if request["method"] == ELICITATION {
        return json!({"action": answer["action"], "content": answer["content"]});
    }
    let answers = list(&request["params"]["questions"]).enumerate().filter_map(|(index, question)| {
        Some((text(&question["id"]), json!({"answers": [questionnaire::answer(&answer["content"], index)?]})))
    });
    json!({"answers": Value::from_iter(answers)})
}

/// Whether the interface's result says yes.
pub fn is_yes(result: &Value) -> bool {
    let has_any = |table: &Value| table.as_object().is_some_and(|it| it.values().any(|value| !value.is_null()));
    let decision = &result["decision"];
    text(decision).starts_with("accept")
        || decision["acceptWithExecpolicyAmendment"].is_object()
        || decision["applyNetworkPolicyAmendment"]["network_policy_amendment"]["action"] == "allow"
        || result["action"] == "accept"
        || has_any(&result["permissions"])
        || has_any(&result["answers"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_decisions_read_back_as_they_were_meant() {
        for method in [COMMAND, FILES, PERMISSIONS, ELICITATION] {
            let request = json!({"method": method, "params": {"permissions": {"network": {"enabled": true}}}});
            assert_eq!([true, false].map(|it| is_yes(&decision(&request, it))), [true, false], "{method}");
        }
        let blocked = json!({"applyNetworkPolicyAmendment": {"network_policy_amendment": {"action": "deny"}}});
        assert!(!is_yes(&json!({"decision": blocked})) && !is_yes(&json!({"decision": "cancel"})));
    }

    #[test]
    fn questions_become_a_form_unless_one_is_secret() {
        let asked =
            json!([{"id": "a", "question": "Which?", "options": [{"label": "x"}]}, {"id": "b", "question": "Why?"}]);
        let mut request = json!({"method": QUESTIONS, "params": {"questions": asked}});
        let fields = questions(&request["params"]).unwrap()["requestedSchema"]["properties"].take();
        assert_eq!((&fields["pick2"], &fields["other2"]["title"]), (&Value::Null, &json!("Why?")));
        assert_eq!(
            filled_in(&request, &json!({"action": "accept", "content": {"pick1": "x", "other2": "So"}})),
            json!({"answers": {"a": {"answers": ["x"]}, "b": {"answers": ["So"]}}})
        );
        request["params"]["questions"][1]["isSecret"] = true.into();
        assert!(questions(&request["params"]).is_none());
    }
}
