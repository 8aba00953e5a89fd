//! Resolves the paths that a call names, and recognizes the protected files that no rule can allow.

use std::fs;
use std::path::{Component, Path, PathBuf};

use url::Url;

use super::is_among;
use crate::base::paths::{expand_home, real_path};
use crate::config::OwnFiles;
use crate::model::verdict::{VerdictReason, Why};

/// The names in these lists are compared in lower case, because file names on macOS ignore case.
const AGENT_SETTINGS: &str = ".claude .claude.json .codex .copilot .cursor .gemini .goose .kiro .mcp.json \
    .openclaw .opencode .qwen .roo .windsurf .zed .agents mcp.json mcp-config.json opencode.json opencode.jsonc";
const SECRETS: &str = ".aws .dev.vars .env .envrc .git-credentials .gnupg .htpasswd .kube .netrc .npmrc .pgpass \
    .pypirc .ssh credentials credentials.json credentials.toml";
const SECRET_STARTS: [&str; 5] = [".env.", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const SECRET_ENDS: [&str; 9] = [".env", ".jks", ".key", ".keystore", ".p12", ".p8", ".pem", ".pfx", ".ppk"];
const PUBLIC_ENDS: [&str; 4] = [".example", ".pub", ".sample", ".template"];
/// Moving or deleting a folder with more entries than this always asks, because not all of them are checked.
const MAX_FOLDER_ENTRIES: usize = 2000;
/// The limit on entries that are read for all the folders and glob patterns of one call.
const MAX_CALL_ENTRIES: usize = 20_000;
/// The limit on entries that are read for all the reading commands of one call. Only their names are checked.
const MAX_SEARCH_ENTRIES: usize = 100_000;

/// How many more folder entries may be read while judging one call.
pub struct ScanBudget(usize);

impl ScanBudget {
    pub const FULL: Self = Self(MAX_CALL_ENTRIES);
    pub const FOR_SEARCHES: Self = Self(MAX_SEARCH_ENTRIES);

    pub fn spend(&mut self) -> Option<()> {
        self.0.checked_sub(1).map(|left| self.0 = left)
    }
}

/// A path as a call named it, with its absolute and resolved forms.
#[derive(Clone)]
pub struct NamedPath {
    pub named: String,
    /// The absolute path, with `..` removed but no symbolic link followed.
    written: PathBuf,
    /// The path with `..` and symbolic links resolved. None if its destination is uncertain.
    real: Option<PathBuf>,
}

impl NamedPath {
    /// A relative path is resolved against `base`.
    pub fn new(named: &str, base: &Path) -> Self {
        // A URL can spell `.env` as `%2Eenv`, or put a query after it.
        let of_url = named.starts_with("file://").then(|| Url::parse(named).ok()?.to_file_path().ok()).flatten();
        let path = of_url.unwrap_or_else(|| base.join(expand_home(named.strip_prefix("file://").unwrap_or(named))));
        // Agents' tools differ in how they read these forms, so none of them is trusted to be inside `base`.
        let is_ambiguous = named.starts_with(['~', '$', '@'])
            || named.contains("://")
            || named.contains('\0')
            || named.trim() != named;
        let real = real_path(&path).filter(|_| !named.contains('\0'));
        let real = real.filter(|real| !is_ambiguous || !real.starts_with(base));
        let mut written = PathBuf::new();
        for part in path.components() {
            if part == Component::ParentDir {
                written.pop();
            } else {
                written.push(part);
            }
        }
        Self { named: named.to_owned(), written, real }
    }

    /// A word of a command, in which nothing is special but a leading `~`.
    pub fn literal(named: &str, base: &Path) -> Self {
        let is_relative = !named.starts_with(['/', '~']);
        let place = Self::new(&if is_relative { format!("./{named}") } else { named.to_owned() }, base);
        // A `~` may have been quoted, and `/proc/self` leads elsewhere for the command than it does for us.
        let is_uncertain = named.starts_with('~')
            || base.join(named).iter().any(|name| name == "proc") && place.is_linked()
            || ["/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr"].iter().any(|it| place.written.starts_with(it));
        Self { named: named.to_owned(), real: place.real.filter(|_| !is_uncertain), ..place }
    }

    /// A file that was found below this folder, by way of no link.
    pub fn join(&self, below: &Path) -> Self {
        let named = Path::new(if self.named == "." { "" } else { &self.named }).join(below).to_string_lossy().into();
        Self { named, written: self.written.join(below), real: self.real.as_ref().map(|real| real.join(below)) }
    }

    /// Whether a symbolic link is on the way.
    pub fn is_linked(&self) -> bool {
        self.real.as_ref().is_some_and(|real| *real != self.written)
    }

    /// The path relative to `root`, if it is certain to be inside `root`.
    pub fn within(&self, root: &Path) -> Option<&Path> {
        self.real.as_ref()?.strip_prefix(root).ok()
    }

    /// The path as written, and then the resolved path if there is one.
    pub fn readings(&self) -> impl Iterator<Item = &Path> {
        [&self.written].into_iter().chain(&self.real).map(PathBuf::as_path)
    }

    pub fn is_folder(&self) -> bool {
        self.real.as_ref().unwrap_or(&self.written).is_dir()
    }

    /// The reason to ask, if the path is protected. `changes` is false for a call that only reads.
    pub fn guard(&self, root: &Path, own: &OwnFiles, changes: bool) -> Option<VerdictReason> {
        let why = self.readings().find_map(|path| match own.holds(path) {
            true => Some(Why::Longleash),
            false => guard_by_name(path, root, changes),
        });
        why.map(|why| why.about(&self.named))
    }

    /// Whether this is probably not a path: `process.env` is a file only if it exists, while `.env` always counts.
    pub fn is_mere_word(&self) -> bool {
        let is_secret_dotfile =
            |name: &str| name.starts_with(".env") || name.starts_with('.') && is_among(name, SECRETS);
        self.written.symlink_metadata().is_err() && !self.named.to_lowercase().split('/').any(is_secret_dotfile)
    }

    pub fn holds_own_files(&self, own: &OwnFiles) -> bool {
        self.readings().any(|path| own.lies_below(path))
    }

    /// Everything below the path, if it is a folder. None if there are too many entries to check.
    pub fn contents(&self, budget: &mut ScanBudget) -> Option<Vec<Self>> {
        let (mut open, mut found) = (Vec::from_iter(self.real.clone()), Vec::new());
        while let Some(folder) = open.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                budget.spend().filter(|()| found.len() < MAX_FOLDER_ENTRIES)?;
                open.extend(entry.file_type().is_ok_and(|kind| kind.is_dir()).then(|| entry.path()));
                found.push(Self { named: entry.path().to_string_lossy().into(), written: entry.path(), real: None });
            }
        }
        Some(found)
    }
}

/// Whether `path` is named as a secret file is. An agent's settings and git's own files count, as they can hold tokens.
pub fn may_hold_secrets(path: &Path, root: &Path) -> bool {
    guard_by_name(path, root, true).is_some()
}

fn guard_by_name(path: &Path, root: &Path, changes: bool) -> Option<Why> {
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
    // A project may itself be under `.claude/worktrees`, which doesn't make its files an agent's settings.
    let above = if path.starts_with(root) { root.iter().count() - 1 } else { 0 };
    names.iter().enumerate().find_map(|(depth, name)| {
        let (next, is_last) = (names.get(depth + 1).map(String::as_str), depth + 1 == names.len());
        let is_in_config = name == ".config" && matches!(next, Some("opencode" | "goose"));
        if changes && name == ".git" {
            Some(Why::Git)
        } else if next == Some("worktrees") && depth < above {
            None
        } else if is_in_config || is_among(name, AGENT_SETTINGS) {
            Some(Why::AgentSettings)
        } else {
            // A Python environment may be called `.env`, and source folders are called `credentials`.
            let counts = || {
                if is_last { name.starts_with('.') || !path.is_dir() } else { name.starts_with('.') && name != ".env" }
            };
            (is_secret(name) && counts()).then_some(Why::Secret)
        }
    })
}

/// Whether a file's name, or that of a folder such as `.ssh` in `path`, is one that secrets usually have.
pub fn has_secret_name(path: &Path) -> bool {
    let mut names = path.iter().rev().map(|name| name.to_string_lossy().to_lowercase());
    names.next().is_some_and(|file| is_secret(&file))
        || names.any(|it| it.starts_with('.') && it != ".env" && is_secret(&it))
}

fn is_secret(name: &str) -> bool {
    let looks_secret = is_among(name, SECRETS)
        || SECRET_STARTS.iter().any(|start| name.starts_with(start))
        || SECRET_ENDS.iter().any(|end| name.ends_with(end));
    looks_secret && !PUBLIC_ENDS.iter().any(|end| name.ends_with(end))
}
