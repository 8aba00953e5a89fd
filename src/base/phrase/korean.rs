//! Says a phrase in Korean where no app can: in a notification, or on the page that ends a sign-in.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Phrase, Wording, WordingValue};

/// The app's own file, so that each sentence is translated once.
static SENTENCES: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../web/src/ui/i18n/ko/daemon.json")).expect("the app's build has read it")
});

impl Phrase {
    /// The English message, if any part of it has no translation.
    pub fn in_korean(&self) -> String {
        self.wording.as_ref().and_then(|wording| wording.in_korean()).unwrap_or_else(|| self.message.clone())
    }
}

impl Wording {
    fn in_korean(&self) -> Option<String> {
        let mut pieces = SENTENCES.get(&self.code)?.split('{');
        let mut sentence = pieces.next()?.to_owned();
        for piece in pieces {
            match piece.split_once('}').and_then(|(name, rest)| Some((self.values.get(name)?, rest))) {
                Some((value, rest)) => sentence.extend([&value.in_korean()?, rest]),
                None => sentence.extend(["{", piece]),
            }
        }
        Some(sentence)
    }
}

impl WordingValue {
    fn in_korean(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Nested(wording) => wording.in_korean(),
            Self::Parts(parts) => parts.iter().map(Self::in_korean).collect(),
        }
    }
}
