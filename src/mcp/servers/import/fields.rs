//! Taking fields out of an entry, so that the unused ones can be reported. An error never quotes a value.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::base::phrase::{Phrase, phrase};

pub struct Fields(pub Map<String, Value>);

impl Fields {
    /// Takes the first of `names`, the alternative names of one setting, that is not blank.
    pub fn take(&mut self, names: &[&str]) -> Option<Value> {
        names.iter().find_map(|name| self.0.shift_remove(*name).filter(|value| !is_blank(value)))
    }

    pub fn text(&mut self, names: &[&str]) -> Result<Option<String>, Phrase> {
        self.take(names).map(|value| scalar(&value).ok_or_else(|| wrong(names, phrase!(a_text, "text")))).transpose()
    }

    pub fn list(&mut self, names: &[&str]) -> Result<Vec<String>, Phrase> {
        let Some(value) = self.take(names) else { return Ok(Vec::new()) };
        let texts = value.as_array().and_then(|items| items.iter().map(scalar).collect());
        texts.ok_or_else(|| wrong(names, phrase!(a_list_of_texts, "a list of texts")))
    }

    pub fn map(&mut self, names: &[&str]) -> Result<BTreeMap<String, String>, Phrase> {
        let Some(value) = self.take(names) else { return Ok(BTreeMap::new()) };
        let pair = |(name, value): (&String, _)| Some((name.clone(), scalar(value)?));
        let pairs = value.as_object().and_then(|all| all.iter().filter(|(_, it)| !it.is_null()).map(pair).collect());
        pairs.ok_or_else(|| wrong(names, phrase!(a_table_of_texts, "a table of names and texts")))
    }

    /// The names of the remaining fields that are not blank.
    pub fn left(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, value)| !is_blank(value)).map(|(name, _)| name.as_str())
    }
}

/// Also accepts numbers and booleans, since a value such as a port is often written without quotes.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        other => other.is_null(),
    }
}

fn wrong(names: &[&str], expected: Phrase) -> Phrase {
    phrase!(
        import_wrong_type,
        "Its `{setting}` is not {expected}. Correct that in the file.",
        setting = names[0],
        expected
    )
}
