//! Starting a local server, with nothing of ours but the basics.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::time::Duration;

use tokio::process::Child;
use tokio::time::timeout;

use super::Means;
use super::folder::Folders;
use crate::base::random;
use crate::base::refusal::Fault;
use crate::config::{EnvValue, ServerSettings};
use crate::mcp::servers::{hide_keys_in, reveal};
use crate::process::{Family, MARK, Mask, Started, Stderr, Trace, find_program};
use crate::{platform, process};

const BASICS: [&str; 9] = ["HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR"];
/// How programs find a proxy, and the certificates of a company whose proxy opens TLS. Any case of each is passed on.
const NETWORK: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE \
    NODE_EXTRA_CA_CERTS NODE_USE_ENV_PROXY NODE_USE_SYSTEM_CA NPM_CONFIG_CAFILE NPM_CONFIG_PROXY NPM_CONFIG_HTTPS_PROXY \
    NPM_CONFIG_NOPROXY DENO_CERT DENO_TLS_CA_STORE REQUESTS_CA_BUNDLE PIP_CERT PIP_PROXY UV_NATIVE_TLS UV_SYSTEM_CERTS \
    CURL_CA_BUNDLE GIT_SSL_CAINFO GIT_SSL_CAPATH AWS_CA_BUNDLE GRPC_DEFAULT_SSL_ROOTS_FILE_PATH";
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

/// `session` is its session's folder. The server's keys are added to `mask`.
pub async fn start(
    means: &Means,
    name: &str,
    settings: &ServerSettings,
    session: Option<&str>,
    mask: &mut Mask,
) -> Result<Started, Fault> {
    let (launcher, folders) = (means.launcher(), Folders::of(means, name, settings, session));
    if folders.is_apart {
        platform::create_private_folder(&folders.working).map_err(|cause| {
            Fault::new(format!("its folder {} can't be made: {cause}", folders.working.display()), "Mend that.")
        })?;
    }
    let folder = process::usable_folder(&folders.working.to_string_lossy())?;
    // The server can't resolve a path such as `./data` itself, as it runs outside the session's folder.
    let anchored = |name: &str, value: &EnvValue| {
        if folders.is_apart { value.anchored_in(name, &folders.session) } else { value.clone() }
    };

    let mut variables = inherited(mask);
    variables.insert("PATH".into(), launcher.path().await.into());
    for (name, value) in &settings.env {
        variables.insert(name.into(), reveal(&launcher.secrets, name, &anchored(name, value), mask).await?.into());
    }

    let (table, named) = (format!("mcp.{name}"), settings.command.as_deref().unwrap_or_default());
    let mut command = Command::new(find_program(&table, named, &variables[OsStr::new("PATH")], folders.base())?);
    let mut option = String::new();
    for argument in &settings.args {
        let argument = reveal(&launcher.secrets, "args", &anchored(&option, argument), mask).await?;
        if !argument.starts_with('-') {
            hide_keys_in(&option, &argument, mask);
        }
        option = if argument.starts_with('-') && !argument.contains('=') { argument.clone() } else { String::new() };
        command.arg(argument);
    }
    let run = random::id();
    command.env_clear().envs(variables).env(MARK, &run).current_dir(folder);
    process::start(command, &launcher.ledger, &run, Trace::default()).await.map_err(|cause| {
        Fault::new(format!("`{named}` didn't start: {cause}"), format!("Check [{table}] in config.toml."))
    })
}

/// What a server gets of the daemon's variables. A proxy's address may hold a password, which is added to `mask`.
fn inherited(mask: &mut Mask) -> BTreeMap<OsString, OsString> {
    let is_passed_on =
        |name: &str| BASICS.contains(&name) || NETWORK.split(' ').any(|it| it.eq_ignore_ascii_case(name));
    let mut variables = BTreeMap::from_iter(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed_on)));
    variables.values().for_each(|value| hide_keys_in("", &value.to_string_lossy(), mask));
    // A server that calls a service on this computer would otherwise send its key to the proxy.
    if variables.keys().any(|name| name.to_string_lossy().to_uppercase().ends_with("_PROXY")) {
        process::bypass_proxy_for_loopback(&mut variables);
    }
    variables
}
