//! `longleash mcp edit`. The daemon makes the change, so it is the same as one made in the app.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::describe;
use crate::base::text::shell_line;
use crate::config::{Action, ServerName};
use crate::faces::cli::name_value::{ValueEdits, secrets_note};
use crate::faces::cli::{folder, output};
use crate::faces::client::Client;
use crate::faces::http::server_settings::{ChangedServer, ServerChange, ServerForm};
use crate::mcp::servers::{is_address, is_url};

#[derive(clap::Args)]
#[group(id = "mcp_edit")]
pub struct Args {
    name: ServerName,
    /// A remote server's new URL; or put a local one's new command after `--`
    #[arg(conflicts_with = "command")]
    url: Option<String>,
    #[command(flatten)]
    values: ValueEdits,
    /// Hand it only to these agents; may be repeated
    #[arg(long, value_name = "ID")]
    agent: Vec<String>,
    /// Hand it only to sessions in or below these folders; may be repeated
    #[arg(long, value_name = "DIR")]
    project: Vec<PathBuf>,
    /// Hand it to every session again, except as --agent and --project say
    #[arg(long)]
    everyone: bool,
    /// Whether a local server runs in each session's folder
    #[arg(long, value_name = "BOOL")]
    in_session_folder: Option<bool>,
    /// Whether all sessions use one process
    #[arg(long, value_name = "BOOL")]
    shared: Option<bool>,
    /// Run the tools whose names match without asking; may be repeated
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<String>,
    /// Ask before each call of the tools whose names match
    #[arg(long, value_name = "PATTERN")]
    ask: Vec<String>,
    /// Hide and refuse the tools whose names match
    #[arg(long, value_name = "PATTERN")]
    deny: Vec<String>,
    /// Remove the rule with this pattern
    #[arg(long, value_name = "PATTERN")]
    remove_rule: Vec<String>,
    /// Refuse calls beyond this rate; 0 removes the limit
    #[arg(long, value_name = "N")]
    calls_per_minute: Option<u32>,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
    /// The new program and its arguments
    #[arg(last = true)]
    command: Vec<String>,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let (name, yes) = (args.name.0.clone(), args.yes);
    let path = format!("/v1/mcp/servers/{name}");
    let mut change = args.change_of(client.get(&path).await?)?;
    let preview: ChangedServer = client.patched(&path, &change).await?;
    let shown = describe::full(&preview.server);
    match preview.confirmation {
        Some(_) => output::agree(format!("{shown}\n{}", secrets_note(&preview.sent_secrets)).trim_end(), yes)?,
        None => output::line(&shown)?,
    }
    (change.dry_run, change.confirmed) = (None, preview.confirmation);
    client.patch(&path, &change).await?;
    output::line(&format!("Changed \"{name}\". Check it with `longleash mcp check {name}`."))
}

impl Args {
    fn change_of(self, mut form: ServerForm) -> Result<ServerChange> {
        ensure!(
            self.url.as_deref().is_none_or(is_url),
            "That is no http or https URL. A local server's command goes after `--`."
        );
        for pattern in &self.remove_rule {
            ensure!(
                form.tools.remove(pattern).is_some(),
                "It has no rule {pattern:?}. `longleash mcp list` shows them."
            );
        }
        // If a pattern is given twice, the last action wins, and that is the strictest.
        for (patterns, action) in [(self.allow, Action::Allow), (self.ask, Action::Ask), (self.deny, Action::Deny)] {
            form.tools.extend(patterns.into_iter().map(|pattern| (pattern, action)));
        }
        let command = (!self.command.is_empty()).then(|| shell_line(self.command.iter().map(String::as_str)));
        let target = self.url.or(command);
        let is_remote = target.as_deref().map_or(is_address(&form.target), is_url);
        // A server has variables or headers, so one that changes its kind takes its values along as the other.
        let values = self.values.applied_to(form.env.into_iter().chain(form.headers).collect())?;
        let (env, headers) = if is_remote { (Default::default(), values) } else { (values, Default::default()) };
        let projects = self.project.iter().map(|project| folder(project)).collect::<Result<Vec<_>>>()?;
        Ok(ServerChange {
            target,
            relative_to: Some(folder(".".as_ref())?),
            env: Some(env),
            headers: Some(headers),
            agents: Some(self.agent).filter(|agents| self.everyone || !agents.is_empty()),
            projects: Some(projects).filter(|projects| self.everyone || !projects.is_empty()),
            shared: self.shared,
            in_session_folder: self.in_session_folder,
            tools: Some(form.tools),
            calls_per_minute: self.calls_per_minute,
            dry_run: Some(true),
            confirmed: None,
        })
    }
}
