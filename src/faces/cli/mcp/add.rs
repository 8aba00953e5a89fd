//! `longleash mcp add` and `mcp remove`. They edit `config.toml`, which a running daemon rereads.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::describe;
use crate::base::text::printable;
use crate::config::{Action, Config, EnvValue, Home, OAuthSettings, Secrets, ServerName, ServerSettings, ToolPattern};
use crate::faces::cli::name_value::{pairs, secret};
use crate::faces::cli::{folder, local_agents, output};
use crate::mcp::servers::{self, Catalog, Transport};

#[derive(clap::Args)]
pub struct Args {
    /// What agents will call it
    name: ServerName,
    /// A remote server's URL; or put a local one's command after `--`
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    url: Option<String>,
    /// A variable for a local server; a key in it is moved into a secret
    #[arg(long, short, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for a remote server; a key in it is moved into a secret
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// A variable, or for a remote server a header, that takes its value from `longleash secret set`
    #[arg(long, value_name = "NAME=SECRET")]
    secret: Vec<String>,
    /// Send this secret as `Authorization: Bearer`
    #[arg(long, value_name = "SECRET", conflicts_with = "command")]
    bearer: Option<String>,
    /// Hand it only to this agent; may be repeated
    #[arg(long, value_name = "ID")]
    agent: Vec<String>,
    /// Hand it only to sessions in or below this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    project: Vec<PathBuf>,
    /// Run a local server in each session's folder, whose files could then run in its place, with its keys
    #[arg(long, conflicts_with_all = ["url", "shared"])]
    in_session_folder: bool,
    /// Let all sessions use one process
    #[arg(long)]
    shared: bool,
    /// Run the tools whose names match without asking; may be repeated
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<String>,
    /// Ask before each call of the tools whose names match
    #[arg(long, value_name = "PATTERN")]
    ask: Vec<String>,
    /// Hide and refuse the tools whose names match
    #[arg(long, value_name = "PATTERN")]
    deny: Vec<String>,
    /// Refuse calls beyond this rate
    #[arg(long, value_name = "N")]
    calls_per_minute: Option<NonZeroU32>,
    /// Let it name private addresses, as for a company's own sign-in
    #[arg(long, conflicts_with = "command")]
    allow_private: bool,
    /// The OAuth client that you registered with it
    #[arg(long, value_name = "ID", conflicts_with = "command")]
    client_id: Option<String>,
    /// The name of the secret that holds that OAuth client's secret
    #[arg(long, value_name = "SECRET", requires = "client_id")]
    client_secret: Option<String>,
    /// Where your OAuth client ID metadata document is
    #[arg(long, value_name = "URL", conflicts_with = "command")]
    client_metadata_url: Option<String>,
    /// An OAuth scope to ask for; may be repeated
    #[arg(long, conflicts_with = "command")]
    scope: Vec<String>,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
    /// The program and its arguments
    #[arg(last = true)]
    command: Vec<String>,
}

pub fn open_catalog(home: &Home) -> Result<Catalog> {
    Ok(Catalog::new(&Config::load(home.config_file())?, Secrets::of(home)))
}

pub async fn add(home: &Home, args: Args) -> Result<()> {
    let agents = local_agents(home)?;
    if let Some(agent) = args.agent.iter().find(|agent| agents.settings(agent).is_none()) {
        bail!(agents.unknown(agent).await);
    }
    let (catalog, name, yes) = (open_catalog(home)?, args.name.clone(), args.yes);
    let offer = catalog.offer(&name, args.settings()?)?;
    let (shown, name) = (describe::full(&offer.shown), name.0);
    let sign_in = if offer.shown.transport == Some(Transport::Stdio) {
        output::agree(&format!("{shown}\n{}", describe::RUNS_CODE), yes)?;
        String::new()
    } else {
        output::line(&shown)?;
        format!(" If it wants you to sign in, run `longleash mcp login {name}`.")
    };
    catalog.add(&offer)?;
    let file = home.config_file();
    output::line(&format!(
        "Added \"{name}\" to {}.\nCheck it with `longleash mcp check {name}`.{sign_in}",
        file.display()
    ))
}

pub fn remove(home: &Home, name: &ServerName) -> Result<()> {
    let kept = open_catalog(home)?.remove(name)?;
    let note = |secret| format!("\nIts secret \"{secret}\" is kept. `longleash secret remove {secret}` deletes it.");
    let notes: String = kept.iter().map(note).collect();
    output::line(&format!("Removed \"{}\" from {}.{}", name.0, home.config_file().display(), printable(&notes)))
}

impl Args {
    fn settings(self) -> Result<ServerSettings> {
        ensure!(
            self.url.as_deref().is_none_or(servers::is_url),
            "That is no http or https URL. A local server's command goes after `--`."
        );
        let text = |text: &str| Ok(EnvValue::Text(text.into()));
        let mut env = pairs(&self.env, '=', "--env takes NAME=VALUE.", text)?;
        let mut headers = pairs(&self.header, ':', "--header takes 'NAME: VALUE'.", |value| text(value.trim()))?;
        let secrets = pairs(&self.secret, '=', "--secret takes NAME=SECRET.", secret)?;
        if self.url.is_some() { &mut headers } else { &mut env }.extend(secrets);
        if let Some(name) = &self.bearer {
            headers.insert("Authorization".into(), EnvValue::Joined(vec![text("Bearer ")?, secret(name)?]));
        }
        // The order matters: if a pattern is given twice, the last action wins, and that is the strictest.
        let rules = [(self.allow, Action::Allow), (self.ask, Action::Ask), (self.deny, Action::Deny)].into_iter();
        let rules =
            rules.flat_map(|(all, action)| all.into_iter().map(move |it| Ok((ToolPattern::try_from(it)?, action))));
        let oauth = OAuthSettings {
            client_id: self.client_id,
            client_secret: self.client_secret.as_deref().map(secret).transpose()?,
            client_metadata_url: self.client_metadata_url,
            scopes: self.scope,
        };
        let server = ServerSettings {
            env,
            headers,
            oauth: (oauth != OAuthSettings::default()).then_some(oauth),
            allow_private: self.allow_private,
            tools: rules.collect::<Result<_, String>>().map_err(anyhow::Error::msg)?,
            calls_per_minute: self.calls_per_minute,
            cwd: self.in_session_folder.then(|| ".".into()),
            shared: self.shared,
            agents: self.agent,
            projects: self.project.iter().map(|project| folder(project)).collect::<Result<_>>()?,
            ..ServerSettings::default()
        };
        let words = self.url.map_or(self.command, |url| vec![url]);
        Ok(servers::reached_from(words, &std::env::current_dir().unwrap_or_default(), server)?)
    }
}
