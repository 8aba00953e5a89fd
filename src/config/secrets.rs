//! Secrets, by name: in the system's keychain where there is one, else in a file that only this user can read.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use keyring::Entry;
use serde::{Deserialize, Serialize};

use super::home::lock_folder_of;
use super::{Home, write_private};
use crate::base::phrase::phrase;

const SERVICE: &str = "longleash";

#[derive(Clone)]
pub struct Secrets {
    file: PathBuf,
    may_use_keychain: bool,
}

/// An entry of `secrets.json`. The file also names the secrets in the keychain, because a keychain can't be listed.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredSecret {
    Keychain,
    File(String),
}

#[derive(Clone, Copy, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SecretLocation {
    Keychain,
    File,
}

impl Secrets {
    /// Well below the size that operating systems allow for one environment variable.
    pub const MAX_BYTES: usize = 64 << 10;

    pub fn of(home: &Home) -> Self {
        // A single-folder home doesn't use the keychain, so that moving or deleting the folder includes its secrets.
        Self { file: home.secrets_file(), may_use_keychain: home.single_folder().is_none() }
    }

    /// The name of the secret that holds an MCP server's OAuth tokens.
    pub fn sign_in_to(server: &str) -> String {
        format!("mcp-{server}-oauth")
    }

    pub fn is_sign_in(name: &str) -> bool {
        let server = name.strip_prefix("mcp-").and_then(|rest| rest.strip_suffix("-oauth"));
        server.is_some_and(|server| !server.contains('.'))
    }

    pub fn is_name(name: &str) -> bool {
        (1..=64).contains(&name.chars().count()) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    }

    /// Like `set`, `remove` and `withheld`, this may block until the user unlocks the keychain.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        match self.read()?.remove(name) {
            None => Ok(None),
            Some(StoredSecret::File(value)) => Ok(Some(value)),
            Some(StoredSecret::Keychain) => match Entry::new(SERVICE, name).and_then(|entry| entry.get_password()) {
                Err(keyring::Error::NoEntry) => Ok(None),
                found => found.map(Some).context(phrase!(keychain_silent, "the keychain doesn't answer, or is locked")),
            },
        }
    }

    pub fn set(&self, name: &str, value: String) -> Result<SecretLocation> {
        // If the file is damaged, fail before changing the keychain.
        self.read()?;
        let in_keychain =
            self.may_use_keychain && Entry::new(SERVICE, name).and_then(|it| it.set_password(&value)).is_ok();
        self.record(name, Some(if in_keychain { StoredSecret::Keychain } else { StoredSecret::File(value) }))?;
        Ok(if in_keychain { SecretLocation::Keychain } else { SecretLocation::File })
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let stored = self.read()?.remove(name).with_context(|| {
            phrase!(no_such_secret, "There is no secret {name:?}. `longleash secret list` lists them.", name)
        })?;
        if let StoredSecret::Keychain = stored {
            let deleted = Entry::new(SERVICE, name).and_then(|entry| entry.delete_credential());
            ensure!(
                matches!(deleted, Ok(()) | Err(keyring::Error::NoEntry)),
                phrase!(keychain_locked, "The keychain doesn't answer, or is locked.")
            );
        }
        self.record(name, None)
    }

    pub fn list(&self) -> Result<BTreeMap<String, SecretLocation>> {
        let place =
            |stored| if let StoredSecret::Keychain = stored { SecretLocation::Keychain } else { SecretLocation::File };
        Ok(self.read()?.into_iter().map(|(name, stored)| (name, place(stored))).collect())
    }

    /// Tries to read every secret in the keychain, and returns the names of those that can't be read.
    pub fn withheld(&self) -> Result<Vec<String>> {
        let in_keychain = self.read()?.into_iter().filter(|(_, stored)| matches!(stored, StoredSecret::Keychain));
        Ok(in_keychain.map(|(name, _)| name).filter(|name| self.get(name).is_err()).collect())
    }

    /// Updates the file under a lock, because the daemon may save a renewed token while a command sets a secret.
    fn record(&self, name: &str, stored: Option<StoredSecret>) -> Result<()> {
        let _lock = lock_folder_of(&self.file)?;
        let mut all = self.read()?;
        match stored {
            Some(stored) => all.insert(name.to_owned(), stored),
            None => all.remove(name),
        };
        write_private(&self.file, &serde_json::to_vec_pretty(&all)?)
    }

    fn read(&self) -> Result<BTreeMap<String, StoredSecret>> {
        let text = super::read(&self.file)?;
        // The parser's message is left out because it could quote a secret.
        let damaged = |error: serde_json::Error| {
            anyhow::anyhow!(phrase!(
                file_damaged_at,
                "{file} is damaged at line {line}",
                file = self.file.display(),
                line = error.line()
            ))
        };
        if text.is_empty() { Ok(BTreeMap::new()) } else { serde_json::from_str(&text).map_err(damaged) }
    }
}
