//! From the paths that a fence names to the real files that it shows.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use crate::platform::fence::{Access, Mount, View};

/// Linux gives up on a path after this many symbolic links.
const MOST_LINKS: usize = 40;

/// Where a path leads, and the symbolic links on the way, each with its target.
pub struct Route {
    pub real: PathBuf,
    links: Vec<(PathBuf, PathBuf)>,
}

impl Route {
    /// Returns `None` if nothing is there.
    pub fn to(path: &Path) -> Option<Self> {
        let mut route = Self { real: "/".into(), links: Vec::new() };
        (path.is_absolute() && route.follow(path).is_some()).then_some(route)
    }

    fn follow(&mut self, path: &Path) -> Option<()> {
        for part in path.components() {
            match part {
                Component::RootDir => self.real = "/".into(),
                Component::ParentDir => _ = self.real.pop(),
                Component::Normal(name) => {
                    let next = self.real.join(name);
                    if !next.symlink_metadata().ok()?.is_symlink() {
                        self.real = next;
                        continue;
                    }
                    let target = next.read_link().ok().filter(|_| self.links.len() < MOST_LINKS)?;
                    self.links.push((next, target.clone()));
                    self.follow(&target)?;
                }
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
        Some(())
    }
}

pub fn resolve(named: &[Mount]) -> View {
    let routed = Vec::from_iter(named.iter().filter_map(|mount| {
        let in_place = || Route { real: mount.path.clone(), links: Vec::new() };
        let route = match &mount.source {
            Some(source) => source.exists().then(|| Route::to(&mount.path).unwrap_or_else(in_place)),
            None => Route::to(&mount.path),
        };
        Some((mount, route?))
    }));
    // A fenced program may have made a link in a folder that it can write, to have its target shown the next time.
    let writable =
        routed.iter().filter(|(mount, _)| mount.access == Access::Write).map(|(_, route)| route.real.clone());
    let writable = Vec::from_iter(writable);
    let is_trusted = |route: &Route| route.links.iter().all(|(link, _)| !super::is_in_any(link, &writable));

    let (mut by_path, mut links) = (BTreeMap::new(), BTreeMap::new());
    for (mount, route) in
        routed.into_iter().filter(|(mount, route)| mount.access == Access::Hidden || is_trusted(route))
    {
        links.extend(route.links.into_iter().filter(|_| mount.access != Access::Hidden));
        by_path.insert(route.real, mount);
    }
    let mut view = View::default();
    // Sorting paths puts each folder before what it contains. The root can't be mounted over, and stays hidden.
    for (path, mount) in by_path.into_iter().filter(|(path, _)| path.parent().is_some()) {
        if mount.source.is_some() || mount.access == Access::Scratch || view.access(&path) != mount.access {
            view.mounts.push(Mount { path, ..mount.clone() });
        }
    }
    view.links =
        links.into_iter().filter(|(link, _)| matches!(view.access(link), Access::Hidden | Access::Scratch)).collect();
    view
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::platform::make_link;

    fn view_of(root: &Path, named: &[(&str, Access)]) -> View {
        resolve(&Vec::from_iter(named.iter().map(|&(path, access)| Mount {
            path: root.join(path),
            access,
            source: None,
        })))
    }

    #[test]
    fn the_deepest_path_decides_and_a_link_is_followed_unless_the_fenced_could_have_made_it() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for folder in ["tools/1.0/secret", "keys", "state/settings", "bin"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        for (target, link) in [("../tools/1.0", "bin/tool"), ("../keys", "state/planted"), ("loop", "loop")] {
            make_link(Path::new(target), &root.join(link)).unwrap();
        }
        let view = view_of(
            &root,
            &[
                ("state/settings", Access::Read),
                ("state", Access::Write),
                ("state/planted", Access::Read),
                ("tools/1.0/secret", Access::Hidden),
                ("bin/tool", Access::Read),
                ("loop", Access::Read),
                ("missing", Access::Write),
            ],
        );
        let access = ["state/x", "state/settings/x", "keys", "tools/1.0/x", "tools/1.0/secret/x", "tools", "missing"];
        let (read, write, hidden) = (Access::Read, Access::Write, Access::Hidden);
        assert_eq!(
            access.map(|path| view.access(&root.join(path))),
            [write, read, hidden, read, hidden, hidden, hidden]
        );
        assert_eq!(view.links, [(root.join("bin/tool"), "../tools/1.0".into())]);
    }
}
