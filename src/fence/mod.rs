//! The fence of a long leash: what a program can see and reach inside it, and starting a program there.
//!
//! A [`Fence`] is only a description, so the daemon can hand it to a host. `entering` starts a program in a new fence
//! that fits the description. Its first process, `inside`, proves that it holds, and then becomes that program.

mod agent;
mod entering;
mod environment;
mod inside;
mod proxy;
mod toolchains;
mod view;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub use agent::check_agent;
pub use entering::{Enclosure, enclose_if, prove_if};
pub use inside::run as run_inside;
pub use proxy::{HostAnswer, HostQuestion, Network, address_of, is_private};
use serde::{Deserialize, Serialize};

use crate::base::paths::real_path;
use crate::config::Home;
use crate::platform;
pub use crate::platform::fence::{Access, View};
use crate::platform::fence::{HAS_NAMESPACES, Mount, SYSTEM_FOLDERS, SYSTEM_SECRETS};

/// Where the private temporary folder appears on Linux. Its real path may be too long for a socket's address.
const TEMPORARY: &str = "/run/longleash/tmp";

#[derive(Clone, Serialize, Deserialize)]
pub struct Fence {
    /// The paths as they were named, links and all. Of two for the same file, the later counts.
    mounts: Vec<Mount>,
    /// With none, nothing outside can be reached.
    pub network: Option<Network>,
    /// Variables that every program inside gets.
    #[serde(default)]
    pub variables: Vec<(OsString, OsString)>,
    folder: FenceFolder,
    /// The folders that no setting can open: Longleash's own.
    closed: Vec<PathBuf>,
    /// The folders that no setting can open for writing: the user's checkout and repository.
    guarded: Vec<PathBuf>,
    own_program: PathBuf,
    /// The user's `PATH`.
    path: OsString,
}

/// What is kept for a fenced worktree, from one fence to the next. Only some of its subfolders are seen from inside.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FenceFolder(pub PathBuf);

impl FenceFolder {
    /// That of the worktree whose top folder is `top`. It is in `fences/`, beside the folder of the worktrees.
    pub fn of(top: &Path) -> Option<Self> {
        let worktrees = top.parent().filter(|folder| folder.ends_with("worktrees"))?;
        Some(Self(worktrees.with_file_name("fences").join(top.file_name()?)))
    }

    pub fn caches(&self) -> PathBuf {
        self.0.join("caches")
    }

    fn temporary(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// A file that the probe must fail to read.
    fn canary(&self) -> PathBuf {
        self.0.join("canary")
    }

    fn create(&self) -> io::Result<()> {
        [self.caches(), self.temporary()].iter().try_for_each(|folder| platform::create_private_folder(folder))?;
        fs::File::create(self.canary()).map(drop)
    }
}

impl Fence {
    /// A fence that shows the system, the toolchains on `path`, and a private temporary folder and caches.
    /// It creates `folder` if need be.
    pub fn new(folder: FenceFolder, home: &Home, path: &OsStr) -> io::Result<Self> {
        folder.create()?;
        let (own_program, path) = (platform::own_program()?.to_owned(), path.to_owned());
        let closed = Vec::from_iter(home.private_paths().iter().filter_map(|path| real_path(path)));
        let (mounts, guarded, variables) = Default::default();
        let mut fence = Self { mounts, network: None, variables, folder, closed, guarded, own_program, path };
        SYSTEM_FOLDERS.split(' ').for_each(|folder| fence.show(folder, Access::Read));
        SYSTEM_SECRETS.split(' ').for_each(|path| fence.show(path, Access::Hidden));
        let scratch = ["/tmp".into(), "/var/tmp".into()].into_iter().chain(env::home_dir());
        scratch.for_each(|folder| fence.show(folder, Access::Scratch));
        toolchains::of_user(&fence.path).into_iter().for_each(|path| fence.open(path, Access::Read));
        fence.closed.clone().into_iter().for_each(|path| fence.show(path, Access::Hidden));
        fence.show(fence.own_program.clone(), Access::Read);
        fence.show(fence.folder.caches(), Access::Write);
        fence.show_at(fence.temporary(), fence.folder.temporary(), Access::Write);
        Ok(fence)
    }

    /// For a path that Longleash itself has chosen. One that doesn't exist when the fence is built is left out.
    pub fn show(&mut self, path: impl Into<PathBuf>, access: Access) {
        self.mounts.push(Mount { path: path.into(), access, source: None });
    }

    /// Makes `source` appear at `path`, which needs [`HAS_NAMESPACES`] unless they are the same.
    pub fn show_at(&mut self, path: PathBuf, source: PathBuf, access: Access) {
        self.mounts.push(Mount { source: (source != path).then_some(source), path, access });
    }

    /// For a path that comes from settings. Longleash's own files stay hidden, and the user's checkout unchanged.
    pub fn open(&mut self, path: PathBuf, access: Access) {
        let Some(real) = real_path(&path).filter(|real| !is_in_any(real, &self.closed)) else { return };
        // Whoever can write a folder can rename what lies between it and a hidden one, and put another in its place.
        let holds_ours = self.closed.iter().chain(&self.guarded).any(|folder| folder.starts_with(&real));
        let is_kept = access == Access::Write && holds_ours || is_in_any(&real, &self.guarded);
        self.show(path, if is_kept { Access::Read } else { access });
    }

    /// Hides one of the user's own checkouts or repositories, which [`Self::open`] can then open only for reading.
    pub fn guard(&mut self, folder: &Path) {
        self.guarded.extend(real_path(folder));
        self.show(folder, Access::Hidden);
    }

    /// The files as a program would see them if the fence were built now.
    pub fn view(&self) -> View {
        view::resolve(&self.mounts)
    }

    /// The private temporary folder, as it is seen from inside.
    pub fn temporary(&self) -> PathBuf {
        if HAS_NAMESPACES { TEMPORARY.into() } else { self.folder.temporary() }
    }
}

fn is_in_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
