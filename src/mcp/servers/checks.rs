//! Errors and warnings about a server's settings. No message quotes a value that could be a key.

use std::collections::{BTreeMap, BTreeSet};

use axum::http::{HeaderName, HeaderValue};
use url::Url;

use super::candidate::{CandidateWarning, Concern};
use super::key_extraction::Keys;
use super::{key_detection, packages, values};
use crate::base::limits::SERVER_BYTES;
use crate::base::paths::expand_home;
use crate::base::phrase::{Phrase, phrase};
use crate::config::{EnvValue, SecretLocation, ServerSettings, ServerTransport};

/// The reason why the server could never start, if there is one.
pub fn flaw(server: &ServerSettings) -> Option<Phrase> {
    let reach = match server.reach() {
        Ok(reach) => reach,
        Err(fault) => return Some(phrase!(server_cant_work, "This can't work: {fault}", fault)),
    };
    let outlines = values::of(server).map(|value| values::outline(value, ' '));
    let mut texts = outlines.chain(server.command.clone()).chain(server.cwd.clone()).chain(server.env.keys().cloned());
    let is_header = |(name, value): (&String, _)| {
        name.parse::<HeaderName>().is_ok() && HeaderValue::from_str(&values::outline(value, ' ')).is_ok()
    };
    if serde_json::to_vec(server).is_ok_and(|all| all.len() > SERVER_BYTES) {
        return Some(phrase!(
            server_settings_too_large,
            "Its settings are over {kib} KiB. Let it read the rest from a file.",
            kib = SERVER_BYTES >> 10
        ));
    }
    let flaw = match reach {
        _ if texts.any(|text| text.contains('\0')) => {
            phrase!(server_holds_nul, "It holds a NUL, which no command can. Take that out.")
        }
        _ if server.env.keys().any(|name| name.is_empty() || name.contains('=')) => {
            phrase!(
                bad_variable_name,
                "A variable's name is empty, or has a `=` in it. Give the name and the value apart."
            )
        }
        _ if !server.headers.iter().all(is_header) => {
            phrase!(
                bad_header,
                "A header can't be sent. Its name is one word, such as Authorization, and its value one line of ASCII."
            )
        }
        ServerTransport::Command(command) if values::is_of_windows(command) && !expand_home(command).is_file() => {
            phrase!(
                program_on_windows,
                "Its program has a path on Windows. Give its name, or the path that it has on this computer."
            )
        }
        ServerTransport::Command(command) if command.contains('/') && expand_home(command).is_relative() => {
            phrase!(
                program_is_relative,
                "Its program would be another file in each session's folder. Give the program's full path."
            )
        }
        ServerTransport::Command(command) if key_detection::holds_a_key(command) => {
            phrase!(
                key_in_program_name,
                "Its program's name seems to hold a key. Give the program, its arguments and its variables apart."
            )
        }
        ServerTransport::Url(url)
            if !values::outline(url, values::GAP).starts_with(values::GAP) && address(url).is_none() =>
        {
            phrase!(bad_server_url, "Its URL is not one such as https://mcp.example.com/mcp.")
        }
        _ => return None,
    };
    Some(flaw)
}

/// Parses `url` with a placeholder for each secret and variable: a digit suits a port, and a letter a host name.
pub fn address(url: &EnvValue) -> Option<Url> {
    let texts = ['1', 'x'].map(|gap| values::outline(url, gap)).into_iter();
    texts.filter(|text| values::is_url(text) && !text.contains(char::is_whitespace)).find_map(|text| text.parse().ok())
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(crate::network::is_local_name)
}

/// The warnings about a server whose `keys` have already been extracted.
pub fn warnings(
    server: &ServerSettings,
    keys: &Keys,
    stored: &BTreeMap<String, SecretLocation>,
) -> Vec<CandidateWarning> {
    let mut all = Vec::new();
    for package in packages::fetched_by(server).iter().filter(|package| !package.is_pinned()) {
        all.push(Concern::Unpinned.because(phrase!(
            package_unpinned,
            "`{package}` is not pinned, so any start may download and run new code. Name one version, as in {example}.",
            package = package.spec,
            example = package.registry.example
        )));
    }
    if server.args.iter().any(takes_a_key) {
        all.push(Concern::KeyInArgs.because(phrase!(
            key_in_server_args,
            "It gets a key on its command line, which other users of this computer can read while it runs. If it can \
             take the key from a variable, use that."
        )));
    }
    if server.url.iter().any(takes_a_key) {
        all.push(Concern::KeyInUrl.because(phrase!(
            key_in_url,
            "It gets a key in its URL, which proxies and servers often log. If it can take the key in a header, use \
             that."
        )));
    }
    if server.url.as_ref().and_then(address).is_some_and(|url| url.scheme() == "http" && !is_loopback(&url)) {
        all.push(
            Concern::PlainHttp.because(phrase!(
                plain_http,
                "Its calls and keys cross the network unencrypted. Use https if it has it."
            )),
        );
    }
    let unset = values::secrets_of(server).filter(|name| !keys.contains_key(*name) && !stored.contains_key(*name));
    for name in BTreeSet::from_iter(unset) {
        all.push(Concern::NeedsSecret.because(phrase!(
            needs_secret,
            "It won't start until you run `longleash secret set {name}`.",
            name
        )));
    }
    let variable = |part: &EnvValue| if let EnvValue::Variable { env } = part { Some(env.clone()) } else { None };
    for name in BTreeSet::from_iter(values::of(server).flat_map(values::parts).filter_map(variable)) {
        all.push(Concern::NeedsVariable.because(phrase!(
            needs_variable,
            "It is given the daemon's variable {name}, and won't start without it. Your login shell can set it.",
            name
        )));
    }
    all
}

fn takes_a_key(value: &EnvValue) -> bool {
    values::parts(value).into_iter().any(|part| match part {
        EnvValue::Variable { env } => key_detection::is_key_name(env),
        other => matches!(other, EnvValue::Secret { .. }),
    })
}
