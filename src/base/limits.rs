//! The fixed limits. `docs/settings.md` states each of them.

use std::time::Duration;

pub const MIB: usize = 1 << 20;

/// One line of an agent's stdout.
pub const LINE_BYTES: usize = 64 * MIB;
/// The output that an agent's host keeps while no daemon runs. With more than this, the agent is made to wait.
pub const HOST_BACKLOG_BYTES: usize = 8 * MIB;
/// The same for an agent in its own terminal, which can't be made to wait. Later output is left out.
pub const TERMINAL_BACKLOG_BYTES: usize = 256 * MIB;
pub const PROMPT_BYTES: usize = MIB;
/// Queued prompts in one session.
pub const QUEUE: usize = 100;
/// How far ahead a prompt's `notBefore` may be.
pub const DELAY_DAYS: i64 = 366;
/// Unanswered approvals in one session.
pub const PENDING_APPROVALS: usize = 100;
/// Connections out of one fence at once, through its proxy or through one of its ports. Further ones wait.
pub const FENCE_CONNECTIONS: usize = 512;
/// A prompt's id, a device's name, a title or a search.
pub const NAME_CHARS: usize = 255;
/// The name of a worktree's branch, which is also the name of a file.
pub const BRANCH_BYTES: usize = 200;
/// Events or sessions in one page.
pub const PAGE: usize = 1000;
/// A page ends with the item that takes it past this size.
pub const PAGE_BYTES: usize = MIB;
/// The size of `daemon.log`, and of its rotated copy.
pub const LOG_BYTES: u64 = MIB as u64;
pub const LOG_MESSAGE_CHARS: usize = 4000;
/// A larger file is left out of checkpoints.
pub const CHECKPOINT_FILE_BYTES: u64 = 50 * MIB as u64;
/// New content that one checkpoint may store.
pub const CHECKPOINT_BYTES: u64 = 2048 * MIB as u64;
pub const CHECKPOINT_FILES: usize = 250_000;
pub const CHECKPOINT_SECONDS: u64 = 60;
/// Files in one list of changes.
pub const CHANGED_FILES: usize = 5000;
/// One file's diff.
pub const PATCH_BYTES: usize = MIB;
/// One page of a text in the file viewer.
pub const VIEWED_TEXT_BYTES: usize = 256 << 10;
pub const VIEWED_PICTURE_BYTES: u64 = 10 * MIB as u64;
/// Entries of one folder in the file viewer.
pub const FOLDER_ENTRIES: usize = 5000;
pub const COMMIT_MESSAGE_BYTES: usize = 64 << 10;
pub const ATTACHMENT_BYTES: usize = 20 * MIB;
pub const PROMPT_ATTACHMENTS: usize = 10;
pub const SESSION_ATTACHMENTS: usize = 500;
/// How much of the transcript is sent to the new agent when a session is handed over.
pub const BRIEFING_BYTES: usize = 48 << 10;
/// The page context that the widget sends with a prompt.
pub const CONTEXT_BYTES: usize = 64 << 10;
/// The longest chain of agents that start other agents through the bridge.
pub const DELEGATION_DEPTH: u32 = 3;
/// How many agents one comparison has.
pub const COMPARED: std::ops::RangeInclusive<usize> = 2..=4;
/// Sessions that one client of the bridge may have running at once.
pub const DELEGATED_AT_ONCE: usize = 8;
/// A project's `setup`, its `check`, and all of its `copy` patterns together.
pub const PROJECT_TEXT_BYTES: usize = 16 << 10;
pub const COPY_PATTERNS: usize = 100;
/// The settings of one MCP server, when it is added.
pub const SERVER_BYTES: usize = 64 << 10;
/// Another program's settings file that MCP servers are imported from.
pub const IMPORTED_FILE_BYTES: usize = 64 * MIB;
pub const IMPORTED_SERVERS: usize = 500;
pub const GATEWAY_REQUEST_BYTES: usize = 16 * MIB;
/// The arguments of a tool call that needs the user's approval.
pub const ASKED_BYTES: usize = MIB;
/// Per token, and counted separately: stateful MCP sessions, and calls that wait for the answer to a server's question.
pub const GATEWAY_STATES: usize = 1000;
/// What is kept of an MCP client's handshake and subscriptions, to set them up again after a restart.
pub const MCP_SETUP_BYTES: usize = 64 * 1024;
/// How much of the end of a job's output is kept.
pub const JOB_OUTPUT_BYTES: usize = 256 << 10;
/// Ended jobs in one session whose output is kept, besides its latest check and setup.
pub const JOBS_WITH_OUTPUT: usize = 20;
/// Jobs that one session may have running at once.
pub const JOBS_AT_ONCE: usize = 8;
/// The entries in each of a project's `read`, `write` and `ports`.
pub const OPENINGS: usize = 50;
pub const OPENED_PATH_BYTES: usize = 1024;
/// How many of the latest things that a session's fence has blocked are listed.
pub const BLOCKED: usize = 100;
/// How many blocked things are logged from the start of one turn to the start of the next.
pub const BLOCKED_IN_A_TURN: usize = 20;
pub const BLOCKED_SUBJECT_BYTES: usize = 1024;
/// How long someone counts as being at a terminal after a key. Nothing tells us when they stand up and leave.
pub const AT_DESK: Duration = Duration::from_mins(1);
