//! What the relative paths of a project's server mean, and where such a server runs.

use std::path::Path;

use crate::catalog::{packages, values};
use crate::config::{EnvValue, ServerSettings};

/// The same server, with each path into `project` written in full. `tool.mjs`, `./tool.mjs` and
/// `${workspaceFolder}/tool.mjs` then read alike.
pub fn spelled_out(server: &ServerSettings, project: &str) -> ServerSettings {
    let mut server = server.clone();
    let folder = server.cwd.take().unwrap_or_else(|| project.into());
    let packages = packages::fetched_by(&server);
    for value in server.args.iter_mut().chain(server.env.values_mut()) {
        if let EnvValue::Text(word) = value
            && word.contains(['.', '/'])
            && !word.starts_with(['.', '/'])
            && packages.iter().all(|package| package.spec != *word)
            && Path::new(&folder).join(&*word).is_file()
        {
            word.insert_str(0, "./");
        }
        *value = value.anchored_in(Path::new(&folder));
    }
    ServerSettings { cwd: Some(folder).filter(|folder| folder != project), ..server }
}

/// A project's server runs in that project, as it did for the program that listed it. But a package or a module is
/// looked for in the current folder first, so a server that is one runs apart, and is given full paths instead.
pub fn place(server: &mut ServerSettings) {
    if server.command.is_none() || server.cwd.is_some() {
        return;
    }
    let is_module = server.args.iter().any(|arg| values::outline(arg, values::GAP) == "-m");
    let could_be_replaced = is_module || !packages::fetched_by(server).is_empty();
    match (&server.projects[..], could_be_replaced) {
        ([], _) | ([_, _, ..], true) => {}
        ([project], true) => *server = spelled_out(server, project),
        ([project], false) => server.cwd = Some(project.clone()),
        (_, false) => server.cwd = Some(".".into()),
    }
}
