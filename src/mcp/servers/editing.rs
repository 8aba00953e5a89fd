//! Editing settings that hold keys. A client is given `<secret NAME>` in place of each key, and keeps a key by sending
//! that text back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::key_extraction::{self, Keys};
use super::{Catalog, Draft, ServerOffer, checks, key_detection, no_such_server, pattern, values};
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::base::text::shell_line;
use crate::config::{self, AgentSettings, EnvValue, Secrets, ServerName, ServerSettings};
use crate::process::MASKED;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"<(secret|env) ([^<>]+)>"));

/// Settings that are safe to show, and the keys that were written in them.
pub struct Redacted {
    pub settings: ServerSettings,
    keys: Keys,
}

/// An agent's changed settings, with the keys that were pasted into its variables taken out.
pub struct AgentOffer {
    pub settings: AgentSettings,
    keys: Keys,
}

impl AgentOffer {
    pub fn new_secrets(&self) -> Vec<String> {
        self.keys.keys().cloned().collect()
    }
}

impl Catalog {
    pub fn server(&self, name: &ServerName) -> Result<&ServerSettings> {
        Ok(self.settings.mcp.get(name).ok_or_else(|| no_such_server(name))?)
    }

    pub fn redact(&self, name: &str, mut settings: ServerSettings) -> Result<Redacted> {
        let keys = key_extraction::extract(name, &mut settings, false, &self.secrets)?;
        Ok(Redacted { settings, keys })
    }

    /// An agent's command and variables are redacted as a local server's are.
    pub fn redact_agent(&self, id: &str, agent: &AgentSettings) -> Result<Redacted> {
        let (command, args) = (Some(agent.command.clone()), agent.args.iter().cloned().map(EnvValue::Text).collect());
        self.redact(id, ServerSettings { command, args, env: agent.env.clone(), ..ServerSettings::default() })
    }

    /// Previews a listed server with the settings `new`.
    pub fn offer_change(&self, name: &ServerName, new: ServerSettings) -> Result<ServerOffer> {
        let old = self.server(name)?;
        if !old.is_reached_like(&new)
            && let Some(flaw) = checks::flaw(&new)
        {
            bail!(Code::Invalid.because(flaw));
        }
        let offer = self.review(Draft { name: name.0.clone(), server: new.clone(), ..Draft::default() })?;
        if !old.is_reached_like(&new) {
            return Ok(offer);
        }
        // A change of the rules alone moves no key, as that would restart the server.
        let shown = super::Candidate { secrets: Vec::new(), ..offer.shown };
        Ok(ServerOffer { shown, server: new, keys: Keys::new() })
    }

    pub fn change(&self, name: &ServerName, offer: &ServerOffer) -> Result<()> {
        let old = self.server(name)?;
        self.with_keys_stored(&offer.keys, || config::change_mcp_server(&self.file, name, old, &offer.server))
    }

    pub fn offer_agent(&self, id: &str, agent: AgentSettings) -> Result<AgentOffer> {
        let variables = ServerSettings { env: agent.env.clone(), ..ServerSettings::default() };
        let Redacted { settings, keys } = self.redact(id, variables)?;
        Ok(AgentOffer { settings: AgentSettings { env: settings.env, ..agent }, keys })
    }

    pub fn change_agent(&self, id: &config::AgentId, old: &AgentSettings, offer: &AgentOffer) -> Result<()> {
        self.with_keys_stored(&offer.keys, || config::change_agent(&self.file, id, old, &offer.settings))
    }
}

impl Redacted {
    /// For a server that is new, and so has no keys yet.
    pub fn nothing() -> Self {
        Self { settings: ServerSettings::default(), keys: Keys::new() }
    }

    /// Reads a value as a client sent it back. A key that was written in the settings returns as its text.
    pub fn restore(&self, text: &str) -> Result<EnvValue> {
        let (mut parts, mut done) = (Vec::new(), 0);
        for found in REFERENCE.captures_iter(text) {
            let (whole, name) = (found.get_match(), &found[2]);
            let reference = match &found[1] {
                "secret" => EnvValue::Secret { secret: name.into() },
                _ => EnvValue::Variable { env: name.into() },
            };
            let is_known = values::of(&self.settings).flat_map(values::parts).any(|part| *part == reference);
            if !is_known && (!Secrets::is_name(name) || Secrets::is_sign_in(name) || key_detection::holds_a_key(name)) {
                bail!(Code::Invalid.because(phrase!(
                    bad_secret_placeholder,
                    "Write `<secret NAME>` with the name of one of your secrets."
                )));
            }
            let key = self.keys.get(name).filter(|_| &found[1] == "secret");
            parts.push(EnvValue::Text(text[done..whole.start()].into()));
            parts.push(key.cloned().map_or(reference, EnvValue::Text));
            done = whole.end();
        }
        parts.push(EnvValue::Text(text[done..].into()));
        Ok(values::joined(parts))
    }

    /// Restores the values of variables or headers. One that comes back as it was shown stays as it is in `old`.
    pub fn restore_all(
        &self,
        typed: &BTreeMap<String, String>,
        old: &BTreeMap<String, EnvValue>,
    ) -> Result<BTreeMap<String, EnvValue>> {
        let restore = |(name, text): (&String, &String)| {
            let shown = self.settings.env.get(name).or(self.settings.headers.get(name));
            let kept = old.get(name).filter(|_| shown.is_some_and(|shown| shown.to_string() == *text));
            Ok((name.trim().into(), kept.cloned().map_or_else(|| self.restore(text.trim()), Ok)?))
        };
        typed.iter().map(restore).collect()
    }
}

/// Splits a command line. A `<secret NAME>` stays within one word, even if it was typed without quotes.
pub(super) fn words_of(line: &str) -> Result<Vec<String>> {
    const UNIT_SEPARATOR: &str = "\u{1f}";
    let joined = REFERENCE.replace_all(line, format!("<${{1}}{UNIT_SEPARATOR}${{2}}>"));
    Ok(config::command_words::split_line(&joined)?.iter().map(|word| word.replace(UNIT_SEPARATOR, " ")).collect())
}

/// Variables or headers as they are shown.
pub fn shown_values(all: &BTreeMap<String, EnvValue>) -> BTreeMap<String, String> {
    all.iter().map(|(name, value)| (name.clone(), value.to_string())).collect()
}

/// The names of the secrets that `values` refer to.
pub fn secrets_in<'a>(values: impl IntoIterator<Item = &'a EnvValue>) -> BTreeSet<String> {
    let name = |part: &EnvValue| if let EnvValue::Secret { secret } = part { Some(secret.clone()) } else { None };
    values.into_iter().flat_map(values::parts).filter_map(name).collect()
}

/// Whether `secret` gives the host of a server that is also sent other keys.
pub fn redirects_keys(server: &ServerSettings, secret: &str) -> bool {
    let Some(url) = &server.url else { return false };
    let (text, named) = (url.to_string(), EnvValue::Secret { secret: secret.into() });
    let gives_host = text.split_once(&named.to_string()).is_some_and(|(before, _)| {
        let after_scheme = before.split_once(":/").map_or(before, |(_, rest)| rest.trim_start_matches('/'));
        !after_scheme.contains(['/', '?', '#'])
    });
    let is_other_key = |part: &EnvValue| !matches!(part, EnvValue::Text(_)) && *part != named;
    let has_other_keys = !server.headers.is_empty()
        || values::of(server).flat_map(values::parts).any(is_other_key)
        || key_detection::holds_a_key(&format!("https://{}", values::outline(url, 'x')));
    gives_host && has_other_keys
}

/// An agent's command line for a list, with each key in it masked. Unlike redacting, this reads no secret.
pub fn masked_line(agent: &AgentSettings) -> String {
    let (mut words, mut option) = (vec![agent.command.clone()], "");
    for word in &agent.args {
        let name = if word.starts_with('-') { "" } else { option };
        let keys = key_detection::within(name, word).into_iter().chain(key_detection::by_name(name, word));
        // The spans may overlap, so all from the first to the last is hidden.
        let hidden = keys.map(|key| key.range).reduce(|all, key| all.start.min(key.start)..all.end.max(key.end));
        words.push(
            hidden.map_or_else(|| word.clone(), |keys| [&word[..keys.start], MASKED, &word[keys.end..]].concat()),
        );
        option = if word.starts_with('-') && !word.contains('=') { word } else { "" };
    }
    shell_line(words.iter().map(String::as_str))
}
