//! `longleash ship`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::diff::named_files;
use crate::base::text::{one_line, printable, shell_line, word};
use crate::faces::cli::output::{self, BOLD, DIM, Format, short};
use crate::faces::client::{Client, segment};
use crate::faces::http::shipping::Resolve;
use crate::model::event::{ShipAction, ShipFailure, ShipFailureCode, Shipment};
use crate::session::shipping::{NewShipment, ShipPlan};
use crate::store::sessions::Session;
use crate::workspace::ship::{ShipCaution, ShipFile};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action"))]
pub struct Args {
    /// The session's id, or the start of it
    session: String,
    /// Also merge the worktree into its base, as one commit
    #[arg(long, group = "action")]
    merge: bool,
    /// Also push the branch
    #[arg(long, group = "action")]
    push: bool,
    /// Also push the branch, and open a pull request
    #[arg(long, group = "action")]
    pr: bool,
    /// Ship nothing, and have the agent resolve a conflict or fix what a hook refused
    #[arg(long, group = "action", conflicts_with_all = ["dry_run", "json"])]
    resolve: bool,
    /// The commit message [default: one from the session's title or commits]
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Commit only this file or folder; can be repeated [default: the session's files]
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// The branch to merge into, or to open the pull request for [default: the worktree's base]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Keep the branch's commits, and make a merge commit
    #[arg(long, requires = "merge")]
    no_squash: bool,
    /// Remove the worktree and archive the session, after shipping or by itself; refused if work would be lost
    #[arg(long, conflicts_with = "resolve")]
    clean_up: bool,
    /// Go on without the project's check
    #[arg(long)]
    no_check: bool,
    /// Go on although the branch's commits add files that look secret
    #[arg(long)]
    allow_secrets: bool,
    /// Only show what would be shipped
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, args: Args) -> Result<()> {
    client.ensure_daemon().await?;
    let (client, session) = (&client.without_timeout(), super::find(client, &args.session).await?);
    let path = format!("/v1/sessions/{}", session.id);
    if args.resolve {
        return resolve(client, &session.id, args.base).await;
    }
    ensure!(!args.clean_up || session.worktree.is_some(), "That session has no worktree to clean up.");
    let say = |text: &str| if args.format.json { Ok(()) } else { output::line(text) };
    let agree = |what: &str| if args.yes && args.format.json { Ok(()) } else { output::agree(what, args.yes) };
    let cleaning = "This removes the worktree, with its branch and its ignored files, and archives the session.";
    if args.clean_up && !(args.merge || args.push || args.pr) {
        if args.dry_run {
            return say(cleaning);
        }
        agree(cleaning)?;
    } else {
        let query = args.base.as_ref().map(|base| format!("?base={}", segment(base))).unwrap_or_default();
        let mut plan: ShipPlan = client.get(&format!("{path}/ship{query}")).await?;
        let new = request(&args, &mut plan)?;
        let described = describe(&plan, &new) + &if args.clean_up { format!("\n{cleaning}") } else { String::new() };
        if args.dry_run {
            let obstacle = plan.actions.iter().find(|it| it.action == new.action).and_then(|it| it.obstacle.as_deref());
            let obstacle = obstacle.filter(|_| args.files.is_empty()).map(explain).unwrap_or_default();
            return args.format.show(&plan, |_| format!("{described}\n\n{obstacle}"));
        }
        agree(&described)?;
        let shipment = ship(client, &session.id, new, &args).await?;
        // A conversation shows the outcome by itself, as it does for a shipment from the phone.
        if !output::is_redirected() {
            say(&outcome(&shipment))?;
        }
    }
    if args.pr
        && let Some(pull) = client.get::<Session>(&path).await?.pull_request
    {
        say(&format!("The pull request: {}", one_line(&pull.url)))?;
    }
    if args.clean_up {
        client.delete(&format!("{path}/worktree?archive=true")).await?;
        say("The worktree is removed, and the session is archived.")?;
    } else if args.merge {
        say(&format!(
            "To remove the worktree and archive the session: longleash ship {} --clean-up",
            short(&session.id)
        ))?;
    }
    Ok(())
}

/// Returns a shipment that succeeded. At a terminal, a failure that has a way on becomes a question.
async fn ship(client: &Client, session: &str, mut new: NewShipment, args: &Args) -> Result<Shipment> {
    loop {
        let shipment: Shipment = client.post(&format!("/v1/sessions/{session}/ship"), &new).await?;
        if args.format.json {
            output::json(&shipment)?;
        }
        let Some(failure) = &shipment.failure else { return Ok(shipment) };
        let committed =
            shipment.commit.as_ref().map(|commit| format!("The files are committed as {}. ", short(commit)));
        let explained = committed.unwrap_or_default() + &explain(failure);
        let (question, hint) = match failure.code {
            ShipFailureCode::CheckFailed => ("Go on anyway?", "To go on anyway, add --no-check.".into()),
            ShipFailureCode::SecretFiles => ("Go on anyway?", "To go on anyway, add --allow-secrets.".into()),
            ShipFailureCode::Conflict | ShipFailureCode::Unfinished | ShipFailureCode::HookRefused => {
                let (id, base) = (short(session), args.base.iter().flat_map(|base| ["--base", base]));
                let command = shell_line(["longleash", "ship", &id, "--resolve"].into_iter().chain(base));
                ("Have the agent resolve this?", format!("To have the agent resolve this: {command}"))
            }
            ShipFailureCode::NoBase if new.base.is_none() => bail!("{explained}\nTo name one, add --base BRANCH."),
            _ => bail!("{explained}"),
        };
        ensure!(!args.yes && output::is_interactive(), "{explained}\n{hint}");
        output::line(&explained)?;
        ensure!(output::confirm(question)?, "It was not shipped.");
        match failure.code {
            ShipFailureCode::CheckFailed => new.skip_check = Some(true),
            ShipFailureCode::SecretFiles => new.allow_secrets = Some(true),
            _ => {
                resolve(client, session, new.base).await?;
                bail!("Ship again when the agent has finished.");
            }
        }
    }
}

/// Also selects in `plan` the files that `--file` names.
fn request(args: &Args, plan: &mut ShipPlan) -> Result<NewShipment> {
    let asked = [(args.merge, ShipAction::Merge), (args.push, ShipAction::Push), (args.pr, ShipAction::PullRequest)];
    let named = named_files(&args.files, &plan.root, plan.files.iter().map(|file| &file.path))?;
    for (named, file) in named.iter().flat_map(std::iter::repeat).zip(&mut plan.files) {
        // Naming a folder doesn't take the secret files in it.
        let is_meant = file.caution.is_none()
            || args.files.iter().any(|it| it.file_name() == PathBuf::from(&file.path).file_name());
        file.selected = named.contains(&file.path) && is_meant;
    }
    // What is shipped is what was shown, unless that was too much to list.
    let shown = plan.files.iter().filter(|file| file.selected).map(|file| file.path.clone());
    Ok(NewShipment {
        action: asked
            .into_iter()
            .find_map(|(is_asked, action)| is_asked.then_some(action))
            .unwrap_or(ShipAction::Commit),
        id: None,
        message: Some(args.message.clone().unwrap_or_else(|| plan.message.clone())),
        paths: (named.is_some() || plan.more == 0).then(|| shown.collect()),
        // A person who says yes has seen the guess. `--yes` has not.
        base: args.base.clone().or_else(|| plan.base.clone().filter(|_| plan.base_guessed && !args.yes)),
        squash: Some(!args.no_squash),
        skip_check: Some(args.no_check),
        allow_secrets: Some(args.allow_secrets),
    })
}

fn describe(plan: &ShipPlan, new: &NewShipment) -> String {
    let name = |name: &Option<String>, otherwise: &str| one_line(name.as_deref().unwrap_or(otherwise));
    let (branch, base, remote) =
        (name(&plan.branch, "HEAD"), name(&plan.base, "its base"), name(&plan.remote, "a remote"));
    if plan.merged && new.action == ShipAction::Merge && !plan.files.iter().any(|file| file.selected) {
        return format!("{base} has all the work of {branch} already.");
    }
    let heading = match new.action {
        ShipAction::Commit => format!("Commit on {branch}"),
        ShipAction::Merge if new.squash == Some(true) => format!("Merge {branch} into {base}, as one commit"),
        ShipAction::Merge => format!("Merge {branch} into {base}, with a merge commit"),
        ShipAction::Push => format!("Push {branch} to {remote}"),
        ShipAction::PullRequest => format!("Push {branch} to {remote}, and open a pull request for {base}"),
    };
    let mut lines = vec![format!("{BOLD}{heading}{BOLD:#}")];
    lines.extend(new.message.iter().flat_map(|message| message.lines()).map(|line| format!("    {}", printable(line))));
    lines.extend(plan.files.iter().map(file_line));
    lines.extend((plan.more > 0).then(|| format!("and {} more files", plan.more)));
    let has_commits = plan.commits > 0 && new.action != ShipAction::Commit;
    lines.extend(has_commits.then(|| format!("Commits that are on the branch already: {}", plan.commits)));
    lines.join("\n")
}

fn file_line(file: &ShipFile) -> String {
    let note = match file.caution {
        Some(ShipCaution::Secret) if file.selected => "; it may hold a secret",
        Some(ShipCaution::Secret) => "; it may hold a secret, so only --file takes it",
        Some(ShipCaution::Repository) => "; it is a repository of its own, and can't be committed",
        Some(ShipCaution::Submodule) => "; commit the files inside this submodule first",
        None => "",
    };
    let mark = if file.selected { 'x' } else { ' ' };
    format!("[{mark}] {} {DIM}{}{note}{DIM:#}", one_line(&file.path), word(file.status))
}

fn explain(failure: &ShipFailure) -> String {
    let mut lines = vec![printable(&failure.message)];
    lines.extend(failure.files.iter().map(|file| format!("    {}", one_line(file))));
    lines
        .extend(failure.output.iter().flat_map(|output| output.lines()).map(|line| format!("    {}", printable(line))));
    lines.extend(failure.run.iter().map(|command| format!("Run: {}", one_line(command))));
    lines.join("\n")
}

/// One sentence about a shipment that succeeded.
pub(super) fn outcome(shipment: &Shipment) -> String {
    let name = |name: &Option<String>| one_line(name.as_deref().unwrap_or_default());
    let (commit, branch) = (short(&name(&shipment.commit)), name(&shipment.branch));
    match shipment.action {
        ShipAction::Commit => format!("Committed {commit} on {branch}."),
        ShipAction::Merge => format!("Merged into {} as {commit}.", name(&shipment.base)),
        ShipAction::Push | ShipAction::PullRequest => {
            format!("Pushed {branch} to {}, at {commit}.", name(&shipment.remote))
        }
    }
}

async fn resolve(client: &Client, session: &str, base: Option<String>) -> Result<()> {
    client.post::<()>(&format!("/v1/sessions/{session}/ship/resolve"), &Resolve { base, id: None }).await?;
    output::line(&format!("The agent has been asked. To follow it: longleash attach {}", short(session)))
}
