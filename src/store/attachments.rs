//! Files attached to prompts. They are stored outside the database, and events refer to them by id.

use std::fs;
use std::path::PathBuf;

use agent_client_protocol_schema::v1::PromptCapabilities;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::base::limits::{MIB, SESSION_ATTACHMENTS};
use crate::base::phrase::{Phrase, phrase};
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::Attachment;
use crate::platform;

/// The image types that models accept, with the offset and value of their magic bytes. A file's name can be wrong, and
/// a model rejects the whole prompt if an image's type is wrong.
const IMAGES: [(&str, usize, &[u8]); 4] = [
    ("image/png", 0, b"\x89PNG"),
    ("image/jpeg", 0, b"\xff\xd8\xff"),
    ("image/gif", 0, b"GIF8"),
    ("image/webp", 8, b"WEBP"),
];
/// A longer text is linked instead, because it would fill the context and the agent can read it in parts.
const EMBEDDED_TEXT_BYTES: u64 = 256 << 10;
/// The limit on images and audio in one prompt, so that its JSON-RPC line stays small enough for an agent to read.
const EMBEDDED_BYTES: u64 = 32 * MIB as u64;
const IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The folder that holds one session's attachments.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Attachments(pub PathBuf);

impl Attachments {
    pub fn save(&self, name: &str, bytes: &[u8]) -> Result<Attachment, Refusal> {
        if matches!(name, "" | "." | "..") || name.len() > 255 || name.contains(|c: char| c == '/' || c.is_control()) {
            let message = phrase!(
                bad_attachment_name,
                "An attachment's `name` is a file's name of up to 255 bytes, with no folder."
            );
            return Err(Code::Invalid.because(message));
        }
        if self.0.read_dir().map_or(0, Iterator::count) >= SESSION_ATTACHMENTS {
            let message = phrase!(
                session_attachments_full,
                "This session has {session_attachments} attachments. Start another.",
                session_attachments = SESSION_ATTACHMENTS
            );
            return Err(Code::TooLarge.because(message));
        }
        let id = random::id();
        let path = self.0.join(&id).join(name);
        // The file is synced, because the prompt that refers to it will survive a power cut too.
        let saved = platform::create_private_folder(&self.0.join(&id))
            .and_then(|()| fs::write(&path, bytes))
            .and_then(|()| fs::File::open(&path)?.sync_all());
        saved.map_err(|error| {
            Code::Unavailable.because(phrase!(attachment_not_kept, "Can't keep {name}: {error}.", name, error))
        })?;
        Ok(self.find(&id)?.0)
    }

    pub fn find(&self, id: &str) -> Result<(Attachment, PathBuf), Refusal> {
        let found = || {
            let folder = Some(self.0.join(id))
                .filter(|_| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric()))?;
            let file = folder.read_dir().ok()?.flatten().next()?;
            let (name, size) = (file.file_name().into_string().ok()?, file.metadata().ok()?.len());
            let mime_type = mime_guess::from_path(&name).first_or_octet_stream().to_string();
            Some((Attachment { id: id.into(), name, mime_type, size }, file.path()))
        };
        found().ok_or_else(|| {
            Code::NotFound.because(phrase!(
                no_such_attachment,
                "This session has no attachment {id:?}. Upload it again.",
                id
            ))
        })
    }

    /// Converts attachments to ACP content blocks, embedded if the agent accepts that and otherwise as links.
    pub fn blocks(&self, attached: &[Attachment], accepts: &PromptCapabilities) -> Result<Vec<Value>, Phrase> {
        let mut room = EMBEDDED_BYTES;
        let mut block = |Attachment { id, name, mime_type, size }: &Attachment| {
            let path = self.0.join(id).join(name);
            let read = || {
                fs::read(&path).map_err(|error| {
                    phrase!(attachment_unreadable, "The attachment {name} can't be read: {error}.", name, error)
                })
            };
            let uri = format!("file://{}", percent_encode(path.as_os_str().as_encoded_bytes(), IN_URI));
            let is_audio = accepts.audio && mime_type.starts_with("audio/");
            if *size <= room && (is_audio || accepts.image && mime_type.starts_with("image/")) {
                let bytes = read()?;
                let image = || image_type(&bytes).map(|real| ("image", real));
                let media = if is_audio { Some(("audio", mime_type.as_str())) } else { image() };
                if let Some((kind, mime_type)) = media {
                    room -= size;
                    return Ok(json!({"type": kind, "mimeType": mime_type, "data": BASE64_STANDARD.encode(bytes)}));
                }
            }
            let bytes = (accepts.embedded_context && *size <= EMBEDDED_TEXT_BYTES).then(read).transpose()?;
            Ok(match bytes.and_then(|bytes| String::from_utf8(bytes).ok()).filter(|text| !text.contains('\0')) {
                Some(text) => {
                    json!({"type": "resource", "resource": {"uri": uri, "text": text.trim_start_matches('\u{feff}')}})
                }
                None => json!({"type": "resource_link", "uri": uri, "name": name, "mimeType": mime_type, "size": size}),
            })
        };
        let blocks: Vec<_> = attached.iter().map(|it| block_in_place(|| block(it))).collect::<Result<_, Phrase>>()?;
        // Gemini CLI drops the images of a prompt that also has a resource block, so resources then go as text.
        let has_media = blocks.iter().any(|block| block["data"].is_string());
        let as_text = |(block, Attachment { id, name, .. }): (Value, &Attachment)| {
            let embedded = block["resource"]["text"].as_str().unwrap_or_default();
            let text = format!("\nAttached: {}\n{embedded}", self.0.join(id).join(name).display());
            if has_media && block["data"].is_null() { json!({"type": "text", "text": text}) } else { block }
        };
        Ok(blocks.into_iter().zip(attached).map(as_text).collect())
    }

    pub fn delete_all(&self) -> std::io::Result<()> {
        if self.0.exists() { block_in_place(|| fs::remove_dir_all(&self.0)) } else { Ok(()) }
    }
}

pub fn image_type(bytes: &[u8]) -> Option<&'static str> {
    let found = IMAGES.iter().find(|(_, at, magic)| bytes.get(*at..).is_some_and(|rest| rest.starts_with(magic)));
    found.map(|(mime_type, ..)| *mime_type)
}
