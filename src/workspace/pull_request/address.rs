//! Reading a repository's name from its address.

use std::fmt;

#[derive(Clone)]
pub struct Repository {
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl Repository {
    /// Reads a web page's URL or a git remote's, and leaves out any login in it.
    pub fn at(address: &str) -> Option<Self> {
        let (authority, path) = match address.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => address.split_once(':')?,
        };
        let path = path.trim_matches('/');
        let (owner, name) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;
        let host = authority.rsplit('@').next().filter(|host| !host.is_empty())?;
        let is_name = |it: &str| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        (is_name(owner) && is_name(name)).then(|| Self { host: host.into(), owner: owner.into(), name: name.into() })
    }
}

/// The form that `gh --repo` takes.
impl fmt::Display for Repository {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}/{}", self.host, self.owner, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_address_names_its_repository() {
        for (address, expected) in [
            ("https://github.test/acme/app", Some("github.test/acme/app")),
            ("https://me:token@github.test/acme/app.js.git/", Some("github.test/acme/app.js")),
            ("git@work:acme/app.git", Some("work/acme/app")),
            ("ssh://git@github.test/acme/app.git", Some("github.test/acme/app")),
            ("https://github.test/group/acme/app", None),
            ("file:///srv/app.git", None),
            ("/srv/app.git", None),
        ] {
            assert_eq!(Repository::at(address).map(|it| it.to_string()).as_deref(), expected, "{address}");
        }
    }
}
