//! Parses flags of the form NAME=VALUE, whose value may be an API key.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::config::EnvValue;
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
        super::agents::secret::is_name(name) && !servers::holds_a_key(name),
        "Give a secret's name here, not its value. `longleash secret set NAME` stores the value."
    );
    Ok(EnvValue::Secret { secret: name.into() })
}
