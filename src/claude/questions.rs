//! Claude Code's `AskUserQuestion` as an ACP form, and the form's values as its answers.

use serde_json::{Map, Value, json};

pub const TOOL: &str = "AskUserQuestion";

fn questions(input: &Value) -> impl Iterator<Item = (usize, &Value)> {
    (1..).zip(input["questions"].as_array().into_iter().flatten())
}

/// The `message` and the `requestedSchema`.
pub fn form(input: &Value) -> (Value, Value) {
    let is_alone = questions(input).count() == 1;
    let mut fields = Map::new();
    for (number, asked) in questions(input) {
        let options = asked["options"].as_array().into_iter().flatten();
        let options: Vec<_> = options
            .map(|it| json!({"const": it["label"], "title": it["label"], "description": it["description"]}))
            .collect();
        let mut field = match asked["multiSelect"] == true {
            true => json!({"type": "array", "items": {"anyOf": options}}),
            false => json!({"type": "string", "oneOf": options}),
        };
        field["title"] = asked[if is_alone { "header" } else { "question" }].clone();
        fields.extend([
            (format!("pick{number}"), field),
            (format!("other{number}"), json!({"type": "string", "title": "Other"})),
        ]);
    }
    let message =
        if is_alone { input["questions"][0]["question"].clone() } else { "Claude has some questions.".into() };
    (message, json!({"type": "object", "properties": fields}))
}

/// The tool's input again, with what was picked and typed under each question's text.
pub fn answered(mut input: Value, content: &Value) -> Value {
    let answer = |(number, asked): (usize, &Value)| {
        let (picked, typed) = (&content[format!("pick{number}")], &content[format!("other{number}")]);
        let said = picked.as_array().into_iter().flatten().chain([picked, typed]).filter_map(Value::as_str);
        let said: Vec<_> = said.filter(|text| !text.trim().is_empty()).collect();
        (!said.is_empty()).then_some((asked["question"].as_str()?.to_owned(), Value::from(said.join(", "))))
    };
    let answers: Map<_, _> = questions(&input).filter_map(answer).collect();
    input.as_object_mut().map(|fields| fields.insert("answers".into(), answers.into()));
    input
}
