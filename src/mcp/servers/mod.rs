//! Changing the list of MCP servers. A server is first offered, which changes nothing, and then added as it was shown.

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
use candidate::Problem;
pub use candidate::{Candidate, Imported, Obstacle, Program, Transport, Warning};
pub use key_detection::holds_a_key;
use key_extraction::Keys;
use regex::Regex;
pub use resolve::{hide_keys_in, reveal};
pub use values::is_url;

use crate::base::refusal::Code;
use crate::base::text::fingerprint;
use crate::config::{self, Config, EnvValue, Secrets, ServerName, ServerSettings, Settings};

/// The list as it is now. Each method may wait for a disk or for the keychain.
pub struct Catalog {
    file: PathBuf,
    settings: Arc<Settings>,
    secrets: Secrets,
}

/// A server as it was typed or read, with its keys still in it.
#[derive(Default)]
struct Draft {
    name: String,
    origin: Option<Origin>,
    server: ServerSettings,
    warnings: Vec<Warning>,
    problem: Option<Problem>,
}

#[derive(Clone)]
struct Origin {
    program: Program,
    file: PathBuf,
    /// The file is a project's, so anybody may have written it.
    is_foreign: bool,
}

pub struct Offer {
    pub shown: Candidate,
    server: ServerSettings,
    keys: Keys,
}

impl Catalog {
    pub fn new(config: &Config, secrets: Secrets) -> Self {
        Self { file: config.path().into(), settings: config.current(), secrets }
    }

    /// A server that the user typed. What is wrong with it is a [`crate::base::refusal::Refusal`].
    pub fn offer(&self, name: &ServerName, server: ServerSettings) -> Result<Offer> {
        if let Some(flaw) = checks::flaw(&server) {
            bail!(Code::Invalid.because(flaw));
        }
        if self.settings.mcp.contains_key(name) {
            bail!(Code::Conflict.because(format!(
                "There is already an MCP server {:?}. Pick another name, or remove that one first.",
                name.0
            )));
        }
        self.review(Draft { name: name.0.clone(), server, ..Draft::default() })
    }

    /// What other programs list for this user, and for `project`. `own_url` is the running daemon's.
    pub fn import(&self, from: Option<Program>, project: Option<&Path>, own_url: Option<&str>) -> Result<Vec<Offer>> {
        import::drafts(self, from, project, own_url)?.into_iter().map(|draft| self.review(draft)).collect()
    }

    /// Adds those that are wanted and can be taken. One that fails gets its problem, and stops no other.
    pub fn take(&self, offers: Vec<Offer>, is_wanted: impl Fn(&Candidate) -> bool) -> Imported {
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

    /// A failure leaves neither the server nor its secrets.
    pub fn add(&self, offer: &Offer) -> Result<()> {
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

    /// With its sign-in. Its other secrets may be the only copies of their keys, so they stay, and this gives their names.
    pub fn remove(&self, name: &ServerName) -> Result<BTreeSet<String>> {
        let Some(server) = self.settings.mcp.get(name) else {
            bail!(
                Code::NotFound
                    .because(format!("There is no MCP server {:?}. `longleash mcp list` lists them.", name.0))
            );
        };
        let (stored, sign_in) = (self.secrets.list()?, Secrets::sign_in_to(&name.0));
        config::remove_mcp_server(&self.file, name)?;
        if stored.contains_key(&sign_in) {
            let left = || format!("The server was removed, but not its sign-in, the secret {sign_in:?}");
            self.secrets.remove(&sign_in).with_context(left)?;
        }
        Ok(values::secrets_of(server).filter(|secret| stored.contains_key(*secret)).cloned().collect())
    }

    fn review(&self, Draft { name, origin, mut server, mut warnings, problem }: Draft) -> Result<Offer> {
        let is_foreign = origin.as_ref().is_some_and(|origin| origin.is_foreign);
        let mut keys = key_extraction::take_out(&name, &mut server, is_foreign, &self.secrets)?;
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
        Ok(Offer { shown, server, keys })
    }
}

/// `server` with the URL or the command that `words` are. Any `NAME=VALUE` before a command is one of its variables.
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
