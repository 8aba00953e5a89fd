//! Moving the keys that were pasted into a server's settings into secrets.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::key_detection::{self, KeySpan};
use super::packages;
use super::values::{self, GAP};
use crate::base::text::fingerprint;
use crate::config::{EnvValue, Secrets, ServerSettings};

/// The extracted keys, by the name of the secret that will hold each.
pub type Keys = BTreeMap<String, String>;

/// Replaces each key in `settings` with a reference to a secret, and returns the keys. Nothing is stored yet.
pub fn extract(server: &str, settings: &mut ServerSettings, is_untrusted: bool, stored: &Secrets) -> Result<Keys> {
    let mut extractor = KeyExtractor { server, is_untrusted, stored, keys: Keys::new() };
    for (name, value) in settings.env.iter_mut().chain(&mut settings.headers) {
        extractor.setting(name, value)?;
    }
    if let Some(value) = settings.oauth.as_mut().and_then(|oauth| oauth.client_secret.as_mut()) {
        extractor.setting("client_secret", value)?;
    }
    if let Some(url) = &mut settings.url {
        extractor.setting("url", url)?;
    }
    let packages = packages::fetched_by(settings);
    let mut previous = String::new();
    for arg in &mut settings.args {
        let text = values::outline(arg, GAP);
        let is_value = previous.starts_with('-') && !previous.contains('=') && !text.starts_with('-');
        let flag = if is_value { previous.as_str() } else { "" };
        let mut spans = key_detection::within(flag, &text);
        spans.extend(key_detection::by_name(flag, &text));
        let is_package = |span: &KeySpan| {
            span.label.is_none() && packages.iter().any(|it| it.spec.contains(&text[span.range.clone()]))
        };
        spans.retain(|span| extractor.may_hide(&text, span) && !(is_untrusted && is_package(span)));
        *arg = extractor.replace_keys(flag, arg, &text, spans)?;
        previous = text;
    }
    Ok(extractor.keys)
}

/// Returns `SERVER.LABEL`. Server names have no dot, so it can't clash with another server's secret or a sign-in.
pub fn secret_name(server: &str, label: &str) -> String {
    let label: String = label.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).collect();
    let label = Some(label.trim_start_matches('-')).filter(|it| !it.is_empty()).unwrap_or("key");
    let within = |name: &str, most: usize| match name.len() > most {
        true => format!("{name:.*}-{:.6}", most - 7, fingerprint(name)),
        false => name.to_owned(),
    };
    // The limits leave room for a numeric suffix within the length that `longleash secret set` accepts.
    format!("{}.{}", within(server, 28), within(label, 32))
}

struct KeyExtractor<'a> {
    server: &'a str,
    /// The settings come from a project's file, which anybody may have written.
    is_untrusted: bool,
    stored: &'a Secrets,
    keys: Keys,
}

impl KeyExtractor<'_> {
    fn setting(&mut self, name: &str, value: &mut EnvValue) -> Result<()> {
        let text = values::outline(value, GAP);
        let mut spans = key_detection::within(name, &text);
        spans.retain(|span| self.may_hide(&text, span));
        spans.extend(key_detection::by_name(name, &text));
        *value = self.replace_keys(name, value, &text, spans)?;
        Ok(())
    }

    /// An extracted key is hidden in the preview, so neither a host nor an untrusted command may count as a key.
    fn may_hide(&self, text: &str, KeySpan { range, .. }: &KeySpan) -> bool {
        let is_host = key_detection::host(text).is_some_and(|host| host.start < range.end && range.start < host.end);
        let could_run = text[range.clone()].contains(|c: char| c.is_whitespace() || "`;|&<>()".contains(c));
        !(is_host || self.is_untrusted && could_run)
    }

    /// Returns `value` with a secret in place of each span. `text` is the outline of `value`.
    fn replace_keys(&mut self, name: &str, value: &EnvValue, text: &str, mut spans: Vec<KeySpan>) -> Result<EnvValue> {
        // Known keys are replaced wherever they recur. But a plain password such as `postgres` would match all over,
        // and an untrusted file could hide any word by declaring it a key.
        let is_distinct = |key: &&String| key.len() >= 8 && key.contains(char::is_numeric) && !self.is_untrusted;
        let known = self.keys.values().filter(is_distinct);
        let repeats = known.flat_map(|key| text.match_indices(key.as_str()));
        spans.extend(repeats.map(|(at, key)| KeySpan { range: at..at + key.len(), label: None }));
        spans.sort_by_key(|span| (span.range.start, Reverse(span.range.end)));

        let mut gaps = values::parts(value).into_iter().filter(|part| !matches!(part, EnvValue::Text(_))).cloned();
        let mut kept = |text: &str| {
            let pieces = text.split(GAP).enumerate();
            let with_gap = |(at, piece): (usize, &str)| {
                [if at > 0 { gaps.next() } else { None }, Some(EnvValue::Text(piece.into()))]
            };
            pieces.flat_map(with_gap).flatten().collect::<Vec<_>>()
        };
        let (mut parts, mut done) = (Vec::new(), 0);
        for KeySpan { range, label } in spans {
            if range.end > done {
                let start = range.start.max(done);
                parts.extend(kept(&text[done..start]));
                let secret = self.name_secret(label.unwrap_or(name), &text[start..range.end])?;
                parts.push(EnvValue::Secret { secret });
                done = range.end;
            }
        }
        parts.extend(kept(&text[done..]));
        Ok(values::joined(parts))
    }

    /// Picks the secret for `key`: a name that is unused, or that already holds this key.
    fn name_secret(&mut self, label: &str, key: &str) -> Result<String> {
        if let Some((name, _)) = self.keys.iter().find(|(_, other)| *other == key) {
            return Ok(name.clone());
        }
        let first = secret_name(self.server, label);
        let (mut name, mut number) = (first.clone(), 1);
        while self.keys.contains_key(&name) || self.stored.get(&name)?.is_some_and(|other| other != key) {
            number += 1;
            name = format!("{first}-{number}");
        }
        self.keys.insert(name.clone(), key.into());
        Ok(name)
    }
}
