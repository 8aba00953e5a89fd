//! Importing the servers that other programs list. Their files are only read, and a bad entry stops no other.

mod entry;
mod fields;
mod files;
mod folders;
mod mcp_remote;
mod merging;
mod variables;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use entry::EntryParser;
use serde_json::Value;
use url::Url;
use variables::Variables;

use super::{Catalog, Draft, ImportSource, Obstacle, SourceFile, checks, values};
use crate::base::limits::IMPORTED_SERVERS;
use crate::base::phrase::{Phrase, phrase};
use crate::config::{ServerSettings, Settings};

pub fn drafts(
    catalog: &Catalog,
    from: Option<ImportSource>,
    project: Option<&Path>,
    own_url: Option<&str>,
) -> Result<Vec<Draft>> {
    let mut reader = FileImporter { user: &std::env::home_dir().context("Set HOME.")?, project, rejected: Value::Null };
    let (mut drafts, mut seen) = (Vec::new(), HashSet::new());
    for origin in files::all(reader.user, project) {
        let real = origin.file.canonicalize().unwrap_or_else(|_| origin.file.clone());
        if from.is_none_or(|program| program == origin.program) && seen.insert(real) {
            drafts.extend(reader.file(&origin).unwrap_or_else(|cause| vec![unreadable(origin, cause)]));
        }
    }
    for draft in drafts.iter_mut().filter(|draft| is_own(&draft.server, &catalog.settings, own_url)) {
        draft.problem = Some(
            Obstacle::OwnBridge
                .because(phrase!(import_is_own_bridge, "It leads to Longleash itself, so it should stay where it is.")),
        );
    }
    merging::merge(&mut drafts, catalog);
    Ok(drafts)
}

struct FileImporter<'a> {
    user: &'a Path,
    project: Option<&'a Path>,
    /// The servers of the project's `.mcp.json` that the user has refused in Claude Code.
    rejected: Value,
}

impl FileImporter<'_> {
    fn file(&mut self, origin: &SourceFile) -> Result<Vec<Draft>, Phrase> {
        let root = files::parse(&origin.file)?;
        if !root.is_object() && !root.is_null() {
            return Err(phrase!(holds_no_object, "it holds no object"));
        }
        let project = self.project.filter(|_| origin.is_untrusted);
        let is_vscode_settings = origin.program == ImportSource::Vscode && origin.file.ends_with("settings.json");
        let section = if is_vscode_settings { &root["mcp"] } else { &root };
        let off = if origin.file.ends_with(".mcp.json") { &self.rejected } else { &Value::Null };
        let mut drafts = self.section(origin, section, project, off)?;

        let has_projects = origin.program == ImportSource::ClaudeCode && !origin.is_untrusted;
        for (folder, section) in root["projects"].as_object().into_iter().flatten().filter(|_| has_projects) {
            let folder = Path::new(folder);
            let found = self.section(origin, section, Some(folder), &section["disabledMcpServers"]);
            let in_project = |cause| {
                vec![unreadable(
                    origin.clone(),
                    phrase!(for_folder, "for {folder}, {cause}", folder = folder.display(), cause),
                )]
            };
            drafts.extend(found.unwrap_or_else(in_project));
            if self.project == Some(folder) {
                self.rejected = section["disabledMcpjsonServers"].clone();
            }
        }
        Ok(drafts)
    }

    /// Reads one table of servers. `off` lists the names of the disabled ones.
    fn section(
        &self,
        origin: &SourceFile,
        section: &Value,
        project: Option<&Path>,
        off: &Value,
    ) -> Result<Vec<Draft>, Phrase> {
        let (keys, are_expanded): (&[_], _) = match origin.program {
            ImportSource::ClaudeCode | ImportSource::Cursor | ImportSource::Vscode => {
                (&["mcpServers", "servers"], true)
            }
            ImportSource::ClaudeDesktop => (&["mcpServers"], false),
            ImportSource::Codex => (&["mcp_servers"], false),
            ImportSource::Zed => (&["context_servers"], false),
        };
        let variables = Variables { are_expanded, user: self.user, project, inputs: &section["inputs"] };
        let mut drafts = Vec::new();
        for key in keys.iter().filter(|key| !section[key].is_null()) {
            let entries = section[key]
                .as_object()
                .ok_or_else(|| phrase!(not_a_server_table, "`{key}` is not a table of servers by name", key))?;
            if entries.len() > IMPORTED_SERVERS {
                return Err(phrase!(
                    too_many_servers,
                    "it lists over {imported_servers} servers",
                    imported_servers = IMPORTED_SERVERS
                ));
            }
            for (name, entry) in entries {
                let (EntryParser { mut server, warnings, .. }, problem) = EntryParser::read(entry, variables);
                server.projects.extend(project.map(|project| project.to_string_lossy().into()));
                let is_off = off.as_array().is_some_and(|names| names.iter().any(|it| it == name));
                let is_gone = project.is_some_and(|project| !project.is_absolute() || !project.is_dir());
                let gone = || {
                    Obstacle::Invalid
                        .because(phrase!(import_folder_missing, "Its project's folder is not on this computer."))
                };
                let problem = problem.or(is_off.then(entry::disabled)).or(is_gone.then(gone));
                drafts.push(Draft { name: name.clone(), origin: Some(origin.clone()), server, warnings, problem });
            }
        }
        Ok(drafts)
    }
}

fn unreadable(origin: SourceFile, cause: Phrase) -> Draft {
    let name = origin.file.file_name().unwrap_or_default().to_string_lossy().into();
    let problem = Obstacle::Unreadable.because(phrase!(
        import_unreadable,
        "It can't be read: {cause}. Correct it, and import again.",
        cause
    ));
    Draft { name, problem: Some(problem), origin: Some(origin), ..Draft::default() }
}

/// Whether the server is Longleash's own bridge or gateway, by its command or its URL.
fn is_own(server: &ServerSettings, settings: &Settings, own_url: Option<&str>) -> bool {
    let words: Vec<_> = server.command.iter().cloned().chain(server.args.iter().map(ToString::to_string)).collect();
    let ports = [Some(settings.server.listen.0.port()), own_url.and_then(|url| Url::parse(url).ok()?.port())];
    let is_ours = |url: Url| {
        checks::is_loopback(&url) && url.port().is_some() && ports.contains(&url.port())
            || settings.server.public_url.as_ref().is_some_and(|own| own.origin == url.origin().ascii_serialization())
    };
    words.windows(2).any(|pair| values::program_name(&pair[0]) == "longleash" && pair[1] == "mcp")
        || server.url.as_ref().and_then(checks::address).is_some_and(is_ours)
}
