//! Qwen Code asks its questions as a permission request, with the questions in the call's `_meta`. It reads the answers
//! from a field of its own beside the outcome, each under its question's index.

use serde_json::{Map, Value, json};

use super::commands::permission_result;
use super::questionnaire;
use crate::model::event::PermissionOption;
use crate::model::question::Question;
use crate::model::update::ToolCall;

/// What is needed to answer one such request.
pub struct QwenRequest {
    questions: usize,
    options: Vec<PermissionOption>,
}

impl QwenRequest {
    /// Returns `None` for an ordinary permission request.
    pub fn parse(call: &ToolCall, options: &[PermissionOption]) -> Option<(Self, Question)> {
        let questions = call.field("_meta")["qwenQuestions"].as_array().filter(|questions| !questions.is_empty())?;
        let (message, schema) = questionnaire::form(questions, "Qwen Code");
        let question = Question::parse(&json!({"message": message, "requestedSchema": schema})).ok()?;
        Some((Self { questions: questions.len(), options: options.into() }, question))
    }

    /// Turns the answer to a form into the answer to the request.
    pub fn response(&self, answer: &Value) -> Value {
        let option = |kind: &str| self.options.iter().find(|option| option.kind == kind).map(|it| &it.option_id);
        match (answer["action"].as_str(), option("allow_once"), option("reject_once")) {
            (Some("accept"), Some(submit), _) => {
                let answered = |index: usize| {
                    Some((index.to_string(), Value::from(questionnaire::answer(&answer["content"], index)?)))
                };
                let answers: Map<_, _> = (0..self.questions).filter_map(answered).collect();
                json!({"outcome": {"outcome": "selected", "optionId": submit}, "answers": answers})
            }
            (Some("decline"), _, Some(reject)) => permission_result(Some(reject)),
            _ => permission_result(None),
        }
    }
}
