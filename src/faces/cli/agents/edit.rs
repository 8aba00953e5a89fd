//! `longleash agent edit`. The daemon makes the change, so it is the same as one made in the app.

use anyhow::{Result, ensure};

use crate::base::text::{one_line, shell_line};
use crate::config::AgentId;
use crate::faces::cli::name_value::{ValueEdits, secrets_note};
use crate::faces::cli::{folder, output};
use crate::faces::client::{Client, segment};
use crate::faces::http::agent_settings::{AgentChange, AgentForm, ChangedAgent};

#[derive(clap::Args)]
#[group(id = "agent_edit")]
pub struct Args {
    id: AgentId,
    /// What to call it in the app; '' removes the name
    #[arg(long)]
    name: Option<String>,
    /// The mode to select in each new session; '' removes the mode
    #[arg(long)]
    mode: Option<String>,
    #[command(flatten)]
    values: ValueEdits,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
    /// The new program and its arguments
    #[arg(last = true)]
    command: Vec<String>,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    let Args { id: AgentId(id), name, mode, values, yes, command } = args;
    ensure!(
        name.is_some() || mode.is_some() || !values.is_empty() || !command.is_empty(),
        "Say what to change. `longleash agent edit --help` lists the options."
    );
    client.ensure_daemon().await?;
    let path = format!("/v1/agents/{}", segment(&id));
    let form: AgentForm = client.get(&path).await?;
    let mut change = AgentChange {
        line: (!command.is_empty()).then(|| shell_line(command.iter().map(String::as_str))),
        relative_to: Some(folder(".".as_ref())?),
        name,
        mode,
        env: Some(values.applied_to(form.env)?),
        dry_run: Some(true),
        confirmed: None,
    };
    let preview: ChangedAgent = client.patched(&path, &change).await?;
    let runs = format!("It runs: {}", one_line(&shell_line(preview.agent.command.iter().map(String::as_str))));
    if !preview.sent_secrets.is_empty() {
        let env =
            String::from_iter(preview.env.iter().map(|(name, value)| one_line(&format!("{name}={value}")) + "\n"));
        output::agree(&format!("{runs}\n{env}{}", secrets_note(&preview.sent_secrets)), yes)?;
    }
    (change.dry_run, change.confirmed) = (None, preview.confirmation);
    client.patch(&path, &change).await?;
    output::line(&format!(
        "Changed \"{id}\". {runs}\nA session that is awake gets this when its agent next starts. Check it with `longleash doctor {id}`."
    ))
}
