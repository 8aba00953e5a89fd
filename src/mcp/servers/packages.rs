//! The packages that a command such as `npx` or `uvx` downloads and runs.

use std::sync::LazyLock;

use regex::Regex;

use super::values::program_name;
use crate::config::ServerSettings;

pub struct FetchedPackage {
    /// The package's name, with its version if one is given.
    pub spec: String,
    pub registry: &'static PackageRegistry,
}

pub struct PackageRegistry {
    runners: &'static [&'static [&'static str]],
    /// Options that name the package. The first positional argument is then only a program in it.
    package_options: &'static [&'static str],
    /// Options that name an additional package.
    extra_package_options: &'static [&'static str],
    with_value: &'static [&'static str],
    /// Matches a spec that names one exact version.
    exact: LazyLock<Regex>,
    pub example: &'static str,
}

static NPM: PackageRegistry = PackageRegistry {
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
    package_options: &["-p", "--package"],
    extra_package_options: &[],
    with_value: &["-c", "--call", "--cache", "--loglevel", "--node-options", "--prefix", "--registry", "--userconfig"],
    exact: LazyLock::new(|| super::pattern(r"(.@[v=]?\d+\.\d+\.\d+([-+][\w.+-]+)?|#[0-9a-f]{40})$")),
    example: "NAME@1.2.3",
};

static PYPI: PackageRegistry = PackageRegistry {
    runners: &[&["uvx"], &["uv", "tool", "run"], &["pipx", "run"]],
    package_options: &["--from", "--spec"],
    extra_package_options: &["-w", "--with"],
    with_value: &[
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

impl FetchedPackage {
    /// Whether each start runs the same code. A package on this computer is not downloaded.
    pub fn is_pinned(&self) -> bool {
        self.spec.starts_with(['.', '/', '~'])
            || self.spec.starts_with("file:")
            || self.registry.exact.is_match(&self.spec)
    }
}

pub fn fetched_by(server: &ServerSettings) -> Vec<FetchedPackage> {
    let words: Vec<_> = server.command.iter().cloned().chain(server.args.iter().map(ToString::to_string)).collect();
    let scripts = words.windows(2).filter(|pair| ["-c", "-lc", "-ic"].contains(&pair[0].as_str()));
    let scripts = scripts.filter_map(|pair| shlex::split(&pair[1]));
    scripts.flat_map(|script| in_words(&script)).chain(in_words(&words)).collect()
}

/// The packages that a command line fetches. The runner may follow a wrapper, such as `env` or `bwrap`.
pub fn in_words(words: &[String]) -> Vec<FetchedPackage> {
    let runs = |at: usize, registry: &'static PackageRegistry| {
        let (program, rest) = (program_name(&words[at]), &words[at + 1..]);
        let is_it = |runner: &&&[&str]| runner[0] == program && rest.iter().take(runner.len() - 1).eq(&runner[1..]);
        registry.runners.iter().find(is_it).map(|runner| registry.packages(&rest[runner.len() - 1..]))
    };
    (0..words.len()).find_map(|at| runs(at, &NPM).or_else(|| runs(at, &PYPI))).unwrap_or_default()
}

impl PackageRegistry {
    fn packages(&'static self, args: &[String]) -> Vec<FetchedPackage> {
        let (mut args, mut specs, mut is_named) = (args.iter().map(String::as_str), Vec::new(), false);
        while let Some(arg) = args.next() {
            if !arg.starts_with('-') {
                specs.extend((!is_named).then_some(arg));
                break;
            }
            let (option, attached) = arg.split_once('=').map_or((arg, None), |(option, value)| (option, Some(value)));
            is_named |= self.package_options.contains(&option);
            if self.package_options.contains(&option) || self.extra_package_options.contains(&option) {
                specs.extend(attached.or_else(|| args.next()));
            } else if self.with_value.contains(&arg) {
                args.next();
            }
        }
        specs.into_iter().map(|spec| FetchedPackage { spec: spec.into(), registry: self }).collect()
    }
}
