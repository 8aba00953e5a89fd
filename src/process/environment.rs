//! Variables that keep other programs away from an agent's traffic on this computer.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use super::Launch;

type Environment = BTreeMap<OsString, OsString>;

/// Programs differ in which spelling they read, and in which they prefer.
const NO_PROXY: [&str; 2] = ["no_proxy", "NO_PROXY"];
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
const PASSWORD_CHARS: usize = 32;

/// Bypasses any proxy for local addresses, and gives random passwords to the servers that the agent itself opens.
/// `gateway` is the host at which the agent reaches the daemon, if it is given any MCP servers there.
pub fn protect_local_traffic(launch: &mut Launch, gateway: Option<&str>) {
    bypass_proxy(&mut launch.env, &[LOOPBACK.as_slice(), gateway.as_slice()].concat());
    // A password in the agent's `env` setting is the user's choice and stays. An inherited one is replaced.
    for name in launch.settings.password_variables().filter(|name| !launch.settings.env.contains_key(*name)) {
        let password = crate::base::random::chars(PASSWORD_CHARS);
        Arc::make_mut(&mut launch.mask).add(&password);
        launch.env.insert(name.into(), password.into());
    }
}

/// Makes a program other than an agent reach this computer directly, whatever proxy it is set to use.
pub fn bypass_proxy_for_loopback(env: &mut Environment) {
    bypass_proxy(env, &LOOPBACK);
}

/// Makes the agent reach `hosts` directly. A proxy would otherwise be sent its calls to the gateway, token included.
/// This is done even with no proxy in the environment, as an agent's own settings can name one.
fn bypass_proxy(env: &mut Environment, hosts: &[&str]) {
    let given = NO_PROXY.map(|name| env.get(OsStr::new(name)).filter(|list| !list.is_empty()).cloned());
    for (name, own) in NO_PROXY.into_iter().zip(&given) {
        // A variable that we add must not hide the user's list under the other spelling.
        let mut list = own.iter().chain(given.iter().flatten()).next().cloned().unwrap_or_default();
        for host in hosts {
            let listed = list.to_string_lossy();
            // A star means every host only while it stands alone.
            if listed.trim() != "*" && listed.split(',').all(|entry| entry.trim() != *host) {
                list.push(if list.is_empty() { host.to_string() } else { format!(",{host}") });
            }
        }
        env.insert(name.into(), list);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_added_to_whatever_the_user_has_listed() {
        let all = "localhost,127.0.0.1,::1";
        for (given, expected) in [
            ([None, None], [all.to_owned(), all.to_owned()]),
            ([Some(""), Some(".corp")], [format!(".corp,{all}"), format!(".corp,{all}")]),
            ([Some("a, localhost"), Some("b")], ["a, localhost,127.0.0.1,::1".into(), format!("b,{all}")]),
            ([Some("*"), None], ["*".into(), "*".into()]),
        ] {
            let given = NO_PROXY.into_iter().zip(given).filter_map(|(name, list)| Some((name.into(), list?.into())));
            let mut env: Environment = given.collect();
            bypass_proxy(&mut env, &LOOPBACK);
            assert_eq!(NO_PROXY.map(|name| env[OsStr::new(name)].to_string_lossy().into_owned()), expected);
        }
    }
}
