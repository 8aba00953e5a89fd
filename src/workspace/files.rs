//! Reading a file or a folder for the viewer. The caller decides whether it may be shown.

use std::fs::{self, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::limits::{FOLDER_ENTRIES, VIEWED_PICTURE_BYTES, VIEWED_TEXT_BYTES};
use crate::platform;
use crate::store::attachments::image_type;

/// As in git, a file is binary if this much of its start holds a NUL.
const SNIFFED_BYTES: u64 = 8000;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FileContent {
    Folder {
        /// Folders come first, and each group is sorted by name.
        entries: Vec<FolderEntry>,
        /// Whether the folder has more entries than are listed.
        truncated: bool,
    },
    /// One page of a text file, which may be HTML or SVG. Bytes that are not UTF-8 become U+FFFD.
    Text {
        size: u64,
        text: String,
        /// The byte at which the next page starts, if there is one.
        #[schema(required)]
        next: Option<u64>,
    },
    /// A PNG, JPEG, GIF or WebP picture, none of which can run a script.
    Picture {
        size: u64,
        /// The picture as a `data:` URL, unless it is too large.
        #[schema(required)]
        url: Option<String>,
    },
    Binary {
        size: u64,
    },
    /// A pipe, a socket, a device, or a file that the kernel makes up. It is never opened.
    Special,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FolderEntry {
    pub name: String,
    /// Whether it is a folder, or a link to one.
    pub folder: bool,
    /// Set only for a regular file, or a link to one.
    #[schema(required)]
    pub size: Option<u64>,
}

/// Reads `path`, which must hold no link. A text is read from the byte `from`.
pub fn read(path: &Path, from: u64) -> io::Result<FileContent> {
    let found = path.symlink_metadata()?;
    if found.is_dir() {
        return list(path);
    }
    // Merely opening a device or a pipe can act on it.
    let opened = if found.is_file() { platform::open_stored_file(path)? } else { None };
    let Some(mut file) = opened else { return Ok(FileContent::Special) };
    let (size, mut bytes) = (file.metadata()?.len(), Vec::new());
    file.by_ref().take(SNIFFED_BYTES).read_to_end(&mut bytes)?;
    let is_binary = bytes.contains(&0);
    match image_type(&bytes).filter(|_| is_binary) {
        Some(_) if size > VIEWED_PICTURE_BYTES => Ok(FileContent::Picture { size, url: None }),
        Some(mime_type) => {
            file.take(VIEWED_PICTURE_BYTES).read_to_end(&mut bytes)?;
            let url = format!("data:{mime_type};base64,{}", BASE64_STANDARD.encode(bytes));
            Ok(FileContent::Picture { size, url: Some(url) })
        }
        None if is_binary => Ok(FileContent::Binary { size }),
        None => {
            bytes.clear();
            let from = file.seek(SeekFrom::Start(from.min(size)))?;
            file.take(VIEWED_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            let end = page_end(&bytes);
            let next = (end < bytes.len()).then_some(from + end as u64);
            Ok(FileContent::Text { size, text: String::from_utf8_lossy(&bytes[..end]).into(), next })
        }
    }
}

/// A page ends after its last whole line. If one line fills it, it ends between two characters.
fn page_end(bytes: &[u8]) -> usize {
    if bytes.len() <= VIEWED_TEXT_BYTES {
        return bytes.len();
    }
    let line_end = bytes[..VIEWED_TEXT_BYTES].iter().rposition(|byte| *byte == b'\n').map(|at| at + 1);
    let starts_character = |at: &usize| bytes[*at] & 0b1100_0000 != 0b1000_0000;
    line_end
        .or_else(|| (VIEWED_TEXT_BYTES - 3..=VIEWED_TEXT_BYTES).rfind(starts_character))
        .unwrap_or(VIEWED_TEXT_BYTES)
}

fn list(folder: &Path) -> io::Result<FileContent> {
    let entry = |entry: fs::DirEntry| {
        let target = entry.path().metadata().ok();
        FolderEntry {
            name: entry.file_name().to_string_lossy().into(),
            folder: target.as_ref().is_some_and(Metadata::is_dir),
            size: target.filter(Metadata::is_file).map(|file| file.len()),
        }
    };
    let mut all = fs::read_dir(folder)?.flatten();
    let mut entries: Vec<_> = all.by_ref().take(FOLDER_ENTRIES).map(entry).collect();
    entries.sort_by_cached_key(|entry| (!entry.folder, entry.name.to_lowercase()));
    Ok(FileContent::Folder { entries, truncated: all.next().is_some() })
}
