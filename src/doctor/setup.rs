//! The checks that need no running agent.

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use super::{Auth, Check, CheckId};
use crate::base::phrase::{Phrase, ToPhrase, phrase};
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
            let how = if is_ours {
                Phrase::default()
            } else {
                phrase!(on_login_path, ", which only your login shell's PATH finds; agents get that PATH")
            };
            let offer = match launch.has_fallen_back {
                true => phrase!(
                    adapter_missing,
                    "\nIts ACP adapter is not installed. `longleash agent install {agent}` adds it.",
                    agent
                ),
                false => Phrase::default(),
            };
            return CheckId::Command.pass(program.display().to_phrase() + how + offer);
        }
        Err(fault) => fault.clone(),
    };
    let is_missing = !name.contains('/') && on_path(name, &launch.env[OsStr::new("PATH")]).is_none();
    // The login shell is asked again, because the daemon's copy of its PATH dates from the daemon's start.
    let in_shell = platform::login_path().await.and_then(|path| on_path(name, &path)).filter(|_| is_missing);
    CheckId::Command.fail(match (in_shell, &launch.settings.registry) {
        (Some(program), _) => Fault::new(
            phrase!(
                only_shell_finds,
                "only your login shell finds `{name}`, at {program}: {cause}",
                name,
                program = program.display(),
                cause = fault.detail
            ),
            match launch.settings.env.contains_key("PATH") {
                true => {
                    phrase!(
                        set_full_command,
                        "Set `command = {program:?}` under [agents.{agent}] in config.toml.",
                        program = program.to_string_lossy(),
                        agent
                    )
                }
                false => phrase!(
                    restart_for_path,
                    "Run `longleash restart`, so that the daemon reads your shell's PATH again."
                ),
            },
        ),
        (None, Some(_)) if is_missing => {
            Fault { fix: phrase!(install_agent, "Run `longleash agent install {agent}`.", agent), ..fault }
        }
        (None, _) => fault,
    })
}

pub fn cwd(launch: &Launch) -> Check {
    launch.cwd.clone().map_or_else(|fault| CheckId::Cwd.fail(fault), |cwd| CheckId::Cwd.pass(cwd.display().to_phrase()))
}

pub fn env(agent: &str, launch: &Launch) -> Check {
    if let Some(fault) = joined(launch.missing.clone()) {
        return CheckId::Env.fail(fault);
    }
    let settings = &launch.settings;
    let as_secret = |name: &str| {
        phrase!(
            store_as_secret,
            "Run `longleash secret set {agent}-key`, and write `{name} = {{ secret = \"{agent}-key\" }}` in its `env`.",
            agent,
            name
        )
    };
    let mut warnings = Vec::new();
    for (name, value) in &settings.env {
        let EnvValue::Text(text) = value else { continue };
        if let Some(variable) = text.strip_prefix('$').map(|rest| rest.trim_matches(['{', '}'])) {
            let fix = phrase!(
                pass_variable_on,
                "To pass a variable on, write `{name} = {{ env = \"{variable}\" }}`.",
                name,
                variable
            );
            let is_name = variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
            warnings.extend(is_name.then(|| {
                Fault::new(
                    phrase!(variable_not_expanded, "{name} is the text {text}: no variable is expanded", name, text),
                    fix,
                )
            }));
        } else if looks_like_a_key(text) || names_a_key(name) && text.len() >= 12 {
            warnings.push(Fault::new(
                phrase!(key_in_config, "{name} looks like a key, pasted into config.toml", name),
                as_secret(name),
            ));
        }
    }
    if settings.args.iter().flat_map(|arg| arg.split('=')).any(looks_like_a_key) {
        let detail =
            phrase!(key_in_agent_args, "`args` seems to hold a key, which any user of this computer can read there");
        warnings.push(Fault::new(detail, as_secret("API_KEY")));
    }
    // A key that the agent's settings name is intended, so only inherited keys get a warning.
    for key in settings.billing_keys.iter().flatten().filter(|key| !settings.env.contains_key(*key)) {
        if launch.env.get(OsStr::new(key)).is_some_and(|value| !value.is_empty()) {
            warnings.push(Fault::new(
                phrase!(
                    key_overrides_login,
                    "{key} is in the daemon's environment, so it overrides your login, and its account is billed",
                    key
                ),
                phrase!(
                    unset_key,
                    "To use your login, take it out of your shell's profile, then run `unset {key}; longleash \
                     shutdown; longleash`.",
                    key
                ),
            ));
        }
    }
    match joined(warnings) {
        Some(warning) => CheckId::Env.warn(warning),
        None => CheckId::Env.pass(phrase!(variables_set, "{count} set by its settings", count = settings.env.len())),
    }
}

pub async fn detect(launch: &Launch, time_limit: Duration) -> Check {
    let Some(words) = &launch.settings.detect else {
        return CheckId::Detect.skip(phrase!(no_detect, "no `detect` is set"));
    };
    let line = shell_line(words.iter().map(String::as_str));
    let cause = match run(launch, words, time_limit).await {
        Ok((true, printed)) => {
            return CheckId::Detect.pass(phrase!(command_says, "`{line}` says: {printed}", line, printed));
        }
        Ok((false, printed)) => phrase!(command_failed, "failed: {printed}", printed),
        Err(cause) => cause,
    };
    let fix = phrase!(reinstall_agent, "Run `{line}` yourself. Reinstall the agent, or correct `detect`.", line);
    CheckId::Detect
        .fail(Fault::new(phrase!(program_did, "`{program}` {what_it_did}", program = line, what_it_did = cause), fix))
}

pub async fn auth(agent: &str, launch: &Launch, time_limit: Duration) -> (Auth, Check) {
    let Some(words) = &launch.settings.auth_check else {
        return (Auth::Unknown, CheckId::Auth.skip(phrase!(no_auth_check, "unknown, as no `auth_check` is set")));
    };
    let line = shell_line(words.iter().map(String::as_str));
    match run(launch, words, time_limit).await {
        // The output is left out, because it names the user's account.
        Ok((true, _)) => (Auth::SignedIn, CheckId::Auth.pass(phrase!(signed_in, "signed in, says `{line}`", line))),
        Ok((false, printed)) => {
            let fix = phrase!(log_agent_in, "Run `longleash agent login {agent}`.", agent);
            (
                Auth::SignedOut,
                CheckId::Auth.fail(Fault::new(
                    phrase!(signed_out, "signed out: `{line}` failed. {printed}", line, printed),
                    fix,
                )),
            )
        }
        Err(cause) => {
            let fault = Fault::new(
                phrase!(sign_in_unknown, "unknown, as `{line}` {cause}", line, cause),
                phrase!(correct_auth_check, "Correct `auth_check` in config.toml."),
            );
            (Auth::Unknown, CheckId::Auth.warn(fault))
        }
    }
}

/// Runs a command, and returns whether it succeeded and what it printed. The error says why it couldn't run.
async fn run(launch: &Launch, words: &[String], time_limit: Duration) -> Result<(bool, String), Phrase> {
    let (program, args) = words.split_first().ok_or(phrase!(command_is_empty, "is empty"))?;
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
    match ran.await.map_err(|error| phrase!(command_cant_run, "can't run: {error}", error))? {
        // A shell exits with 126 or 127 if it can't run the program. No code means that a signal ended it.
        (status, printed) if matches!(status.code(), Some(126 | 127) | None) => {
            Err(phrase!(command_ended_early, "can't run ({status}): {printed}", status = status.to_string(), printed))
        }
        (status, printed) => Ok((status.success(), printed)),
    }
}

fn joined(faults: Vec<Fault>) -> Option<Fault> {
    faults.into_iter().reduce(|all, next| Fault::new(all.detail + "\n" + next.detail, all.fix + "\n" + next.fix))
}
