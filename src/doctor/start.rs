//! The checks that start the agent: its stdout, `initialize`, and a session.

use std::time::Duration;

use serde_json::Value;

use super::{Ability, Check, CheckId, abilities, cant_start};
use crate::agent::{Run, RunCommand, RunReport, RunSpec};
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::Fault;
use crate::model::event::{Notice, NoticeCode, SessionOption};
use crate::process::{Source, Trace};

#[derive(Default)]
struct Observations {
    hello: Option<Value>,
    options: Vec<SessionOption>,
    is_ready: bool,
    noise: Option<Phrase>,
    failure: Option<Notice>,
}

pub fn not_tried() -> [Check; 3] {
    [CheckId::Stdout, CheckId::Initialize, CheckId::Session].map(|id| id.skip(cant_start()))
}

pub async fn examine(spec: RunSpec) -> ([Check; 3], Vec<Ability>) {
    let (agent, trace, settings) = (spec.agent.clone(), spec.trace.clone(), spec.settings.clone());
    let seen = watch(spec).await;
    let by_hand = settings.command_line();
    let failure = seen.failure.as_ref().map(|notice| &notice.message);
    // The notice is worded for a transcript, so its opening "Can't start agent" is removed.
    let evidence = || match failure {
        Some(failure) => failure.strip_opening(&crate::agent::cant_start(&agent)).unwrap_or_else(|| failure.clone()),
        None => phrase!(no_readable_answer, "it gave no answer that can be read"),
    };
    let framing = bad_framing(&trace).or_else(|| wants_headers(&trace)).filter(|_| seen.hello.is_none());

    let stdout = match (&framing, &seen.noise) {
        (Some(fault), _) => CheckId::Stdout.fail(fault.clone()),
        (None, Some(noise)) => CheckId::Stdout.warn(Fault::new(
            noise.clone(),
            phrase!(write_to_stderr, "Longleash copes, but other clients don't: have the agent write that to stderr."),
        )),
        (None, None) if seen.hello.is_some() => {
            CheckId::Stdout.pass(phrase!(only_acp, "only ACP messages, one to a line"))
        }
        (None, None) => CheckId::Stdout.skip(phrase!(wrote_nothing, "it wrote nothing")),
    };
    let version = seen.hello.as_ref().map(|hello| &hello["protocolVersion"]);
    let unanswered = |fix| CheckId::Initialize.fail(Fault::new(evidence(), fix));
    let initialize = match version {
        Some(version) if *version == 1 => CheckId::Initialize.pass(introduction(seen.hello.as_ref())),
        Some(Value::String(_)) => unanswered(phrase!(
            server_is_no_agent,
            "An MCP server gives tools to an agent, and is none itself. Run `longleash agent remove {agent}`.",
            agent
        )),
        Some(_) => unanswered(phrase!(
            install_acp_one,
            "Install a release of the agent that speaks ACP version 1, or upgrade Longleash."
        )),
        None if framing.is_some() => unanswered(one_line()),
        None if wants_terminal(&trace) => CheckId::Initialize.fail(Fault::new(
            phrase!(
                wants_a_terminal,
                "it wants a terminal, and an agent gets only pipes: {evidence}",
                evidence = evidence()
            ),
            acp_flag(),
        )),
        None => unanswered(phrase!(
            run_it_yourself,
            "Run `{by_hand}` yourself to see what it does. {advice}",
            by_hand,
            advice = acp_flag()
        )),
    };
    let is_acp = version.is_some_and(|version| *version == 1);
    let session = match seen.failure.as_ref().map(|notice| notice.code) {
        _ if seen.is_ready => CheckId::Session.pass(match seen.options.iter().find(|option| option.is_mode()) {
            Some(mode) => phrase!(opened_in_mode, "opened, in mode \"{mode}\"", mode = mode.value),
            None => phrase!(opened, "opened"),
        }),
        _ if !is_acp => CheckId::Session.skip(phrase!(initialize_failed, "`initialize` failed")),
        Some(NoticeCode::AuthRequired) => CheckId::Session
            .fail(Fault::new(evidence(), phrase!(log_agent_in, "Run `longleash agent login {agent}`.", agent))),
        _ => CheckId::Session.fail(Fault::new(
            evidence(),
            phrase!(mend_and_check_again, "Mend what it names, then run `longleash doctor {agent}` again.", agent),
        )),
    };
    let hello = seen.hello.filter(|_| is_acp);
    let options = seen.is_ready.then_some(&seen.options[..]);
    ([stdout, initialize, session], hello.map(|hello| abilities::of(&hello, options, &settings)).unwrap_or_default())
}

async fn watch(spec: RunSpec) -> Observations {
    let trace = spec.trace.clone();
    let (mut run, mut seen) = (Run::start(spec), Observations::default());
    loop {
        let Ok(reports) = tokio::time::timeout(Duration::from_millis(500), run.reports.recv()).await else {
            // With bad framing no response can ever be parsed, so there is no need to wait for `start_seconds` to pass.
            if seen.hello.is_none() && bad_framing(&trace).is_some() {
                run.send(RunCommand::Stop);
            }
            continue;
        };
        let Some(reports) = reports else { return seen };
        for report in reports {
            match report {
                RunReport::Greeted(hello) => seen.hello = Some(hello),
                RunReport::Options(options) => seen.options = options,
                RunReport::Notice(notice) if notice.code == NoticeCode::StdoutNoise => {
                    seen.noise = Some(notice.message)
                }
                RunReport::Ready(_) => {
                    seen.is_ready = true;
                    run.send(RunCommand::Stop);
                }
                RunReport::Exited { failure } => seen.failure = failure,
                _ => {}
            }
        }
    }
}

fn bad_framing(trace: &Trace) -> Option<Fault> {
    let lines = trace.lines();
    let stdout: Vec<_> =
        lines.iter().filter(|line| line.from == Source::Stdout).map(|line| line.text.as_str()).collect();
    if let Some(header) = stdout.iter().find(|line| line.to_lowercase().starts_with("content-length:")) {
        return Some(Fault::new(
            phrase!(writes_lsp_frames, "it frames messages as a language server does: {header}", header),
            one_line(),
        ));
    }
    let start = stdout.iter().position(|line| line.trim() == "{")?;
    let is_message = stdout[start..].iter().any(|line| line.trim_start().starts_with("\"jsonrpc\""));
    let quote: Vec<_> = stdout[start..].iter().take(3).copied().collect();
    is_message.then(|| {
        Fault::new(
            phrase!(pretty_prints, "it pretty-prints its JSON over many lines:\n{quote}", quote = quote.join("\n")),
            one_line(),
        )
    })
}

fn wants_headers(trace: &Trace) -> Option<Fault> {
    let complains = |text: &str| {
        text.contains("content-length") && ["missing", "must", "header"].iter().any(|it| text.contains(it))
    };
    let line =
        trace.lines().into_iter().find(|line| line.from == Source::Stderr && complains(&line.text.to_lowercase()))?;
    Some(Fault::new(
        phrase!(expects_lsp_frames, "it expects messages framed as for a language server: {line}", line = line.text),
        one_line(),
    ))
}

fn wants_terminal(trace: &Trace) -> bool {
    // The last sign is the escape sequence with which a full-screen program takes over the screen.
    let signs =
        ["a terminal", "a tty", "/dev/tty", "raw mode", "interactive terminal", "inappropriate ioctl", "\x1b[?1049h"];
    trace.lines().iter().any(|line| signs.iter().any(|sign| line.text.to_lowercase().contains(sign)))
}

fn introduction(hello: Option<&Value>) -> Phrase {
    let info = hello.map_or(&Value::Null, |hello| &hello["agentInfo"]);
    let words = [info["title"].as_str().or(info["name"].as_str()), info["version"].as_str()];
    let name = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
    match name.is_empty() {
        true => phrase!(speaks_acp, "it speaks ACP version 1"),
        false => phrase!(named_speaks_acp, "{name} speaks ACP version 1", name),
    }
}

fn acp_flag() -> Phrase {
    phrase!(
        add_acp_flag,
        "Most agents need a flag or a subcommand to speak ACP, such as `--acp` or `acp`: add it to `args`."
    )
}

fn one_line() -> Phrase {
    phrase!(write_one_line, "The agent must write each message as one line of JSON, with no header.")
}
