//! Moving the keys that were pasted into a server's settings into secrets.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::key_detection::{self, Spot};
use super::packages;
use super::values::{self, GAP};
use crate::base::text::fingerprint;
use crate::config::{EnvValue, Secrets, ServerSettings};

/// By the names of the secrets that are to hold them.
pub type Keys = BTreeMap<String, String>;

/// Changes `settings` to name secrets, and stores nothing yet.
pub fn take_out(server: &str, settings: &mut ServerSettings, is_foreign: bool, stored: &Secrets) -> Result<Keys> {
    let mut mover = Mover { server, is_foreign, stored, keys: Keys::new() };
    for (name, value) in settings.env.iter_mut().chain(&mut settings.headers) {
        mover.setting(name, value)?;
    }
    if let Some(value) = settings.oauth.as_mut().and_then(|oauth| oauth.client_secret.as_mut()) {
        mover.setting("client_secret", value)?;
    }
    if let Some(url) = &mut settings.url {
        mover.setting("url", url)?;
    }
    let packages = packages::fetched_by(settings);
    let mut previous = String::new();
    for arg in &mut settings.args {
        let text = values::outline(arg, GAP);
        let is_value = previous.starts_with('-') && !previous.contains('=') && !text.starts_with('-');
        let flag = if is_value { previous.as_str() } else { "" };
        let mut spots = key_detection::within(flag, &text);
        spots.extend(key_detection::by_name(flag, &text));
        let is_package =
            |spot: &Spot| spot.label.is_none() && packages.iter().any(|it| it.spec.contains(&text[spot.range.clone()]));
        spots.retain(|spot| mover.may_hide(&text, spot) && !(is_foreign && is_package(spot)));
        *arg = mover.moved(flag, arg, &text, spots)?;
        previous = text;
    }
    Ok(mover.keys)
}

/// No server's name has a dot, so this is neither another server's secret nor a sign-in.
pub fn secret_name(server: &str, label: &str) -> String {
    let label: String = label.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).collect();
    let label = Some(label.trim_start_matches('-')).filter(|it| !it.is_empty()).unwrap_or("key");
    let within = |name: &str, most: usize| match name.len() > most {
        true => format!("{name:.*}-{:.6}", most - 7, fingerprint(name)),
        false => name.to_owned(),
    };
    // With a number after it, it is still short enough for `longleash secret set`.
    format!("{}.{}", within(server, 28), within(label, 32))
}

struct Mover<'a> {
    server: &'a str,
    /// From a project's file, which anybody may have written.
    is_foreign: bool,
    stored: &'a Secrets,
    keys: Keys,
}

impl Mover<'_> {
    fn setting(&mut self, name: &str, value: &mut EnvValue) -> Result<()> {
        let text = values::outline(value, GAP);
        let mut spots = key_detection::within(name, &text);
        spots.retain(|spot| self.may_hide(&text, spot));
        spots.extend(key_detection::by_name(name, &text));
        *value = self.moved(name, value, &text, spots)?;
        Ok(())
    }

    /// What is moved is not shown, so neither a host nor a stranger's code may pass for a key.
    fn may_hide(&self, text: &str, Spot { range, .. }: &Spot) -> bool {
        let is_host = key_detection::host(text).is_some_and(|host| host.start < range.end && range.start < host.end);
        let could_run = text[range.clone()].contains(|c: char| c.is_whitespace() || "`;|&<>()".contains(c));
        !(is_host || self.is_foreign && could_run)
    }

    /// `text` is the outline of `value`.
    fn moved(&mut self, name: &str, value: &EnvValue, text: &str, mut spots: Vec<Spot>) -> Result<EnvValue> {
        // A password such as `postgres` would be found all over, and a stranger could hide any word by naming it a key.
        let is_distinct = |key: &&String| key.len() >= 8 && key.contains(char::is_numeric) && !self.is_foreign;
        let known = self.keys.values().filter(is_distinct);
        let repeats = known.flat_map(|key| text.match_indices(key.as_str()));
        spots.extend(repeats.map(|(at, key)| Spot { range: at..at + key.len(), label: None }));
        spots.sort_by_key(|spot| (spot.range.start, Reverse(spot.range.end)));

        let mut gaps = values::parts(value).into_iter().filter(|part| !matches!(part, EnvValue::Text(_))).cloned();
        let mut kept = |text: &str| {
            let pieces = text.split(GAP).enumerate();
            let with_gap = |(at, piece): (usize, &str)| {
                [if at > 0 { gaps.next() } else { None }, Some(EnvValue::Text(piece.into()))]
            };
            pieces.flat_map(with_gap).flatten().collect::<Vec<_>>()
        };
        let (mut parts, mut done) = (Vec::new(), 0);
        for Spot { range, label } in spots {
            if range.end > done {
                let start = range.start.max(done);
                parts.extend(kept(&text[done..start]));
                parts.push(EnvValue::Secret { secret: self.keep(label.unwrap_or(name), &text[start..range.end])? });
                done = range.end;
            }
        }
        parts.extend(kept(&text[done..]));
        Ok(values::joined(parts))
    }

    /// Gives the secret's name: one that is free, or holds this very key.
    fn keep(&mut self, label: &str, key: &str) -> Result<String> {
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
