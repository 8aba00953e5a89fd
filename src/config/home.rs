//! Where Longleash keeps its settings and its state.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use crate::base::phrase::phrase;
use crate::base::text::fingerprint;
use crate::platform;
use crate::platform::service::{self, Service};

const BROWSER_START_TIME: Duration = Duration::from_mins(1);

#[derive(Clone, Serialize, Deserialize)]
pub struct Home {
    config: PathBuf,
    state: PathBuf,
}

/// `daemon.json`: how a program on this computer reaches the running daemon.
#[derive(Clone, Serialize, Deserialize)]
pub struct DaemonContact {
    pub url: String,
    pub token: String,
    pub pid: u32,
    pub version: String,
}

/// Longleash's own files and program, which no rule allows and no undo touches.
#[derive(Clone)]
pub struct OwnFiles {
    paths: Vec<PathBuf>,
    /// `config.toml`, which may be a symbolic link into a dotfiles repository.
    settings: PathBuf,
    /// Exceptions to `paths`: the folders in which agents and MCP servers are meant to work.
    workplaces: Vec<PathBuf>,
    program: PathBuf,
}

impl OwnFiles {
    /// Adds the file that `config.toml` links to at this moment.
    pub fn current(&self) -> Self {
        let mut now = self.clone();
        now.paths.extend(self.settings.canonicalize());
        now
    }

    pub fn holds(&self, path: &Path) -> bool {
        // Case is ignored because macOS's file system ignores it.
        let is_below = |folder: &PathBuf| {
            let mut names = path.iter();
            folder.iter().all(|name| names.next().is_some_and(|other| other.eq_ignore_ascii_case(name)))
        };
        self.paths.iter().any(is_below) && !self.workplaces.iter().any(is_below)
    }

    pub fn lies_below(&self, folder: &Path) -> bool {
        self.paths.iter().any(|path| path.starts_with(folder))
    }

    /// Whether `path` is, holds or lies among these files, counting the folders in which agents work.
    pub fn overlaps(&self, path: &Path) -> bool {
        self.paths.iter().any(|own| own.starts_with(path) || path.starts_with(own))
    }

    pub fn is_program_name(&self, name: &str) -> bool {
        self.program.file_name().is_some_and(|own| own == name)
    }
}

impl Home {
    /// Finds the folders, and makes them if need be.
    pub fn open() -> Result<Self> {
        let home = Self::find()?;
        for folder in [&home.config, &home.state] {
            platform::create_private_folder(folder)
                .with_context(|| phrase!(cant_make_folder, "Can't make {folder}", folder = folder.display()))?;
        }
        Ok(home)
    }

    /// Like [`Self::open`], but creates nothing. Inside a fence these folders can be neither seen nor made.
    pub fn find() -> Result<Self> {
        Ok(match env::var_os("LONGLEASH_HOME").filter(|folder| !folder.is_empty()) {
            Some(folder) => Self::at(std::path::absolute(folder)?),
            None => {
                let base = etcetera::choose_base_strategy().context("Set HOME or LONGLEASH_HOME")?;
                let state = base.state_dir().unwrap_or_else(|| base.data_dir());
                Self { config: base.config_dir().join("longleash"), state: state.join("longleash") }
            }
        })
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { config: folder.clone(), state: folder }
    }

    pub fn own_files(&self, program: &Path) -> OwnFiles {
        let with_links = |paths: &[&Path]| {
            paths.iter().flat_map(|path| [Some(path.to_path_buf()), path.canonicalize().ok()]).flatten().collect()
        };
        let real = Self::at(self.state.canonicalize().unwrap_or_else(|_| self.state.clone()));
        let workplaces = |home: &Self| {
            [home.demo_folder(), home.worktrees_folder(), home.attachments_folder(), home.servers_folder()]
        };
        OwnFiles {
            paths: with_links(&[&self.config, &self.state, &self.sign_in_page(), program]),
            settings: self.config_file(),
            workplaces: [workplaces(self), workplaces(&real)].concat(),
            program: program.to_owned(),
        }
    }

    /// What no fence shows, except for the parts that a session needs.
    pub fn private_paths(&self) -> [PathBuf; 4] {
        [self.config.clone(), self.state.clone(), self.config_file(), self.sign_in_page()]
    }

    /// The folder, if settings and state share one, as they do with `LONGLEASH_HOME`.
    pub fn single_folder(&self) -> Option<&Path> {
        (self.config == self.state).then_some(&self.state)
    }

    /// The variables by which another process finds this home.
    pub fn environment(&self) -> Vec<(&'static str, std::ffi::OsString)> {
        match self.single_folder() {
            Some(folder) => vec![("LONGLEASH_HOME", folder.into())],
            None => ["XDG_CONFIG_HOME", "XDG_STATE_HOME"]
                .into_iter()
                .filter_map(|name| Some((name, env::var_os(name)?)))
                .collect(),
        }
    }

    /// Each home has its own service name, so that a trial home can't replace or start the user's usual service.
    pub fn service(&self) -> Option<Box<dyn Service>> {
        let real = |folder: &Path| folder.canonicalize().ok();
        let state = real(&self.state)?;
        if real(&env::home_dir()?.join(".local/state/longleash")).is_some_and(|usual| usual == state) {
            return service::find("longleash");
        }
        service::find(&format!("longleash-{}", &fingerprint(state.as_os_str().as_encoded_bytes())[..8]))
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn contact_file(&self) -> PathBuf {
        self.state.join("daemon.json")
    }

    pub fn lock_file(&self) -> PathBuf {
        self.state.join("daemon.lock")
    }

    pub fn log_file(&self) -> PathBuf {
        self.state.join("daemon.log")
    }

    pub fn database(&self) -> PathBuf {
        self.state.join("longleash.db")
    }

    pub fn certificate(&self) -> PathBuf {
        self.state.join("lan.pem")
    }

    pub fn relay_folder(&self) -> PathBuf {
        self.state.join("relay")
    }

    /// The page that hands the browser a pairing code. It has to be where the browser may read it.
    pub fn sign_in_page(&self) -> PathBuf {
        match env::home_dir().filter(|user| platform::has_snaps(user)) {
            Some(user) => user.join("longleash-sign-in.html"),
            None => self.state.join("open.html"),
        }
    }

    /// Removes the sign-in page once a browser has had time to open it, unless a newer page has taken its place.
    pub async fn expire_sign_in_page(self) {
        tokio::time::sleep(2 * BROWSER_START_TIME).await;
        let page = self.sign_in_page();
        let age = page.metadata().and_then(|page| page.modified()).ok().and_then(|written| written.elapsed().ok());
        if age.is_some_and(|age| age > BROWSER_START_TIME) {
            let _ = fs::remove_file(page);
        }
    }

    pub fn secrets_file(&self) -> PathBuf {
        self.state.join("secrets.json")
    }

    /// Where agents from the registry are installed.
    pub fn agents_folder(&self) -> PathBuf {
        self.state.join("agents")
    }

    /// Holds a working folder for each local MCP server.
    pub fn servers_folder(&self) -> PathBuf {
        self.state.join("servers")
    }

    pub fn demo_folder(&self) -> PathBuf {
        self.state.join("demo")
    }

    pub fn push_key(&self) -> PathBuf {
        self.state.join("push.key")
    }

    pub fn hosts_folder(&self) -> PathBuf {
        self.state.join("hosts")
    }

    /// Where the proxy of each fence asks the daemon whether a host may be reached.
    pub fn proxy_socket(&self) -> PathBuf {
        self.state.join("proxy.sock")
    }

    pub fn attachments_folder(&self) -> PathBuf {
        self.state.join("attachments")
    }

    pub fn checkpoints_folder(&self) -> PathBuf {
        self.state.join("checkpoints")
    }

    pub fn worktrees_folder(&self) -> PathBuf {
        self.state.join("worktrees")
    }

    /// Holds what is kept for each fenced worktree, such as its caches.
    pub fn fences_folder(&self) -> PathBuf {
        self.state.join("fences")
    }

    /// Reads `daemon.json`. The daemon that wrote it may have been killed since.
    pub fn contact(&self) -> Option<DaemonContact> {
        serde_json::from_slice(&fs::read(self.contact_file()).ok()?).ok()
    }

    pub fn daemon_port(&self) -> Option<u16> {
        self.contact()?.url.rsplit(':').next()?.parse().ok()
    }
}

/// Atomically replaces a file with one that only this user can read.
pub fn write_private(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    block_in_place(write).with_context(|| phrase!(cant_write_file, "Can't write {file}", file = path.display()))
}

/// Locks a file's folder against other threads and processes. Hold the lock from reading the file until replacing it.
pub(super) fn lock_folder_of(path: &Path) -> io::Result<fs::File> {
    let folder = fs::File::open(path.parent().unwrap_or(path))?;
    // Some network file systems can't lock a folder. Saving without the lock is better than not saving.
    let _ = block_in_place(|| folder.lock());
    Ok(folder)
}
