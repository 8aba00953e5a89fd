//! `longleash mcp list`, `check` and `accept`.

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde_json::json;

use crate::base::text::{one_line, word};
use crate::config::{Config, ServerName};
use crate::doctor::CheckStatus;
use crate::doctor::servers::{ServerCheck, ToolCheck};
use crate::faces::cli::agents::doctor::check_lines;
use crate::faces::cli::approvals::card::difference;
use crate::faces::cli::output::{self, BOLD, DIM, Format, RED, YELLOW};
use crate::faces::client::{Client, segment};
use crate::faces::http::server_state::{Acceptance, McpServer, McpServerList};

const NONE: &str =
    "No MCP servers. `longleash mcp add` adds one, and `longleash mcp import` takes those of other programs.";
const UNRULED: &str =
    "* The policy says so when a session's agent asks about the tool, and an approval offers a rule for it.
  Other clients, and agents that don't ask, call it at once. On a long leash, only a rule lets it run unasked.\n";

async fn servers(client: &Client, only: Option<&ServerName>) -> Result<Vec<McpServer>> {
    // Report broken settings here, because a running daemon would use its last valid ones instead.
    Config::load(client.home.config_file())?;
    client.ensure_daemon().await?;
    let McpServerList { servers } = client.get("/v1/mcp/servers").await?;
    let Some(ServerName(name)) = only else { return Ok(servers) };
    let server = servers.into_iter().find(|server| server.name == *name);
    Ok(vec![server.with_context(|| format!("There is no MCP server {name:?}. `longleash mcp list` lists them."))?])
}

pub async fn list(client: &Client, format: Format) -> Result<()> {
    format.show(&McpServerList { servers: servers(client, None).await? }, |list| match list.servers.is_empty() {
        true => NONE.into(),
        false => Vec::from_iter(list.servers.iter().map(entry)).join("\n"),
    })
}

fn entry(server: &McpServer) -> String {
    let (name, narrowed) = (&server.name, [&server.agents[..], &server.projects].concat());
    let facts = [
        Some(if narrowed.is_empty() { "for every session".into() } else { format!("for {}", narrowed.join(", ")) }),
        server.shared.then(|| "shared".into()),
        server.signed_in.then(|| "signed in".into()),
        (server.running > 0).then(|| format!("{} running", server.running)),
    ];
    let facts = one_line(&Vec::from_iter(facts.into_iter().flatten()).join("; "));
    let mut lines = vec![format!("{BOLD}{name}{BOLD:#} {DIM}{facts}{DIM:#}"), one_line(&server.target)];
    lines.extend(server.tools.iter().map(|(pattern, action)| format!("{} {}", word(action), one_line(pattern))));
    lines.extend(server.problem.iter().map(|problem| format!("{RED}It can't be used: {}{RED:#}", one_line(problem))));
    lines.extend(server.failed_check.then(|| format!("{RED}It failed its last check.{RED:#}")));
    lines.extend(server.changed.iter().map(|changed| {
        format!("{YELLOW}{} has changed. `longleash mcp accept {name}` shows how.{YELLOW:#}", one_line(&changed.tool))
    }));
    lines.join("\n  ")
}

pub async fn check(client: &Client, only: Option<ServerName>, format: Format) -> Result<()> {
    let (servers, waiting) = (servers(client, only.as_ref()).await?, client.without_timeout());
    let here = std::env::current_dir().unwrap_or_default();
    let here = segment(&here.to_string_lossy()).to_string();
    let examine = async |server: &McpServer| {
        waiting.post(&format!("/v1/mcp/servers/{}/check?cwd={here}", server.name), &json!({})).await
    };
    let checks: Vec<ServerCheck> = try_join_all(servers.iter().map(examine)).await?;
    let ok = checks.iter().all(|check| check.status != CheckStatus::Fail);
    let describe = |check: &ServerCheck| {
        let mark = |tool: &ToolCheck| if tool.in_session == tool.action { "" } else { "*" };
        let row = |tool: &ToolCheck| [word(tool.in_session) + mark(tool), tool.bytes.to_string(), one_line(&tool.name)];
        let note = if check.tools.iter().all(|tool| mark(tool).is_empty()) { "" } else { UNRULED };
        let tools = (only.is_some() && !check.tools.is_empty())
            .then(|| output::table(["CALL", "BYTES", "TOOL"], check.tools.iter().map(row)) + "\n" + note);
        check_lines(check.status, &check.name, &check.finding.detail, check.finding.fix.as_deref())
            + &tools.unwrap_or_default()
    };
    format.show(&json!({"ok": ok, "servers": checks}), |_| match checks.is_empty() {
        true => NONE.into(),
        false => String::from_iter(checks.iter().map(describe)).trim_end().into(),
    })?;
    ensure!(ok, "A check failed.");
    Ok(())
}

pub async fn accept(client: &Client, name: ServerName, tool: Option<String>, yes: bool) -> Result<()> {
    let changed = servers(client, Some(&name)).await?.into_iter().flat_map(|server| server.changed);
    let changed = Vec::from_iter(changed.filter(|it| tool.as_ref().is_none_or(|tool| *tool == it.tool)));
    if changed.is_empty() {
        return output::line("No change waits to be accepted.");
    }
    for it in changed {
        let diff = difference(&it.change.before, &it.change.after);
        let shown = format!("{BOLD}{}{BOLD:#} has changed:\n{diff}", one_line(&it.tool));
        output::agree(shown.trim_end(), yes)?;
        let path = format!("/v1/mcp/servers/{}/accept", name.0);
        client.post::<()>(&path, &Acceptance { tool: it.tool, fingerprint: it.fingerprint }).await?;
        output::line("Accepted.")?;
    }
    Ok(())
}
