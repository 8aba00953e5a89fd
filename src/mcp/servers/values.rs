//! Splitting and joining settings' values, which mix text, secrets and variables.

use crate::config::{EnvValue, ServerSettings};

/// The placeholder for a secret or a variable within text. A valid value never contains it.
pub const GAP: char = '\0';

pub fn parts(value: &EnvValue) -> Vec<&EnvValue> {
    match value {
        EnvValue::Joined(inner) => inner.iter().flat_map(parts).collect(),
        single => vec![single],
    }
}

/// Joins `parts` into the simplest equivalent value.
pub fn joined(parts: impl IntoIterator<Item = EnvValue>) -> EnvValue {
    let mut all = Vec::new();
    for part in parts {
        match (all.last_mut(), part) {
            (_, EnvValue::Text(text)) if text.is_empty() => {}
            (Some(EnvValue::Text(before)), EnvValue::Text(text)) => *before += &text,
            (_, part) => all.push(part),
        }
    }
    if all.len() > 1 { EnvValue::Joined(all) } else { all.pop().unwrap_or(EnvValue::Text(String::new())) }
}

/// The text of `value`, with `gap` in place of each secret and variable.
pub fn outline(value: &EnvValue, gap: char) -> String {
    let text = |part: &EnvValue| if let EnvValue::Text(text) = part { text.clone() } else { gap.into() };
    parts(value).into_iter().map(text).collect()
}

pub fn of(server: &ServerSettings) -> impl Iterator<Item = &EnvValue> {
    let client_secret = server.oauth.iter().flat_map(|oauth| &oauth.client_secret);
    server.args.iter().chain(server.env.values()).chain(&server.url).chain(server.headers.values()).chain(client_secret)
}

pub fn secrets_of(server: &ServerSettings) -> impl Iterator<Item = &String> {
    of(server).flat_map(parts).filter_map(|it| if let EnvValue::Secret { secret } = it { Some(secret) } else { None })
}

pub fn replace_secrets(server: &mut ServerSettings, with: impl Fn(&str) -> EnvValue) {
    let replaced = |part: &EnvValue| if let EnvValue::Secret { secret } = part { with(secret) } else { part.clone() };
    let ServerSettings { args, env, url, headers, oauth, .. } = server;
    let client_secret = oauth.iter_mut().flat_map(|oauth| &mut oauth.client_secret);
    for value in args.iter_mut().chain(env.values_mut()).chain(url).chain(headers.values_mut()).chain(client_secret) {
        *value = joined(parts(value).into_iter().map(replaced));
    }
}

pub fn is_url(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}

/// Whether a path starts with a drive, as `C:/Tools` does, or has Windows's separator.
pub fn is_of_windows(path: &str) -> bool {
    path.contains('\\') || matches!(path.as_bytes(), [drive, b':', b'/', ..] if drive.is_ascii_alphabetic())
}

pub fn is_variable_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Takes the `NAME=VALUE` words off the start of a command line, as a shell does.
pub fn take_assignments(words: &mut Vec<String>) -> Vec<(String, String)> {
    let assignment = |word: &String| {
        word.split_once('=').filter(|(name, _)| is_variable_name(name)).map(|(name, value)| (name.into(), value.into()))
    };
    let assignments: Vec<_> = words.iter().map_while(assignment).collect();
    words.drain(..assignments.len());
    assignments
}

/// The last part of a program's path.
pub fn program_name(command: &str) -> &str {
    let name = command.rsplit(['/', '\\']).next().unwrap_or(command);
    name.strip_suffix(".exe").or(name.strip_suffix(".cmd")).unwrap_or(name)
}
