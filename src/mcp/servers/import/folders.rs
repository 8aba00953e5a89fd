//! Resolving the relative paths of a project's server, and choosing its working directory.

use std::path::{Component, Path};
use std::sync::LazyLock;

use regex::Regex;

use crate::config::{EnvValue, ServerSettings};
use crate::mcp::servers::{packages, pattern};

/// Words of a command line that are not meant as a path, even if the project has a folder of that name.
const SUBCOMMANDS: [&str; 10] = ["dlx", "exec", "mcp", "run", "serve", "server", "start", "stdio", "tool", "x"];

/// Makes each path into `project` absolute, so `tool.mjs`, `./tool.mjs` and `${workspaceFolder}/tool.mjs` are equal.
pub fn with_full_paths(server: &ServerSettings, project: &str) -> ServerSettings {
    let mut server = server.clone();
    let folder = server.cwd.take().unwrap_or_else(|| project.into());
    let packages = packages::fetched_by(&server);
    let spell_out = |name: &str, value: &mut EnvValue| {
        if let EnvValue::Text(word) = value {
            let attached = word.split_once('=').filter(|_| word.starts_with('-'));
            let (name, text) = attached.unwrap_or((name, word.as_str()));
            if packages.iter().all(|package| package.spec != text) && is_bare_path(name, text, Path::new(&folder)) {
                let start = word.len() - text.len();
                word.insert_str(start, "./");
            }
        }
        *value = value.anchored_in(name, Path::new(&folder));
    };
    let mut option = String::new();
    for argument in &mut server.args {
        spell_out(&option, argument);
        option = Some(argument.to_string()).filter(|it| it.starts_with('-') && !it.contains('=')).unwrap_or_default();
    }
    server.env.iter_mut().for_each(|(name, value)| spell_out(name, value));
    ServerSettings { cwd: Some(folder).filter(|folder| folder != project), ..server }
}

/// Whether `text` is a path from `folder` that lacks its `./`. `name` is its variable or option, if it has one.
fn is_bare_path(name: &str, text: &str, folder: &Path) -> bool {
    static FOR_A_PATH: LazyLock<Regex> = LazyLock::new(|| pattern("(?i)(path|dir|directory|folder|root|[-_]file)s?$"));
    if !matches!(Path::new(text).components().next(), Some(Component::Normal(_))) || text.starts_with(['-', '~']) {
        return false;
    }
    let (path, is_named_so) = (folder.join(text), FOR_A_PATH.is_match(name));
    if text.contains('/') {
        // The server may be about to create it.
        path.parent().is_some_and(Path::is_dir)
    } else if text.contains('.') {
        path.exists() || is_named_so && !text.contains([':', ',', '*'])
    } else {
        // `NODE_ENV=test` doesn't mean the folder `test`.
        path.exists() && (is_named_so || name.is_empty() && !SUBCOMMANDS.contains(&text))
    }
}

/// A project's server runs in that project, as it did before the import. The exception is a package or an installed
/// module, which a file in the working directory could shadow: it runs elsewhere, and is given absolute paths.
pub fn choose_cwd(server: &mut ServerSettings) {
    if server.command.is_none() || server.cwd.is_some() {
        return;
    }
    let module = server.args.iter().map(ToString::to_string).skip_while(|arg| arg != "-m").nth(1);
    let is_installed = |module: String| !server.projects.iter().all(|project| has_module(Path::new(project), &module));
    let could_be_replaced = module.is_some_and(is_installed) || !packages::fetched_by(server).is_empty();
    match (&server.projects[..], could_be_replaced) {
        ([], _) | ([_, _, ..], true) => {}
        ([project], true) => *server = with_full_paths(server, project),
        ([project], false) => server.cwd = Some(project.clone()),
        (_, false) => server.cwd = Some(".".into()),
    }
}

/// Whether what `python -m` would run is the project's own code.
fn has_module(project: &Path, module: &str) -> bool {
    let path = module.replace('.', "/");
    let files = [format!("{path}.py"), format!("{path}/__main__.py")];
    files.iter().any(|file| project.join(file).is_file() || project.join("src").join(file).is_file())
}
