//! `longleash policy`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde_json::json;

use crate::base::text::{one_line, shell_line, word};
use crate::config::{Action, Config, Rule};
use crate::faces::cli::output::{self, Format, GREEN, RED, YELLOW, short};
use crate::faces::client::Client;
use crate::policy::{self, Context};
use crate::session::rules::{ListedRule, PolicyView};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the defaults and the rules
    List(Format),
    /// Save a rule in config.toml
    Add {
        #[command(flatten)]
        rule: Rule,
        #[command(flatten)]
        format: Format,
    },
    /// Remove a rule
    Remove {
        /// The rule's id, or the start of it
        id: String,
    },
    /// Say whether a command would be allowed, asked or denied, and why
    Explain(ExplainArgs),
}

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// As if in a session of this agent
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// As if in a session in this folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    #[command(flatten)]
    format: Format,
    /// A shell line in quotes, or a program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Explain(args) => explain(client, args),
        Command::List(format) => format.show(&view(client).await?, describe),
        Command::Add { mut rule, format } => {
            if let Some(folder) = rule.project_folder().filter(|folder| folder.is_relative()) {
                let real = folder.canonicalize().with_context(|| format!("Can't find {}", folder.display()))?;
                rule.project = Some(real.to_string_lossy().into());
            }
            client.ensure_daemon().await?;
            let added: ListedRule = client.post("/v1/policy/rules", &rule).await?;
            format.show(&added, |added| format!("Saved {}: {}", short(&added.id), one_line(&added.rule.to_string())))
        }
        Command::Remove { id } => {
            let listed = crate::faces::cli::pick("rule", &id, view(client).await?.rules, |listed| &listed.id)?;
            client.delete(&format!("/v1/policy/rules/{}", listed.id)).await?;
            output::line(&format!("Removed: {}", one_line(&listed.rule.to_string())))
        }
    }
}

async fn view(client: &Client) -> Result<PolicyView> {
    // Report broken settings here, because the daemon would show its last valid rules instead.
    Config::load(client.home.config_file())?;
    client.ensure_daemon().await?;
    client.get("/v1/policy").await
}

fn describe(view: &PolicyView) -> String {
    let defaults = [Action::Allow, Action::Ask, Action::Deny].into_iter().filter_map(|action| {
        let kinds: Vec<_> = view.defaults.iter().filter(|it| it.action == action).map(|it| word(it.kind)).collect();
        (!kinds.is_empty()).then(|| format!("By default, {}: {}\n", word(action), kinds.join(", ")))
    });
    let row = |it: &ListedRule| {
        let holds = it.session.as_deref().map_or("always".into(), |session| format!("session {}", short(session)));
        [short(&it.id), holds, one_line(&it.rule.to_string())]
    };
    let rules = match view.rules.is_empty() {
        true => "No rules. Add one such as `longleash policy add allow --command \"cargo test\"`.".into(),
        false => output::table(["ID", "HOLDS", "RULE"], view.rules.iter().map(row)),
    };
    format!("{}\n{rules}", defaults.collect::<String>())
}

fn explain(client: &Client, args: ExplainArgs) -> Result<()> {
    let line = match &args.command[..] {
        [line] => line.clone(),
        words => {
            // Quote only the value of NAME=VALUE. Quoted whole, an assignment would be taken for a program's name.
            let quoted = |word: &String| match word.split_once('=') {
                Some((name, value)) if name.chars().all(|c| c.is_alphanumeric() || c == '_') => {
                    format!("{name}={}", shell_line([value]))
                }
                _ => shell_line([word.as_str()]),
            };
            words.iter().map(quoted).collect::<Vec<_>>().join(" ")
        }
    };
    let folder = args.cwd.canonicalize().with_context(|| format!("Can't find {}", args.cwd.display()))?;
    let own = client.home.own_files(crate::platform::own_program()?).current();
    let context = Context::new(args.agent.as_deref().unwrap_or_default(), &folder, &folder, &own);
    let call = serde_json::from_value(json!({"kind": "execute", "rawInput": {"command": line}}))?;
    let verdict = policy::judge(&call, &Config::load(client.home.config_file())?.current().policy, &[], &context);
    args.format.show(&verdict, |verdict| {
        let style = match verdict.action {
            Action::Allow => GREEN,
            Action::Ask => YELLOW,
            Action::Deny => RED,
        };
        let offer =
            verdict.offer.iter().map(|rule| format!("\nAn approval would offer: {}", one_line(&rule.to_string())));
        format!("{style}{}{style:#}\n{}{}", word(verdict.action), one_line(&verdict.message), offer.collect::<String>())
    })
}
