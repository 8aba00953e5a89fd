//! Starting a local server. It inherits only a few of the daemon's environment variables, which may hold keys.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::time::Duration;

use tokio::process::Child;
use tokio::time::timeout;

use super::folder::ServerFolders;
use super::server::ServerConnector;
use crate::base::phrase::{Phrase, phrase};
use crate::base::random;
use crate::base::refusal::Fault;
use crate::config::{EnvValue, ServerSettings};
use crate::mcp::servers::{hide_keys_in, reveal};
use crate::process::{Family, MARK, Mask, StderrTail, StdioProcess, Trace, find_program};
use crate::{platform, process};

const BASICS: [&str; 9] = ["HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR"];
/// The variables for a proxy, and for the certificates of a proxy that intercepts TLS. They match in any letter case.
const NETWORK: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE \
    NODE_EXTRA_CA_CERTS NODE_USE_ENV_PROXY NODE_USE_SYSTEM_CA NPM_CONFIG_CAFILE NPM_CONFIG_PROXY NPM_CONFIG_HTTPS_PROXY \
    NPM_CONFIG_NOPROXY DENO_CERT DENO_TLS_CA_STORE REQUESTS_CA_BUNDLE PIP_CERT PIP_PROXY UV_NATIVE_TLS UV_SYSTEM_CERTS \
    CURL_CA_BUNDLE GIT_SSL_CAINFO GIT_SSL_CAPATH AWS_CA_BUNDLE GRPC_DEFAULT_SSL_ROOTS_FILE_PATH";
/// How long to wait for the last output and the exit status of a process that is ending.
pub const EXIT_GRACE: Duration = Duration::from_millis(300);

pub struct ServerProcess {
    pub child: Child,
    pub stderr: StderrTail,
    pub family: Family,
}

impl ServerProcess {
    /// The exit status and the last lines of stderr, worded to be appended to an error message.
    pub async fn exit_report(&mut self) -> Phrase {
        let status = timeout(EXIT_GRACE, self.child.wait()).await.ok().and_then(Result::ok);
        let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
        Phrase::verbatim(status) + StderrTail::quote(self.stderr.last_text().await.trim_end_matches('.'))
    }
}

/// Starts the server, and adds its keys to `mask`. `session` is the folder of the session that it is for, if any.
pub async fn start(
    connector: &ServerConnector,
    name: &str,
    settings: &ServerSettings,
    session: Option<&str>,
    mask: &mut Mask,
) -> Result<StdioProcess, Fault> {
    let (launcher, folders) = (&connector.agents.launcher, ServerFolders::of(connector, name, settings, session));
    if folders.is_own {
        platform::create_private_folder(&folders.working).map_err(|cause| {
            Fault::new(
                phrase!(
                    server_folder_not_made,
                    "its folder {folder} can't be made: {cause}",
                    folder = folders.working.display(),
                    cause
                ),
                phrase!(mend_that, "Mend that."),
            )
        })?;
    }
    let folder = process::usable_folder(&folders.working.to_string_lossy())?;
    // The server can't resolve a path such as `./data` itself, as it runs outside the session's folder.
    let anchored = |name: &str, value: &EnvValue| {
        if folders.is_own { value.anchored_in(name, &folders.session) } else { value.clone() }
    };

    let mut variables = inherited(mask);
    variables.insert("PATH".into(), launcher.path().await.into());
    for (name, value) in &settings.env {
        variables.insert(name.into(), reveal(&launcher.secrets, name, &anchored(name, value), mask).await?.into());
    }

    let (table, named) = (format!("mcp.{name}"), settings.command.as_deref().unwrap_or_default());
    let mut command = Command::new(find_program(&table, named, &variables[OsStr::new("PATH")], folders.base())?);
    // The previous argument, if it was an option such as `--token` whose value comes next.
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
        Fault::new(
            phrase!(server_program_not_started, "`{named}` didn't start: {cause}", named, cause),
            phrase!(check_table, "Check [{table}] in config.toml.", table),
        )
    })
}

/// The daemon's variables that a server inherits. A proxy's address may hold a password, which is added to `mask`.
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
