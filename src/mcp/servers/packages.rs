//! The packages that a command such as `npx` or `uvx` downloads and runs.

use std::sync::LazyLock;

use regex::Regex;

use super::values::program_name;
use crate::config::ServerSettings;

pub struct Package {
    /// Its name, with the version if one is asked for.
    pub spec: String,
    registry: &'static Registry,
}

struct Registry {
    runners: &'static [&'static [&'static str]],
    /// Options that name the package, so that the first other word is only a program in it.
    instead: &'static [&'static str],
    /// Options that name one more.
    besides: &'static [&'static str],
    /// Other options that take a value.
    valued: &'static [&'static str],
    /// The end of a spec that names one version.
    exact: LazyLock<Regex>,
    example: &'static str,
}

static NPM: Registry = Registry {
    runners: &[
        &["npx"],
        &["bunx"],
        &["pnpx"],
        &["bun", "x"],
        &["npm", "exec"],
        &["npm", "x"],
        &["pnpm", "dlx"],
        &["yarn", "dlx"],
    ],
    instead: &["-p", "--package"],
    besides: &[],
    valued: &["-c", "--call", "--cache", "--loglevel", "--node-options", "--prefix", "--registry", "--userconfig"],
    exact: LazyLock::new(|| super::pattern(r"(.@[v=]?\d+\.\d+\.\d+([-+][\w.+-]+)?|#[0-9a-f]{40})$")),
    example: "NAME@1.2.3",
};

static PYPI: Registry = Registry {
    runners: &[&["uvx"], &["uv", "tool", "run"], &["pipx", "run"]],
    instead: &["--from", "--spec"],
    besides: &["-w", "--with"],
    valued: &[
        "-c",
        "-f",
        "-i",
        "-p",
        "--cache-dir",
        "--constraints",
        "--default-index",
        "--directory",
        "--env-file",
        "--exclude-newer",
        "--extra-index-url",
        "--find-links",
        "--index",
        "--index-url",
        "--pip-args",
        "--prerelease",
        "--python",
        "--refresh-package",
        "--with-editable",
        "--with-requirements",
    ],
    exact: LazyLock::new(|| super::pattern(r"^[\w.\[\],-]+\s*(===?|@)\s*\d[\w.!+-]*$|@[0-9a-f]{40}(#.*)?$")),
    example: "NAME==1.2.3",
};

impl Package {
    /// Whether each start runs the same code. A package on this computer is not downloaded.
    pub fn is_pinned(&self) -> bool {
        self.spec.starts_with(['.', '/', '~'])
            || self.spec.starts_with("file:")
            || self.registry.exact.is_match(&self.spec)
    }

    pub fn pinned_example(&self) -> &str {
        self.registry.example
    }
}

pub fn fetched_by(server: &ServerSettings) -> Vec<Package> {
    let words: Vec<_> = server.command.iter().cloned().chain(server.args.iter().map(ToString::to_string)).collect();
    let scripts = words.windows(2).filter(|pair| ["-c", "-lc", "-ic"].contains(&pair[0].as_str()));
    let scripts = scripts.filter_map(|pair| shlex::split(&pair[1]));
    scripts.flat_map(|script| in_words(&script)).chain(in_words(&words)).collect()
}

/// The runner may come after a wrapper, such as `env` or `bwrap`.
pub fn in_words(words: &[String]) -> Vec<Package> {
    let runs = |at: usize, registry: &'static Registry| {
        let (program, rest) = (program_name(&words[at]), &words[at + 1..]);
        let is_it = |runner: &&&[&str]| runner[0] == program && rest.iter().take(runner.len() - 1).eq(&runner[1..]);
        registry.runners.iter().find(is_it).map(|runner| registry.packages(&rest[runner.len() - 1..]))
    };
    (0..words.len()).find_map(|at| runs(at, &NPM).or_else(|| runs(at, &PYPI))).unwrap_or_default()
}

impl Registry {
    fn packages(&'static self, args: &[String]) -> Vec<Package> {
        let (mut args, mut specs, mut is_named) = (args.iter().map(String::as_str), Vec::new(), false);
        while let Some(arg) = args.next() {
            if !arg.starts_with('-') {
                specs.extend((!is_named).then_some(arg));
                break;
            }
            let (option, attached) = arg.split_once('=').map_or((arg, None), |(option, value)| (option, Some(value)));
            is_named |= self.instead.contains(&option);
            if self.instead.contains(&option) || self.besides.contains(&option) {
                specs.extend(attached.or_else(|| args.next()));
            } else if self.valued.contains(&arg) {
                args.next();
            }
        }
        specs.into_iter().map(|spec| Package { spec: spec.into(), registry: self }).collect()
    }
}
