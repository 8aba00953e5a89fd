//! Secrets, by name: in the system's keychain where there is one, else in a file that only this user can read.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use keyring::Entry;
use serde::{Deserialize, Serialize};

use super::home::lock_folder_of;
use super::{Home, write_private};

const SERVICE: &str = "longleash";

#[derive(Clone)]
pub struct Secrets {
    file: PathBuf,
    may_use_keychain: bool,
}

/// The file names every secret, since a keychain can't be listed.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kept {
    Keychain,
    File(String),
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Keychain,
    File,
}

impl Secrets {
    pub fn of(home: &Home) -> Self {
        // A home that is one folder can be moved or thrown away whole.
        Self { file: home.secrets_file(), may_use_keychain: home.single_folder().is_none() }
    }

    /// The name of the secret that holds the sign-in to an MCP server.
    pub fn sign_in_to(server: &str) -> String {
        format!("mcp-{server}-oauth")
    }

    /// This and the rest may wait for the keychain to be unlocked.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        match self.read()?.remove(name) {
            None => Ok(None),
            Some(Kept::File(value)) => Ok(Some(value)),
            Some(Kept::Keychain) => match Entry::new(SERVICE, name).and_then(|entry| entry.get_password()) {
                Err(keyring::Error::NoEntry) => Ok(None),
                found => found.map(Some).context("the keychain doesn't answer, or is locked"),
            },
        }
    }

    pub fn set(&self, name: &str, value: String) -> Result<Place> {
        // A damaged file is found before the keychain is touched.
        self.read()?;
        let in_keychain =
            self.may_use_keychain && Entry::new(SERVICE, name).and_then(|it| it.set_password(&value)).is_ok();
        self.note(name, Some(if in_keychain { Kept::Keychain } else { Kept::File(value) }))?;
        Ok(if in_keychain { Place::Keychain } else { Place::File })
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let kept = self
            .read()?
            .remove(name)
            .with_context(|| format!("There is no secret {name:?}. `longleash secret list` lists them."))?;
        if let Kept::Keychain = kept {
            let deleted = Entry::new(SERVICE, name).and_then(|entry| entry.delete_credential());
            ensure!(
                matches!(deleted, Ok(()) | Err(keyring::Error::NoEntry)),
                "The keychain doesn't answer, or is locked."
            );
        }
        self.note(name, None)
    }

    pub fn list(&self) -> Result<BTreeMap<String, Place>> {
        let place = |kept| if let Kept::Keychain = kept { Place::Keychain } else { Place::File };
        Ok(self.read()?.into_iter().map(|(name, kept)| (name, place(kept))).collect())
    }

    /// Reads every secret that the keychain holds, and gives the names of those that it would not hand over.
    pub fn withheld(&self) -> Result<Vec<String>> {
        let in_keychain = self.read()?.into_iter().filter(|(_, kept)| matches!(kept, Kept::Keychain));
        Ok(in_keychain.map(|(name, _)| name).filter(|name| self.get(name).is_err()).collect())
    }

    /// One writer at a time: the daemon saves renewed tokens while a command may set a secret.
    fn note(&self, name: &str, kept: Option<Kept>) -> Result<()> {
        let _turn = lock_folder_of(&self.file)?;
        let mut all = self.read()?;
        match kept {
            Some(kept) => all.insert(name.to_owned(), kept),
            None => all.remove(name),
        };
        write_private(&self.file, &serde_json::to_vec_pretty(&all)?)
    }

    fn read(&self) -> Result<BTreeMap<String, Kept>> {
        let text = super::read(&self.file)?;
        // The parser's own words could quote a value.
        let damaged =
            |error: serde_json::Error| anyhow::anyhow!("{} is damaged at line {}", self.file.display(), error.line());
        if text.is_empty() { Ok(BTreeMap::new()) } else { serde_json::from_str(&text).map_err(damaged) }
    }
}
