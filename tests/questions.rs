//! An agent's questions, in the same inbox.

use serde_json::{Value, json};

use crate::testkit::*;

fn ask() -> Value {
    let properties = json!({
        "db": {"type": "string", "oneOf": [{"const": "pg", "title": "Postgres"}, {"const": "lite", "title": "SQLite"}]},
        "extras": {"type": "array", "items": {"enum": ["a", "b"]}, "maxItems": 1},
        "port": {"type": "integer", "minimum": 1, "default": 5432},
        "note": {"type": "string"},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["db"]});
    json!(["call", "elicitation/create", {"mode": "form", "message": "Which?\u{1b}[2J", "requestedSchema": schema}])
}

#[test]
fn a_form_takes_only_values_that_fit_and_they_are_not_logged() {
    let computer = Computer::with_agent("", "[policy]\nother = 'allow'");
    let session = computer.session();
    let turn = session.prompt(json!([ask()]));
    let question = computer.next_approval();
    assert_eq!(question["kind"], "question");
    for wrong in [
        json!({}),
        json!({"db": "x"}),
        json!({"db": "pg", "port": 1.5}),
        json!({"db": "pg", "extras": ["a", "b"]}),
        json!({"db": "pg", "x": 1}),
    ] {
        assert_eq!(computer.reply(&question, json!({"decision": "allow", "content": wrong})), 422, "{wrong}");
    }
    assert_has(&computer.output(&["approvals"]), "Which?<U+001B>[2J\n│ db  (one of, required)\n│   1  Postgres");
    computer.output(&["answer", text(&question["id"]), "2", "extras=b", "note=비밀 = 1"]);
    session.ended(&turn);

    let content = json!({"db": "lite", "extras": ["b"], "port": 5432, "note": "비밀 = 1"});
    assert_eq!(computer.pids("answered"), [json!({"action": "accept", "content": content})]);
    assert!(!computer.api().get(&session.path("/trace")).to_string().contains("비밀"));
    assert!(!json!(session.events()).to_string().contains("비밀"));
    assert_eq!(computer.received("initialize")[0]["clientCapabilities"]["elicitation"], json!({"form": {}}));
}

#[test]
fn a_number_reaches_the_agent_with_all_its_digits() {
    let computer = Computer::with_agent("", "");
    let properties = json!({"amount": {"type": "integer"}, "rate": {"type": "number", "minimum": 0.25}});
    let form = json!({"mode": "form", "message": "How much?", "requestedSchema": {"properties": properties}});
    let session = computer.session();
    let turn = session.prompt(json!([["call", "elicitation/create", form], ["call", "elicitation/create", form]]));
    let question = computer.next_approval();
    for wrong in ["amount=25000000000000000001.5", "amount=15e-1", "rate=0.2"] {
        assert_has(&computer.complaint(&["answer", text(&question["id"]), wrong]), "needs a");
    }
    computer.output(&["answer", text(&question["id"]), "amount=-25000000000000000001", "rate=0.5"]);
    let content: Value = r#"{"amount": 25000000000000000003}"#.parse().unwrap();
    assert_eq!(computer.reply(&computer.next_approval(), json!({"decision": "allow", "content": content})), 200);
    session.ended(&turn);
    let answers = Vec::from_iter(computer.pids("answered").iter().map(|answer| answer["content"].to_string()));
    assert_eq!(answers, [r#"{"amount":-25000000000000000001,"rate":0.5}"#, r#"{"amount":25000000000000000003}"#]);
}

#[test]
fn a_question_can_be_declined_dismissed_or_cut_and_a_link_is_refused() {
    let computer = Computer::with_agent("", "");
    let session = computer.session();
    let link = json!(["call", "elicitation/create", {"mode": "url", "message": "Open", "url": "https://a.example"}]);
    let turn = session.prompt(json!([link, ask(), ask(), ask()]));
    for decision in ["deny", "cancel"] {
        assert_eq!(computer.answer(&computer.next_approval(), decision), 200);
    }
    computer.next_approval();
    session.act("cancel");
    session.ended(&turn);
    let answers = computer.pids("answered");
    assert_eq!(answers[0]["code"], -32602);
    assert_eq!(answers[1..], ["decline", "cancel", "cancel"].map(|action| json!({"action": action})));
}

#[test]
fn qwen_codes_questions_are_a_form_and_its_answers_go_beside_the_outcome() {
    let computer = Computer::with_agent("", "[policy]\nother = 'allow'");
    let session = computer.session();
    let options = json!([{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}]);
    let questions = json!([
        {"question": "Which colour?", "header": "Colour", "options": options},
        {"question": "Skip this?", "header": "Skip", "options": options},
        {"question": "Which accents?", "header": "Accents", "options": options, "multiSelect": true},
    ]);
    let ask = json!(["call", "session/request_permission", {
        "toolCall": {"toolCallId": "q", "title": "Ask user 3 questions", "kind": "think", "_meta": {"qwenQuestions": questions}},
        "options": [
            {"optionId": "proceed_once", "name": "Submit", "kind": "allow_once"},
            {"optionId": "cancel", "name": "Cancel", "kind": "reject_once"},
        ],
    }]);
    let turn = session.prompt(json!([ask, ask, ask]));
    let question = computer.next_approval();
    assert_eq!([&question["kind"], &question["question"]["fields"][0]["title"]], ["question", "Which colour?"]);
    let content = json!({"pick1": "Blue", "pick3": ["Red", "Blue"], "other3": "비밀"});
    assert_eq!(computer.reply(&question, json!({"decision": "allow", "content": content})), 200);
    for decision in ["deny", "cancel"] {
        assert_eq!(computer.answer(&computer.next_approval(), decision), 200);
    }
    session.ended(&turn);

    let answers = json!({"0": "Blue", "2": "Red, Blue, 비밀"});
    assert_eq!(
        computer.pids("answered"),
        [
            json!({"outcome": {"outcome": "selected", "optionId": "proceed_once"}, "answers": answers}),
            json!({"outcome": {"outcome": "selected", "optionId": "cancel"}}),
            json!({"outcome": {"outcome": "cancelled"}}),
        ]
    );
    assert!(!computer.api().get(&session.path("/trace")).to_string().contains("비밀"));
}
