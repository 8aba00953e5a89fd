//! Finding and listing the conversations that Claude Code has saved.

use std::cmp::Reverse;
use std::fs;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::child::frame;
use super::history::prompt_in;
use super::transcript;
use crate::base::limits::MIB;
use crate::base::paths::{expand_home, folder_from};
use crate::base::text::headline;

const MAX_LISTED: usize = 200;
/// A conversation's first prompt is looked for in this much of the start of its file, and its title in the end.
const HEAD_BYTES: u64 = 8 * MIB as u64;
const TAIL_BYTES: u64 = 64 << 10;

pub fn transcript_of(session: &str) -> Option<PathBuf> {
    let name = uuid::Uuid::try_parse(session).map(|_| format!("{session}.jsonl")).ok()?;
    projects().map(|project| project.join(&name)).find(|file| file.is_file())
}

/// The latest conversations of every folder, as ACP's `SessionInfo`, newest first.
pub fn list() -> Vec<Value> {
    let files = projects().flat_map(|project| entries(&project));
    let files = files.filter(|file| file.extension().is_some_and(|it| it == "jsonl"));
    let mut files: Vec<_> = files.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file))).collect();
    files.sort_by_key(|(changed, _)| Reverse(*changed));
    let described = files.iter().filter_map(|(changed, file)| describe(file, (*changed).try_into().ok()?));
    described.take(MAX_LISTED).collect()
}

fn projects() -> impl Iterator<Item = PathBuf> {
    entries(&folder_from("CLAUDE_CONFIG_DIR", expand_home("~/.claude")).join("projects"))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Gives `None` for a file with no prompt, and for a subagent's.
fn describe(path: &Path, changed: jiff::Timestamp) -> Option<Value> {
    let id = path.file_stem()?.to_str().filter(|id| uuid::Uuid::try_parse(id).is_ok())?;
    let mut file = transcript::open(path).ok()?;
    let (cwd, prompt) = records((&file).take(HEAD_BYTES)).find_map(|record| {
        let prompt = prompt_in(&record).iter().find_map(|block| headline(block["text"].as_str()?))?;
        Some((record["cwd"].as_str()?.to_owned(), prompt))
    })?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
    let tail: Vec<_> = records(file.take(TAIL_BYTES)).collect();
    let title = ["customTitle", "aiTitle"].iter().find_map(|name| tail.iter().rev().find_map(|it| it[name].as_str()));
    Some(json!({"sessionId": id, "cwd": cwd, "title": title.unwrap_or(&prompt), "updatedAt": changed}))
}

fn records(source: impl Read) -> impl Iterator<Item = Value> {
    BufReader::new(source).split(b'\n').map_while(Result::ok).filter_map(|line| frame(&line))
}
