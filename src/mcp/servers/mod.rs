//! The list of MCP servers: adding, importing, changing and removing them, and resolving their settings.
//!
//! A server is first previewed as an offer, which changes nothing, and then added exactly as it was shown.

mod candidate;
mod checks;
pub mod editing;
pub mod endpoint;
mod import;
mod key_detection;
mod key_extraction;
mod packages;
mod resolve;
mod values;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
pub use candidate::{Candidate, ImportSource, Imported, Obstacle, Transport};
use candidate::{CandidateProblem, CandidateWarning};
use editing::Redacted;
pub use key_detection::holds_a_key;
use key_extraction::Keys;
use regex::Regex;
pub use resolve::{hide_keys_in, reveal};
pub use values::{is_url, of as values_of};

use crate::base::paths::expand_home;
use crate::base::phrase::{ToPhrase, phrase};
use crate::base::refusal::{Code, Refusal};
use crate::base::text::fingerprint;
use crate::config::{self, Config, EnvValue, Secrets, ServerName, ServerSettings, Settings, command_words};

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

impl ServerOffer {
    /// Each value that the server would be started or called with.
    pub fn values(&self) -> impl Iterator<Item = &EnvValue> {
        values::of(&self.server)
    }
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
            let fix = phrase!(pick_another_name, "Pick another name, or edit that one.");
            bail!(Code::Conflict.because(phrase!(
                server_exists,
                "There is already an MCP server {name:?}. {fix}",
                name = name.0,
                fix
            )));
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
                    Err(error) => offer.shown.problem = Some(Obstacle::Invalid.because(error.to_phrase())),
                }
            }
            imported.candidates.push(offer.shown);
        }
        imported
    }

    /// Stores the server and its secrets. After a failure, neither is left behind.
    pub fn add(&self, offer: &ServerOffer) -> Result<()> {
        let name: ServerName = offer.shown.name.parse().map_err(anyhow::Error::msg)?;
        self.with_keys_stored(&offer.keys, || config::add_mcp_server(&self.file, &name, &offer.server))
    }

    /// Stores `keys`, and then runs `save`. After a failure, no new secret is left behind.
    fn with_keys_stored(&self, keys: &Keys, save: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut made = Vec::new();
        let stored = keys.iter().try_for_each(|(secret, key)| {
            match self.secrets.get(secret)? {
                Some(other) => ensure!(
                    other == *key,
                    phrase!(secret_set_meanwhile, "The secret {secret:?} was set meanwhile. Try again.", secret)
                ),
                None => self.secrets.set(secret, key.clone()).map(|_| made.push(secret))?,
            }
            Ok(())
        });
        stored.and_then(|()| save()).inspect_err(|_| made.iter().for_each(|secret| _ = self.secrets.remove(secret)))
    }

    /// Removes a server and its sign-in. Returns its other secrets, which stay as they may be a key's only copy.
    pub fn remove(&self, name: &ServerName) -> Result<BTreeSet<String>> {
        let server = self.server(name)?;
        let (stored, sign_in) = (self.secrets.list()?, Secrets::sign_in_to(&name.0));
        config::remove_mcp_server(&self.file, name)?;
        if stored.contains_key(&sign_in) {
            let left = || {
                phrase!(
                    sign_in_not_removed,
                    "The server was removed, but not its sign-in, the secret {sign_in:?}",
                    sign_in
                )
            };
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
        let pairs = |all| editing::shown_values(all).into_iter().collect();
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

/// Whether a typed target is a URL, which may also come whole from a secret or a variable.
pub fn is_address(target: &str) -> bool {
    is_url(target) || target.starts_with("<secret ") || target.starts_with("<env ")
}

/// Like [`reached_from`], for a URL or a line that may refer to the keys of `shown`.
pub fn reached_at(target: &str, folder: &Path, shown: &Redacted, server: ServerSettings) -> Result<ServerSettings> {
    let (target, server) = (target.trim(), ServerSettings { command: None, args: Vec::new(), url: None, ..server });
    if is_address(target) {
        return Ok(ServerSettings { url: Some(shown.restore(target)?), ..server });
    }
    let mut words = editing::words_of(target)?;
    let assigned =
        values::take_assignments(&mut words).into_iter().map(|(name, text)| Ok((name, shown.restore(&text)?)));
    let mut server = reached_from(words, folder, server)?;
    server.env.extend(assigned.collect::<Result<Vec<_>>>()?);
    server.args = server.args.iter().map(|word| shown.restore(&word.to_string())).collect::<Result<_>>()?;
    Ok(server)
}

/// Like [`reached_by`], for words that were typed in `folder`.
pub fn reached_from(words: Vec<String>, folder: &Path, server: ServerSettings) -> Result<ServerSettings, Refusal> {
    let own_folder = server.cwd.as_deref().map(expand_home).filter(|cwd| cwd.is_absolute());
    let server = reached_by(command_words::with_full_paths(words, own_folder.as_deref().unwrap_or(folder)), server);
    // A path that begins with a dot is taken from the session's folder. Any other would be looked for in the server's
    // own folder, which is empty.
    match relative_script(&server).filter(|script| !script.starts_with('.')) {
        Some(script) => Err(command_words::no_such_script(&script, folder)),
        None => Ok(server),
    }
}

/// The relative path of the script that a server runs, unless its `cwd` says where that path starts.
pub fn relative_script(server: &ServerSettings) -> Option<String> {
    let args = Vec::from_iter(server.args.iter().map(ToString::to_string));
    let script = command_words::relative_script(server.command.as_ref().filter(|_| server.cwd.is_none())?, &args)?;
    (!script.starts_with('<')).then(|| script.into())
}

fn no_such_server(ServerName(name): &ServerName) -> Refusal {
    Code::NotFound.because(phrase!(
        no_such_listed_server,
        "There is no MCP server {name:?}. `longleash mcp list` lists them.",
        name
    ))
}

/// Sets the URL or the command of `server` from `words`. A leading `NAME=VALUE` becomes a variable.
fn reached_by(mut words: Vec<String>, mut server: ServerSettings) -> ServerSettings {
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
