//! The list of MCP servers: adding, importing and removing them, and resolving their settings.
//!
//! A server is first previewed as an offer, which changes nothing, and then added exactly as it was shown.

mod candidate;
mod checks;
pub mod endpoint;
mod import;
mod key_detection;
mod key_extraction;
mod packages;
mod resolve;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
pub use candidate::{Candidate, ImportSource, Imported, Obstacle, Transport};
use candidate::{CandidateProblem, CandidateWarning};
pub use key_detection::holds_a_key;
use key_extraction::Keys;
use regex::Regex;
pub use resolve::{hide_keys_in, reveal};
pub use values::is_url;

use crate::base::refusal::Code;
use crate::base::text::fingerprint;
use crate::config::{self, Config, EnvValue, Secrets, ServerName, ServerSettings, Settings};

/// A snapshot of the list of servers. Each method may block on the disk or the keychain.
pub struct Catalog {
    file: PathBuf,
    settings: Arc<Settings>,
    secrets: Secrets,
}

/// A server as it was typed or read, with its keys still in it.
#[derive(Default)]
struct Draft {
    name: String,
    origin: Option<SourceFile>,
    server: ServerSettings,
    warnings: Vec<CandidateWarning>,
    problem: Option<CandidateProblem>,
}

#[derive(Clone)]
struct SourceFile {
    program: ImportSource,
    file: PathBuf,
    /// The file belongs to a project, so anybody may have written it.
    is_untrusted: bool,
}

pub struct ServerOffer {
    pub shown: Candidate,
    server: ServerSettings,
    keys: Keys,
}

impl Catalog {
    pub fn new(config: &Config, secrets: Secrets) -> Self {
        Self { file: config.path().into(), settings: config.current(), secrets }
    }

    /// Previews a server that the user typed. An invalid one fails with a [`crate::base::refusal::Refusal`].
    pub fn offer(&self, name: &ServerName, server: ServerSettings) -> Result<ServerOffer> {
        if let Some(flaw) = checks::flaw(&server) {
            bail!(Code::Invalid.because(flaw));
        }
        if self.settings.mcp.contains_key(name) {
            let fix = "Pick another name, or remove that one first.";
            bail!(Code::Conflict.because(format!("There is already an MCP server {:?}. {fix}", name.0)));
        }
        self.review(Draft { name: name.0.clone(), server, ..Draft::default() })
    }

    /// Previews the servers that other programs list for the user and `project`. `own_url` is the daemon's URL.
    pub fn import(
        &self,
        from: Option<ImportSource>,
        project: Option<&Path>,
        own_url: Option<&str>,
    ) -> Result<Vec<ServerOffer>> {
        import::drafts(self, from, project, own_url)?.into_iter().map(|draft| self.review(draft)).collect()
    }

    /// Adds the wanted offers that have no problem. A failure is recorded in its candidate, and the rest go on.
    pub fn take(&self, offers: Vec<ServerOffer>, is_wanted: impl Fn(&Candidate) -> bool) -> Imported {
        let mut imported = Imported::default();
        for mut offer in offers {
            if offer.shown.problem.is_none() && is_wanted(&offer.shown) {
                match self.add(&offer) {
                    Ok(()) => imported.added.push(offer.shown.name.clone()),
                    Err(error) => offer.shown.problem = Some(Obstacle::Invalid.because(format!("{error:#}"))),
                }
            }
            imported.candidates.push(offer.shown);
        }
        imported
    }

    /// Stores the server and its secrets. After a failure, neither is left behind.
    pub fn add(&self, offer: &ServerOffer) -> Result<()> {
        let name: ServerName = offer.shown.name.parse().map_err(anyhow::Error::msg)?;
        let mut made = Vec::new();
        let stored = offer.keys.iter().try_for_each(|(secret, key)| {
            match self.secrets.get(secret)? {
                Some(other) => ensure!(other == *key, "The secret {secret:?} was set meanwhile. Try again."),
                None => self.secrets.set(secret, key.clone()).map(|_| made.push(secret))?,
            }
            Ok(())
        });
        let added = stored.and_then(|()| config::add_mcp_server(&self.file, &name, &offer.server));
        added.inspect_err(|_| made.iter().for_each(|secret| _ = self.secrets.remove(secret)))
    }

    /// Removes a server and its sign-in. Returns its other secrets, which stay as they may be a key's only copy.
    pub fn remove(&self, name: &ServerName) -> Result<BTreeSet<String>> {
        let Some(server) = self.settings.mcp.get(name) else {
            let message = format!("There is no MCP server {:?}. `longleash mcp list` lists them.", name.0);
            bail!(Code::NotFound.because(message));
        };
        let (stored, sign_in) = (self.secrets.list()?, Secrets::sign_in_to(&name.0));
        config::remove_mcp_server(&self.file, name)?;
        if stored.contains_key(&sign_in) {
            let left = || format!("The server was removed, but not its sign-in, the secret {sign_in:?}");
            self.secrets.remove(&sign_in).with_context(left)?;
        }
        Ok(values::secrets_of(server).filter(|secret| stored.contains_key(*secret)).cloned().collect())
    }

    fn review(&self, Draft { name, origin, mut server, mut warnings, problem }: Draft) -> Result<ServerOffer> {
        let is_untrusted = origin.as_ref().is_some_and(|origin| origin.is_untrusted);
        let mut keys = key_extraction::extract(&name, &mut server, is_untrusted, &self.secrets)?;
        match problem {
            None => warnings.splice(..0, checks::warnings(&server, &keys, &self.secrets.list()?)).for_each(drop),
            Some(_) => (keys, warnings) = Default::default(),
        }
        let source = origin.as_ref().map(|origin| origin.file.to_string_lossy().into_owned());
        let pairs = |all: &BTreeMap<String, EnvValue>| all.iter().map(|(k, v)| (k.clone(), v.to_string())).collect();
        let shown = Candidate {
            id: fingerprint(serde_json::to_vec(&(&name, &source, &server))?),
            name,
            source,
            from: origin.map(|origin| origin.program),
            transport: (server.command.as_ref().map(|_| Transport::Stdio))
                .or(server.url.as_ref().map(|_| Transport::Http)),
            target: server.target(),
            cwd: server.cwd.clone(),
            env: pairs(&server.env),
            headers: pairs(&server.headers),
            projects: server.projects.clone(),
            tools: server.tools.iter().map(|(pattern, action)| (pattern.as_str().into(), *action)).collect(),
            secrets: keys.keys().cloned().collect(),
            warnings,
            problem,
        };
        Ok(ServerOffer { shown, server, keys })
    }
}

/// Sets the URL or the command of `server` from `words`. A leading `NAME=VALUE` becomes a variable.
pub fn reached_by(mut words: Vec<String>, mut server: ServerSettings) -> ServerSettings {
    let assignments = values::take_assignments(&mut words).into_iter();
    server.env.extend(assignments.map(|(name, value)| (name, EnvValue::Text(value))));
    let mut words = words.into_iter();
    match words.next() {
        Some(url) if is_url(&url) => server.url = Some(EnvValue::Text(url)),
        command => server.command = command,
    }
    server.args = words.map(EnvValue::Text).collect();
    server
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the tests use each pattern")
}
