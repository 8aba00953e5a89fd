//! The environment that a new terminal would have.

use std::collections::HashMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::OnceCell;

/// Variables that a login passes to its shell, and that shell profiles don't set.
const FROM_LOGIN: [&str; 7] = ["HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TMPDIR"];
/// Variables of the desktop session, which locate its display, SSH agent, keychain, service manager and folders.
pub const FROM_DESKTOP: [&str; 10] = [
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "SSH_AUTH_SOCK",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
];
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
/// Printed just before the environment, to separate it from anything that the shell's profile prints.
const MARKER: &str = "longleash-environment:";
const TIMEOUT: Duration = Duration::from_secs(10);

type Environment = HashMap<OsString, OsString>;

/// The login shell's environment. If the shell fails, logs why and returns the basic variables and the current `PATH`.
pub async fn login_environment() -> Environment {
    let mut basics = basics();
    let shell = env::var_os("SHELL").unwrap_or_else(|| super::SHELL.into());
    read_environment(&shell, &basics).await.unwrap_or_else(|error| {
        crate::base::daemon_log::log(format_args!(
            "Can't read the environment of your login shell, {}: {error}. Agents get this PATH and little else.",
            shell.display()
        ));
        basics.insert("PATH".into(), env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into()));
        basics
    })
}

/// The login shell's `PATH`, or `None` if `SHELL` is unset or the shell fails.
pub async fn login_path() -> Option<OsString> {
    read_environment(&env::var_os("SHELL")?, &basics()).await.ok()?.remove(OsStr::new("PATH"))
}

/// Where the user's programs are: the login shell's `PATH`, then the rest of this process's. The result is cached.
pub async fn user_path() -> &'static OsStr {
    static PATH: OnceCell<OsString> = OnceCell::const_new();
    let joined = async || {
        let (login, own) = (login_path().await, env::var_os("PATH"));
        let mut folders = Vec::new();
        for folder in login.iter().chain(&own).flat_map(env::split_paths) {
            folders.extend((!folders.contains(&folder)).then_some(folder));
        }
        env::join_paths(folders).unwrap_or_default()
    };
    PATH.get_or_init(joined).await
}

/// [`user_path`] without its relative entries. Helpers such as git run in a project's folder without approval, so a
/// file in the project must never be run in their place.
pub(super) async fn helper_path() -> OsString {
    let absolute = env::join_paths(env::split_paths(user_path().await).filter(|folder| folder.is_absolute()));
    // An empty `PATH` means the current folder.
    absolute.ok().filter(|path| !path.is_empty()).unwrap_or_else(|| SYSTEM_PATH.into())
}

fn basics() -> Environment {
    env::vars_os().filter(|(name, _)| FROM_LOGIN.iter().chain(&FROM_DESKTOP).any(|kept| name == kept)).collect()
}

async fn read_environment(shell: &OsStr, basics: &Environment) -> Result<Environment> {
    // The output goes to a file, because a background process started by the profile would hold a pipe open.
    let mut output = tempfile::tempfile()?;
    let mut command = Command::new(shell);
    // Version managers such as nvm set themselves up only in an interactive shell, hence `-i`.
    command.args(["-l", "-i", "-c", &format!("printf {MARKER}; exec /usr/bin/env -0")]);
    let home = env::home_dir().unwrap_or_else(|| "/".into());
    command.env_clear().envs(basics).env("PATH", SYSTEM_PATH).current_dir(home);
    super::detach(&mut command).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(Stdio::null());
    let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
    tokio::time::timeout(TIMEOUT, child.wait()).await.context("it took too long")??;

    let mut printed = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut printed)?;
    let start = memchr::memmem::find(&printed, MARKER.as_bytes()).context("it ended early")? + MARKER.len();
    let entry = |entry: &[u8]| {
        let equals = memchr::memchr(b'=', entry)?;
        Some((OsStr::from_bytes(&entry[..equals]).into(), OsStr::from_bytes(&entry[equals + 1..]).into()))
    };
    let environment: Environment = printed[start..].split(|&byte| byte == 0).filter_map(entry).collect();
    anyhow::ensure!(environment.contains_key(OsStr::new("PATH")), "it printed no PATH");
    Ok(environment)
}
