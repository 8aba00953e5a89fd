//! Reading what a fence has blocked from a command's output, because the kernel doesn't report it.
//!
//! The output is the agent's text. So a path or a port counts only if the fence really keeps it from the agent.

use std::path::{Path, PathBuf};

use crate::base::paths::{expand_home, real_path};
use crate::fence::{Access, View};
use crate::model::event::BlockedKind;
use crate::platform::is_listening;

/// Only the end of an output is read, and only this many of its lines are looked into, as each costs system calls.
const OUTPUT_BYTES: usize = 32 << 10;
const LINES: usize = 30;
const CANDIDATES_IN_A_LINE: usize = 4;

const WRITING: [&str; 5] = ["read-only file system", "erofs", "cannot create", "cannot touch", "cannot remove"];
/// Seatbelt refuses a path with "Operation not permitted", where bubblewrap leaves it out.
const MISSING: [&str; 7] =
    ["no such file", "enoent", "does not exist", "not found", "cannot find", "permission denied", "not permitted"];
const CONNECTING: [&str; 5] = ["connection refused", "econnrefused", "failed to connect", "not connect", "n't connect"];
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
const BEFORE_A_PORT: [&str; 7] = ["localhost:", "127.0.0.1:", "127.0.0.1/", "::1:", "::1]:", "port ", "port="];

pub type Block = (BlockedKind, String);

/// What a fenced program could reach.
pub struct Reach<'a> {
    pub view: View,
    pub ports: &'a [u16],
    pub cwd: &'a Path,
}

impl Reach<'_> {
    pub fn blocks_in(&self, output: &str) -> Vec<Block> {
        let end = &output[output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_BYTES))..];
        let symptoms = end.lines().filter_map(|line| Some((line, symptom_in(&line.to_lowercase())?)));
        let blocks = symptoms.take(LINES).filter_map(|(line, kind)| match kind {
            BlockedKind::Port => ports_in(line).take(CANDIDATES_IN_A_LINE).find_map(|port| self.block_at(port)),
            _ => self.paths_in(line).take(CANDIDATES_IN_A_LINE).find_map(|path| self.block_of(kind, path)),
        });
        blocks.collect()
    }

    /// A path that is missing outside the fence too was not blocked.
    pub fn block_of(&self, kind: BlockedKind, named: &str) -> Option<Block> {
        let path = self.resolve(named)?;
        let is_blocked = match (kind, self.view.access(&path)) {
            (_, Access::Write) | (BlockedKind::Read, Access::Read) => false,
            (BlockedKind::Read, _) => path.exists(),
            _ => path.parent().is_some_and(Path::exists) || self.view.access(&path) != Access::Scratch,
        };
        is_blocked.then(|| (kind, path.to_string_lossy().into()))
    }

    /// If nothing listens outside either, the agent's own server had probably not started yet.
    fn block_at(&self, port: u16) -> Option<Block> {
        (!self.ports.contains(&port) && is_listening(port)).then(|| (BlockedKind::Port, port.to_string()))
    }

    /// The paths in a line, the quoted ones first. A line often begins with the program that complains.
    fn paths_in<'l>(&self, line: &'l str) -> impl Iterator<Item = &'l str> {
        let is_program = |first: &str| self.resolve(first).is_some_and(|it| self.view.access(&it) == Access::Read);
        let line =
            line.split_once(": ").filter(|(first, _)| is_path(first) && is_program(first)).map_or(line, |it| it.1);
        let quoted = line.split(['\'', '"', '‘', '’', '`']).skip(1).step_by(2);
        let words = line.split(|c: char| c.is_whitespace() || "'\"‘’`:,;()[]<>".contains(c));
        quoted.chain(words.map(|word| word.trim_end_matches('.'))).filter(|word| is_path(word))
    }

    fn resolve(&self, named: &str) -> Option<PathBuf> {
        real_path(&self.cwd.join(expand_home(named)))
    }
}

fn symptom_in(line: &str) -> Option<BlockedKind> {
    let has = |signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
    match () {
        () if has(&CONNECTING) && has(&LOOPBACK) => Some(BlockedKind::Port),
        () if has(&WRITING) => Some(BlockedKind::Write),
        () => has(&MISSING).then_some(BlockedKind::Read),
    }
}

fn is_path(word: &str) -> bool {
    ["/", "~/", "../"].iter().any(|start| word.starts_with(start)) && word.len() > 1 && !word.starts_with("//")
}

fn ports_in(line: &str) -> impl Iterator<Item = u16> {
    let afters = BEFORE_A_PORT.iter().flat_map(|mark| line.split(mark).skip(1));
    afters.filter_map(|after| after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::net::TcpListener;

    use super::*;
    use crate::platform::fence::Mount;

    #[test]
    fn the_words_of_common_tools_are_understood_and_only_what_the_fence_keeps_counts() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        ["work", "tools", "my data"].iter().for_each(|name| fs::create_dir(root.join(name)).unwrap());
        ["tools/sh", "my data/a", "hidden"].iter().for_each(|name| fs::write(root.join(name), "").unwrap());
        let shown = [("tools", Access::Read), ("work", Access::Write)];
        let mounts = shown.map(|(name, access)| Mount { path: root.join(name), access, source: None }).into();
        let [closed, open] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [closed, open] = [&closed, &open].map(|listener| listener.local_addr().unwrap().port());
        let reach = Reach { view: View { mounts, ..View::default() }, ports: &[open], cwd: &root.join("work") };
        let fill = |text: &str| {
            let text = text.replace("ROOT", root.to_str().unwrap());
            text.replace("CLOSED", &closed.to_string()).replace("OPEN", &open.to_string())
        };
        for (line, expected) in [
            ("cat: ROOT/hidden: No such file or directory", "read ROOT/hidden"),
            ("ROOT/tools/sh: 1: ../hidden: not found", "read ROOT/hidden"),
            ("FileNotFoundError: [Errno 2] No such file or directory: 'ROOT/my data/a'", "read ROOT/my data/a"),
            ("Error: EROFS: read-only file system, open 'ROOT/tools/new'", "write ROOT/tools/new"),
            ("ROOT/tools/sh: 1: cannot create ROOT/tools/a: Read-only file system", "write ROOT/tools/a"),
            ("Error: connect ECONNREFUSED 127.0.0.1:CLOSED", "port CLOSED"),
            ("server at \"localhost\" (::1), port CLOSED failed: Connection refused", "port CLOSED"),
            ("Error: connect ECONNREFUSED 127.0.0.1:OPEN", ""),
            ("Failed to connect to db.example port CLOSED", ""),
            ("cat: ROOT/nowhere: No such file or directory", ""),
            ("cat: ROOT/tools/sh: Permission denied", ""),
            ("ROOT/tools/sh: 1: cannot create a/b: Directory nonexistent", ""),
            ("touch: cannot touch 'ROOT/work/a/b': No such file or directory", ""),
            ("Reading ROOT/hidden", ""),
        ] {
            let found = reach.blocks_in(&fill(line)).into_iter();
            let found = String::from_iter(found.map(|(kind, it)| format!("{} {it}", crate::base::text::word(kind))));
            assert_eq!(found, fill(expected), "{line}");
        }
    }
}
