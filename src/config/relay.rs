//! `[relay]`: the relay that this daemon connects to.

use std::str::FromStr;

use serde::Deserialize;

use super::EnvValue;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct RelaySettings {
    pub domain: Option<RelayDomain>,
    pub invitation: Option<EnvValue>,
    /// The `HOST:PORT` to connect to, instead of the daemon's own name under `domain`.
    pub address: Option<String>,
    pub acme_directory: String,
    /// A PEM file with a root certificate to trust when connecting to `acme_directory`.
    pub acme_root: Option<String>,
}

impl Default for RelaySettings {
    fn default() -> Self {
        let acme_directory = instant_acme::LetsEncrypt::Production.url().into();
        Self { domain: None, invitation: None, address: None, acme_directory, acme_root: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RelayDomain {
    /// In lower case, and in ASCII.
    pub host: String,
    pub port: u16,
}

impl FromStr for RelayDomain {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let url = url::Url::parse(&format!("https://{}", text.trim_start_matches("https://"))).ok()?;
            let host = url.domain()?.trim_end_matches('.').to_owned();
            let is_name = tokio_rustls::rustls::pki_types::DnsName::try_from(host.as_str()).is_ok();
            let is_bare = url.path() == "/" && !text.contains(['?', '#', '@']);
            (is_name && is_bare).then(|| Self { host, port: url.port().unwrap_or(443) })
        };
        parse().ok_or_else(|| "a relay's domain is a name such as relay.example, with no `*.` and no path".into())
    }
}

/// Omits the default port, as a browser does.
impl std::fmt::Display for RelayDomain {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.port == 443 { out.write_str(&self.host) } else { write!(out, "{}:{}", self.host, self.port) }
    }
}
