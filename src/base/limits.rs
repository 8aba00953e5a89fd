//! The fixed limits. `docs/settings.md` states each of them.

pub const MIB: usize = 1 << 20;

/// One line of an agent's stdout.
pub const LINE_BYTES: usize = 64 * MIB;
pub const PROMPT_BYTES: usize = MIB;
/// Prompts that wait in one session.
pub const QUEUE: usize = 100;
/// Approvals that wait in one session.
pub const PENDING_APPROVALS: usize = 100;
/// A prompt's id, a device's name, a title or a search.
pub const NAME_CHARS: usize = 255;
/// Events or sessions in one page.
pub const PAGE: usize = 1000;
/// A page ends with the item that takes it past this size.
pub const PAGE_BYTES: usize = MIB;
/// `daemon.log`, and the older one beside it.
pub const LOG_BYTES: u64 = MIB as u64;
pub const LOG_MESSAGE_CHARS: usize = 4000;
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
/// What a dev page sends with a prompt.
pub const CONTEXT_BYTES: usize = 64 << 10;
/// Agents that call agents, one below the other.
pub const DELEGATION_DEPTH: u32 = 3;
/// Sessions that one caller of the bridge has at work.
pub const DELEGATED_AT_ONCE: usize = 8;
/// The settings of an MCP server that is added.
pub const SERVER_BYTES: usize = 64 << 10;
/// This and the next: one file of another program that MCP servers are imported from.
pub const IMPORTED_FILE_BYTES: usize = 64 * MIB;
pub const IMPORTED_SERVERS: usize = 500;
/// One request to the gateway.
pub const GATEWAY_REQUEST_BYTES: usize = 16 * MIB;
/// The arguments of a call that a person is asked about.
pub const ASKED_BYTES: usize = MIB;
/// Of one token: its sessions of the old revisions, and its calls that wait for an answer to a server's question.
pub const GATEWAY_STATES: usize = 1000;
