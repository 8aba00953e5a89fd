//! `longleash secret`.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};

use crate::base::text::{read_at_most, word};
use crate::config::{SecretLocation, Secrets};
use crate::faces::cli::output::{self, Format};
use crate::faces::client::{Client, segment};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a secret, read from standard input
    Set { name: String },
    /// List the secrets' names
    List(Format),
    /// Delete a secret
    Remove { name: String },
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let home = &client.home;
    let secrets = Secrets::of(home);
    match command {
        Command::Set { name } => {
            ensure!(
                Secrets::is_name(&name),
                "A secret's name has up to 64 letters, digits, `-`, `_` and `.`. Its value comes on standard input."
            );
            let place = match secrets.set(&name, read_value()?)? {
                SecretLocation::Keychain => "the keychain".into(),
                SecretLocation::File => home.secrets_file().display().to_string(),
            };
            tell_daemon(client, &name).await;
            output::line(&format!(
                "Stored \"{name}\" in {place}.\nAn agent or a server gets it by: env = {{ API_KEY = {{ secret = \"{name}\" }} }}"
            ))
        }
        Command::List(format) => format.show(&secrets.list()?, |all| match all.is_empty() {
            true => "No secrets. `longleash secret set NAME` stores one.".into(),
            false => output::table(["NAME", "IN"], all.iter().map(|(name, place)| [name.clone(), word(place)])),
        }),
        Command::Remove { name } => {
            secrets.remove(&name)?;
            tell_daemon(client, &name).await;
            output::line("Removed.")
        }
    }
}

/// A running daemon then reconnects the servers that use the secret. It is saved whether or not one hears this.
async fn tell_daemon(client: &Client, name: &str) {
    if client.running().await.is_some() {
        let _: Result<()> = client.post(&format!("/v1/secrets/{}/changed", segment(name)), &()).await;
    }
}

fn read_value() -> Result<String> {
    let typed = match io::stdin().is_terminal() {
        true => read_at_most(rpassword::prompt_password("Value (not shown): ")?.as_bytes(), Secrets::MAX_BYTES),
        false => read_at_most(io::stdin(), Secrets::MAX_BYTES),
    };
    let typed = typed.context("Can't read the value")?;
    let typed = typed.with_context(|| format!("A secret is at most {} KiB.", Secrets::MAX_BYTES >> 10))?;
    let value = typed.strip_suffix("\r\n").or(typed.strip_suffix('\n')).unwrap_or(&typed);
    ensure!(
        !value.is_empty() && !value.contains('\0'),
        "The value is empty, or holds a NUL. Give it on standard input."
    );
    Ok(value.to_owned())
}
