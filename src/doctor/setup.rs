//! The checks that need no running agent.

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use super::{Auth, Check, CheckId};
use crate::base::refusal::Fault;
use crate::base::text::{clip, shell_line, uncoloured};
use crate::config::EnvValue;
use crate::config::command_words::{relative_script, script_fault};
use crate::platform::{self, on_path};
use crate::process::{Launch, looks_like_a_key, names_a_key};

pub async fn command(agent: &str, launch: &Launch) -> Check {
    let name = &launch.settings.command;
    let fault = match &launch.program {
        Ok(program) => {
            if let Some((script, cwd)) = relative_script(name, &launch.settings.args).zip(launch.cwd.as_ref().ok()) {
                let report = if cwd.join(script).exists() { CheckId::warn } else { CheckId::fail };
                return report(CheckId::Command, script_fault(script));
            }
            let is_ours = name.contains('/') || on_path(name, &std::env::var_os("PATH").unwrap_or_default()).is_some();
            let how = if is_ours { "" } else { ", which only your login shell's PATH finds; agents get that PATH" };
            let offer = match launch.has_fallen_back {
                true => format!("\nIts ACP adapter is not installed. `longleash agent install {agent}` adds it."),
                false => String::new(),
            };
            return CheckId::Command.pass(format!("{}{how}{offer}", program.display()));
        }
        Err(fault) => fault.clone(),
    };
    let is_missing = !name.contains('/') && on_path(name, &launch.env[OsStr::new("PATH")]).is_none();
    // The login shell is asked again, because the daemon's copy of its PATH dates from the daemon's start.
    let in_shell = platform::login_path().await.and_then(|path| on_path(name, &path)).filter(|_| is_missing);
    CheckId::Command.fail(match (in_shell, &launch.settings.registry) {
        (Some(program), _) => Fault::new(
            format!("only your login shell finds `{name}`, at {}: {}", program.display(), fault.detail),
            match launch.settings.env.contains_key("PATH") {
                true => {
                    format!("Set `command = {:?}` under [agents.{agent}] in config.toml.", program.to_string_lossy())
                }
                false => "Run `longleash restart`, so that the daemon reads your shell's PATH again.".into(),
            },
        ),
        (None, Some(_)) if is_missing => Fault { fix: format!("Run `longleash agent install {agent}`."), ..fault },
        (None, _) => fault,
    })
}

pub fn cwd(launch: &Launch) -> Check {
    launch.cwd.clone().map_or_else(|fault| CheckId::Cwd.fail(fault), |cwd| CheckId::Cwd.pass(cwd.to_string_lossy()))
}

pub fn env(agent: &str, launch: &Launch) -> Check {
    if let Some(fault) = joined(launch.missing.clone()) {
        return CheckId::Env.fail(fault);
    }
    let settings = &launch.settings;
    let as_secret = |name: &str| {
        format!(
            "Run `longleash secret set {agent}-key`, and write `{name} = {{ secret = \"{agent}-key\" }}` in its `env`."
        )
    };
    let mut warnings = Vec::new();
    for (name, value) in &settings.env {
        let EnvValue::Text(text) = value else { continue };
        if let Some(variable) = text.strip_prefix('$').map(|rest| rest.trim_matches(['{', '}'])) {
            let fix = format!("To pass a variable on, write `{name} = {{ env = \"{variable}\" }}`.");
            let is_name = variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
            warnings.extend(
                is_name.then(|| Fault::new(format!("{name} is the text {text}: no variable is expanded"), fix)),
            );
        } else if looks_like_a_key(text) || names_a_key(name) && text.len() >= 12 {
            warnings.push(Fault::new(format!("{name} looks like a key, pasted into config.toml"), as_secret(name)));
        }
    }
    if settings.args.iter().flat_map(|arg| arg.split('=')).any(looks_like_a_key) {
        let detail = "`args` seems to hold a key, which any user of this computer can read there";
        warnings.push(Fault::new(detail, as_secret("API_KEY")));
    }
    // A key that the agent's settings name is intended, so only inherited keys get a warning.
    for key in settings.billing_keys.iter().flatten().filter(|key| !settings.env.contains_key(*key)) {
        if launch.env.get(OsStr::new(key)).is_some_and(|value| !value.is_empty()) {
            warnings.push(Fault::new(
                format!("{key} is in the daemon's environment, so it overrides your login, and its account is billed"),
                format!("To use your login, take it out of your shell's profile, then run `unset {key}; longleash shutdown; longleash`."),
            ));
        }
    }
    match joined(warnings) {
        Some(warning) => CheckId::Env.warn(warning),
        None => CheckId::Env.pass(format!("{} set by its settings", settings.env.len())),
    }
}

pub async fn detect(launch: &Launch, time_limit: Duration) -> Check {
    let Some(words) = &launch.settings.detect else { return CheckId::Detect.skip("no `detect` is set") };
    let line = shell_line(words.iter().map(String::as_str));
    let cause = match run(launch, words, time_limit).await {
        Ok((true, printed)) => return CheckId::Detect.pass(format!("`{line}` says: {printed}")),
        Ok((false, printed)) => format!("failed: {printed}"),
        Err(cause) => cause,
    };
    let fix = format!("Run `{line}` yourself. Reinstall the agent, or correct `detect`.");
    CheckId::Detect.fail(Fault::new(format!("`{line}` {cause}"), fix))
}

pub async fn auth(agent: &str, launch: &Launch, time_limit: Duration) -> (Auth, Check) {
    let Some(words) = &launch.settings.auth_check else {
        return (Auth::Unknown, CheckId::Auth.skip("unknown, as no `auth_check` is set"));
    };
    let line = shell_line(words.iter().map(String::as_str));
    match run(launch, words, time_limit).await {
        // The output is left out, because it names the user's account.
        Ok((true, _)) => (Auth::SignedIn, CheckId::Auth.pass(format!("signed in, says `{line}`"))),
        Ok((false, printed)) => {
            let fix = format!("Run `longleash agent login {agent}`.");
            (Auth::SignedOut, CheckId::Auth.fail(Fault::new(format!("signed out: `{line}` failed. {printed}"), fix)))
        }
        Err(cause) => {
            let fault = Fault::new(format!("unknown, as `{line}` {cause}"), "Correct `auth_check` in config.toml.");
            (Auth::Unknown, CheckId::Auth.warn(fault))
        }
    }
}

/// Runs a command, and returns whether it succeeded and what it printed. The error says why it couldn't run.
async fn run(launch: &Launch, words: &[String], time_limit: Duration) -> Result<(bool, String), String> {
    let (program, args) = words.split_first().ok_or("is empty")?;
    let ran = async {
        // The output goes to a file. A pipe would stay open if the command left a process running.
        let mut output = tempfile::tempfile()?;
        let mut command = launch.command(program);
        platform::detach(command.args(args));
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let mut child = tokio::process::Command::from(command).spawn()?;
        let status = tokio::time::timeout(time_limit, child.wait()).await;
        child.id().inspect(|&leader| platform::kill_group(leader));
        let mut printed = Vec::new();
        output.rewind()?;
        output.take(4000).read_to_end(&mut printed)?;
        anyhow::Ok((status??, clip(uncoloured(&String::from_utf8_lossy(&printed)).trim(), 500)))
    };
    match ran.await.map_err(|error| format!("can't run: {error}"))? {
        // A shell exits with 126 or 127 if it can't run the program. No code means that a signal ended it.
        (status, printed) if matches!(status.code(), Some(126 | 127) | None) => {
            Err(format!("can't run ({status}): {printed}"))
        }
        (status, printed) => Ok((status.success(), printed)),
    }
}

fn joined(faults: Vec<Fault>) -> Option<Fault> {
    faults.into_iter().reduce(|all, next| {
        Fault::new(format!("{}\n{}", all.detail, next.detail), format!("{}\n{}", all.fix, next.fix))
    })
}
