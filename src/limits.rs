//! The fixed limits. `docs/settings.md` states each of them.

pub const MIB: usize = 1 << 20;

/// One line of an agent's stdout.
pub const LINE_BYTES: usize = 64 * MIB;
pub const PROMPT_BYTES: usize = MIB;
/// Prompts that wait in one session.
pub const QUEUE: usize = 100;
/// Approvals that wait in one session.
pub const PENDING_APPROVALS: usize = 100;
/// A prompt's id, or a device's name.
pub const NAME_CHARS: usize = 255;
/// Events or sessions in one page.
pub const PAGE: usize = 1000;
/// A page ends with the item that takes it past this size.
pub const PAGE_BYTES: usize = MIB;
/// A larger file is left out of checkpoints.
pub const CHECKPOINT_FILE_BYTES: u64 = 50 * MIB as u64;
/// This and the next: what one checkpoint adds.
pub const CHECKPOINT_BYTES: u64 = 2048 * MIB as u64;
pub const CHECKPOINT_FILES: usize = 250_000;
pub const CHECKPOINT_SECONDS: u64 = 60;
/// In one list of changes.
pub const CHANGED_FILES: usize = 5000;
/// One file's diff.
pub const PATCH_BYTES: usize = MIB;
pub const ATTACHMENT_BYTES: usize = 20 * MIB;
pub const PROMPT_ATTACHMENTS: usize = 10;
pub const SESSION_ATTACHMENTS: usize = 500;
/// Of the transcript that goes to the agent that a session is handed over to.
pub const BRIEFING_BYTES: usize = 48 << 10;
