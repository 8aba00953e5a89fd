//! `longleash answer`, and how the terminal shows an agent's question.

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::base::text::{one_line, printable};
use crate::faces::cli::output::{BOLD, DIM, Format, YELLOW};
use crate::faces::client::Client;
use crate::model::question::{Field, FieldType, Question};
use crate::session::inbox::{Reply, Ruling};

#[derive(clap::Args)]
pub struct Args {
    /// The question's id, or the start of it
    id: String,
    /// NAME=VALUE for each field; a bare VALUE is the first field's. A choice may be given by its number.
    /// NAME= leaves out an optional field that has a default.
    values: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    let approval = super::find(client, &args.id).await?;
    let question =
        approval.question.context("That is no question. Answer it with `longleash approve` or `longleash deny`.")?;
    super::send_reply(client, &approval.id, reply(&question, &args.values)?, args.format, "Answered.".into()).await
}

pub fn card(question: &Question) -> String {
    let mut lines: Vec<_> = printable(&question.message).lines().map(str::to_owned).collect();
    for field in &question.fields {
        let about: Vec<_> = field.title.iter().chain(&field.description).map(|text| one_line(text)).collect();
        let kind = match field.r#type {
            _ if field.choices.is_empty() => field.expectation(),
            FieldType::Choice => "one of".into(),
            _ => "any of".into(),
        };
        let need = if field.required { ", required" } else { "" };
        lines.push(format!("{BOLD}{}{BOLD:#} {} {DIM}({kind}{need}){DIM:#}", one_line(&field.name), about.join(": ")));
        for (number, choice) in (1..).zip(&field.choices) {
            let description = one_line(choice.description.as_deref().unwrap_or_default());
            lines.push(format!("  {number}  {} {DIM}{description}{DIM:#}", one_line(&choice.name)));
        }
    }
    let lines: String = lines.iter().map(|line| format!("{YELLOW}│{YELLOW:#} {line}\n")).collect();
    format!("{YELLOW}{BOLD}A question{BOLD:#}\n{lines}")
}

pub fn reply(question: &Question, words: &[String]) -> Result<Reply> {
    let defaults = question.fields.iter().filter(|field| !field.default.is_null());
    let mut content: Map<_, _> = defaults.map(|field| (field.name.clone(), field.default.clone())).collect();
    for word in words {
        let field_named = |name: &str| question.fields.iter().find(|field| field.name == name);
        let named = word.split_once('=').and_then(|(name, text)| Some((field_named(name)?, text)));
        let first = question.fields.first().map(|field| (field, word.as_str()));
        let (field, text) = named.or(first).context("This question has no fields.")?;
        match text.is_empty() && !field.required {
            true => content.shift_remove(&field.name),
            false => content.insert(field.name.clone(), value(field, text)),
        };
    }
    Ok(Reply { content: Some(content), ..Ruling::Allow.into() })
}

/// Converts typed text to the field's type. Invalid text is sent as it is, so that the daemon says what it expects.
fn value(field: &Field, text: &str) -> Value {
    let choice = |text: &str| {
        let named = field.choices.iter().find(|choice| choice.value == text || choice.name == text);
        let numbered = || field.choices.get(text.parse::<usize>().ok()?.checked_sub(1)?);
        Value::from(named.or_else(numbered).map_or(text, |choice| &choice.value))
    };
    match field.r#type {
        FieldType::Text => text.into(),
        FieldType::Choice => choice(text),
        FieldType::Choices if field.choices.iter().any(|it| it.value == text || it.name == text) => {
            [choice(text)].into()
        }
        FieldType::Choices => text.split(',').map(str::trim).filter(|pick| !pick.is_empty()).map(choice).collect(),
        FieldType::Number | FieldType::Integer | FieldType::Boolean => {
            serde_json::from_str(text).unwrap_or_else(|_| text.into())
        }
    }
}
