//! Starting a local server, with nothing of ours but the basics.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::time::Duration;

use tokio::process::Child;
use tokio::time::timeout;

use crate::agent::{
    self, Family, Launcher, MARK, Mask, Started, Stderr, Trace, find_program, looks_like_a_key, names_a_key,
};
use crate::config::ServerSettings;
use crate::paths::at_home;
use crate::random;
use crate::refusal::Fault;
use crate::session::agents::default_folder;

const BASICS: [&str; 9] = ["HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR"];
/// For the last words of a process that is ending.
pub const LAST_WORDS: Duration = Duration::from_millis(300);

pub struct Local {
    pub child: Child,
    pub stderr: Stderr,
    pub family: Family,
}

impl Local {
    /// To end a fault's detail with.
    pub async fn ending(&mut self) -> String {
        let status = timeout(LAST_WORDS, self.child.wait()).await.ok().and_then(Result::ok);
        let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
        status + self.stderr.last_quote().await.trim_end_matches('.')
    }
}

/// `folder` is its session's. Its secrets are added to `mask`.
pub async fn start(
    launcher: &Launcher,
    name: &str,
    settings: &ServerSettings,
    folder: Option<&str>,
    mask: &mut Mask,
) -> Result<Started, Fault> {
    let folder = settings.cwd.as_deref().or(folder).map_or_else(default_folder, Into::into);
    let folder = agent::usable_folder(&at_home(&folder).to_string_lossy())?;
    let mut variables: BTreeMap<OsString, OsString> =
        BASICS.iter().filter_map(|name| Some((name.into(), env::var_os(name)?))).collect();
    variables.insert("PATH".into(), launcher.path().await.into());
    for (name, value) in &settings.env {
        let value = launcher.secrets.reveal(name, value, mask).await?;
        if names_a_key(name) || looks_like_a_key(&value) {
            mask.add(&value);
        }
        variables.insert(name.into(), value.into());
    }

    let (table, named) = (format!("mcp.{name}"), settings.command.as_deref().unwrap_or_default());
    let mut command = Command::new(find_program(&table, named, &variables[OsStr::new("PATH")], &folder)?);
    for argument in &settings.args {
        command.arg(launcher.secrets.reveal("args", argument, mask).await?);
    }
    let run = random::id();
    command.env_clear().envs(variables).env(MARK, &run).current_dir(folder);
    agent::start(command, launcher.store.as_ref(), &run, Trace::default()).await.map_err(|cause| {
        Fault::new(format!("`{named}` didn't start: {cause}"), format!("Check [{table}] in config.toml."))
    })
}
