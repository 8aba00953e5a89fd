//! `longleash project`, and the offer of settings before a project's first worktree.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::output::{self, BOLD, Format};
use crate::base::daemon_log::log;
use crate::base::paths::{expand_home, real_path};
use crate::base::text::{one_line, shell_line, visible};
use crate::config::{Config, ProjectPath};
use crate::faces::client::{Client, segment};
use crate::faces::http::projects::ProjectList;
use crate::session::projects::{FolderProject, ListedProject, ProjectChange};
use crate::workspace::suggestions::Suggestion;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the projects that have settings
    List(Format),
    /// Show the settings that apply in a folder
    Show {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        format: Format,
    },
    /// Suggest settings from the project's lock files and manifests, and save them if you agree
    Suggest {
        #[command(flatten)]
        which: Which,
        /// Save them without asking
        #[arg(long)]
        yes: bool,
    },
    /// Change a project's settings; what you leave out stays as it is
    Set(SetArgs),
    /// Remove a project's settings, so that its next worktree offers them again
    Remove(Which),
}

#[derive(clap::Args)]
pub struct Which {
    /// The project's folder [default: the project that you are in]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct SetArgs {
    #[command(flatten)]
    which: Which,
    /// The shell line that runs in each new worktree, before the first prompt; "" removes it
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// The shell line that tells whether the project works; "" removes it
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// Whether the check runs after each turn that changed files, or only on request
    #[arg(long, value_name = "BOOL")]
    check_after_turns: Option<bool>,
    /// Ignored files to copy into each new worktree, as in .gitignore; repeat it to give the whole list, or "" for none
    #[arg(long, value_name = "PATTERN")]
    copy: Option<Vec<String>>,
    /// A folder that a long leash can read; repeat it to give the whole list, or "" for none
    #[arg(long, value_name = "PATH")]
    read: Option<Vec<String>>,
    /// A folder that a long leash can write; repeat it to give the whole list, or "" for none
    #[arg(long, value_name = "PATH")]
    write: Option<Vec<String>>,
    /// A local port that a long leash can reach; repeat it to give the whole list, or "" for none
    #[arg(long, value_name = "PORT")]
    port: Option<Vec<String>>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    // Report broken settings here, because the daemon would show its last valid ones instead.
    Config::load(client.home.config_file())?;
    client.ensure_daemon().await?;
    match command {
        Command::List(format) => format.show(&client.get("/v1/projects").await?, describe_all),
        Command::Show { which, format } => format.show(&which.look_up(client).await?, |found| match &found.project {
            Some(project) => describe(project),
            None => format!("{} has no settings. `longleash project suggest` offers some.", one_line(&found.path)),
        }),
        Command::Suggest { which, yes } => suggest(client, which.look_up(client).await?, yes).await,
        Command::Set(SetArgs { which, setup, check, check_after_turns, copy, read, write, port, format }) => {
            let number = |port: &str| port.parse().ok().with_context(|| format!("{port:?} is no port's number."));
            let (copy, ports) = (listed(copy, |pattern| Ok(pattern.into()))?, listed(port, number)?);
            let (path, read, write) = (which.path(client).await?, listed(read, full_path)?, listed(write, full_path)?);
            let change = ProjectChange { path, setup, check, check_after_turns, copy, read, write, ports };
            format.show(&save(client, &change).await?, describe)
        }
        Command::Remove(which) => {
            let path = which.path(client).await?;
            client.delete(&route(&path)).await?;
            output::line(&format!("Removed the settings of {}.", one_line(&path)))
        }
    }
}

/// The values of a repeated flag. An empty one is left out, so that it can stand for an empty list.
fn listed<T>(given: Option<Vec<String>>, parse: impl Fn(&str) -> Result<T>) -> Result<Option<Vec<T>>> {
    given.map(|all| all.iter().filter(|it| !it.is_empty()).map(|it| parse(it)).collect()).transpose()
}

/// A path to open, as the settings spell it: from `~` if it is in the home folder.
pub fn full_path(named: &str) -> Result<String> {
    let path = std::path::absolute(expand_home(named))?;
    Ok(ProjectPath::of(&real_path(&path).unwrap_or(path)).0)
}

/// Call this before making a worktree of `folder`. If the project has no settings yet, it offers the suggested ones,
/// and saves the answer. Without `may_ask`, it only says that there are some.
pub async fn offer(client: &Client, folder: &str, may_ask: bool) -> Result<()> {
    let FolderProject { path, project, suggested } = client.get(&route(folder)).await?;
    if project.is_some() || suggested == Suggestion::default() {
        return Ok(());
    }
    let shown = one_line(&shell_line([path.as_str()]));
    if !may_ask {
        log(format_args!("This project has no setup or check yet. `longleash project suggest {shown}` offers them."));
        return Ok(());
    }
    output::line(&proposal(&path, &suggested, true))?;
    let answer = if output::confirm("Save these settings?")? { suggested } else { Suggestion::default() };
    save(client, &accepting(path, answer)).await?;
    output::line(&format!("You won't be asked again. `longleash project set {shown}` changes the settings."))
}

/// Offers only what the project has not set, so that a guess never replaces the user's own choice.
async fn suggest(client: &Client, found: FolderProject, yes: bool) -> Result<()> {
    let FolderProject { path, project, mut suggested } = found;
    if let Some(project) = &project {
        suggested.setup.take_if(|_| project.setup.is_some());
        suggested.check.take_if(|_| project.check.is_some());
        suggested.copy.retain(|_| project.copy.is_empty());
    }
    if suggested == Suggestion::default() {
        let path = one_line(&path);
        return output::line(&format!(
            "The files of {path} suggest nothing new. `longleash project set` takes your own."
        ));
    }
    output::agree(&proposal(&path, &suggested, project.is_none_or(|it| it.check_after_turns)), yes)?;
    save(client, &accepting(path, suggested)).await?;
    output::line("Saved.")
}

impl Which {
    async fn look_up(&self, client: &Client) -> Result<FolderProject> {
        let folder = super::folder(self.folder.as_deref().unwrap_or(Path::new(".")))?;
        let worktrees = client.home.worktrees_folder().canonicalize();
        ensure!(
            !worktrees.is_ok_and(|worktrees| Path::new(&folder).starts_with(worktrees)),
            "This is a session's worktree, which has the settings of its project. Give the project's own folder."
        );
        client.get(&route(&folder)).await
    }

    /// A folder that is named is taken as it is, and may be gone.
    async fn path(&self, client: &Client) -> Result<String> {
        let Some(named) = &self.folder else { return Ok(self.look_up(client).await?.path) };
        let path = std::path::absolute(named)?;
        Ok(real_path(&path).unwrap_or(path).to_str().context("The folder's path is not UTF-8.")?.into())
    }
}

fn route(folder: &str) -> String {
    format!("/v1/project?path={}", segment(folder))
}

async fn save(client: &Client, change: &ProjectChange) -> Result<ListedProject> {
    client.patched("/v1/project", change).await
}

fn accepting(path: String, Suggestion { setup, check, copy }: Suggestion) -> ProjectChange {
    ProjectChange { path, setup, check, copy: Some(copy).filter(|it| !it.is_empty()), ..ProjectChange::default() }
}

fn proposal(path: &str, Suggestion { setup, check, copy }: &Suggestion, checks_after_turns: bool) -> String {
    let meanings = [
        (!copy.is_empty()).then_some("Each new worktree gets a copy of those files, where its agent can read them."),
        setup.as_ref().map(|_| "The setup runs in each new worktree, before the first prompt."),
        check.as_ref().filter(|_| checks_after_turns).map(
            |_| "The check runs after each turn that changed files, so it runs the agent's code without asking you.",
        ),
    ];
    let meanings = Vec::from_iter(meanings.into_iter().flatten()).join("\n");
    format!("The files of {} suggest:\n{}{meanings}", one_line(path), lines(setup.as_ref(), check.as_ref(), copy))
}

fn describe_all(list: &ProjectList) -> String {
    match list.projects.is_empty() {
        true => "No project has settings. Run `longleash project suggest` in one.".into(),
        false => Vec::from_iter(list.projects.iter().map(describe)).join("\n"),
    }
}

fn describe(project: &ListedProject) -> String {
    let mut settings = lines(project.setup.as_ref(), project.check.as_ref(), &project.copy);
    let paths = [("read", &project.read), ("write", &project.write)];
    settings.extend(paths.into_iter().flat_map(|(key, paths)| paths.iter().map(move |path| line(key, path))));
    settings.extend(project.ports.iter().map(|port| line("port", &port.to_string())));
    if settings.is_empty() {
        settings += "  Nothing is set.\n";
    } else if project.check.is_some() && !project.check_after_turns {
        settings += "  The check runs only on request, and before shipping.\n";
    }
    let missing = if project.missing { " (the folder is gone)" } else { "" };
    format!("{BOLD}{}{BOLD:#}{missing}\n{settings}", one_line(&project.path))
}

fn lines(setup: Option<&String>, check: Option<&String>, copy: &[String]) -> String {
    let copied = copy.iter().map(|pattern| ("copy", pattern));
    let all = copied.chain(setup.map(|it| ("setup", it))).chain(check.map(|it| ("check", it)));
    all.map(|(key, value)| line(key, value)).collect()
}

fn line(key: &str, value: &str) -> String {
    format!("  {key:<5}  {}\n", visible(value).replace('\n', "\n         "))
}
