//! Finding keys in text. A false positive costs little, as the server still gets the same value from a secret.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use super::values::GAP;
use crate::process::{looks_like_a_key, names_a_key};

pub struct KeySpan<'a> {
    pub range: Range<usize>,
    /// The key's name, if the text gives one.
    pub label: Option<&'a str>,
}

/// The whole value, without a scheme such as `Bearer`, if its name says that it is a key.
pub fn by_name<'a>(name: &str, text: &'a str) -> Option<KeySpan<'a>> {
    let range = without_scheme(text, 0..text.len());
    let value = &text[range.clone()];
    (is_key_name(name) && could_be_a_key(value) && !is_plain_setting(name, text))
        .then_some(KeySpan { range, label: None })
}

/// Everything that may be a key in `text`, the value of the setting `name`. The spans may overlap.
pub fn within<'a>(name: &str, text: &'a str) -> Vec<KeySpan<'a>> {
    let is_an_id = words(name).last().is_some_and(|last| IDENTIFIERS.contains(&last.as_str()));
    let whole = (is_random(text) && !is_an_id).then_some(KeySpan { range: 0..text.len(), label: None });
    let spans = named(text).chain(by_syntax(text)).chain(in_urls(text)).chain(by_prefix(text)).chain(whole);
    spans.filter(|span| could_be_a_key(&text[span.range.clone()])).collect()
}

/// Only the keys recognised by name, syntax or prefix. A random-looking word may be an id that a model needs.
pub fn certain_keys<'a>(name: &str, text: &'a str) -> impl Iterator<Item = KeySpan<'a>> + use<'a> {
    let spans = named(text).chain(by_syntax(text)).chain(by_prefix(text));
    spans.filter(|span| could_be_a_key(&text[span.range.clone()])).chain(by_name(name, text))
}

pub fn holds_a_key(text: &str) -> bool {
    !within("", text).is_empty()
}

/// The position of the host, if `text` is an HTTP URL.
pub fn host(text: &str) -> Option<Range<usize>> {
    static HOST: LazyLock<Regex> = LazyLock::new(|| pattern(r"^https?://(?:[^/?#\\]*@)?([^/?#\\\s]*)"));
    Some(HOST.captures(text)?.get(1)?.range())
}

/// A name that ends in one of these has a value that looks random, but is not a key.
const IDENTIFIERS: [&str; 9] = ["id", "ids", "tenant", "sha", "commit", "rev", "ref", "hash", "address"];

pub fn is_key_name(name: &str) -> bool {
    const ANYWHERE: [&str; 7] = ["key", "apikey", "token", "secret", "password", "passwd", "passphrase"];
    const LAST: [&str; 10] =
        ["auth", "authorization", "bearer", "cookie", "credential", "credentials", "pass", "pat", "pwd", "sig"];
    /// Endings of names that only describe a key, as in `TOKEN_URL`.
    const ABOUT: [&str; 12] =
        ["dir", "endpoint", "env", "file", "id", "limit", "name", "path", "type", "uri", "url", "var"];
    let words = words(name);
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return false };
    let has_key_word = words.iter().any(|word| ANYWHERE.contains(&word.as_str()));
    first != "no"
        && (names_a_key(name) || LAST.contains(&last.as_str()) || has_key_word && !ABOUT.contains(&last.as_str()))
}

/// As in `SORT_KEY=creation_date`: the value is made of words, and only the name's last word suggests a key.
/// Masking such a value would corrupt every result that has those words.
fn is_plain_setting(name: &str, value: &str) -> bool {
    const OF_CREDENTIALS: [&str; 13] = [
        "access",
        "admin",
        "api",
        "app",
        "client",
        "encryption",
        "license",
        "master",
        "private",
        "service",
        "session",
        "shared",
        "signing",
    ];
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        let word = "(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,14})";
        pattern(&format!("^{word}(?:[-_.]{word}|[A-Z][a-z]{{3,13}})*$"))
    });
    let tells_of_a_key = |word: &String| OF_CREDENTIALS.contains(&word.as_str()) || is_key_name(word);
    matches!(&words(name)[..], [before @ .., last] if last == "key" && !before.is_empty() && !before.iter().any(tells_of_a_key))
        && WORDS.is_match(value)
}

/// Splits a name such as `API_KEY`, `--api-key` or `apiKey` into lower-case words.
fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Z]?[a-z]+|[A-Z]+"));
    WORD.find_iter(name).map(|word| word.as_str().to_lowercase()).collect()
}

/// Keys that follow their name: `NAME=VALUE`, `--name VALUE`, a header, or a member of a JSON object.
fn named(text: &str) -> impl Iterator<Item = KeySpan<'_>> {
    static LEAD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?:^([\w-]+):\s*|(--[\w-]+)\s+|([\w-]+)(?:=|:\s+|\\?["']\s*:\s*))(?<quote>\\?["'])?"#)
    });
    LEAD.captures_iter(text).filter_map(|lead| {
        let name = lead.iter().skip(1).flatten().next().filter(|name| is_key_name(name.as_str()))?;
        let start = lead.get_match().end();
        let value = &text[without_scheme(text, start..text.len())];
        let is_all_the_rest = name.start() == 0 && (lead.get(1).is_some() || !value.contains(' '));
        let length = match lead.name("quote") {
            Some(quote) => value.find(quote.as_str()),
            None if is_all_the_rest => None,
            None => value.find(|c: char| c.is_whitespace() || "&;\"'".contains(c)),
        };
        let start = text.len() - value.len();
        let range = start..start + length.unwrap_or(value.len());
        (!is_plain_setting(name.as_str(), &text[range.clone()]))
            .then_some(KeySpan { range, label: Some(name.as_str()) })
    })
}

/// Keys after `Bearer` or `Basic`, and the password in `user:password@`.
fn by_syntax(text: &str) -> impl Iterator<Item = KeySpan<'_>> {
    // An HTTP URL's host ends where a browser would end it, so that no host is hidden as a password.
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) \bBearer\ +([\w.~+/=|:-]+) | \bBasic\ +([A-Za-z0-9+/]{12,}=*)
            | (?i:https?)://(?:[^\s/?\#\\:]*:(?<web>[^\s/?\#\\]+)@)?
            | ://[^\s/:]*:(?<other>[^\s/]+)@ | ^\w+:(?<go>\S+)@tcp\(",
        )
    });
    KEY.captures_iter(text).filter_map(|found| {
        let is_password = ["web", "other", "go"].iter().any(|group| found.name(group).is_some());
        let range = found.iter().skip(1).flatten().next()?.range();
        Some(KeySpan { range, label: is_password.then_some("password") })
    })
}

/// Any random-looking user name, path segment or query parameter of a URL.
fn in_urls(text: &str) -> impl Iterator<Item = KeySpan<'_>> {
    static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://(?:([^\s/:@]+)[^\s/@]*@)?[^\s/?]*([^\s"']*)"#));
    static PIECE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[/?&#](?:[\w.-]+=\b)?([^/?&#]+)"));
    let ranges = URL.captures_iter(text).flat_map(|url| {
        let pieces = url.get(2).into_iter().flat_map(|rest| {
            let pieces = PIECE.captures_iter(rest.as_str()).filter_map(|piece| piece.get(1));
            pieces.map(move |piece| rest.start() + piece.start()..rest.start() + piece.end())
        });
        url.get(1).map(|user| user.range()).into_iter().chain(pieces)
    });
    ranges.filter(|range| is_random(&text[range.clone()])).map(|range| KeySpan { range, label: None })
}

fn by_prefix(text: &str) -> impl Iterator<Item = KeySpan<'_>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w-]+"));
    // Requiring a digit or a capital rules out names such as `sk-learn-server`.
    let is_key = |word: &str| looks_like_a_key(word) && word.contains(|c: char| c.is_numeric() || c.is_uppercase());
    let keys = WORD.find_iter(text).filter(move |word| is_key(word.as_str()));
    keys.map(|word| KeySpan { range: word.range(), label: None })
}

/// Whether `text` is a UUID, or has a long run that keeps switching between digits, lower case and upper case.
fn is_random(text: &str) -> bool {
    let is_mixed = |run: &str| {
        let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
        let changes = run.as_bytes().windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).count();
        run.len() >= 16 && changes >= 6 && (run.contains(char::is_numeric) || 2 * changes >= run.len())
    };
    let is_word = text.len() >= 20 && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.=+%~".contains(c));
    let is_uuid = text.len() == 36 && uuid::Uuid::try_parse(text).is_ok();
    is_uuid || is_word && text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
}

fn without_scheme(text: &str, range: Range<usize>) -> Range<usize> {
    static SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?i:bearer|basic|token|bot|apikey) +"));
    range.start + SCHEME.find(&text[range.clone()]).map_or(0, |scheme| scheme.end())..range.end
}

/// Rules out a boolean, the path of a key file, a variable, and a placeholder from a README.
fn could_be_a_key(value: &str) -> bool {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) ^(?: (?i: true|false|yes|no|on|off|none|null|oauth|[01] | your[-_\ ][a-z_\ -]* )
            | <[\w\ -]+> | \$[A-Z_]+ | \$\{\w+\} | (?:~|\.\.?)/.* | /.*\.\w+ | \s* )$",
        )
    });
    !(value.contains(GAP) || OTHER.is_match(value) || value.starts_with('/') && Path::new(value).exists())
}
