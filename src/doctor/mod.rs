//! Why an agent doesn't work. It is started exactly as a session would start it, and sent no prompt.

mod abilities;
mod allow_lists;
mod finding;
pub mod servers;
mod setup;
mod start;

pub use abilities::Ability;
use finding::Finding;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::agent::RunSpec;
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::{Code, Fault, Refusal};
use crate::config::AgentSettings;
use crate::mcp::gateway::ServerConnector;
use crate::process::Launcher;
use crate::session::agents::default_folder;
use crate::session::fencing;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    pub agent: String,
    /// True if no check failed.
    pub ok: bool,
    pub auth: Auth,
    pub checks: Vec<Check>,
    /// What the agent supports. Empty if it never answered.
    pub abilities: Vec<Ability>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Auth {
    SignedIn,
    SignedOut,
    Unknown,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub id: CheckId,
    pub status: CheckStatus,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckId {
    Command,
    Cwd,
    Env,
    Detect,
    Auth,
    Stdout,
    Initialize,
    Session,
    Mcp,
    AllowLists,
    Fence,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Pass,
    Warn,
    Fail,
    Skip,
}

impl Diagnosis {
    /// Whether the agent itself failed a check, rather than one of its MCP servers. A bad folder leaves that unknown.
    pub fn has_agent_failed(&self) -> Option<bool> {
        let failed = || self.checks.iter().filter(|check| check.status == CheckStatus::Fail).map(|check| check.id);
        (!failed().any(|id| matches!(id, CheckId::Cwd))).then(|| failed().any(|id| !matches!(id, CheckId::Mcp)))
    }
}

impl CheckId {
    fn pass(self, detail: Phrase) -> Check {
        Check { id: self, status: CheckStatus::Pass, finding: Finding::new(detail, None) }
    }

    fn skip(self, detail: Phrase) -> Check {
        Check { status: CheckStatus::Skip, ..self.pass(detail) }
    }

    fn warn(self, Fault { detail, fix }: Fault) -> Check {
        Check { id: self, status: CheckStatus::Warn, finding: Finding::new(detail, Some(fix)) }
    }

    fn fail(self, fault: Fault) -> Check {
        Check { status: CheckStatus::Fail, ..self.warn(fault) }
    }
}

/// What to examine.
#[derive(Clone)]
pub enum DoctorTarget {
    Agent(String),
    /// A program and its arguments, for an agent that is not in the settings.
    Command(Vec<String>),
}

pub async fn examine(
    connector: &ServerConnector,
    target: DoctorTarget,
    cwd: Option<String>,
) -> Result<Diagnosis, Refusal> {
    let (agents, cwd) = (&connector.agents, cwd.unwrap_or_else(default_folder));
    let spec = match target {
        // An unusable folder is reported by the `cwd` check, so it must not fail the request.
        DoctorTarget::Agent(id) => agents.spec(&id, &agents.folder(&id, &cwd, None).await.unwrap_or(cwd)).await?,
        DoctorTarget::Command(words) => {
            let first = words.split_first().filter(|(program, _)| !program.is_empty());
            let (program, args) = first.ok_or_else(|| {
                Code::Invalid.because(phrase!(doctor_command_empty, "`command` is empty. Name the program."))
            })?;
            let settings = AgentSettings { command: program.clone(), args: args.to_vec(), ..AgentSettings::default() };
            agents.spec_of("ID", settings, &cwd).await
        }
    };
    Ok(diagnose(connector, spec).await)
}

async fn diagnose(connector: &ServerConnector, spec: RunSpec) -> Diagnosis {
    let launch = spec.launch.clone();
    let agent = spec.agent.clone();
    let mut checks = vec![setup::command(&agent, &launch).await, setup::cwd(&launch), setup::env(&agent, &launch)];
    let can_start = checks.iter().all(|check| check.status != CheckStatus::Fail);
    // Without the program or a secret these checks would fail too, and name the wrong cause.
    let (detect, (auth, auth_check)) = match can_start {
        true => {
            (setup::detect(&launch, spec.start_timeout).await, setup::auth(&agent, &launch, spec.start_timeout).await)
        }
        false => (CheckId::Detect.skip(cant_start()), (Auth::Unknown, CheckId::Auth.skip(cant_start()))),
    };
    checks.extend([detect, auth_check]);
    let servers = servers::handed(connector, &spec).await;
    let (started, abilities) = if can_start { start::examine(spec).await } else { (start::not_tried(), Vec::new()) };
    checks.extend(started);
    checks.extend([servers, allow_lists::check(&launch), fence(&connector.agents.launcher, &launch.settings).await]);
    for Check { finding, .. } in &mut checks {
        let mask = &launch.mask;
        *finding = Finding::new(mask.phrase(&finding.detail()), finding.fix().map(|fix| mask.phrase(&fix)));
    }
    Diagnosis { agent, ok: checks.iter().all(|check| check.status != CheckStatus::Fail), auth, checks, abilities }
}

/// This only warns, as a short leash needs no fence.
async fn fence(launcher: &Launcher, agent: &AgentSettings) -> Check {
    match fencing::prove(launcher, Some(agent)).await {
        Ok(()) => CheckId::Fence.pass(phrase!(fence_holds, "it holds, so a long leash can be used")),
        Err(Fault { detail, fix }) => {
            CheckId::Fence.warn(Fault::new(phrase!(no_long_leash, "no long leash: {detail}", detail), fix))
        }
    }
}

fn cant_start() -> Phrase {
    phrase!(agent_cant_be_started, "the agent can't be started")
}
