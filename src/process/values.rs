//! Resolves a setting's value, which may refer to an environment variable or a secret, to its text.

use std::env;
use std::time::Duration;

use super::Mask;
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::base::text::shell_line;
use crate::config::{EnvValue, Secrets};

/// A locked keychain shows a dialog and waits, although nobody may be at the computer.
const KEYCHAIN_TIMEOUT: Duration = Duration::from_secs(30);

impl Secrets {
    /// Resolves `value`. `name` is the setting's name, for the error message.
    pub async fn value(&self, name: &str, value: &EnvValue) -> Result<String, Fault> {
        self.reveal(name, value, &mut Mask::default()).await
    }

    /// Like [`Self::value`], and adds each secret that it reads to `mask`.
    pub async fn reveal(&self, name: &str, value: &EnvValue, mask: &mut Mask) -> Result<String, Fault> {
        match value {
            EnvValue::Text(text) => Ok(text.clone()),
            EnvValue::Joined(parts) => {
                let mut whole = String::new();
                for part in parts {
                    whole += &Box::pin(self.reveal(name, part, mask)).await?;
                }
                Ok(whole)
            }
            EnvValue::Variable { env } => env::var(env).map_err(|_| {
                let fix = phrase!(
                    set_variable,
                    "Set it where the daemon starts, or store it with `longleash secret set {env}` and write `{name} \
                     = {{ secret = \"{env}\" }}`.",
                    env,
                    name
                );
                Fault::new(
                    phrase!(
                        variable_missing,
                        "{name} needs the variable {env}, which the daemon doesn't have",
                        name,
                        env
                    ),
                    fix,
                )
            }),
            EnvValue::Secret { secret } => {
                let (secrets, wanted) = (self.clone(), secret.clone());
                let lookup =
                    tokio::time::timeout(KEYCHAIN_TIMEOUT, tokio::task::spawn_blocking(move || secrets.get(&wanted)));
                let cause = match lookup.await {
                    Ok(Ok(Ok(Some(text)))) => {
                        mask.add(&text);
                        return Ok(text);
                    }
                    Ok(Ok(Ok(None))) => phrase!(secret_not_set, "is not set"),
                    Ok(Ok(Err(error))) => phrase!(secret_unreadable, "can't be read: {error}", error),
                    _ => phrase!(secret_locked, "can't be read: the keychain waits to be unlocked"),
                };
                let fix = phrase!(
                    run_command,
                    "Run `{command}`.",
                    command = shell_line(["longleash", "secret", "set", secret])
                );
                Err(Fault::new(
                    phrase!(secret_needed, "{name} needs the secret \"{secret}\", which {cause}", name, secret, cause),
                    fix,
                ))
            }
        }
    }
}
