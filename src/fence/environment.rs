//! The variables that a fenced program gets.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::{Access, Fence};
use crate::base::paths::{folder_from, real_path};
use crate::process::{bypass_proxy_for_loopback, looks_like_a_key, names_a_key};

/// These name the computer's sockets, or a way out that the fence's proxy replaces.
const OF_THE_OUTSIDE: &str = "SSH_AUTH_SOCK SSH_AGENT_PID GPG_AGENT_INFO DBUS_SESSION_BUS_ADDRESS DISPLAY \
    WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR DOCKER_HOST TMUX TMUX_PANE GIT_ASKPASS SSH_ASKPASS RUSTC_WRAPPER \
    CARGO_TARGET_DIR HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NPM_CONFIG_PROXY NPM_CONFIG_HTTPS_PROXY \
    NPM_CONFIG_NOPROXY PIP_PROXY CARGO_HTTP_PROXY";
/// A variable with one of these among the words of its name may hold a login.
const SECRET_WORDS: &str = "KEY APIKEY TOKEN AUTHTOKEN SECRET PASSWORD PASSWD PASS PASSPHRASE PAT AUTH CREDENTIALS DSN";
/// Each cache's variable, and its usual place below the home folder. A shared cache would be a way out, as programs
/// outside the fence run what they find in it.
const CACHES: [(&str, &str); 12] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("npm_config_cache", ".npm"),
    ("npm_config_store_dir", ".local/share/pnpm/store"),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry"),
    ("BUN_INSTALL_CACHE_DIR", ".bun/install/cache"),
    ("CARGO_HOME", ".cargo"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("GOCACHE", ".cache/go-build"),
    ("PIP_CACHE_DIR", ".cache/pip"),
    ("UV_CACHE_DIR", ".cache/uv"),
    ("GRADLE_USER_HOME", ".gradle"),
    ("NUGET_PACKAGES", ".nuget/packages"),
];

impl Fence {
    /// Takes the user's keys out of `variables`, except those for which `is_needed`, and points the caches inside.
    pub fn adapt(&self, variables: &mut BTreeMap<OsString, OsString>, is_needed: impl Fn(&str) -> bool) {
        variables.retain(|name, value| {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            !is_among(&name, OF_THE_OUTSIDE) && (is_needed(&name) || !may_be_a_login(&name, &value))
        });
        bypass_proxy_for_loopback(variables);
        let (view, home) = (self.view(), env::home_dir().unwrap_or_default());
        let access = |folder: PathBuf| real_path(&folder).map(|real| view.access(&real));
        for (name, usual) in CACHES {
            // The user has opened this one on purpose.
            if access(folder_from(name, home.join(usual))) != Some(Access::Write) {
                variables.insert(name.into(), self.folder.caches().join(name.to_lowercase()).into());
            }
        }
        // Only pnpm needs this one, and npm warns of it at each run.
        if crate::platform::on_path("pnpm", &self.path).is_none() {
            variables.remove(OsStr::new("npm_config_store_dir"));
        }
        // These download programs into the cache. The user's own copies can be read, and spare that download.
        for (name, usual) in [("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"), ("COREPACK_HOME", "node/corepack")] {
            let usual = home.join(".cache").join(usual);
            if !variables.contains_key(OsStr::new(name)) && access(usual.clone()) == Some(Access::Read) {
                variables.insert(name.into(), usual.into());
            }
        }
        variables.extend(self.variables.iter().cloned());
        // With a new cache, even `npm test` would look for an update of npm, and so ask the user about its registry.
        variables.insert("npm_config_update_notifier".into(), "false".into());
        variables.insert("TMPDIR".into(), self.temporary().into());
    }
}

fn may_be_a_login(name: &str, value: &str) -> bool {
    let is_named = names_a_key(name) || name.split(['_', '-', ':']).any(|word| is_among(word, SECRET_WORDS));
    let has_password = url::Url::parse(value).is_ok_and(|url| url.password().is_some());
    // Settings that git takes from variables are often a header with a token.
    is_named || name.starts_with("GIT_CONFIG_") || has_password || looks_like_a_key(value)
}

fn is_among(name: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(name))
}
