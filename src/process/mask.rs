//! Replaces secrets in a program's output with a placeholder. Quotes in error messages and the trace are masked
//! strictly. An agent's work, such as its answers and diffs, loses only long secrets.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::phrase::Phrase;
use crate::base::text::json_spelling;

pub const MASKED: &str = "[secret]";
/// A quote may be truncated in the middle of a secret, so any piece of a secret of this length is masked too.
const PIECE_BYTES: usize = 12;
/// A shorter value would match ordinary text too often.
const MIN_SECRET_BYTES: usize = 4;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "MaskedValues", into = "MaskedValues")]
pub struct Mask {
    /// The secrets, both plain and JSON-escaped. The longest comes first, as it may contain another.
    values: Vec<String>,
    pieces: HashSet<Vec<u8>>,
    /// The secrets that are masked in an agent's work. A shorter one could be an ordinary word of a command or a diff.
    long: Vec<LongSecret>,
    /// The revealing starts and ends of `long`, both plain and JSON-escaped. JSON that contains none needs no masking.
    revealing_parts: Vec<String>,
    /// Values that may be only a path or a name. They are masked in quotes, but not in the agent's work.
    doubtful: Vec<String>,
}

/// The form in which a mask is handed to a host.
#[derive(Serialize, Deserialize)]
struct MaskedValues {
    secrets: Vec<String>,
    doubtful: Vec<String>,
}

impl From<Mask> for MaskedValues {
    fn from(mask: Mask) -> Self {
        Self { secrets: mask.values, doubtful: mask.doubtful }
    }
}

impl From<MaskedValues> for Mask {
    fn from(MaskedValues { secrets, doubtful }: MaskedValues) -> Self {
        let mut mask = Self { doubtful, ..Self::default() };
        secrets.iter().for_each(|secret| mask.add_whole(secret));
        mask
    }
}

#[derive(Clone)]
struct LongSecret {
    value: String,
    /// The length from which a prefix or a suffix of the secret counts as revealing it.
    revealing: usize,
}

impl LongSecret {
    fn new(value: &str) -> Self {
        // A variable such as `SSH_KEY` may name a file, and the paths that begin as that one does must stay readable.
        let is_path = value.starts_with('/') && Path::new(value).exists();
        let revealing =
            if is_path { value.len() } else { value.ceil_char_boundary(PIECE_BYTES.max(value.len() / 2 + 1)) };
        Self { value: value.to_owned(), revealing }
    }

    fn revealing_start(&self) -> &str {
        &self.value[..self.revealing]
    }

    fn revealing_end(&self) -> &str {
        &self.value[self.value.floor_char_boundary(self.value.len() - self.revealing)..]
    }

    /// Masks each suffix of this secret in `text` that is long enough to reveal it.
    fn without_ends(&self, mut text: String) -> String {
        let mut from = 0;
        while let Some(found) = text[from..].find(self.revealing_end()) {
            let end = from + found + self.revealing_end().len();
            let start = end - common_bytes(text[from..end].chars().rev(), self.value.chars().rev());
            text.replace_range(start..end, MASKED);
            from = start + MASKED.len();
        }
        text
    }

    /// The ranges of `text` that hold this secret, or a prefix that is long enough to reveal it.
    fn runs_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        occurrences(text, self.revealing_start())
            .map(move |Range { start, .. }| start..start + common_bytes(text[start..].chars(), self.value.chars()))
    }
}

/// The length in bytes of the common prefix of two texts.
fn common_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(one, _)| one.len_utf8()).sum()
}

impl Mask {
    pub fn add(&mut self, secret: &str) {
        self.add_whole(secret);
        // A terminal changes line ends and a read tool numbers the lines, so each line of a private key is a secret too.
        // A variable or a JSON file spells the breaks as `\n`. The BEGIN and END lines are the same in every key.
        let unescaped = secret.replace("\\n", "\n");
        let lines =
            unescaped.lines().map(str::trim).filter(|line| line.len() >= PIECE_BYTES && !line.contains("-----"));
        lines.for_each(|line| self.add_whole(line));
    }

    /// Adds the values of the variables that hold a key, going by their name or their look.
    pub fn add_keys_in(&mut self, variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) {
        for (name, value) in variables {
            let (name, value) = (name.as_ref().to_string_lossy(), value.as_ref().to_string_lossy());
            if value.len() >= 16 && names_a_key(&name) || looks_like_a_key(&value) {
                self.add(&value);
            }
        }
    }

    /// Adds the keys that are written in a shell line: `API_KEY=…`, `--token …`, `Bearer …` and a URL's password.
    pub fn add_keys_in_line(&mut self, line: &str) {
        let words = shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(Into::into).collect());
        let mut previous = "";
        for word in &words {
            let (name, value) = word.split_once('=').unwrap_or((previous, word));
            let is_named = names_a_key(name) && (word.contains('=') || name.starts_with('-'));
            let bearer = word.split_once("Bearer ").map(|(_, token)| token);
            let login = word.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
            let password = login.and_then(|(login, _)| Some(login.split_once(':')?.1));
            let known = word.split(|c: char| c.is_whitespace() || "=:@;".contains(c)).filter(|it| looks_like_a_key(it));
            let keys = is_named.then_some(value).into_iter().chain(bearer).chain(password).chain(known);
            keys.filter(|key| !key.starts_with('$')).for_each(|key| self.add(key));
            previous = word;
        }
    }

    fn add_whole(&mut self, secret: &str) {
        for value in [secret, json_spelling(secret).as_str()] {
            if value.len() < MIN_SECRET_BYTES || self.values.iter().any(|known| known == value) {
                continue;
            }
            self.values.push(value.to_owned());
            self.pieces.extend(value.as_bytes().windows(PIECE_BYTES).map(Vec::from));
            if value.len() >= PIECE_BYTES {
                let long = LongSecret::new(value);
                for part in [long.revealing_start(), long.revealing_end()] {
                    self.revealing_parts.extend([part.to_owned(), json_spelling(part)]);
                }
                self.revealing_parts.dedup();
                self.long.push(long);
            }
        }
        self.values.sort_by_key(|value| Reverse(value.len()));
    }

    pub fn add_doubtful(&mut self, value: &str) {
        self.doubtful.extend((value.len() >= 2 * MIN_SECRET_BYTES).then(|| value.to_owned()));
    }

    pub fn phrase(&self, phrase: &Phrase) -> Phrase {
        phrase.map(|text| self.text(text))
    }

    pub fn text(&self, text: &str) -> String {
        self.parts(&[text]).concat()
    }

    /// Masks a quote that came in several parts, so that a secret is found even where it spans them.
    pub fn parts(&self, parts: &[impl AsRef<str>]) -> Vec<String> {
        let whole: String = parts.iter().map(AsRef::as_ref).collect();
        let mut is_hidden = vec![false; whole.len()];
        for value in self.values.iter().chain(&self.doubtful) {
            occurrences(&whole, value).for_each(|range| is_hidden[range].fill(true));
        }
        for (at, _) in
            whole.as_bytes().windows(PIECE_BYTES).enumerate().filter(|(_, piece)| self.pieces.contains(*piece))
        {
            is_hidden[at..at + PIECE_BYTES].fill(true);
        }
        let mut rest = is_hidden.as_slice();
        let masked = |part: &str| {
            let is_hidden = rest.split_off(..part.len()).unwrap_or_default();
            let mut shown = String::new();
            for (at, c) in part.char_indices() {
                if !is_hidden[at] {
                    shown.push(c);
                } else if !shown.ends_with(MASKED) {
                    shown += MASKED;
                }
            }
            shown
        };
        parts.iter().map(AsRef::as_ref).map(masked).collect()
    }

    /// Masks the long secrets in `value`. Returns `None` if it holds none.
    pub fn value(&self, value: &Value) -> Option<Value> {
        (!self.long.is_empty() && self.is_revealed_by(&value.to_string())).then(|| self.masked(value))
    }

    /// Masks the long secrets, whole or cut short. JSON stays valid, and anything else is masked as plain text.
    pub fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        if self.long.is_empty() {
            return json.into();
        }
        // Python escapes non-ASCII, Go escapes `&`, and PHP escapes `/`. Such JSON is re-encoded for the search.
        let has_optional_escapes = json.contains("\\u") || json.contains("\\/");
        if !has_optional_escapes && !self.is_revealed_by(json) {
            return json.into();
        }
        match serde_json::from_str(json) {
            Ok(value) => self.value(&value).map_or(json.into(), |masked| masked.to_string().into()),
            Err(_) => self.without_long_secrets(json).into(),
        }
    }

    fn is_revealed_by(&self, json: &str) -> bool {
        self.revealing_parts.iter().any(|part| json.contains(part.as_str()))
    }

    fn masked(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.without_long_secrets(text).into(),
            Value::Number(number) if self.is_revealed_by(&number.to_string()) => MASKED.into(),
            Value::Array(items) => items.iter().map(|item| self.masked(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(name, field)| (self.without_long_secrets(name), self.masked(field))).collect()
            }
            other => other.clone(),
        }
    }

    fn without_long_secrets(&self, text: &str) -> String {
        self.without_ends(ChunkMask { tail: text.to_owned(), ..ChunkMask::default() }.release(self))
    }

    /// Masks the long secrets that have lost their start, as happens when only the end of an output is kept.
    pub fn without_ends(&self, text: String) -> String {
        self.long.iter().fold(text, |text, secret| secret.without_ends(text))
    }

    /// The first place from which the rest of `text` could be the start of a long secret.
    fn unfinished_from(&self, text: &str) -> Option<usize> {
        let start_of = |LongSecret { value, .. }: &LongSecret| {
            let mut starts = text.len().saturating_sub(value.len() - 1)..text.len();
            starts.find(|&at| value.as_bytes().starts_with(&text.as_bytes()[at..]))
        };
        self.long.iter().filter_map(start_of).min()
    }
}

/// Every place where `value` stands in `text`, including places that overlap.
fn occurrences<'a>(text: &'a str, value: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let find_from = move |from: usize| Some(from + text[from..].find(value)?);
    std::iter::successors(find_from(0), move |&at| find_from(text.ceil_char_boundary(at + 1)))
        .map(move |at| at..at + value.len())
}

/// Masks one text that arrives in chunks. It holds back only an end that could be the start of a secret.
#[derive(Clone, Default)]
pub struct ChunkMask {
    /// The end of the text so far, from the first position at which a secret may have begun.
    tail: String,
    /// How many bytes of `tail` have been returned already, as text or as a placeholder.
    emitted: usize,
    ends_with_mask: bool,
}

impl ChunkMask {
    /// Takes the next chunk, and returns the text that has become safe to show.
    pub fn push(&mut self, mask: &Mask, chunk: &str) -> String {
        self.tail += chunk;
        let undecided = mask.unfinished_from(&self.tail).unwrap_or(self.tail.len());
        let shown = self.emit(mask, undecided);
        self.tail.drain(..undecided);
        self.emitted -= undecided;
        shown
    }

    /// Returns the text that is held back, because the stream has ended or something else must be shown after it. More
    /// than half of a secret is masked like a whole one. If the stream continues, the rest of a secret is still found.
    pub fn release(&mut self, mask: &Mask) -> String {
        self.emit(mask, self.tail.len())
    }

    pub fn holds_text(&self) -> bool {
        self.emitted < self.tail.len()
    }

    /// Whether the next chunk can be masked without knowing the earlier ones.
    pub fn is_idle(&self) -> bool {
        self.tail.is_empty()
    }

    /// Returns the masked `tail` up to `end`, and on to the end of any secret that has begun by then.
    fn emit(&mut self, mask: &Mask, end: usize) -> String {
        let mut hidden = Vec::from_iter(mask.long.iter().flat_map(|secret| secret.runs_in(&self.tail)));
        hidden.sort_by_key(|range| range.start);
        let mut shown = String::new();
        for range in hidden {
            if range.start > end || range.end <= self.emitted {
                continue;
            }
            if range.start >= self.emitted || !self.ends_with_mask {
                shown += &self.tail[self.emitted.min(range.start)..range.start];
                shown += MASKED;
            }
            (self.emitted, self.ends_with_mask) = (range.end, true);
        }
        if end > self.emitted {
            shown += &self.tail[self.emitted..end];
            (self.emitted, self.ends_with_mask) = (end, false);
        }
        shown
    }
}

/// Whether `text` begins like an API key of a well-known provider.
pub fn looks_like_a_key(text: &str) -> bool {
    text.len() >= PIECE_BYTES
        && ["sk-", "AIza", "ghp_", "github_pat_", "xai-", "gsk_"].iter().any(|it| text.starts_with(it))
}

/// Whether a variable's name says that it holds a key.
pub fn names_a_key(name: &str) -> bool {
    ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.to_uppercase().ends_with(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "sk-0123456789abcdefghijklmnopq";

    fn mask_of(secrets: &[&str]) -> Mask {
        let mut mask = Mask::default();
        secrets.iter().for_each(|secret| mask.add(secret));
        mask
    }

    #[test]
    fn a_secret_is_masked_whole_or_cut() {
        let mask = mask_of(&["sk-0123456789abcdefghij", "pa\"ss"]);
        assert_eq!(mask.text("56789abcdefghij, 키 sk-0123456789ab… pa\\\"ss"), "[secret], 키 [secret]… [secret]");
        assert_eq!(mask.json(r#"{"a":"=sk-0123456789abcdefghij"}"#), r#"{"a":"=[secret]"}"#);
        assert_eq!(mask.parts(&["a pa", "\"", "ss b"]), ["a [secret]", "[secret]", "[secret] b"]);
    }

    #[test]
    fn a_secret_is_found_however_json_spells_it() {
        let mask = mask_of(&["012345/&6789한"]);
        assert_eq!(mask.json(r#"["012345\/\u00266789\ud55c!"]"#), r#"["[secret]!"]"#);
        assert_eq!(mask.json(r#"["\ud55c", 1.0e0]"#), r#"["\ud55c", 1.0e0]"#);
    }

    #[test]
    fn a_secret_that_is_interrupted_never_shows_more_than_its_first_half() {
        let (mask, mut chunks) = (mask_of(&[KEY]), ChunkMask::default());
        let text = format!("{KEY}!");
        let shown: String = text.chars().map(|c| chunks.push(&mask, &c.to_string()) + &chunks.release(&mask)).collect();
        assert_eq!(shown, "sk-0123456789ab[secret]!");
    }

    /// The expected result for a whole text: overlapping secrets, whole or more than half present, become one mask.
    fn masked_at_once(text: &str, secrets: &[&str]) -> String {
        let (mut shown, mut hidden_until) = (String::new(), 0);
        for (at, c) in text.char_indices() {
            let said = |secret: &&str| {
                let mut lengths = (PIECE_BYTES..=secret.len()).filter(|length| 2 * length > secret.len());
                lengths.rfind(|&length| secret.get(..length).is_some_and(|start| text[at..].starts_with(start)))
            };
            let longest = secrets.iter().filter_map(said).max();
            match (at >= hidden_until, longest) {
                (true, Some(_)) => shown += MASKED,
                (true, None) => shown.push(c),
                (false, _) => {}
            }
            hidden_until = hidden_until.max(at + longest.unwrap_or(0));
        }
        shown
    }

    #[test]
    fn where_a_text_is_cut_into_chunks_makes_no_difference() {
        // These contain one another, overlap one another, and overlap themselves.
        let secrets = [KEY, "sk-0123456789", "456789abcdef", "nopq한글-and-more", "abababababab"];
        let mask = mask_of(&secrets);
        for seed in 0..3000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut text = String::new();
            for _ in 0..random.usize(..8) {
                let secret = secrets[random.usize(..secrets.len())];
                let (start, end) = secret.split_at(secret.floor_char_boundary(random.usize(..secret.len())));
                text += [secret, start, end, " ", "글"][random.usize(..5)];
            }
            text.push('.');

            let (mut chunks, mut shown, mut read) = (ChunkMask::default(), String::new(), 0);
            while read < text.len() {
                let end = text.ceil_char_boundary(read + random.usize(..9));
                shown += &chunks.push(&mask, &text[read..end]);
                read = end;
                let held = &chunks.tail[chunks.emitted..];
                assert!(secrets.iter().any(|secret| secret.contains(held)), "seed {seed} holds back {held:?}");
            }
            assert_eq!(shown, masked_at_once(&text, &secrets), "seed {seed}: {text}");
        }
    }
}
