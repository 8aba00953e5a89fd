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
