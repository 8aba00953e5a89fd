//! Parses flags of the form NAME=VALUE, whose value may be an API key.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::base::text::one_line;
use crate::config::{EnvValue, Secrets};
use crate::mcp::servers;

/// This is not left to clap, whose error message would print the value.
pub fn pairs(
    given: &[String],
    separator: char,
    usage: &'static str,
    value: impl Fn(&str) -> Result<EnvValue>,
) -> Result<BTreeMap<String, EnvValue>> {
    let pair = |text: &String| {
        let (name, rest) = text.split_once(separator).filter(|(name, _)| !name.trim().is_empty()).context(usage)?;
        Ok((name.trim().into(), value(rest)?))
    };
    given.iter().map(pair).collect()
}

pub fn secret(name: &str) -> Result<EnvValue> {
    ensure!(
        Secrets::is_name(name) && !servers::holds_a_key(name),
        "Give a secret's name here, not its value. `longleash secret set NAME` stores the value."
    );
    Ok(EnvValue::Secret { secret: name.into() })
}

/// The flags with which `edit` changes variables, or a remote server's headers.
#[derive(clap::Args)]
pub struct ValueEdits {
    /// A variable, or for a remote server a header, to set; a key in it is moved into a secret
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// One that takes its value from `longleash secret set`
    #[arg(long, value_name = "NAME=SECRET")]
    secret: Vec<String>,
    /// One to remove
    #[arg(long, value_name = "NAME")]
    unset: Vec<String>,
}

impl ValueEdits {
    pub fn is_empty(&self) -> bool {
        self.set.is_empty() && self.secret.is_empty() && self.unset.is_empty()
    }

    /// `values` are as the daemon shows them, with `<secret NAME>` for each secret.
    pub fn applied_to(&self, mut values: BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
        for name in &self.unset {
            let known = one_line(&Vec::from_iter(values.keys().cloned()).join(", "));
            ensure!(values.remove(name).is_some(), "--unset takes the name of one that is set. These are: {known}.");
        }
        let texts = pairs(&self.set, '=', "--set takes NAME=VALUE.", |text| Ok(EnvValue::Text(text.into())))?;
        let secrets = pairs(&self.secret, '=', "--secret takes NAME=SECRET.", secret)?;
        values.extend(texts.into_iter().chain(secrets).map(|(name, value)| (name, value.to_string())));
        Ok(values)
    }
}

/// Tells the user, before they agree to a change, which secrets go with it.
pub fn secrets_note(secrets: &[String]) -> String {
    match secrets {
        [] => String::new(),
        _ => one_line(&format!("As changed, it will be given these secrets: {}.", secrets.join(", "))),
    }
}
