//! Unpacks a home that `releases/record_home.py` recorded, as if the old release had made it in the test's folder.
//!
//! A home holds absolute paths, and every test has a folder of its own. So the recorded folder's path is replaced with
//! the test's, and nothing else is changed. No Longleash code takes part in that, so the daemon still meets the old
//! release's schema and layout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Computer, PYTHON, text};

/// The folders of `testkit/releases`, one for each format.
pub fn recorded_releases() -> Vec<PathBuf> {
    let releases = Path::new(env!("CARGO_MANIFEST_DIR")).join("testkit/releases");
    let entries = fs::read_dir(releases).unwrap().map(|entry| entry.unwrap());
    let formats = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("format-"));
    let folders = Vec::from_iter(formats.map(|entry| entry.path()));
    assert!(!folders.is_empty());
    folders
}

impl Computer {
    /// Starts today's daemon on that release's home. Also returns the release's `home.json`, with the new paths.
    pub fn with_home_of(release: &Path) -> (Self, Value) {
        let mut it = Self::new();
        let mut unpack = Command::new(&*PYTHON);
        unpack.args(["-W", "ignore", "-m", "tarfile", "--extract"]).arg(release.join("home.tar.gz")).arg(&it.root);
        assert!(unpack.status().unwrap().success());

        let notes = fs::read_to_string(release.join("home.json")).unwrap();
        let recorded: Value = serde_json::from_str(&notes).unwrap();
        let (old, new) = (text(&recorded["root"]), it.root.to_str().unwrap().to_owned());
        replace_in_text_files(&it.root, old, &new);
        replace_in_database(&it.home.join("longleash.db"), old, &new);
        rename_checkpoints(&it, old);

        it.program("bin/script-agent", &it.wrapper("--caps resume"));
        it.start(&[]);
        (it, serde_json::from_str(&notes.replace(old, &new)).unwrap())
    }
}

/// The settings hold the path, and so do the two files by which git links a worktree to its repository.
fn replace_in_text_files(folder: &Path, old: &str, new: &str) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_symlink() {
            continue;
        } else if path.is_dir() {
            replace_in_text_files(&path, old, new);
        } else if let Some(content) = fs::read_to_string(&path).ok().filter(|content| content.contains(old)) {
            fs::write(&path, content.replace(old, new)).unwrap();
        }
    }
}

fn replace_in_database(file: &Path, old: &str, new: &str) {
    let db = rusqlite::Connection::open(file).unwrap();
    let list = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
                WHERE t.type = 'table' AND c.type = 'TEXT'";
    let columns: Vec<(String, String)> =
        db.prepare(list).unwrap().query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect();
    for (table, column) in columns {
        let update = format!("UPDATE {table} SET [{column}] = replace([{column}], ?1, ?2) WHERE instr([{column}], ?1)");
        db.execute(&update, [old, new]).unwrap();
    }
}

/// The checkpoints of a project or a worktree are in a folder that is named by a hash of its path. The hash is written
/// out here as the old release computed it, so the test fails if today's daemon looks for them anywhere else.
fn rename_checkpoints(computer: &Computer, old_root: &str) {
    let folder_for = |path: &Path| {
        let hash = Sha256::digest(path.as_os_str().as_encoded_bytes());
        computer.home.join("checkpoints").join(data_encoding::HEXLOWER.encode(&hash[..12]))
    };
    let worktrees = fs::read_dir(computer.home.join("worktrees")).unwrap().map(|entry| entry.unwrap().path());
    for new in worktrees.chain([computer.work.clone()]) {
        let old = Path::new(old_root).join(new.strip_prefix(&computer.root).unwrap());
        fs::rename(folder_for(&old), folder_for(&new)).unwrap();
    }
}

/// A later release may add fields to an answer, but may not drop or change one.
pub fn assert_within(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(name, then)| assert_within(&now[name], then, &format!("{place}.{name}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_within(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}
