//! Keeping an agent's secrets out of what we quote of it.

use std::borrow::Cow;
use std::collections::HashSet;

const MASKED: &str = "[secret]";
/// Quotes are cut short, so any piece of a secret of this length is masked too.
const PIECE: usize = 12;
/// A shorter value would be found all over.
const SHORTEST: usize = 4;

#[derive(Clone, Default)]
pub struct Mask {
    /// As they are, and as JSON spells them.
    values: Vec<String>,
    pieces: HashSet<Vec<u8>>,
    /// These may as well be a path or a name, so only a quote loses them, and the agent's work does not.
    doubtful: Vec<String>,
}

impl Mask {
    pub fn add(&mut self, secret: &str) {
        let json = serde_json::Value::from(secret).to_string();
        for value in [secret, &json[1..json.len() - 1]].into_iter().filter(|value| value.len() >= SHORTEST) {
            self.values.push(value.to_owned());
            self.pieces.extend(value.as_bytes().windows(PIECE).map(Vec::from));
        }
    }

    pub fn add_doubtful(&mut self, value: &str) {
        self.doubtful.extend((value.len() >= 2 * SHORTEST).then(|| value.to_owned()));
    }

    pub fn text(&self, text: &str) -> String {
        let text =
            self.values.iter().chain(&self.doubtful).fold(text.to_owned(), |text, value| text.replace(value, MASKED));
        let (mut shown, mut hidden_until) = (String::new(), 0);
        for (at, c) in text.char_indices() {
            if text.as_bytes().get(at..at + PIECE).is_some_and(|piece| self.pieces.contains(piece)) {
                shown.extend((at >= hidden_until).then_some(MASKED));
                hidden_until = at + PIECE;
            }
            shown.extend((at >= hidden_until).then_some(c));
        }
        shown
    }

    /// None if it holds no secret.
    pub fn value(&self, value: &serde_json::Value) -> Option<serde_json::Value> {
        match self.json(&(!self.values.is_empty()).then(|| value.to_string())?) {
            Cow::Owned(masked) => serde_json::from_str(&masked).ok(),
            Cow::Borrowed(_) => None,
        }
    }

    /// Whole values only, and only those too long to be a part of the JSON around them.
    pub fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        let values = self.values.iter().filter(|value| value.len() >= PIECE && json.contains(*value));
        let masked = values.fold(Cow::Borrowed(json), |json, value| json.replace(value, MASKED).into());
        match masked {
            Cow::Owned(masked) if serde_json::from_str::<serde::de::IgnoredAny>(&masked).is_ok() => masked.into(),
            _ => json.into(),
        }
    }
}

/// By how the keys of well-known providers begin.
pub fn looks_like_a_key(text: &str) -> bool {
    text.len() >= PIECE && ["sk-", "AIza", "ghp_", "github_pat_", "xai-", "gsk_"].iter().any(|it| text.starts_with(it))
}

/// Whether a variable's name says that it holds a key.
pub fn names_a_key(name: &str) -> bool {
    ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.to_uppercase().ends_with(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_whole_or_cut() {
        let mut mask = Mask::default();
        ["sk-0123456789abcdefghij", "pa\"ss"].into_iter().for_each(|secret| mask.add(secret));
        assert_eq!(mask.text("56789abcdefghij, 키 sk-0123456789ab… pa\\\"ss"), "[secret], 키 [secret]… [secret]");
        assert_eq!(mask.json(r#"{"a":"=sk-0123456789abcdefghij"}"#), r#"{"a":"=[secret]"}"#);
    }
}
