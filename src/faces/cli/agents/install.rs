//! `longleash agent search` and `agent install`. The user is shown every install command before it runs.

use std::ffi::OsStr;
use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::agent::registry::{self, InstallStep, RegistryEntry};
use crate::base::text::{clip, shell_line, visible};
use crate::config::{AgentId, AgentSettings, Config, EnvValue, Home, PRESETS};
use crate::faces::cli::output::{self, Format};
use crate::platform;

#[derive(clap::Args)]
pub struct RegistryArgs {
    /// An https URL, or a file
    #[arg(long, value_name = "PLACE", default_value = registry::URL)]
    registry: String,
}

#[derive(clap::Args)]
pub struct SearchArgs {
    /// Words that must all be in an agent's id, name or description
    words: Vec<String>,
    #[command(flatten)]
    source: RegistryArgs,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Args {
    /// Its id in the registry, or a preset's
    id: String,
    /// Don't ask before running the commands
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    source: RegistryArgs,
}

impl RegistryArgs {
    fn is_local(&self) -> bool {
        !self.registry.starts_with("https://")
    }

    fn read(&self) -> Result<Vec<RegistryEntry>> {
        let read = || {
            if self.is_local() {
                return registry::parse(&fs::read_to_string(&self.registry)?);
            }
            let mut curl = Command::new("curl");
            curl.args(["--fail", "--silent", "--show-error", "--location", "--proto", "=https", "--max-time", "60"]);
            let fetched =
                curl.args(["--max-filesize", "20000000", &self.registry]).output().context("curl didn't start")?;
            ensure!(fetched.status.success(), "{}", String::from_utf8_lossy(&fetched.stderr).trim());
            registry::parse(str::from_utf8(&fetched.stdout)?)
        };
        read().with_context(|| format!("Can't read the registry {}", self.registry))
    }
}

pub fn search(args: SearchArgs) -> Result<()> {
    let mut found = args.source.read()?;
    found.retain(|entry| {
        let text =
            format!("{} {} {}", entry.id, entry.name, entry.description.as_deref().unwrap_or_default()).to_lowercase();
        args.words.iter().all(|word| text.contains(&word.to_lowercase()))
    });
    let row = |it: &RegistryEntry| {
        [it.id.clone(), it.version.clone(), it.name.clone(), clip(it.description.as_deref().unwrap_or_default(), 60)]
    };
    args.format.show(&found, |found| match found.is_empty() {
        true => "No agent in the registry fits.".into(),
        false => {
            output::table(["ID", "VERSION", "NAME", "ABOUT"], found.iter().map(row))
                + "\nInstall one with `longleash agent install ID`."
        }
    })
}

pub async fn install(home: &Home, args: Args) -> Result<()> {
    let wanted = PRESETS.get(&args.id).and_then(|preset| preset.registry.as_ref()).unwrap_or(&args.id);
    let entry = args.source.read()?.into_iter().find(|entry| entry.id == *wanted);
    let entry = entry.with_context(|| match PRESETS.get(&args.id) {
        Some(preset) => format!(
            "The registry has no agent {wanted:?}. Install it as its makers say. It is offered once `{}` is on your PATH.",
            preset.command
        ),
        None => format!("The registry has no agent {wanted:?}. `longleash agent search` lists them."),
    })?;
    let plan = entry.plan(&home.agents_folder(), args.source.is_local());
    let plan = plan.with_context(|| format!("Can't install {wanted:?}"))?;
    // Use the matching preset, which selects a mode in which the agent asks before it acts.
    let preset = PRESETS.iter().find(|(id, it)| it.registry.as_ref().unwrap_or(id) == wanted).map(|(id, _)| id.clone());
    let id = AgentId(preset.clone().unwrap_or_else(|| entry.id.clone()));
    let is_taken = Config::load(home.config_file())?.current().agents.contains_key(&id);
    ensure!(
        !is_taken,
        "There is already an agent \"{0}\". To replace it, run `longleash agent remove {0}` first.",
        id.0
    );

    let steps = plan.steps.iter().map(|step| match step {
        InstallStep::Run(words) => format!("  {}\n", shell_line(words.iter().map(String::as_str))),
        InstallStep::Verify { sha256, .. } => format!("  # checks that the download's SHA-256 is {sha256}\n"),
    });
    let variables = plan.start.env.iter().map(|(name, value)| format!("{name}={} ", shell_line([value.as_str()])));
    let what = format!(
        "{} {} is somebody else's code, and will run with your rights. This installs it:\n{}Sessions then start it as: {}PROGRAM {}",
        entry.name,
        entry.version,
        steps.collect::<String>(),
        variables.collect::<String>(),
        shell_line(plan.start.args.iter().map(String::as_str)),
    );
    output::agree(&visible(&what), args.yes)?;

    // Use the same PATH as agents do, which includes what a version manager installed.
    let path = platform::user_path().await.to_owned();
    platform::create_private_folder(&plan.folder)?;
    let installed = plan.steps.iter().try_for_each(|step| perform(step, &path)).and_then(|()| plan.program());
    let program = installed.inspect_err(|_| drop(fs::remove_dir_all(&plan.folder))).context("Nothing was installed")?;
    let settings = AgentSettings {
        name: preset.is_none().then_some(entry.name),
        preset,
        command: program.to_string_lossy().into_owned(),
        args: plan.start.args,
        env: plan.start.env.into_iter().map(|(name, text)| (name, EnvValue::Text(text))).collect(),
        ..AgentSettings::default()
    };
    super::save(&home.config_file(), &id, &settings)
}

fn perform(step: &InstallStep, path: &OsStr) -> Result<()> {
    match step {
        InstallStep::Run(words) => {
            let program = &words[0];
            output::line(&format!("Running {program}…"))?;
            let status = Command::new(program).args(&words[1..]).env("PATH", path).stdin(Stdio::null()).status();
            let status = status.with_context(|| format!("`{program}` didn't start. Install it first"))?;
            ensure!(status.success(), "`{program}` failed ({status})");
        }
        InstallStep::Verify { file, sha256 } => {
            let found = data_encoding::HEXLOWER.encode(&Sha256::digest(fs::read(file)?));
            ensure!(
                found.eq_ignore_ascii_case(sha256),
                "the download's SHA-256 is {found}, not what the registry says"
            );
        }
    }
    Ok(())
}
