//! The user's git settings, and the few of them that git inside a fence gets. The rest may hold credentials.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs, io};

use anyhow::Result;

use super::{Project, save};
use crate::base::paths::{expand_home, folder_from};
use crate::workspace::git::{Git, records};

/// Who commits, and how files become commits. A `*` stands for any name.
const COPIED: &str = "user.name user.email author.name author.email committer.name committer.email core.autocrlf \
    core.eol core.safecrlf core.filemode core.symlinks core.ignorecase core.precomposeunicode core.quotepath \
    core.hookspath init.defaultbranch merge.conflictstyle merge.*.driver filter.*.clean filter.*.smudge \
    filter.*.process filter.*.required remote.*.fetch";
/// Stands in for git-crypt, whose key stays outside. With no filter at all, git would commit the plain text.
const NO_KEY: &str =
    "echo 'The key of git-crypt is outside the fence. Leave' %f 'uncommitted, for the user to ship.' >&2; false";

/// The last value of each key.
#[derive(Default)]
pub struct GitSettings(BTreeMap<String, String>);

impl GitSettings {
    pub async fn read(git: Git) -> Result<Self> {
        let (listed, mut settings) = (git.args(["config", "--list", "-z"]).output().await?, Self::default());
        for record in records(&listed).map(String::from_utf8_lossy) {
            let (key, value) = record.split_once('\n').unwrap_or((&record, "true"));
            settings.set(key, value);
        }
        Ok(settings)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.0.insert(key.into(), value.into());
    }

    pub fn has_filter(&self, name: &str) -> bool {
        ["clean", "process"].iter().any(|key| self.get(&format!("filter.{name}.{key}")).is_some())
    }

    /// Each setting's section, subsection and name, and its value.
    pub fn all(&self) -> impl Iterator<Item = ((&str, Option<&str>, &str), &str)> {
        self.0.iter().filter_map(|(key, value)| {
            let (section, rest) = key.split_once('.')?;
            let (subsection, name) = rest.rsplit_once('.').map_or((None, rest), |(sub, name)| (Some(sub), name));
            Some(((section, subsection, name), value.as_str()))
        })
    }

    /// The settings as a file for git.
    pub fn text(&self) -> String {
        let quoted =
            |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
        String::from_iter(self.all().map(|((section, subsection, name), value)| {
            let subsection = subsection.map(|it| format!(" {}", quoted(it))).unwrap_or_default();
            format!("[{section}{subsection}]\n\t{name} = {}\n", quoted(value))
        }))
    }

    /// Writes `config`, which the private repository includes, and the files that it names.
    pub fn write_for_inside(&self, folder: &Path, project: &Project) -> io::Result<()> {
        let mut inside = Self::default();
        for ((section, subsection, name), value) in self.all() {
            let key = |subsection: Option<&str>| {
                Vec::from_iter([section].into_iter().chain(subsection).chain([name])).join(".")
            };
            match (section, subsection, name) {
                ("filter", Some("git-crypt"), "clean" | "smudge") => {
                    inside.set(key(subsection), NO_KEY);
                    inside.set("filter.git-crypt.required", "true");
                }
                ("remote", Some(_), "url") => inside.set(key(subsection), without_credentials(value)),
                _ if COPIED.split(' ').any(|it| it == key(subsection.and(Some("*")))) => {
                    inside.set(key(subsection), value);
                }
                _ => {}
            }
        }
        let defaults = folder_from("XDG_CONFIG_HOME", env::home_dir().unwrap_or_default().join(".config")).join("git");
        for (key, of_user, of_repository) in
            [("core.excludesfile", "ignore", "exclude"), ("core.attributesfile", "attributes", "attributes")]
        {
            let of_user = self.get(key).map_or(defaults.join(of_user), |it| project.checkout.join(expand_home(it)));
            let lists = [of_user, project.common_dir.join("info").join(of_repository)];
            save(&folder.join(of_repository), lists.map(|list| fs::read(list).unwrap_or_default()).join(&b'\n'))?;
            inside.set(key, folder.join(of_repository).to_string_lossy());
        }
        // The repository is small and short-lived, and a commit need not leave a process behind to tidy it.
        inside.set("gc.auto", "0");
        inside.set("maintenance.auto", "false");
        save(&folder.join("config"), inside.text())
    }
}

pub fn without_credentials(address: &str) -> String {
    let Some(mut url) = url::Url::parse(address).ok().filter(url::Url::has_host) else {
        // This is a path, `git@host:path`, or the arguments of a remote helper, which could be anything.
        return address.split("::").next().unwrap_or_default().into();
    };
    let _ = url.set_password(None);
    if url.scheme() != "ssh" {
        let _ = url.set_username("");
    }
    url.set_query(None);
    url.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remotes_address_loses_only_its_credentials() {
        for (address, shown) in [
            ("https://token@example.com/a.git?key=1", "https://example.com/a.git"),
            ("ssh://git:secret@example.com/a.git", "ssh://git@example.com/a.git"),
            ("git@example.com:a/b.git", "git@example.com:a/b.git"),
            ("hg::https://me:secret@example.com/a", "hg"),
            ("../a", "../a"),
        ] {
            assert_eq!(without_credentials(address), shown);
        }
    }
}
