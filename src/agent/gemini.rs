//! Gemini CLI can load a conversation, but has no `session/list`. So its conversations are listed from its files.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1::SessionInfo;
use serde_json::{Value, json};

use crate::base::limits::MIB;
use crate::base::text::{headline, read_at_most};
use crate::model::history::is_agents_own;
use crate::process::Launch;

/// A conversation's first prompt is looked for in this much of the start of its file.
const HEAD_BYTES: u64 = 4 * MIB as u64;

/// The latest conversations of every folder, newest first.
pub fn saved_sessions(launch: &Launch, most: usize) -> Vec<SessionInfo> {
    let projects = entries(&launch.expand("${GEMINI_CLI_HOME:-~}/.gemini/tmp"));
    let files = projects.flat_map(|project| entries(&project.join("chats"))).filter(|file| file.is_file());
    let mut files: Vec<_> = files.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file))).collect();
    files.sort_by_key(|(changed, _)| Reverse(*changed));
    let described = files.iter().filter_map(|(changed, file)| describe(file, (*changed).try_into().ok()?, launch));
    described.take(most).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Gives `None` for a file with no prompt, and for a subagent's.
fn describe(path: &Path, changed: jiff::Timestamp, launch: &Launch) -> Option<SessionInfo> {
    let cwd = read_at_most(File::open(path.parent()?.with_file_name(".project_root")).ok()?, 4096).ok()??;
    let lines = BufReader::new(File::open(path).ok()?.take(HEAD_BYTES)).split(b'\n').map_while(Result::ok);
    let mut records = lines.filter_map(|line| serde_json::from_slice::<Value>(&line).ok());
    let head = records.next().filter(|head| head["kind"] != "subagent")?;
    let title = records.filter(|record| record["type"] == "user").find_map(|record| {
        let text = record["content"][0]["text"].as_str().filter(|text| !is_agents_own(text))?;
        headline(&launch.mask.text(text))
    })?;
    let info = json!({"sessionId": head["sessionId"], "cwd": cwd.trim_end(), "title": title, "updatedAt": changed});
    serde_json::from_value(info).ok()
}
