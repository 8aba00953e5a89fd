//! The ACP registry's format, and the commands that install one of its agents at its pinned version.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::AgentId;
use crate::platform;

pub const URL: &str = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json";

#[derive(Deserialize, Serialize)]
pub struct RegistryEntry {
    pub id: String,
    pub name: String,
    pub version: String,
    pub description: Option<String>,
    #[serde(skip_serializing)]
    distribution: Distribution,
}

#[derive(Deserialize)]
struct Distribution {
    npx: Option<RegistryPackage>,
    uvx: Option<RegistryPackage>,
    #[serde(default)]
    binary: BTreeMap<String, Binary>,
}

#[derive(Deserialize)]
struct RegistryPackage {
    package: String,
    #[serde(flatten)]
    start: StartSettings,
}

#[derive(Deserialize)]
struct Binary {
    archive: String,
    cmd: PathBuf,
    sha256: Option<String>,
    #[serde(flatten)]
    start: StartSettings,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct StartSettings {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

pub struct InstallPlan {
    pub folder: PathBuf,
    pub steps: Vec<InstallStep>,
    pub start: StartSettings,
    program: ProgramLocation,
}

pub enum InstallStep {
    Run(Vec<String>),
    Verify { file: PathBuf, sha256: String },
}

enum ProgramLocation {
    At(PathBuf),
    /// Named in the `package.json` of this npm package.
    OfPackage(String),
}

/// Parses a registry. An entry that can't be read is skipped, so that it doesn't hide the others.
pub fn parse(json: &str) -> Result<Vec<RegistryEntry>> {
    let registry: Value = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
    let entries = registry["agents"].as_array().context("it has no list `agents`")?;
    Ok(entries.iter().filter_map(|entry| RegistryEntry::deserialize(entry).ok()).collect())
}

impl RegistryEntry {
    /// Plans the installation. A registry is untrusted, so nothing in it may become a flag, or a path outside the
    /// entry's own folder.
    pub fn plan(&self, agents_folder: &Path, is_local: bool) -> Result<InstallPlan> {
        let AgentId(id) = self.id.parse().map_err(anyhow::Error::msg)?;
        ensure!(is_version(&self.version), "its version, {:?}, is not an exact one", self.version);
        let folder = agents_folder.join(format!("{id}-{}", self.version));
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let run = |words: &[&str]| InstallStep::Run(words.iter().map(|&word| word.into()).collect());

        let (steps, program, start) = if let Some(binary) = self.distribution.binary.get(&platform::target()) {
            let url = &binary.archive;
            let is_trusted = url.starts_with("https://") || is_local && url.starts_with("file://");
            ensure!(is_trusted, "its archive is not at an https address");
            let is_inside =
                binary.cmd.components().all(|part| matches!(part, Component::CurDir | Component::Normal(_)));
            ensure!(is_inside, "its program is outside its archive");
            let program: PathBuf = folder.join(&binary.cmd).components().collect();
            let name = url.split(['?', '#']).next().unwrap_or_default();
            let is_tar =
                [".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz"].iter().any(|end| name.ends_with(end));
            let file = if is_tar || name.ends_with(".zip") { folder.join("archive") } else { program.clone() };
            let curl = "curl --fail --location --proto-redir =https --globoff --progress-bar --create-dirs --output";
            let mut steps =
                vec![InstallStep::Run(curl.split(' ').chain([&*text(&file), url]).map(Into::into).collect())];
            steps.extend(binary.sha256.clone().map(|sha256| InstallStep::Verify { file: file.clone(), sha256 }));
            if is_tar {
                steps.push(run(&["tar", "-xf", &text(&file), "-C", &text(&folder)]));
            } else if file != program {
                steps.push(run(&["unzip", "-q", "-o", &text(&file), "-d", &text(&folder)]));
            }
            (steps, ProgramLocation::At(program), &binary.start)
        } else if let Some(npx) = &self.distribution.npx {
            let (name, version) = self.pinned(&npx.package)?;
            let install =
                run(&["npm", "install", "--prefix", &text(&folder), "--save-exact", &format!("{name}@{version}")]);
            (vec![install], ProgramLocation::OfPackage(name.into()), &npx.start)
        } else if let Some(uvx) = &self.distribution.uvx {
            let (name, version) = self.pinned(&uvx.package)?;
            let steps = vec![
                run(&["uv", "venv", "--allow-existing", &text(&folder)]),
                run(&["uv", "pip", "install", "--python", &text(&folder), &format!("{name}=={version}")]),
            ];
            (steps, ProgramLocation::At(folder.join("bin").join(name)), &uvx.start)
        } else {
            bail!("it has no build for {}", platform::target());
        };
        Ok(InstallPlan { folder, steps, program, start: start.clone() })
    }

    /// The package's name, and its own version if that is exact, else the entry's.
    fn pinned<'a>(&'a self, package: &'a str) -> Result<(&'a str, &'a str)> {
        let split = package.split_once("==").or(package.rsplit_once('@').filter(|(name, _)| !name.is_empty()));
        let (name, version) = split.unwrap_or((package, ""));
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/'));
        let is_name = scoped.map_or(is_word(name), |(scope, name)| is_word(scope) && is_word(name));
        ensure!(is_name, "{package:?} is not a package's name");
        Ok((name, if is_version(version) { version } else { &self.version }))
    }
}

impl InstallPlan {
    /// Finds the installed program and makes it executable. Call this after the steps have run.
    pub fn program(&self) -> Result<PathBuf> {
        let program = match &self.program {
            ProgramLocation::At(program) => program.clone(),
            ProgramLocation::OfPackage(name) => {
                let modules = self.folder.join("node_modules");
                let manifest: Value = serde_json::from_slice(&fs::read(modules.join(name).join("package.json"))?)?;
                // As npx chooses: the one named like the package, else the first.
                let own = name.rsplit('/').next().unwrap_or(name);
                let bins = manifest["bin"].as_object().filter(|bins| !bins.contains_key(own));
                let other = bins.and_then(|bins| bins.keys().next());
                modules.join(".bin").join(other.map_or(own, String::as_str))
            }
        };
        let real = program.canonicalize().ok().zip(self.folder.canonicalize().ok());
        let is_inside = real.is_some_and(|(program, folder)| program.starts_with(folder));
        ensure!(is_inside, "it brought no program {}", program.display());
        platform::make_executable(&program)?;
        Ok(program)
    }
}

fn is_version(text: &str) -> bool {
    let is_range = text.split('.').any(|part| part.eq_ignore_ascii_case("x"));
    text.starts_with(|c: char| c.is_ascii_digit())
        && !is_range
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-+.".contains(c))
}
