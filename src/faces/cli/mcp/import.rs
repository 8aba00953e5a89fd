//! `longleash mcp import`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::add::open_catalog;
use super::describe::{self, in_one_line};
use crate::config::Home;
use crate::faces::cli::folder;
use crate::faces::cli::output::{self, Format};
use crate::mcp::servers::{Candidate, ImportSource, Imported, Obstacle, Transport};

#[derive(clap::Args)]
pub struct Args {
    /// Only the servers with these names [default: all]
    names: Vec<String>,
    /// Read only this program's files
    #[arg(long, value_name = "SOURCE")]
    from: Option<ImportSource>,
    /// The project whose own files are read too
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// Import each without asking; without this, --json only lists them
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(home: &Home, Args { names, from, cwd, yes, format }: Args) -> Result<()> {
    let (catalog, own_url) = (open_catalog(home)?, home.contact().map(|daemon| daemon.url));
    let mut offers = catalog.import(from, Some(Path::new(&folder(&cwd)?)), own_url.as_deref())?;
    if let Some(name) = names.iter().find(|name| offers.iter().all(|offer| offer.shown.name != **name)) {
        bail!("No server {name:?} was found. `longleash mcp import` with no name shows all that are.");
    }
    offers.retain(|offer| names.is_empty() || names.contains(&offer.shown.name));
    let open: Vec<_> = offers.iter().map(|offer| offer.shown.clone()).filter(|it| it.problem.is_none()).collect();
    if format.json {
        return output::json(&catalog.take(offers, |_| yes));
    }
    if offers.is_empty() {
        return output::line("Found no MCP servers in other programs' settings. `longleash mcp add` adds one.");
    }
    offers.iter().try_for_each(|offer| explain(&offer.shown))?;
    let chosen = choose(&open, yes)?;
    let imported = catalog.take(offers, |candidate| chosen.contains(&candidate.id));
    imported.candidates.iter().filter(|candidate| chosen.contains(&candidate.id)).try_for_each(explain)?;
    output::line(&summary(&imported, home))?;
    ensure!(imported.added.len() == chosen.len(), "Not every server could be added.");
    let is_listed = |it: &Candidate| it.problem.as_ref().is_none_or(|problem| problem.code == Obstacle::Exists);
    if let Some(name) =
        names.iter().find(|name| !imported.candidates.iter().any(|it| it.name == **name && is_listed(it)))
    {
        bail!("{name:?} can't be taken, for the reason above.");
    }
    Ok(())
}

fn explain(server: &Candidate) -> Result<()> {
    let Some(problem) = &server.problem else { return Ok(()) };
    output::line(&format!("{}\n  Not taken. {}\n", describe::heading(server), in_one_line(&problem.message)))
}

/// Shows each server, and returns the ids of those that the user wants.
fn choose(open: &[Candidate], yes: bool) -> Result<Vec<String>> {
    if open.iter().any(|server| server.transport == Some(Transport::Stdio)) {
        output::line(&format!("{} Anybody may have written a project's files.\n", describe::RUNS_CODE))?;
    }
    let mut chosen = Vec::new();
    for server in open {
        output::line(&describe::full(server))?;
        if yes || output::is_interactive() && output::confirm(&format!("Add \"{}\"?", server.name))? {
            chosen.push(server.id.clone());
        }
        output::line("")?;
    }
    ensure!(
        yes || open.is_empty() || output::is_interactive(),
        "Nothing was done. Run this in a terminal, or add --yes."
    );
    Ok(chosen)
}

fn summary(Imported { candidates, added }: &Imported, home: &Home) -> String {
    let outcome = match added.is_empty() {
        true => "Nothing was added.".into(),
        false => {
            format!("Added {} to {}. `longleash mcp check` tries them.", added.join(", "), home.config_file().display())
        }
    };
    let is_copy = |server: &&Candidate| {
        server.problem.as_ref().map_or(added.contains(&server.name), |problem| problem.code == Obstacle::Exists)
    };
    let files: BTreeSet<_> = candidates.iter().filter(is_copy).filter_map(|server| server.source.as_deref()).collect();
    if files.is_empty() {
        return outcome;
    }
    format!(
        "{outcome}\nAn agent that keeps its own copy of a server bypasses the gate, and that copy still holds its keys. \
         These files were not changed, so remove the servers there:{}",
        files.into_iter().map(|file| format!("\n  {}", in_one_line(file))).collect::<String>()
    )
}
