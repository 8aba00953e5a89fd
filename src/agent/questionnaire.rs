//! Multiple-choice questions in the shape that Claude Code and Qwen Code share, as an ACP form.
//!
//! Each question has a `question`, a `header`, `options` with a `label` and a `description`, and maybe `multiSelect`.

use serde_json::{Map, Value, json};

use crate::rpc::wire::without_nulls;

/// Returns the form's `message` and `requestedSchema`. `asker` is the agent's name.
pub fn form(questions: &[Value], asker: &str) -> (Value, Value) {
    let mut fields = Map::new();
    for (number, asked) in (1..).zip(questions) {
        let options = asked["options"].as_array().into_iter().flatten();
        let options: Vec<_> = options
            .map(|it| json!({"const": it["label"], "title": it["label"], "description": it["description"]}))
            .collect();
        let mut field = match asked["multiSelect"] == true {
            true => json!({"type": "array", "items": {"anyOf": options}}),
            false => json!({"type": "string", "oneOf": options}),
        };
        field["title"] = asked[if questions.len() == 1 { "header" } else { "question" }].clone();
        fields.extend([
            (format!("pick{number}"), field),
            (format!("other{number}"), json!({"type": "string", "title": "Other"})),
        ]);
    }
    let message = match questions {
        [only] => only["question"].clone(),
        _ => format!("{asker} has some questions.").into(),
    };
    (message, without_nulls(json!({"type": "object", "properties": fields})))
}

/// What was picked and typed for the question at `index`, as one text. `content` holds the form's values.
pub fn answer(content: &Value, index: usize) -> Option<String> {
    let [picked, typed] = ["pick", "other"].map(|field| &content[format!("{field}{}", index + 1)]);
    let said = picked.as_array().into_iter().flatten().chain([picked, typed]).filter_map(Value::as_str);
    let said: Vec<_> = said.filter(|text| !text.trim().is_empty()).collect();
    (!said.is_empty()).then(|| said.join(", "))
}
