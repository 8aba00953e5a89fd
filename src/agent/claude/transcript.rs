//! Claude Code's transcript file. Its records form a tree, because a rewind leaves the abandoned ones in place.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::child::frame;
use crate::base::limits::{LINE_BYTES, MIB};

/// Only this much of the end of a file is read.
const FILE_BYTES: u64 = 512 * MIB as u64;

/// A record's place in the tree and in the file. The rest of it is parsed only if it is wanted.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    uuid: String,
    parent_uuid: Option<String>,
    /// A compaction starts a new tree, and names the end of the old one here.
    logical_parent_uuid: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
    message: Option<Message>,
    tool_use_result: Option<IgnoredAny>,
    #[serde(skip)]
    span: (u64, usize),
}

#[derive(Deserialize)]
struct Message {
    id: Option<String>,
}

impl Node {
    fn message_id(&self) -> Option<&str> {
        self.message.as_ref()?.id.as_deref()
    }
}

/// The records of the branch that the conversation goes on from, newest first.
pub fn live_branch(path: &Path) -> io::Result<impl Iterator<Item = Value> + use<>> {
    let mut file = open(path)?;
    let nodes = nodes_in(&file)?;
    let spans = Vec::from_iter(on_live_branch(&nodes).map(|node| node.span));
    Ok(spans.into_iter().rev().filter_map(move |(start, length)| {
        let mut line = vec![0; length];
        file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut line)).ok()?;
        frame(&line)
    }))
}

/// Opening a pipe would wait for ever, so only a regular file is opened.
pub fn open(path: &Path) -> io::Result<File> {
    if path.is_file() { File::open(path) } else { Err(io::ErrorKind::NotFound.into()) }
}

fn nodes_in(mut file: &File) -> io::Result<Vec<Node>> {
    let mut start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(FILE_BYTES)))?;
    let (mut reader, mut line) = (BufReader::new(file.take(FILE_BYTES)), Vec::new());
    let (mut nodes, mut seen) = (Vec::new(), HashSet::new());
    // The pieces of a line that is too long are not JSON, and neither is a line that is still being written.
    while reader.by_ref().take(LINE_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        if let Ok(node) = serde_json::from_slice::<Node>(&line)
            && !node.is_sidechain
            && seen.insert(node.uuid.clone())
        {
            nodes.push(Node { span: (start, line.len()), ..node });
        }
        start += line.len() as u64;
        line.clear();
    }
    Ok(nodes)
}

fn on_live_branch(nodes: &[Node]) -> impl Iterator<Item = &Node> {
    let places: HashMap<_, _> = nodes.iter().enumerate().map(|(place, node)| (&node.uuid, place)).collect();
    let (mut live, mut next) = (HashSet::new(), nodes.len().checked_sub(1));
    while let Some(place) = next.filter(|place| live.insert(&nodes[*place].uuid)) {
        let parent = nodes[place].parent_uuid.as_ref().or(nodes[place].logical_parent_uuid.as_ref());
        // If a record is lost, the one before it in the file is the best guess.
        next = parent.and_then(|parent| places.get(parent).copied().or(place.checked_sub(1)));
    }
    // Calls that ran in parallel branch off: each is a record of the same message, and its result is its child.
    let messages: HashSet<_> = nodes.iter().filter(|it| live.contains(&it.uuid)).filter_map(Node::message_id).collect();
    nodes.iter().filter(move |node| {
        let is_live_result = node.tool_use_result.is_some() && node.parent_uuid.iter().any(|it| live.contains(it));
        if is_live_result || node.message_id().is_some_and(|id| messages.contains(id)) {
            live.insert(&node.uuid);
        }
        live.contains(&node.uuid)
    })
}
