//! A form that an agent asks the user to fill in (ACP elicitation), as fields that any client can show.

mod format;
mod pattern;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Number, Value};
use utoipa::ToSchema;

use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::{Code, Refusal};
use crate::base::text::{clip, one_line};

const MAX_FIELDS: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Question {
    pub message: String,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Field {
    pub name: String,
    pub r#type: FieldType,
    #[schema(required)]
    pub title: Option<String>,
    #[schema(required)]
    pub description: Option<String>,
    pub required: bool,
    pub choices: Vec<Choice>,
    pub default: Value,
    /// The lowest allowed number, text length or count of choices. `max` is the highest.
    #[schema(required)]
    #[serde(default, deserialize_with = "bound")]
    pub min: Option<f64>,
    #[schema(required)]
    #[serde(default, deserialize_with = "bound")]
    pub max: Option<f64>,
    /// The format of a text field: `email`, `uri`, `date` or `date-time`.
    #[schema(required)]
    pub format: Option<String>,
    /// A JavaScript regular expression that a text field must match. It is the agent's, and may take for ever to run.
    #[schema(required)]
    pub pattern: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FieldType {
    Text,
    Number,
    Integer,
    Boolean,
    Choice,
    Choices,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Choice {
    pub value: String,
    pub name: String,
    #[schema(required)]
    pub description: Option<String>,
}

impl Question {
    /// Parses the parameters of an `elicitation/create` request.
    pub fn parse(params: &Value) -> Result<Self, String> {
        if !params["mode"].is_null() && params["mode"] != "form" {
            return Err(format!("the mode {} was not advertised", params["mode"]));
        }
        let schema = &params["requestedSchema"];
        let properties = schema["properties"].as_object().into_iter().flatten();
        if properties.clone().count() > MAX_FIELDS {
            return Err(format!("a form has at most {MAX_FIELDS} fields"));
        }
        let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let message = params["message"].as_str().ok_or("`message` is missing")?.into();
        let fields = properties.map(|(name, field)| Field::parse(name, field, is_required(name)));
        Ok(Self { message, fields: fields.collect::<Result<_, _>>()? })
    }

    /// Checks all but the fields' patterns.
    pub fn check(&self, content: &Map<String, Value>) -> Result<(), Refusal> {
        self.check_by(content, |_, _| true)
    }

    /// This can block for a while.
    pub fn check_with_patterns(&self, content: &Map<String, Value>) -> Result<(), Refusal> {
        self.check_by(content, pattern::allows)
    }

    /// The refusal's `values` give each wrong field's name, with `pattern` or `value` for what is wrong with it. The app
    /// words it from those.
    fn check_by(&self, content: &Map<String, Value>, allows: fn(&str, &str) -> bool) -> Result<(), Refusal> {
        if let Some(unknown) = content.keys().find(|name| self.fields.iter().all(|field| field.name != **name)) {
            return Err(Code::Invalid.because(phrase!(
                no_such_field,
                "The question has no field {unknown:?}.",
                unknown
            )));
        }
        let fault = |field: &Field| match (content.get(&field.name), &field.pattern) {
            (None, _) => field.required.then_some("value"),
            (Some(value), _) if !field.accepts(value) => Some("value"),
            (Some(Value::String(text)), Some(pattern)) if !allows(pattern, text) => Some("pattern"),
            _ => None,
        };
        let wrong: Vec<_> = self.fields.iter().filter_map(|field| Some((field, fault(field)?))).collect();
        let needs = wrong.iter().map(|(field, _)| format!("{:?} needs {}.", field.name, field.expectation()));
        let refusal = Code::Invalid.because(Phrase::verbatim(needs.collect::<Vec<_>>().join(" ")));
        match wrong.is_empty() {
            true => Ok(()),
            false => Err(wrong.iter().fold(refusal, |refusal, (field, fault)| refusal.with(&field.name, fault))),
        }
    }
}

impl Field {
    fn parse(name: &str, schema: &Value, required: bool) -> Result<Self, String> {
        let text = |key: &str| schema[key].as_str().map(str::to_owned);
        let choices = choices(if schema["type"] == "array" { &schema["items"] } else { schema });
        let (r#type, bounds) = match schema["type"].as_str() {
            Some("array") if !choices.is_empty() => (FieldType::Choices, ["minItems", "maxItems"]),
            Some("string") | None if !choices.is_empty() => (FieldType::Choice, ["", ""]),
            Some("string") => (FieldType::Text, ["minLength", "maxLength"]),
            Some("number" | "integer") if !schema["enum"].is_null() => {
                return Err(format!("the choices of {name:?} are no texts"));
            }
            Some("number") => (FieldType::Number, ["minimum", "maximum"]),
            Some("integer") => (FieldType::Integer, ["minimum", "maximum"]),
            Some("boolean") => (FieldType::Boolean, ["", ""]),
            _ => return Err(format!("the field {name:?} is no text, number, boolean or choice")),
        };
        let [min, max] = bounds.map(|key| schema[key].as_f64());
        let (title, description, format, default) = (text("title"), text("description"), text("format"), Value::Null);
        let pattern = text("pattern").filter(|_| r#type == FieldType::Text);
        let field = Self {
            name: name.into(),
            r#type,
            title,
            description,
            required,
            choices,
            default,
            min,
            max,
            format,
            pattern,
        };
        Ok(if field.accepts(&schema["default"]) { Self { default: schema["default"].clone(), ..field } } else { field })
    }

    fn accepts(&self, value: &Value) -> bool {
        let is_offered = |value: &Value| self.choices.iter().any(|choice| *value == choice.value);
        let has_repeats = |picks: &[Value]| {
            picks.len() > self.choices.len() || picks.iter().enumerate().any(|(at, pick)| picks[..at].contains(pick))
        };
        let measure = match (self.r#type, value) {
            (FieldType::Boolean, _) => return value.is_boolean(),
            (FieldType::Choice, _) => return is_offered(value),
            (FieldType::Text, Value::String(text)) if format::allows(self.format.as_deref(), text) => {
                Some(text.chars().count() as f64)
            }
            (FieldType::Choices, Value::Array(picks)) if picks.iter().all(is_offered) && !has_repeats(picks) => {
                Some(picks.len() as f64)
            }
            (FieldType::Number, _) => value.as_f64(),
            (FieldType::Integer, Value::Number(number)) if is_integer(number) => number.as_f64(),
            _ => None,
        };
        measure.is_some_and(|it| self.min.is_none_or(|min| it >= min) && self.max.is_none_or(|max| it <= max))
    }

    pub fn expectation(&self) -> String {
        let values = || self.choices.iter().map(|choice| choice.value.as_str()).collect::<Vec<_>>().join(", ");
        let (what, unit) = match self.r#type {
            FieldType::Text => (format::description(self.format.as_deref()).into(), " characters"),
            FieldType::Number => ("a number".into(), ""),
            FieldType::Integer => ("a whole number".into(), ""),
            FieldType::Boolean => ("true or false".into(), ""),
            FieldType::Choice => (format!("one of: {}", values()), ""),
            FieldType::Choices => (format!("any of: {}", values()), " of them"),
        };
        let bounds = [("at least", self.min), ("at most", self.max)].into_iter();
        let pattern = self.pattern.as_ref().map(|pattern| format!(" that matches /{}/", one_line(&clip(pattern, 200))));
        what + &pattern.unwrap_or_default()
            + &bounds.filter_map(|(side, bound)| Some(format!(", {side} {}{unit}", bound?))).collect::<String>()
    }
}

/// Reads `min` or `max`. Inside a tagged enum serde buffers a fraction as its digits, which only `Number` can read.
fn bound<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    Ok(Option::<Number>::deserialize(from)?.and_then(|bound| bound.as_f64()))
}

/// Checks the digits themselves, because an `f64` would round away the fraction of a large number.
fn is_integer(number: &Number) -> bool {
    let (digits, exponent) = number.as_str().split_once(['e', 'E']).unwrap_or((number.as_str(), "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let point = whole.len().saturating_add_signed(exponent.parse().unwrap_or(isize::MIN));
    whole.chars().chain(fraction.chars()).skip(point).all(|digit| matches!(digit, '0' | '-'))
}

fn choices(schema: &Value) -> Vec<Choice> {
    let items = |key: &str| schema[key].as_array().into_iter().flatten();
    let plain = items("enum").enumerate().map(|(at, value)| (value, &schema["enumNames"][at], &Value::Null));
    let titled = items("oneOf").chain(items("anyOf")).map(|it| (&it["const"], &it["title"], &it["description"]));
    let choice = |(value, name, description): (&Value, &Value, &Value)| {
        let (value, description) = (value.as_str()?, description.as_str().map(Into::into));
        Some(Choice { value: value.into(), name: name.as_str().unwrap_or(value).into(), description })
    };
    plain.chain(titled).filter_map(choice).collect()
}
