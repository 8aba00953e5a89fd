//! Checks whether an MCP server works, and how many tokens its tools cost. The server is started as the gateway would
//! start it, and no tool is called.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::{Check, CheckId, CheckStatus, Finding};
use crate::agent::RunSpec;
use crate::base::limits::MIB;
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::Fault;
use crate::base::text::{clip, shell_line};
use crate::config::command_words::script_fault;
use crate::config::{Action, ServerName, ServerSettings, ServerTransport};
use crate::mcp::gateway::{ClientProfile, ServerConnector, Upstream, UpstreamError, start_process};
use crate::mcp::servers::relative_script;
use crate::model::event::Leash;
use crate::policy::Context;
use crate::policy::tool_rules::{ToolRules, in_session};
use crate::process::{Mask, StdioProcess};
use crate::rpc::lines::LineReader;
use crate::rpc::wire;

/// Tool descriptions are sent with every prompt, so more than this, about 10,000 tokens, gets a warning.
const COSTLY_BYTES: usize = 40_000;
const ACP_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerCheck {
    pub name: String,
    pub status: CheckStatus,
    #[serde(flatten)]
    pub finding: Finding,
    pub needs_sign_in: bool,
    /// The size of the JSON that describes the tools that agents are shown.
    pub bytes: usize,
    pub tools: Vec<ToolCheck>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolCheck {
    pub name: String,
    #[schema(required)]
    pub description: Option<String>,
    /// What the gate does with a call. A tool that it denies is not listed.
    pub action: Action,
    /// What becomes of a call in a session on a short leash, whose agent asks the policy first.
    pub in_session: Action,
    pub bytes: usize,
}

/// The session whose rules a check applies. Without an agent or a folder, only the rules for all of them count.
#[derive(Clone, Copy)]
pub struct RuleScope<'a> {
    pub agent: &'a str,
    pub folder: &'a Path,
}

/// Checks every server that a session of this agent would get, and combines the results.
pub(super) async fn handed(connector: &ServerConnector, spec: &RunSpec) -> Check {
    let all = connector.agents.config.current();
    let handed = all.mcp.iter().filter(|(_, server)| server.is_for(&spec.agent, Path::new(&spec.cwd)));
    if spec.settings.mcp == Some(false) {
        return CheckId::Mcp.skip(phrase!(takes_no_servers, "this agent takes no MCP servers"));
    }
    let scope = RuleScope { agent: &spec.agent, folder: Path::new(&spec.cwd) };
    let examined = handed
        .map(|(ServerName(name), server)| examine(connector, name, server.clone(), Some(spec.cwd.clone()), scope));
    let checks = join_all(examined).await;
    let Some(status) = checks.iter().map(|check| check.status).max() else {
        return CheckId::Mcp.skip(phrase!(no_server_listed, "no MCP server is listed for it"));
    };
    let about = |check: &ServerCheck, phrase| Phrase::verbatim(&check.name) + ": " + phrase;
    let detail = Phrase::join(checks.iter().map(|check| about(check, check.finding.detail())), "\n");
    let fix = Phrase::join(checks.iter().filter_map(|check| Some(about(check, check.finding.fix()?))), "\n");
    Check { id: CheckId::Mcp, status, finding: Finding::new(detail, Some(fix).filter(|fix| !fix.is_empty())) }
}

pub async fn examine(
    connector: &ServerConnector,
    name: &str,
    settings: Arc<ServerSettings>,
    folder: Option<String>,
    scope: RuleScope<'_>,
) -> ServerCheck {
    let ended = CancellationToken::new();
    let (upstream, _ends) =
        (Upstream::standalone(connector, name, settings.clone(), folder.clone(), ended.clone()), ended.drop_guard());
    let (mut tools, mut needs_sign_in) = (Vec::new(), false);
    let check = match check_tools(connector, &upstream, name, &settings, scope, &mut tools).await {
        Ok(check) => check,
        Err(_) if is_acp_agent(connector, name, &settings, folder.as_deref()).await => CheckId::Mcp.fail(Fault::new(
            phrase!(is_an_agent, "it is an ACP agent, not an MCP server"),
            phrase!(
                add_it_as_agent,
                "Run `longleash mcp remove {name}`, and add it with `longleash agent add {name} -- {target}`. To let \
                 agents call it, list the bridge: `{bridge}`.",
                name,
                target = settings.target(),
                bridge = shell_line(["longleash", "mcp", "add", "agents", "--", "longleash", "mcp"])
            ),
        )),
        Err(UpstreamError::Failed(trouble)) => {
            needs_sign_in = trouble.needs_sign_in;
            CheckId::Mcp.fail(trouble.fault)
        }
        Err(UpstreamError::Protocol(error)) => {
            let detail =
                phrase!(refused_tool_list, "it refused to list its tools: {cause}", cause = clip(&error.message, 500));
            CheckId::Mcp
                .fail(Fault::new(detail, phrase!(check_server_table, "Check [mcp.{name}] in config.toml.", name)))
        }
    };
    let Check { status, finding, .. } = script_check(&settings, check.status).unwrap_or(check);
    ServerCheck { name: name.into(), status, finding, needs_sign_in, bytes: cost(&tools), tools }
}

/// A check may find a relative script in the home or in one project, and yet a session's own server would not.
fn script_check(settings: &ServerSettings, status: CheckStatus) -> Option<Check> {
    let script = relative_script(settings).filter(|_| !settings.shared)?;
    match script.starts_with('.') {
        true => (status == CheckStatus::Pass && settings.projects.is_empty())
            .then(|| CheckId::Mcp.warn(script_fault(&script))),
        false => Some(CheckId::Mcp.fail(script_fault(&script))),
    }
}

/// Connects, fills `tools` from the server's list, and warns of the first problem with that list.
async fn check_tools(
    connector: &ServerConnector,
    upstream: &Arc<Upstream>,
    name: &str,
    settings: &ServerSettings,
    RuleScope { agent, folder }: RuleScope<'_>,
    tools: &mut Vec<ToolCheck>,
) -> Result<Check, UpstreamError> {
    let connection = upstream.last_or_connect(&ClientProfile::default()).await?;
    let (mut changed, mut malformed) = (Vec::new(), Vec::new());
    if connection.info.capabilities.tools.is_some() {
        let list = upstream.tools(&ClientProfile::default()).await?;
        malformed.clone_from(&list.malformed);
        let (all, launcher) = (connector.agents.config.current(), &connector.agents.launcher);
        let own = launcher.home.own_files(&launcher.own_program).current();
        let context = Context::new(agent, folder, folder, &own);
        let rules = ToolRules::new(&all.policy.rules, agent, [folder; 2], Leash::Short);
        for listed in &list.all {
            let (tool, (traits, _)) = (&listed.tool, listed.status(connector.store.as_ref(), name).unwrap_or_default());
            changed.extend(traits.has_changed.then(|| tool.name.to_string()));
            let gate = rules.judge(name, settings, &tool.name, traits);
            tools.push(ToolCheck {
                name: tool.name.to_string(),
                description: tool.description.as_deref().map(Into::into),
                action: gate.action,
                in_session: in_session(name, &tool.name, &gate, &all.policy, &context),
                bytes: listed.as_sent.to_string().len(),
            });
        }
    }
    let count = |action| tools.iter().filter(|tool| tool.action == action).count();
    let (bytes, asks) = (cost(tools), tools.iter().filter(|tool| tool.in_session == Action::Ask).count());
    let detail = phrase!(
        server_summary,
        "revision {revision}; {tools} tools ({asks} ask, {hidden} more hidden), whose descriptions take {bytes} \
         bytes, about {tokens} tokens",
        revision = Phrase::of(&connection.info.protocol_version),
        tools = count(Action::Allow) + count(Action::Ask),
        asks,
        hidden = count(Action::Deny),
        bytes,
        tokens = bytes / 4
    );
    let unused_rule = settings.tools.keys().find(|pattern| !tools.iter().any(|tool| pattern.matches(&tool.name)));
    let warn = |more: Phrase, fix| CheckId::Mcp.warn(Fault::new(detail.clone() + "; " + more, fix));
    Ok(if !changed.is_empty() {
        warn(
            phrase!(tools_changed, "changed since you accepted them: {tools}", tools = changed.join(", ")),
            phrase!(accept_tools, "Run `longleash mcp accept {name}`.", name),
        )
    } else if !malformed.is_empty() {
        warn(
            phrase!(
                tools_malformed,
                "left out, as they are not valid MCP: {tools}",
                tools = clip(&malformed.join(", "), 500)
            ),
            phrase!(tell_its_maker, "Tell its maker."),
        )
    } else if bytes > COSTLY_BYTES {
        warn(
            phrase!(descriptions_are_long, "every prompt carries them"),
            phrase!(deny_unused_tools, "Deny the tools that you don't use, which hides them."),
        )
    } else if let Some(pattern) = unused_rule.filter(|pattern| !pattern.as_str().contains('*')) {
        warn(
            phrase!(
                rule_names_no_tool,
                "a rule names `{pattern}`, and no tool is called that",
                pattern = pattern.as_str()
            ),
            phrase!(correct_tools, "Correct `tools` under [mcp.{name}].", name),
        )
    } else {
        CheckId::Mcp.pass(detail)
    })
}

fn cost(tools: &[ToolCheck]) -> usize {
    tools.iter().filter(|tool| tool.action != Action::Deny).map(|tool| tool.bytes).sum()
}

/// Whether the command is really an ACP agent. Both protocols begin with `initialize`, but ACP's version is a number.
async fn is_acp_agent(
    connector: &ServerConnector,
    name: &str,
    settings: &ServerSettings,
    folder: Option<&str>,
) -> bool {
    if !matches!(settings.reach(), Ok(ServerTransport::Command(_))) {
        return false;
    }
    let started = start_process(connector, name, settings, folder, &mut Mask::default()).await;
    let Ok(StdioProcess { mut stdin, stdout, mut family, child: _child, .. }) = started else { return false };
    let asking = async {
        let request = wire::request(0, "initialize", &json!({"protocolVersion": 1, "clientCapabilities": {}}));
        stdin.write_all(format!("{request}\n").as_bytes()).await.ok()?;
        let mut lines = LineReader::new(stdout.take(MIB as u64), MIB);
        loop {
            let message: Value = serde_json::from_slice(&lines.next().await?.ok()?).unwrap_or_default();
            if message["id"] == 0 {
                return Some(
                    message["result"]["protocolVersion"].is_number() && message["result"]["serverInfo"].is_null(),
                );
            }
        }
    };
    let answer = tokio::time::timeout(ACP_TIMEOUT.min(connector.agents.limits().start), asking).await;
    family.end().await;
    answer == Ok(Some(true))
}
