//! Claude Code's `AskUserQuestion` as an ACP form, and the form's values as its answers.

use serde_json::{Map, Value};

use crate::agent::questionnaire;

pub const TOOL: &str = "AskUserQuestion";

fn questions(input: &Value) -> &[Value] {
    input["questions"].as_array().map_or(&[], Vec::as_slice)
}

/// Returns the form's `message` and `requestedSchema`.
pub fn form(input: &Value) -> (Value, Value) {
    questionnaire::form(questions(input), "Claude")
}

/// Adds `answers` to the tool's input: what was picked and typed, keyed by each question's text.
pub fn answered(mut input: Value, content: &Value) -> Value {
    let answer = |(index, asked): (usize, &Value)| {
        Some((asked["question"].as_str()?.to_owned(), Value::from(questionnaire::answer(content, index)?)))
    };
    let answers: Map<_, _> = questions(&input).iter().enumerate().filter_map(answer).collect();
    input.as_object_mut().map(|fields| fields.insert("answers".into(), answers.into()));
    input
}
