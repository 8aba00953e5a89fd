//! Guessing a project's settings from its files. Only git is run, and nothing of the project's.

mod toolchains;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolchains::Commands;
use utoipa::ToSchema;

use super::git::{Git, records};
use crate::base::limits::{MIB, PAGE};
use crate::base::text::{one_line, read_at_most, shell_line};

/// More parts than this are a collection of projects, for which no one command is likely to be right.
const MOST_PARTS: usize = 4;
const MOST_COPIES: usize = 20;
/// Folders whose manifests are not those of the project itself.
const NO_PARTS: [&str; 8] = ["demo", "doc", "docs", "example", "examples", "fixtures", "third_party", "vendor"];
/// Ignored files, other than `.env` and its kin, that a project usually can't run without.
const LOCAL_SETTINGS: [&str; 10] = [
    ".dev.vars",
    ".envrc",
    ".npmrc",
    "compose.override.yaml",
    "docker-compose.override.yml",
    "local.properties",
    "local.settings.json",
    "local_settings.py",
    "master.key",
    "mise.local.toml",
];
/// An agent has no use for an old copy, and shouldn't be handed production's keys by a habitual yes.
const UNWANTED_WORDS: [&str; 8] = ["backup", "bak", "live", "old", "orig", "prod", "production", "swp"];

/// Settings that a project's files suggest. They take effect only if the user saves them.
#[derive(Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Suggestion {
    #[schema(required)]
    pub setup: Option<String>,
    #[schema(required)]
    pub check: Option<String>,
    pub copy: Vec<String>,
}

/// The folder that should have the table for a session in `folder`, and the suggestion for it. A workspace is installed
/// from its root, so that is the nearest folder with a lock file, or else the outermost with a manifest, or else `top`.
pub async fn nearest(folder: &Path, top: Option<&Path>) -> (PathBuf, Suggestion) {
    let outermost = top.unwrap_or(folder);
    let mut chosen = outermost;
    for path in folder.ancestors().take_while(|path| path.starts_with(outermost)) {
        let files = Folder::list(path, top.is_some()).await;
        if toolchains::commands(&files) != Commands::default() {
            chosen = path;
            if toolchains::has_lock_file(&files) {
                break;
            }
        }
    }
    (chosen.into(), at(chosen, top).await)
}

/// The suggestion for a table of exactly this folder. `top` is that of its repository, if it is in one.
pub async fn at(folder: &Path, top: Option<&Path>) -> Suggestion {
    let files = Folder::list(folder, top.is_some()).await;
    let Commands { setup, check } = match toolchains::commands(&files) {
        own if own == Commands::default() => commands_of_parts(&files),
        own => own,
    };
    // A project with a `.worktreeinclude` has already said what to copy.
    let copies = top.is_some_and(|top| !top.join(".worktreeinclude").exists());
    Suggestion { setup, check, copy: if copies { local_settings(folder).await } else { Vec::new() } }
}

/// For a folder that only holds the project's parts, such as `frontend` and `backend`.
fn commands_of_parts(folder: &Folder) -> Commands {
    let names = BTreeSet::from_iter(folder.files.iter().filter_map(|file| Some(file.split_once('/')?.0)));
    let names = names.into_iter().filter(|name| !NO_PARTS.contains(name) && is_plain(name) && !name.starts_with('.'));
    let parts = names.map(|name| (name, toolchains::commands(&folder.child(name))));
    let parts = Vec::from_iter(parts.filter(|(_, it)| *it != Commands::default()).take(MOST_PARTS + 1));
    if parts.len() > MOST_PARTS {
        return Commands::default();
    }
    let in_each = |command: fn(&Commands) -> &Option<String>| {
        toolchains::in_turn(parts.iter().filter_map(|(name, commands)| {
            Some(format!("(cd ./{} && {})", shell_line([*name]), command(commands).as_ref()?))
        }))
    };
    Commands { setup: in_each(|it| &it.setup), check: in_each(|it| &it.check) }
}

/// Patterns that match exactly the ignored files in `folder` that look like its local settings.
async fn local_settings(folder: &Path) -> Vec<String> {
    // With `--directory`, git doesn't look into an ignored folder such as `node_modules`.
    let ignored =
        Git::at(folder).args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
    let mut paths = Vec::from_iter(listed(ignored).await.into_iter().filter(|path| {
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_env = name.starts_with(".env.") || name.ends_with(".env");
        let is_unwanted = name.ends_with('~')
            || path.to_lowercase().split(['.', '-', '_', '/']).any(|word| UNWANTED_WORDS.contains(&word));
        (is_env || LOCAL_SETTINGS.contains(&name)) && !is_unwanted && is_plain(path) && is_file(&folder.join(path))
    }));
    paths.sort_by_key(|path| path.matches('/').count());
    let escaped = |c: char| ["*?[\\ ".contains(c).then_some('\\'), Some(c)].into_iter().flatten();
    paths
        .iter()
        .take(MOST_COPIES)
        .map(|path| format!("/{}", String::from_iter(path.chars().flat_map(escaped))))
        .collect()
}

/// A folder's files, and those of its direct subfolders, as far as a new worktree would have them.
struct Folder {
    path: PathBuf,
    files: BTreeSet<String>,
}

impl Folder {
    /// In git only tracked files count: `npm ci` would fail in a worktree if the lock file is ignored.
    async fn list(path: &Path, is_in_git: bool) -> Self {
        let files = if is_in_git {
            listed(Git::at(path).args(["ls-files", "-z", "--", ":(glob)*", ":(glob)*/*"])).await
        } else {
            let entries = path.read_dir().into_iter().flatten().flatten().take(PAGE);
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        };
        Self { path: path.into(), files }
    }

    fn child(&self, name: &str) -> Self {
        let start = format!("{name}/");
        let files = self.files.range(start.clone()..).map_while(|file| file.strip_prefix(&start));
        Self { path: self.path.join(name), files: files.map(str::to_owned).collect() }
    }

    fn has(&self, name: &str) -> bool {
        self.files.contains(name)
    }

    /// A manifest's text. It is empty if the file is missing, too large, or not a plain file.
    fn read(&self, name: &str) -> String {
        let path = self.path.join(name);
        let file = (self.has(name) && is_file(&path)).then(|| File::open(path).ok()).flatten();
        file.and_then(|file| read_at_most(file, MIB).ok()?).unwrap_or_default()
    }
}

/// A failure only means that there is less to suggest, and must not keep a session from starting.
async fn listed(git: Git) -> BTreeSet<String> {
    let output = git.output().await.unwrap_or_default();
    records(&output).filter_map(|path| String::from_utf8(path.into()).ok()).collect()
}

fn is_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file())
}

/// Whether a name can be shown as it is, so that the user sees what they agree to.
fn is_plain(name: &str) -> bool {
    one_line(name) == name && !name.contains('\t')
}
