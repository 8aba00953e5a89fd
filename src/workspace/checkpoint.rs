//! A project's checkpoints. They are commits in a private git repository that shares only the project's working tree.
//! The user's index, refs, objects, hooks and filters play no part, and files are stored byte for byte.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::sync::{Mutex, MutexGuard};
use tokio::task::block_in_place;

use super::Omitted;
use super::changes::LastListed;
use super::git::{self, Git, records};
use super::manifest::{self, Manifest, PermissionsByPath};
use crate::base::limits::{CHECKPOINT_BYTES, CHECKPOINT_FILE_BYTES, CHECKPOINT_FILES, CHECKPOINT_SECONDS, MIB};
use crate::base::phrase::phrase;
use crate::config::OwnFiles;
use crate::platform;

/// Streaming many files into one pack is far quicker than a file for each.
const MIN_FILES_TO_PACK: usize = 100;
const SETTINGS: &str = "\
[core]
    bare = false
    compression = 1
    fsync = objects,reference
    fsyncMethod = batch
    logAllRefUpdates = false
[index]
    skipHash = true
[user]
    name = Longleash
    email = checkpoints@longleash.invalid
";
const IGNORED: [&str; 5] = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding !diff\n";

/// The private git repository, in `folder`, that holds the checkpoints of the project in `root`.
pub struct CheckpointRepo {
    pub folder: PathBuf,
    pub root: PathBuf,
    own: OwnFiles,
    pub(super) last_listed: LastListed,
    /// All sessions of the project share one git index.
    lock: Mutex<()>,
}

/// A locked checkpoint repository, in which nobody else can take a checkpoint.
pub struct LockedRepo<'a> {
    pub repo: &'a CheckpointRepo,
    _guard: MutexGuard<'a, ()>,
}

impl CheckpointRepo {
    pub(super) fn new(folder: PathBuf, root: PathBuf, own: OwnFiles, last_listed: LastListed) -> Self {
        Self { folder, root, own, last_listed, lock: Mutex::new(()) }
    }

    pub async fn hold(&self) -> LockedRepo<'_> {
        LockedRepo { repo: self, _guard: self.lock.lock().await }
    }

    pub(super) fn git(&self) -> Git {
        Git::private(&self.folder)
    }

    pub(super) fn git_in_project(&self) -> Git {
        self.git().with_work_tree(&self.root)
    }

    pub async fn manifest(&self, checkpoint: &str) -> Result<Manifest> {
        let commit = self.git().args(["cat-file", "commit", checkpoint]).line().await?;
        block_in_place(|| Manifest::read(commit.split_once("\n\n").unwrap_or_default().1))
    }
}

impl LockedRepo<'_> {
    /// Takes a checkpoint and returns its id. It is kept until `forget` is called for `session`.
    pub async fn take(&self, session: &str) -> Result<String> {
        let taking = tokio::time::timeout(Duration::from_secs(CHECKPOINT_SECONDS), self.commit(session)).await;
        taking.ok().with_context(|| {
            phrase!(took_too_long, "it took more than {checkpoint_seconds} s", checkpoint_seconds = CHECKPOINT_SECONDS)
        })?
    }

    /// Deletes the checkpoints of `session`, and the copies of files that only they hold.
    pub async fn forget(&self, session: &str) -> Result<()> {
        let repo = self.repo;
        if !repo.folder.exists() {
            return Ok(());
        }
        let refs = repo.git().args(["for-each-ref", "--format=%(refname)", "refs/sessions"]).line().await?;
        let (its, others): (Vec<_>, Vec<_>) = refs.lines().partition(|name| name.split('/').nth(2) == Some(session));
        let Some(kept) = others.first() else { return super::remove_folder(repo.folder.clone()).await };
        let deletions: String = its.iter().map(|name| format!("delete {name}\n")).collect();
        repo.git().args(["update-ref", "--stdin"]).input(format!("{deletions}update HEAD {kept}\n")).output().await?;
        repo.git().with_work_tree(&repo.folder).args(["read-tree", "--reset", "HEAD"]).output().await?;
        repo.git().args(["gc", "--quiet", "--prune=now"]).output().await.map(drop)
    }

    /// Copies the checkpoints of `session` from the repository of its previous project folder.
    pub async fn copy_from(&self, old: &CheckpointRepo, session: &str) -> Result<()> {
        if !old.folder.exists() {
            return Ok(());
        }
        self.prepare().await?;
        let fetch = ["fetch", "--quiet", "--no-write-fetch-head", "--no-auto-gc"];
        let names = format!("refs/sessions/{session}/*:refs/sessions/{session}/*");
        self.repo.git().args(fetch).args([&old.folder]).args([names]).output().await.map(drop)
    }

    async fn commit(&self, session: &str) -> Result<String> {
        let repo = self.repo;
        self.prepare().await?;
        let ((status, mut has_new_ignores, project_head), mut forced, mut permissions) =
            tokio::try_join!(self.status(), self.tracked_though_ignored(false), self.known_permissions())?;
        let (mut changed, mut manifest, mut head, mut is_staged) = (Vec::new(), Manifest::default(), None, false);
        manifest.head = Some(project_head);
        for record in records(&status) {
            let rest_from = |nth: usize| record.splitn(nth + 1, |byte| *byte == b' ').nth(nth).unwrap_or_default();
            match record {
                [b'!', ..] => manifest.leave_out(git::path(rest_from(1)), Omitted::Ignored),
                [b'?', .., b'/'] => manifest.leave_out(git::path(rest_from(1)), Omitted::Repository),
                [b'?', ..] => changed.push(git::path(rest_from(1))),
                [b'1', _, staged, ..] => {
                    is_staged |= *staged != b'.';
                    changed.push(git::path(rest_from(8)));
                }
                _ if record.starts_with(b"# branch.oid ") && rest_from(2) != b"(initial)" => {
                    head = Some(String::from_utf8_lossy(rest_from(2)))
                }
                _ => {}
            }
        }
        let mut ignored = BTreeSet::new();
        has_new_ignores |= changed.iter().any(|path| path.ends_with(".gitignore"));
        if has_new_ignores && head.is_some() {
            forced = self.tracked_though_ignored(true).await?;
            ignored.extend(records(&repo.git_in_project().args(IGNORED).output().await?).map(git::path));
            ignored.retain(|path| !forced.contains(path));
            changed.extend(ignored.iter().cloned());
        }
        let is_missed = |path: &PathBuf| manifest.leaves_out(path) && repo.root.join(path).is_file();
        let missed: Vec<_> = forced.into_iter().filter(is_missed).collect();
        missed.iter().for_each(|path| _ = manifest.left_out.remove(path));
        changed.extend(missed);
        let was_changed = is_staged || !changed.is_empty();
        let kept = self.stage(changed, &ignored, &mut manifest).await?;
        self.stamp(&mut manifest).await;
        block_in_place(|| {
            manifest::permissions_of(&repo.root, kept, &mut permissions);
            manifest.record_permissions(permissions);
        });

        let checkpoint = match head.map(String::from) {
            Some(head) if !was_changed && repo.manifest(&head).await? == manifest => head,
            _ => {
                let tree = repo.git().args(["write-tree"]).line().await?;
                repo.git().args(["commit-tree", &tree]).input(manifest.message()?).line().await?
            }
        };
        let updates = format!("update HEAD {checkpoint}\nupdate refs/sessions/{session}/{checkpoint} {checkpoint}\n");
        repo.git().args(["update-ref", "--stdin"]).input(updates).output().await?;
        Ok(checkpoint)
    }

    /// The current permissions of the last checkpoint's files. Git doesn't track them, so each file is checked.
    async fn known_permissions(&self) -> Result<PermissionsByPath> {
        let listed = self.repo.git_in_project().args(["ls-files", "-z"]).output().await?;
        let root = self.repo.root.clone();
        let looking = tokio::task::spawn_blocking(move || {
            let mut found = PermissionsByPath::new();
            manifest::permissions_of(&root, records(&listed).map(git::path), &mut found);
            found
        });
        Ok(looking.await?)
    }

    /// Stamps each path that is left out of the checkpoint, so that changes to it can still be listed.
    async fn stamp(&self, manifest: &mut Manifest) {
        let CheckpointRepo { root, own, .. } = self.repo;
        // Longleash's own files change all the time, and never because of the agent.
        let mut theirs: Vec<_> = manifest.left_out.iter_mut().map(|(path, it)| (root.join(path), it)).collect();
        block_in_place(|| {
            theirs.retain(|(path, _)| !own.holds(path));
            for (path, it) in &mut theirs {
                it.stamp = path.symlink_metadata().ok().filter(|it| !it.is_dir()).map(|it| platform::write_stamp(&it));
            }
        });
        for (path, it) in theirs.into_iter().filter(|(_, it)| it.reason == Omitted::Repository) {
            it.stamp = manifest::repository_stamp(path).await;
        }
    }

    async fn prepare(&self) -> Result<()> {
        let CheckpointRepo { folder, .. } = self.repo;
        if !folder.join("info/attributes").exists() {
            platform::create_private_folder(&folder.join("info"))?;
            let init = ["init", "--quiet", "--bare", "--template=", "--initial-branch=latest"];
            self.repo.git().args(init).output().await?;
            fs::write(folder.join("config"), fs::read_to_string(folder.join("config"))? + SETTINGS)?;
            fs::write(folder.join("info/attributes"), ATTRIBUTES)?;
        }
        // Only a killed git process can have left these locks.
        for lock in ["index.lock", "HEAD.lock", "refs/heads/latest.lock", "packed-refs.lock"] {
            let _ = fs::remove_file(folder.join(lock));
        }
        Ok(())
    }

    /// `git status` against the latest checkpoint, with the user's exclude patterns, and whether those have changed.
    /// The project's current commit comes last. It is asked for here, so that it costs no process of its own.
    async fn status(&self) -> Result<(Vec<u8>, bool, String)> {
        let CheckpointRepo { folder, root, .. } = self.repo;
        let (found, global) = tokio::try_join!(
            Git::at(root).args(["rev-parse", "--git-path", "info/exclude", "--revs-only", "HEAD"]).line(),
            Git::at(root).args(["config", "--null", "--path", "core.excludesFile"]).try_output()
        )?;
        let is_commit = |(_, last): &(&str, &str)| last.bytes().all(|byte| byte.is_ascii_hexdigit());
        let (exclude, head) = found.rsplit_once('\n').filter(is_commit).unwrap_or((&found, ""));
        let global = global.iter().flat_map(|it| records(it)).map(git::path);
        let lists = global.chain([exclude.into()]).map(|list| fs::read(root.join(list)).unwrap_or_default());
        let (patterns, ours) = (lists.collect::<Vec<_>>().join(&b'\n'), folder.join("info/exclude"));
        let is_new = fs::read(&ours).ok().as_ref() != Some(&patterns);
        if is_new {
            fs::write(ours, patterns)?;
        }
        // A file may become a repository just as it is staged, and git must never start another git in there.
        let status = "status --porcelain=2 -z --branch --no-renames --untracked-files=all --ignored=matching \
            --ignore-submodules=dirty";
        Ok((self.repo.git_in_project().args(status.split(' ')).output().await?, is_new, head.into()))
    }

    /// The ignored files that the user added by force. The list is cached until the user's index changes.
    async fn tracked_though_ignored(&self, anew: bool) -> Result<BTreeSet<PathBuf>> {
        let (root, kept) = (&self.repo.root, self.repo.folder.join("forced"));
        let index = root.join(Git::at(root).args(["rev-parse", "--git-path", "index"]).line().await?);
        let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        if anew || modified(&kept) <= modified(&index) {
            fs::write(&kept, Git::at(root).args(IGNORED).output().await?)?;
        }
        Ok(records(&fs::read(kept)?).map(git::path).collect())
    }

    /// Updates the index for the `changed` paths, and returns those that it holds afterwards.
    async fn stage(
        &self,
        changed: Vec<PathBuf>,
        ignored: &BTreeSet<PathBuf>,
        manifest: &mut Manifest,
    ) -> Result<Vec<PathBuf>> {
        let CheckpointRepo { root, own, .. } = self.repo;
        let too_much = phrase!(ignore_generated_files, "Add what is generated to .gitignore");
        ensure!(
            changed.len() <= CHECKPOINT_FILES,
            phrase!(
                too_many_changed_files,
                "more than {checkpoint_files} files are new or changed. {too_much}",
                checkpoint_files = CHECKPOINT_FILES,
                too_much
            )
        );
        let (mut kept, mut gone, mut bytes) = (Vec::new(), Vec::new(), 0);
        block_in_place(|| {
            for path in changed {
                let full = root.join(&path);
                // Comparing with the canonical path wouldn't work, as macOS may normalise its Unicode differently.
                let is_beyond_link = || path.ancestors().skip(1).any(|folder| root.join(folder).is_symlink());
                match full.symlink_metadata() {
                    Ok(file) if file.is_dir() || is_beyond_link() => gone.push(path),
                    Ok(file) if !own.holds(&full) && !ignored.contains(&path) && can_be_kept(&full, &file) => {
                        bytes += file.len();
                        kept.push(path);
                    }
                    Ok(file) => {
                        let is_huge = file.len() > CHECKPOINT_FILE_BYTES;
                        manifest.leave_out(path.clone(), if is_huge { Omitted::TooLarge } else { Omitted::Ignored });
                        gone.push(path);
                    }
                    Err(_) => gone.push(path),
                }
            }
        });
        let most_mib = CHECKPOINT_BYTES / MIB as u64;
        ensure!(
            bytes <= CHECKPOINT_BYTES,
            phrase!(
                too_many_changed_bytes,
                "more than {most_mib} MiB are new or changed. {too_much}",
                most_mib,
                too_much
            )
        );
        if !gone.is_empty() {
            let removing = ["update-index", "--force-remove", "-z", "--stdin"];
            self.repo.git_in_project().args(removing).paths(&gone).output().await?;
        }
        if !kept.is_empty() {
            let packing =
                (kept.len() >= MIN_FILES_TO_PACK).then_some(["-c", "core.bigFileThreshold=0"]).into_iter().flatten();
            let adding = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            self.repo.git_in_project().args(packing).args(adding).paths(&kept).output().await?;
        }
        Ok(kept)
    }
}

pub(super) fn can_be_kept(path: &Path, file: &fs::Metadata) -> bool {
    file.is_symlink() || file.is_file() && file.len() <= CHECKPOINT_FILE_BYTES && fs::File::open(path).is_ok()
}
