//! The fence of a session that is on a long leash.

use std::ffi::OsStr;
use std::path::Path;

use super::jobs::SessionProject;
use crate::agent::RunSpec;
use crate::base::paths::expand_home;
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::config::{AgentSettings, Settings};
use crate::fence::{Access, Fence, FenceFolder, Network, check_agent};
use crate::model::event::Leash;
use crate::process::{Launch, Launcher};
use crate::store::sessions::SessionLocation;
use crate::{platform, workspace};

/// The fence in which the session's jobs run, and to which its agent's needs are added. `None` on a short leash.
pub async fn of_session(
    launcher: &Launcher,
    settings: &Settings,
    session: &str,
    place: &SessionLocation,
) -> Result<Option<Fence>, Fault> {
    if let Some(worktree) = place.worktree.as_ref().filter(|_| place.leash == Leash::Long) {
        workspace::fenced::prepare(worktree).await.map_err(cant_fence)?;
    }
    describe(launcher, settings, session, place).await
}

/// Like [`of_session`], for a fence that is only looked at. It runs no git, and leaves the worktree as it is.
pub async fn describe(
    launcher: &Launcher,
    settings: &Settings,
    session: &str,
    place: &SessionLocation,
) -> Result<Option<Fence>, Fault> {
    if place.leash == Leash::Short {
        return Ok(None);
    }
    let no_worktree = || {
        Fault::new(
            phrase!(fence_needs_worktree, "a long leash needs a worktree, and this session has none"),
            phrase!(shorten_leash, "Shorten its leash."),
        )
    };
    let worktree = place.worktree.as_ref().ok_or_else(no_worktree)?;
    let top = Path::new(&worktree.path);
    let folder = FenceFolder::of(top).ok_or_else(no_worktree)?;
    let mut fence = Fence::new(folder, &launcher.home, launcher.path().await).map_err(cant_write)?;
    fence.guard(&workspace::worktree::repository_of(worktree).unwrap_or_else(|| worktree.project.clone().into()));
    workspace::fenced::furnish(worktree, &mut fence).map_err(cant_fence)?;

    let mut project = SessionProject::of(settings, place).settings;
    project.read.iter().for_each(|path| fence.open(expand_home(path), Access::Read));
    project.write.iter().for_each(|path| fence.open(expand_home(path), Access::Write));
    fence.show(top, Access::Write);
    project.ports.retain(|port| Some(*port) != launcher.home.daemon_port());
    let daemon = launcher.home.proxy_socket();
    let mut network = Network { session: session.into(), ports: project.ports, daemon, ..Network::default() };
    network.upstream.read(|name| std::env::var_os(name));
    fence.network = Some(network);
    Ok(Some(fence))
}

/// Whether a fence can be built on this computer, and holds `agent`.
pub async fn prove(launcher: &Launcher, agent: Option<&AgentSettings>) -> Result<(), Fault> {
    agent.map_or(Ok(()), check_agent)?;
    let folder = FenceFolder(launcher.home.fences_folder().join(".trial"));
    Fence::new(folder, &launcher.home, launcher.path().await).map_err(cant_write)?.prove().await
}

/// Puts the agent of `spec` into `fence`.
pub fn enclose_agent(spec: &mut RunSpec, mut fence: Fence, launcher: &Launcher) -> Result<(), Fault> {
    // A folder that is missing when the fence is built could never be seen, and attachments come later.
    platform::create_private_folder(&spec.attachments.0).map_err(cant_write)?;
    fence.show(&spec.attachments.0, Access::Read);
    let Launch { settings, env, .. } = &spec.launch;
    let agents_own = |name: &str| env.get(OsStr::new(name)).filter(|_| settings.env.contains_key(name));
    fence.network.iter_mut().for_each(|network| network.upstream.read(agents_own));
    fence.admit(&mut spec.launch, &launcher.home)?;
    fence.network.iter_mut().for_each(|network| network.gateway = spec.servers.gateway_port());
    spec.fence = Some(fence);
    Ok(())
}

fn cant_fence(error: anyhow::Error) -> Fault {
    Fault::new(
        phrase!(cant_fence_worktree, "its worktree can't be fenced: {error}", error),
        phrase!(mend_worktree, "Mend the worktree, or shorten the leash."),
    )
}

fn cant_write(error: std::io::Error) -> Fault {
    Fault::new(
        phrase!(fence_folders_not_made, "the fence's folders can't be made: {error}", error),
        phrase!(check_disk, "Check that the disk is not full."),
    )
}
