//! The agent's own files inside its fence. Only those that its `fence` table lists are there, so a setting or a hook
//! that it writes beside them lasts as long as the run, and never reaches a run outside.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::settings;
use crate::base::paths::real_path;
use crate::base::phrase::phrase;
use crate::base::random;
use crate::base::refusal::Fault;
use crate::base::text::fingerprint;
use crate::config::AgentFence;
use crate::fence::{Access, Fence, is_in_any};
use crate::platform::{create_private_folder, is_home_or_above, make_link};
use crate::process::Launch;

impl Fence {
    /// Returns the variables to set. There are none if the fence `can_mount` one file in the place of another.
    pub(super) fn show_agents_files(
        &mut self,
        needs: &AgentFence,
        launch: &Launch,
        can_mount: bool,
    ) -> Result<BTreeMap<OsString, OsString>, Fault> {
        let (closed, view, kept) = (self.closed.clone(), self.view(), self.folder.0.join("agent"));
        let place_of = |pattern: &str| {
            let path = launch.expand(pattern);
            // An unset variable with no default gives a relative path, which has no real path.
            let Some(real) = real_path(&path).filter(|real| !is_in_any(real, &closed)) else { return Ok(None) };
            if is_home_or_above(&real) {
                let cause = phrase!(
                    fence_names_home,
                    "the agent's `fence` table names {pattern}, which holds the whole home folder",
                    pattern
                );
                return Err(Fault::new(
                    cause,
                    phrase!(name_agent_folder, "Name the agent's own folder there instead."),
                ));
            }
            // What the user has opened for writing needs nothing more, and may hold a link that the agent made.
            let is_open = |folder: &Path| real_path(folder).is_some_and(|it| view.access(&it) == Access::Write);
            Ok((!path.ancestors().any(is_open)).then_some(path))
        };
        let (mut shared, mut replaced) = (Vec::new(), Vec::new());
        for (patterns, access) in [(&needs.read, Access::Read), (&needs.write, Access::Write)] {
            for pattern in patterns {
                let Some(path) = place_of(pattern)? else { continue };
                if pattern.ends_with('/') {
                    create_private_folder(&path).map_err(cant_make(&path))?;
                }
                self.open(path.clone(), access);
                shared.push((pattern.as_str(), path));
            }
        }
        for (pattern, text) in &needs.create {
            // This fails if the file is there or its folder is not, and then nothing is needed.
            let _ = place_of(pattern)?.map(|path| fs::File::create_new(path)?.write_all(text.as_bytes()));
        }
        for pattern in &needs.private {
            let Some(path) = place_of(pattern)? else { continue };
            let folder = kept.join(fingerprint(pattern));
            // The real folder is made too, as the place to mount this one at.
            [&folder, &path].into_iter().try_for_each(|it| create_private_folder(it).map_err(cant_make(it)))?;
            replaced.push((pattern.as_str(), path, folder));
        }
        let changed = needs.set.keys().filter_map(|setting| Some(setting.split_once('#')?.0));
        for pattern in BTreeSet::from_iter(needs.copy.iter().map(String::as_str).chain(changed)) {
            let Some(path) = place_of(pattern)? else { continue };
            let Some(text) = text_of_copy(needs, pattern, &path) else { continue };
            let copy = kept.join(fingerprint(pattern));
            replace(&kept, &copy, &text).map_err(cant_make(&copy))?;
            replaced.push((pattern, path, copy));
        }
        if !can_mount {
            return self.link_agents_files(&kept, shared, replaced).map_err(cant_make(&kept));
        }
        let view = self.view();
        for (_, path, source) in replaced {
            let folder = path.parent().unwrap_or(&path);
            match real_path(folder).map(|real| view.access(&real)) {
                // Nothing can be mounted at a path that is missing from a read-only folder.
                Some(Access::Read) if !path.exists() => continue,
                Some(Access::Read | Access::Write) => {}
                // An agent writes beside its state, so it gets a scratch folder wherever the user keeps that state.
                _ => self.show(folder, Access::Scratch),
            }
            self.show_at(path, source, Access::Write);
        }
        Ok(BTreeMap::new())
    }

    /// Points each variable that moves the agent's state at a new folder, which holds links to the listed files.
    fn link_agents_files(
        &mut self,
        kept: &Path,
        shared: Vec<(&str, PathBuf)>,
        replaced: Vec<(&str, PathBuf, PathBuf)>,
    ) -> io::Result<BTreeMap<OsString, OsString>> {
        // An earlier run's folder may hold links that the agent made, so nothing is ever written there again.
        let stand_ins = kept.join(random::id());
        let moved = BTreeSet::from_iter(replaced.iter().filter_map(|(pattern, ..)| Some(variable_of(pattern)?.0)));
        replaced.iter().for_each(|(.., source)| self.show(source, Access::Write));
        let targets = shared.into_iter().chain(replaced.into_iter().map(|(pattern, _, source)| (pattern, source)));
        for (pattern, target) in BTreeMap::from_iter(targets.filter(|(_, target)| target.exists())) {
            let Some((name, below)) = variable_of(pattern).filter(|(name, _)| moved.contains(name)) else { continue };
            let link = stand_ins.join(name).join(below);
            fs::create_dir_all(link.parent().unwrap_or(&stand_ins))?;
            make_link(&target, &link)?;
        }
        self.show(&stand_ins, Access::Write);
        Ok(moved.into_iter().map(|name| (name.into(), stand_ins.join(name).into())).collect())
    }
}

/// The text of the file at `path` with the table's changes, or `None` if there is neither a file nor a change.
fn text_of_copy(needs: &AgentFence, pattern: &str, path: &Path) -> Option<String> {
    let changes =
        needs.set.iter().filter_map(|(it, value)| Some((it.strip_prefix(pattern)?.strip_prefix('#')?, value)));
    // A malformed file is copied as it is, so that the agent says what is wrong with it.
    changes.fold(settings::read(path), |text, (keys, value)| {
        settings::with(path, text.as_deref().unwrap_or_default(), keys, value).or(text)
    })
}

/// An agent that still runs with the earlier copy keeps that one.
fn replace(folder: &Path, copy: &Path, text: &str) -> io::Result<()> {
    create_private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file.persist(copy).map(drop)?)
}

/// `NAME` and `rest` of `${NAME:-FOLDER}/rest`.
fn variable_of(pattern: &str) -> Option<(&str, &str)> {
    let (braced, rest) = pattern.strip_prefix("${")?.split_once("}/")?;
    Some((braced.split_once(":-")?.0, rest.trim_end_matches('/')))
}

fn cant_make(path: &Path) -> impl Fn(io::Error) -> Fault {
    move |error| {
        let cause = phrase!(
            fence_file_not_made,
            "{path}, which the agent needs in its fence, can't be made: {error}",
            path = path.display(),
            error
        );
        Fault::new(
            cause,
            phrase!(
                check_disk_and_fence,
                "Check that the disk is not full, and the paths in the agent's `fence` table."
            ),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fence::FenceFolder;

    #[test]
    fn with_no_mounts_a_variable_leads_the_agent_to_the_listed_files() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("mine/sessions")).unwrap();
        for file in ["rules.md", "unlisted", "sessions/other"] {
            fs::write(root.join("mine").join(file), file).unwrap();
        }
        let needs = "read = ['${M:-~/m}/rules.md']\nprivate = ['${M:-~/m}/sessions']\nset.'${M:-~/m}/a.json#b' = true";
        let launch = Launch {
            settings: Default::default(),
            has_fallen_back: false,
            program: Ok("mine".into()),
            cwd: Ok(root.clone()),
            env: [("M".into(), root.join("mine").into())].into(),
            missing: Vec::new(),
            mask: Default::default(),
        };
        let (mounts, network, closed, guarded, own_program, path) = Default::default();
        let folder = FenceFolder(root.join("fence"));
        let mut fence = Fence { mounts, network, variables: Vec::new(), folder, closed, guarded, own_program, path };
        let variables = fence.show_agents_files(&toml::from_str(needs).unwrap(), &launch, false).unwrap();

        let (stand_in, view) = (Path::new(&variables[&OsString::from("M")]), fence.view());
        let access = |name| stand_in.join(name).canonicalize().ok().map(|real| view.access(&real));
        let (read, write) = (Some(Access::Read), Some(Access::Write));
        let names = [".", "rules.md", "sessions", "a.json", "unlisted", "sessions/other"];
        assert_eq!(names.map(access), [write, read, write, write, None, None]);
        assert_eq!(fs::read_to_string(stand_in.join("a.json")).unwrap(), r#"{"b":true}"#);
    }
}
