//! The user's settings, and where Longleash keeps its files.

mod agent;
mod agent_fence;
pub mod command_words;
mod edit;
mod entry_change;
mod home;
mod interface;
mod mcp;
mod notify;
mod openings;
mod policy;
mod project;
mod relay;
mod secrets;
mod settings;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

pub use agent::{AgentSettings, ConfiguredAgent, Cwd, EnvValue, PRESETS, Protocol};
pub use agent_fence::AgentFence;
use anyhow::{Context, Result};
pub use edit::{
    add_agent, add_mcp_server, add_rules, remove_agent, remove_mcp_server, remove_project, remove_rule, remove_section,
    set_keys, set_project_keys,
};
pub use entry_change::{change_agent, change_mcp_server, written_agent};
pub use home::{DaemonContact, Home, OwnFiles, write_private};
pub use interface::Interface;
pub use mcp::{OAuthSettings, ServerName, ServerSettings, ServerTransport, ToolPattern};
pub use notify::{Language, PushSettings, WebhookFormat, WebhookSettings, webhook_url};
pub use openings::Openings;
use parking_lot::Mutex;
pub use policy::{Action, Kind, Policy, REGISTRIES, Rule};
pub use project::{Project, ProjectPath, ProjectSettings};
pub use relay::{RelayDomain, RelaySettings};
pub use secrets::{SecretLocation, Secrets};
pub use settings::{AgentId, Limits, Listen, PublicUrl, Settings, TunnelKind, check_tunnel_name};
use tokio::sync::watch;

use crate::base::phrase::{Phrase, ToPhrase, phrase};
use crate::platform::FileStamp;

/// `config.toml` as a running daemon sees it. It is checked at each use, so an edit needs no watcher and no restart.
pub struct Config {
    path: PathBuf,
    last: Mutex<LastRead>,
    /// Notified when a check finds that the settings have changed.
    pub changed: watch::Sender<()>,
}

struct LastRead {
    /// The text that `good` was parsed from.
    text: String,
    good: Arc<Settings>,
    error: Option<Phrase>,
    /// The file's stamp, taken before `text` was last read so that no edit is missed.
    stamp: Option<FileStamp>,
}

impl Config {
    pub fn load(path: PathBuf) -> Result<Self> {
        let text = read(&path)?;
        let good = Arc::new(Settings::parse(&text, &path)?);
        let last = Mutex::new(LastRead { text, good, error: None, stamp: None });
        Ok(Self { path, last, changed: watch::Sender::default() })
    }

    /// The settings in the file, or the last valid settings while the file has an error.
    pub fn current(&self) -> Arc<Settings> {
        self.refresh().0
    }

    /// Why the file can't be read or parsed, if it can't.
    pub fn error(&self) -> Option<Phrase> {
        self.refresh().1
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn refresh(&self) -> (Arc<Settings>, Option<Phrase>) {
        let mut last = self.last.lock();
        let stamp = FileStamp::of(&self.path);
        if stamp.is_some() && stamp == last.stamp {
            return (last.good.clone(), None);
        }
        let reread = read(&self.path).and_then(|text| {
            if text != last.text {
                last.good = Arc::new(Settings::parse(&text, &self.path)?);
                last.text = text;
                self.changed.send_replace(());
            }
            Ok(())
        });
        let error = reread.err().map(|error| error.to_phrase());
        if let Some(new) = error.as_ref().filter(|_| error != last.error) {
            crate::base::daemon_log::log(format_args!("{new}\nThe last good settings stay in force."));
        }
        last.error.clone_from(&error);
        last.stamp = stamp.filter(|_| error.is_none());
        (last.good.clone(), error)
    }
}

/// A missing file reads as empty.
fn read(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        other => {
            other.with_context(|| phrase!(not_utf8_file, "Can't read {file} as UTF-8 text", file = path.display()))
        }
    }
}
