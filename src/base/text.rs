//! Shortening, comparing and escaping text, most of it untrusted.

use std::borrow::Cow;
use std::io::{self, Read};

use serde::Serialize;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

/// At most `most` characters, and an ellipsis if there were more.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Reads UTF-8 text and strips its byte order mark. Returns `None` if there are more than `limit` bytes.
pub fn read_at_most(source: impl Read, limit: usize) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if source.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Ok(None);
    }
    let text = String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))?;
    Ok(Some(text.trim_start_matches('\u{feff}').into()))
}

/// The first line that is not blank, clipped to fit in a list.
pub fn headline(text: &str) -> Option<String> {
    text.lines().map(str::trim).find(|line| !line.is_empty()).map(|line| clip(line, 120))
}

/// The serialized name of an enum's unit variant, as the API spells it.
pub fn word(variant: impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}

/// Lowercases text for comparison. It is also normalized to NFC, because macOS decomposes Korean syllables.
pub fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfc().flat_map(char::to_lowercase).collect() }
}

/// Escapes text as a JSON string, without the surrounding quotes.
pub fn json_spelling(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json[1..json.len() - 1].to_owned()
}

/// A short hash of `content`, in hexadecimal.
pub fn fingerprint(content: impl AsRef<[u8]>) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(content)[..12])
}

/// Quotes and joins words into a shell command line. The result is empty if a word contains a NUL.
pub fn shell_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::try_join(words).unwrap_or_default()
}

/// Decodes percent-encoded text.
pub fn percent_decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// A program's output without its colour codes.
pub fn uncoloured(output: &str) -> String {
    anstream::adapter::strip_str(output).to_string()
}

/// Escapes the characters in prose that could control a terminal or reverse the text around them.
pub fn printable(text: &str) -> String {
    spell_out(&text.replace("\r\n", "\n"), |c| c.is_control() || changes_direction(c))
}

/// [`printable`] for a chunk of streamed prose, which may end in the middle of a CRLF.
pub fn printable_chunk(text: &str) -> String {
    printable(text.strip_suffix('\r').unwrap_or(text))
}

/// Escapes every invisible character but newline and tab, so that nothing can hide in a command or a diff.
pub fn visible(text: &str) -> String {
    let hangul_filler = |c| matches!(c, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}');
    spell_out(text, |c| c.is_control() || hangul_filler(c) || !c.is_ascii() && c.escape_debug().len() > 1)
}

/// Like [`visible`], but also escapes newlines.
pub fn one_line(text: &str) -> String {
    visible(text).replace('\n', "<U+000A>")
}

fn changes_direction(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn spell_out(text: &str, hides: impl Fn(char) -> bool) -> String {
    escape(text, |c| hides(c) && !matches!(c, '\n' | '\t'), |code| format!("<U+{code:04X}>"))
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool, spelling: fn(u32) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) { escaped.push_str(&spelling(c.into())) } else { escaped.push(c) }
    }
    escaped
}

/// Escapes the characters in JSON that some parsers treat as a line end, or that could control a terminal.
pub fn inert_json(json: String) -> String {
    let is_active = |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}') || changes_direction(c);
    if json.contains(is_active) { escape(&json, is_active, |code| format!("\\u{code:04x}")) } else { json }
}

/// Replaces each lone surrogate escape in JSON with U+FFFD. JavaScript writes them, but a Rust string can't hold one.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(json);
    let mut next_escape = 0;
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next_escape {
            continue;
        }
        next_escape = at + 2;
        match unit(at) {
            Some(0xd800..=0xdbff) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => next_escape = at + 12,
            Some(0xd800..=0xdfff) => mended.to_mut().replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_mended() {
        for (json, expected) in [
            (r#""a\ud83db""#, "a\u{fffd}b"),
            (r#""\udc00\ud83d\ude00""#, "\u{fffd}😀"),
            (r#""\ud83d\ud83d\ude00""#, "\u{fffd}😀"),
            (r#""\\ud83d \\\uD83D""#, "\\ud83d \\\u{fffd}"),
        ] {
            assert_eq!(serde_json::from_str::<String>(&mend_surrogates(json)).unwrap(), expected);
        }
    }

    #[test]
    fn nothing_shown_can_drive_a_terminal() {
        assert_eq!(printable("a\x1b[2Jb\u{9b}\rc\r\n\t한글 👩‍💻"), "a<U+001B>[2Jb<U+009B><U+000D>c\n\t한글 👩‍💻");
        assert_eq!(visible("rm 'a\u{200b}\u{202e}\u{3164}' 한글\r"), "rm 'a<U+200B><U+202E><U+3164>' 한글<U+000D>");
        assert_eq!(inert_json("\"\u{9b}\u{2028}한\"".into()), r#""\u009b\u2028한""#);
    }
}
