CREATE TABLE store (
    id TEXT NOT NULL,
    -- No new event gets a seq at or below this.
    seq_floor INTEGER NOT NULL,
    closed_cleanly INTEGER NOT NULL,
    -- The policy, the agents and the MCP servers that devices have been told of.
    announced_settings TEXT
) STRICT;
INSERT INTO store VALUES (lower(hex(randomblob(16))), 0, 1, NULL);

CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    session TEXT,
    -- Also set for a call through the gateway, which may come as thick and fast.
    is_update INTEGER NOT NULL,
    -- The event's JSON, exactly as it is served.
    body TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_session ON events (session, seq);
CREATE INDEX events_less_updates ON events (seq) WHERE NOT is_update;

-- From here to `devices`, the tables are projections of the events.

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    cwd TEXT NOT NULL,
    title TEXT,
    status TEXT NOT NULL DEFAULT 'starting',
    created_at TEXT NOT NULL,
    active_at TEXT NOT NULL,
    active_seq INTEGER NOT NULL,
    -- Where the latest turn started.
    turn_seq INTEGER,
    agent_session TEXT,
    -- Until an agent has opened the session of its own that this one continues.
    adopting INTEGER NOT NULL,
    chosen TEXT NOT NULL DEFAULT '{}',
    options_seq INTEGER,
    commands_seq INTEGER,
    usage TEXT,
    is_renamed INTEGER NOT NULL DEFAULT 0,
    is_archived INTEGER NOT NULL DEFAULT 0,
    -- 1 from a handover until the new agent is told the conversation, and 2 until that turn has ended.
    needs_briefing INTEGER NOT NULL DEFAULT 0,
    worktree TEXT,
    -- The top of the git repository that its checkpoints are of.
    repository TEXT,
    started_by TEXT,
    -- The one caller of a narrow scope that may use it, and that caller's own name for it.
    holder TEXT,
    conversation TEXT,
    -- Of its latest run.
    abilities TEXT
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX sessions_by_holder ON sessions (holder, conversation) WHERE holder IS NOT NULL;
CREATE INDEX sessions_by_activity ON sessions (active_seq);
CREATE INDEX sessions_by_agent_session ON sessions (agent_session);
CREATE INDEX sessions_awake ON sessions (status) WHERE status NOT IN ('asleep', 'failed');

CREATE TABLE prompts (
    session TEXT NOT NULL,
    id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'held', 'running', 'ended')),
    -- Its seq, until the queue is reordered.
    place INTEGER NOT NULL,
    edited_text TEXT,
    PRIMARY KEY (session, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX prompts_open ON prompts (session, seq) WHERE state != 'ended';

CREATE TABLE approvals (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    session TEXT,
    at TEXT NOT NULL,
    options TEXT NOT NULL,
    verdict TEXT,
    question TEXT,
    -- Null once it is resolved.
    tool_call TEXT,
    revision INTEGER NOT NULL
) STRICT;
CREATE INDEX approvals_pending ON approvals (seq) WHERE tool_call IS NOT NULL;

CREATE TABLE transcript (
    -- That of the entry's first event.
    seq INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    -- How a later event finds the tool call or plan that it changes.
    key TEXT,
    headline TEXT,
    -- Null until a later event is merged in: the entry is then the event itself.
    body TEXT
) STRICT;
CREATE INDEX transcript_by_session ON transcript (session, seq);
CREATE INDEX transcript_by_key ON transcript (session, key, seq) WHERE key IS NOT NULL;

CREATE TABLE turns (
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    at TEXT NOT NULL,
    before TEXT,
    after TEXT,
    -- JSON, from when it has ended.
    changes TEXT,
    -- An undo that the agent has yet to hear of.
    is_untold INTEGER NOT NULL DEFAULT 0,
    -- Of a turn that the daemon did not see to its end: when it last heard from the agent.
    cut_at TEXT,
    PRIMARY KEY (session, seq)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    session TEXT,
    agent TEXT,
    call TEXT,
    -- Null for a call that ran unasked.
    approval TEXT,
    at TEXT NOT NULL,
    kind TEXT NOT NULL,
    summary TEXT NOT NULL,
    outcome TEXT NOT NULL,
    verdict TEXT,
    answered_by TEXT,
    answered_at TEXT,
    reason TEXT
) STRICT;
CREATE UNIQUE INDEX audit_by_approval ON audit (approval) WHERE approval IS NOT NULL;
CREATE INDEX audit_by_session ON audit (session, seq) WHERE session IS NOT NULL;
CREATE INDEX audit_risky ON audit (seq) WHERE verdict ->> '$.gate.risky';

CREATE TABLE rules (
    session TEXT NOT NULL,
    rule TEXT NOT NULL,
    PRIMARY KEY (session, rule)
) STRICT, WITHOUT ROWID;

CREATE TABLE announcements (seq INTEGER PRIMARY KEY) STRICT;

CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    token_hash BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    created_at TEXT NOT NULL,
    last_seen_at TEXT NOT NULL,
    -- The origin of the other computer's app that it paired from.
    app TEXT,
    -- What a token of a narrow scope is kept to.
    agent TEXT,
    cwd TEXT,
    server TEXT
) STRICT;

-- Each version of an MCP server's tool that the user has accepted, and at most one that they have not.
CREATE TABLE tools (
    server TEXT NOT NULL,
    name TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    definition TEXT NOT NULL,
    is_accepted INTEGER NOT NULL,
    UNIQUE (server, name, fingerprint)
) STRICT;

-- The dev pages that may frame the widget's panel.
CREATE TABLE sites (
    id TEXT PRIMARY KEY,
    origin TEXT NOT NULL,
    agent TEXT NOT NULL,
    cwd TEXT NOT NULL,
    UNIQUE (origin, agent, cwd)
) STRICT;

-- Every origin that a device has paired from, also after it is revoked.
CREATE TABLE apps (origin TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE subscriptions (
    device TEXT PRIMARY KEY,
    endpoint TEXT NOT NULL UNIQUE,
    body TEXT NOT NULL
) STRICT;

-- Agents, MCP servers and tunnels that may still be running. A killed daemon leaves these for the next one to end.
CREATE TABLE processes (
    run TEXT PRIMARY KEY,
    pid INTEGER,
    started INTEGER
) STRICT;
