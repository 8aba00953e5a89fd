//! What the daemon says to users: an English message, with the code and the values that let a client translate it.
//!
//! Write each message with `phrase!`, and give its code a Korean sentence in `web/src/ui/i18n/ko/daemon.json`:
//!
//! ```text
//! Code::NotFound.because(phrase!(no_such_session, "There is no session {id:?}.", id))
//! phrase!(cant_read, "Can't read {path}: {error}.", path = file.display(), error)
//! ```
//!
//! A value is a name, a number, what another program said, or another phrase. It is never English of our own, as that
//! couldn't be translated. `web/tests/unit/phrases.spec.ts` fails on a code that has no Korean.

mod korean;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::{Add, Deref};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const PARTS: &str = "parts";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Phrase {
    /// In English.
    message: String,
    /// Missing if the message only quotes another program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wording: Option<Box<Wording>>,
}

/// What a client needs to say a message in another language.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Wording {
    /// Names the sentence. A later release may add codes or drop them, so show the English for one that you don't know.
    code: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    values: BTreeMap<String, WordingValue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum WordingValue {
    Text(String),
    #[schema(no_recursion)]
    Nested(Wording),
    /// Parts that follow one another, with nothing between them.
    #[schema(no_recursion)]
    Parts(Vec<WordingValue>),
}

/// Makes a `Phrase` from a code, a format string and its named values.
macro_rules! phrase {
    ($code:ident, $english:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        let values = [$((stringify!($name), $crate::base::phrase::phrase!(@value $name $($value)?))),*];
        let [$((_, $name)),*] = &values;
        // Through `concat!`, the string can't capture a variable, so it has no value that a translation would lack.
        let message = format!(concat!($english) $(, $name = $name)*);
        $crate::base::phrase::Phrase::new(stringify!($code), message, values)
    }};
    (@value $name:ident) => { $crate::base::phrase::phrase!(@value $name $name) };
    (@value $name:ident $value:expr) => { $crate::base::phrase::ToPhrase::to_phrase(&$value) };
}
pub(crate) use phrase;

impl Phrase {
    /// Use `phrase!` instead wherever the code is known in advance, as the test of the translations looks for that.
    pub fn new<const N: usize>(code: &str, message: String, values: [(&str, Phrase); N]) -> Self {
        let values = values.into_iter().map(|(name, value)| (name.to_owned(), value.into_value())).collect();
        Self { message, wording: Some(Box::new(Wording { code: code.into(), values })) }
    }

    /// Text that is not translated: what another program said, or what only a program reads.
    pub fn verbatim(text: impl Into<String>) -> Self {
        Self { message: text.into(), wording: None }
    }

    /// The message of a library's or the system's error, which is not translated.
    pub fn of(error: impl Display) -> Self {
        Self::verbatim(error.to_string())
    }

    /// Joins phrases with a separator that suits every language, such as a line break.
    pub fn join(phrases: impl IntoIterator<Item = Phrase>, separator: &str) -> Self {
        let mut parts: Vec<_> = phrases.into_iter().flat_map(|it| [Self::verbatim(separator), it]).skip(1).collect();
        parts.retain(|part| !part.is_empty());
        if parts.len() <= 1 {
            return parts.pop().unwrap_or_default();
        }
        let message = parts.iter().map(|part| &part[..]).collect();
        Self { message, wording: Some(Wording::of_parts(parts.into_iter().map(Self::into_value).collect())) }
    }

    /// The inverse of `+`: what follows `opening` in this phrase.
    pub fn strip_opening(&self, opening: &Phrase) -> Option<Self> {
        let message = self.message.strip_prefix(&opening.message)?.into();
        let WordingValue::Parts(parts) = self.wording.as_ref()?.values.get(PARTS)? else { return None };
        Some(Self { message, wording: Some(Wording::of_parts(parts.get(1..)?.into())) })
    }

    /// For the types of the API that have several messages, and so keep each one's wording in a field beside it.
    pub fn from_parts(message: &str, wording: &Option<Wording>) -> Self {
        Self { message: message.into(), wording: wording.clone().map(Box::new) }
    }

    pub fn wording(&self) -> Option<Wording> {
        self.wording.as_deref().cloned()
    }

    /// For use inside another sentence. A translation keeps its own full stop.
    pub fn without_full_stop(&self) -> Self {
        Self { message: self.message.trim_end_matches('.').into(), wording: self.wording.clone() }
    }

    /// Changes the message and each of its values alike, so that what is masked in one can't be read in the other.
    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        let wording = self.wording.as_ref().map(|wording| Box::new(wording.map(&change)));
        Self { message: change(&self.message), wording }
    }

    fn into_value(self) -> WordingValue {
        self.wording.map_or(WordingValue::Text(self.message), |wording| WordingValue::Nested(*wording))
    }
}

impl Wording {
    fn of_parts(parts: Vec<WordingValue>) -> Box<Self> {
        Box::new(Self { code: "joined".into(), values: [(PARTS.into(), WordingValue::Parts(parts))].into() })
    }

    fn map(&self, change: &impl Fn(&str) -> String) -> Self {
        let values = self.values.iter().map(|(name, value)| (name.clone(), value.map(change))).collect();
        Self { code: self.code.clone(), values }
    }
}

impl WordingValue {
    fn map(&self, change: &impl Fn(&str) -> String) -> Self {
        match self {
            Self::Text(text) => Self::Text(change(text)),
            Self::Nested(wording) => Self::Nested(wording.map(change)),
            Self::Parts(parts) => Self::Parts(parts.iter().map(|part| part.map(change)).collect()),
        }
    }
}

impl<T: ToPhrase> Add<T> for Phrase {
    type Output = Self;

    fn add(self, next: T) -> Self {
        Self::join([self, next.to_phrase()], "")
    }
}

impl Deref for Phrase {
    type Target = str;

    fn deref(&self) -> &str {
        &self.message
    }
}

impl Display for Phrase {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.message, out)
    }
}

/// As for a string, so that `{name:?}` quotes a value.
impl fmt::Debug for Phrase {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.message, out)
    }
}

impl std::error::Error for Phrase {}

impl From<Phrase> for String {
    fn from(phrase: Phrase) -> Self {
        phrase.message
    }
}

/// What can be a value of a phrase.
pub trait ToPhrase {
    fn to_phrase(&self) -> Phrase;
}

impl ToPhrase for Phrase {
    fn to_phrase(&self) -> Phrase {
        self.clone()
    }
}

impl<T: ToPhrase + ?Sized> ToPhrase for &T {
    fn to_phrase(&self) -> Phrase {
        T::to_phrase(self)
    }
}

/// The error and its causes, as `{:#}` writes them.
impl ToPhrase for anyhow::Error {
    fn to_phrase(&self) -> Phrase {
        // A context is hidden from `chain`, which shows only its text. The outermost one can be had by itself.
        let context = self.downcast_ref::<Phrase>();
        let links = self.chain().map(|link| {
            let text = link.to_string();
            let known = link.downcast_ref::<Phrase>().or(context.filter(|context| context.message == text)).cloned();
            known.or_else(|| crate::base::refusal::phrase_of(link)).unwrap_or_else(|| Phrase::verbatim(text))
        });
        Phrase::join(links, ": ")
    }
}

/// The value is in RFC 3339, which a client can show in its own time zone.
impl ToPhrase for jiff::Timestamp {
    fn to_phrase(&self) -> Phrase {
        let message = self.strftime("%Y-%m-%d %H:%M UTC").to_string();
        Phrase::new("moment", message, [("at", Phrase::of(self))])
    }
}

macro_rules! verbatim_values {
    ($($kind:ty),*) => {$(
        impl ToPhrase for $kind {
            fn to_phrase(&self) -> Phrase {
                Phrase::verbatim(self.to_string())
            }
        }
    )*};
}
verbatim_values!(str, String, Cow<'_, str>, std::path::Display<'_>, std::io::Error, serde_json::Error);
verbatim_values!(serde_json::Value, u8, u16, u32, u64, usize, i32, i64);

#[cfg(test)]
mod tests {
    use anyhow::Context;
    use serde_json::json;

    use super::*;

    fn cant_read(cause: impl ToPhrase) -> Phrase {
        phrase!(cant_read, "Can't read {path:?}: {cause}.", path = "a\"b", cause)
    }

    #[test]
    fn a_phrase_keeps_its_wording_inside_another_and_inside_an_error() {
        let failed: Result<(), _> = Err(phrase!(too_large, "it is over {most} MiB", most = 5_usize));
        let error = failed.context("stat").context(phrase!(unopened, "it can't be opened")).unwrap_err();
        let phrase = cant_read(&error);

        assert_eq!(&*phrase, format!("Can't read \"a\\\"b\": {error:#}."));
        let parts = json!([{"code": "unopened"}, ": ", "stat", ": ", {"code": "too_large", "values": {"most": "5"}}]);
        let cause = json!({"code": "joined", "values": {"parts": parts}});
        let wording = json!({"code": "cant_read", "values": {"path": "a\"b", "cause": cause}});
        assert_eq!(json!(phrase)["wording"], wording);
        assert_eq!(serde_json::from_value::<Phrase>(json!(phrase)).unwrap(), phrase);
    }

    #[test]
    fn korean_fills_in_each_value_once_and_gives_way_to_english_for_an_unknown_code() {
        let known = phrase!(pass_variable_on, "{name} {variable}", name = "{variable}", variable = "KEY") + "!";
        assert_eq!(known.in_korean(), "환경 변수를 넘기려면 `{variable} = { env = \"KEY\" }`라고 적으세요.!");
        assert_eq!((known + cant_read("why")).in_korean(), "{variable} KEY!Can't read \"a\\\"b\": why.");
    }

    #[test]
    fn masking_reaches_every_value() {
        let masked = cant_read(Phrase::join([cant_read("the key hunter2"), cant_read("no")], " "))
            .map(|text| text.replace("hunter2", "[secret]"));
        let sent = json!(masked).to_string();
        assert_eq!((sent.matches("hunter2").count(), sent.matches("[secret]").count()), (0, 2));
    }
}
