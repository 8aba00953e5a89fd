//! Finds the repository that a git command would use, and asks git about it without running anything that it configures.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;

use crate::base::limits::MIB;
use crate::policy::is_among;

const MAX_OUTPUT_BYTES: usize = 16 * MIB;
/// The filters that run no file of the project.
const KNOWN_FILTERS: [&str; 2] = ["git-lfs", "git-crypt"];

pub enum Location {
    NoRepository,
    Below(PathBuf),
    /// A repository that may have come with the project's files, and whose settings may therefore run anything.
    Untrusted,
}

/// Where git would find its repository, if it were started in `folder`.
pub fn locate(folder: &Path, root: &Path) -> Location {
    let has = |above: &Path, name| above.join(name).symlink_metadata().is_ok();
    // Git takes any folder with a `HEAD` for a bare repository, if the other files fit.
    let nearest = |from: &Path| from.ancestors().find(|it| has(it, ".git") || has(it, "HEAD")).map(Path::to_owned);
    match nearest(folder) {
        None => Location::NoRepository,
        // A session's folder that is in no repository may hold several.
        Some(top) if has(&top, ".git") && nearest(root).is_none_or(|own| own == top) => Location::Below(top),
        Some(_) => Location::Untrusted,
    }
}

pub struct Repository {
    pub top: PathBuf,
    folder: PathBuf,
    deadline: Instant,
    /// Each setting's key and value. The first and last part of a key are in lower case.
    settings: Vec<(String, String)>,
}

impl Repository {
    pub fn open(top: PathBuf, folder: &Path, deadline: Instant) -> Option<Self> {
        let mut repository = Self { top, folder: folder.to_owned(), deadline, settings: Vec::new() };
        let listed = repository.output(Command::new("git"), &["config", "--list", "-z"])?;
        let settings = listed.split_terminator('\0').map(|it| it.split_once('\n').unwrap_or((it, "true")));
        repository.settings = settings.map(|(key, value)| (key.into(), value.into())).collect();
        Some(repository)
    }

    /// The values of the settings in `section` whose key ends in one of `names`.
    fn values(&self, section: &str, names: &str) -> impl Iterator<Item = &str> {
        let is_wanted = move |key: &str| {
            key.split('.').next() == Some(section) && key.rsplit('.').next().is_some_and(|name| is_among(name, names))
        };
        self.settings.iter().filter(move |(key, _)| is_wanted(key)).map(|(_, value)| value.as_str())
    }

    /// Whether looking at the working files may run a program. That may be a script which the agent has edited.
    pub fn runs_programs_on_files(&self) -> bool {
        let has_hook = |hooks: &str| self.top.join(hooks).join("post-index-change").exists();
        !self.values("filter", "clean process").all(is_known_filter)
            || self.values("core", "fsmonitor").any(|value| !is_among(value, "true false"))
            || self.values("core", "hookspath").chain([".git/hooks"]).any(has_hook)
    }

    /// Whether showing a file's lines may run a program, or show those of a submodule.
    pub fn shows_more_than_its_files(&self) -> bool {
        !self.values("diff", "external command textconv").all(is_known_filter)
            || self.values("diff", "submodule").any(|value| value == "diff")
    }

    pub fn searches_submodules(&self) -> bool {
        self.values("submodule", "recurse").any(|value| value != "false") && self.top.join(".gitmodules").exists()
    }

    pub fn has_password_in_url(&self) -> bool {
        let mut urls = self.settings.iter().filter(|(key, _)| key.starts_with("remote.") || key.starts_with("url."));
        urls.any(|(key, value)| holds_password(key) || holds_password(value))
    }

    /// What git prints. None if it fails, or takes too long.
    pub fn ask(&self, args: &[&str]) -> Option<String> {
        let mut git = Command::new("git");
        let filters = self.settings.iter().filter(|(key, _)| key.starts_with("filter."));
        git.args(filters.flat_map(|(key, _)| ["-c".into(), format!("{key}=")]));
        let quiet = "core.hooksPath=/dev/null core.fsmonitor=false log.showSignature=false diff.relative=false \
            diff.autoRefreshIndex=false";
        git.args(quiet.split(' ').flat_map(|setting| ["-c", setting]));
        self.output(git, args)
    }

    fn output(&self, mut git: Command, args: &[&str]) -> Option<String> {
        // A daemon started from a git hook inherits variables that point to that hook's repository.
        let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in inherited.filter(|name| name.starts_with("GIT_") && !name.starts_with("GIT_CONFIG_")) {
            git.env_remove(name);
        }
        // With no protocol allowed, a partial clone fetches nothing.
        git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_ALLOW_PROTOCOL", "")]).arg("-C").arg(&self.folder).args(args);
        let left = self.deadline.checked_duration_since(Instant::now())?;
        let mut child = git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (stdout, (sender, receiver)) = (child.stdout.take(), mpsc::channel());
        std::thread::spawn(move || {
            let mut text = String::new();
            let read = stdout.and_then(|it| it.take(MAX_OUTPUT_BYTES as u64).read_to_string(&mut text).ok());
            sender.send(read.filter(|&bytes| bytes < MAX_OUTPUT_BYTES).map(|_| text))
        });
        let text = receiver.recv_timeout(left).ok().flatten();
        if text.is_none() {
            _ = child.kill();
        }
        child.wait().ok().filter(|status| status.success()).and(text)
    }
}

fn is_known_filter(command: &str) -> bool {
    command.split(' ').next().is_some_and(|program| KNOWN_FILTERS.contains(&program.trim_matches('"')))
}

/// Whether `text` has a URL with a token or a password. The user in `ssh://git@host` is neither.
pub fn holds_password(text: &str) -> bool {
    text.match_indices("://").any(|(at, _)| {
        let authority = text[at + 3..].split(['/', ' ', '\n']).next().unwrap_or_default();
        authority.rsplit_once('@').is_some_and(|(user, _)| user.contains(':') || !text[..at].ends_with("ssh"))
    })
}
