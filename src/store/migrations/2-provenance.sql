-- A JSON array: the id of the device that paired or made this one, then the id of that device's maker, and so on.
-- It is empty for what the terminal made, and for what was made before format 2.
ALTER TABLE devices ADD COLUMN makers TEXT NOT NULL DEFAULT '[]';

-- The top of the repository that the turn ran in, once its session has moved. The paths in its tool calls start there.
ALTER TABLE turns ADD COLUMN repository TEXT;

-- Set exactly while the prompt is delayed.
ALTER TABLE prompts ADD COLUMN not_before TEXT;
CREATE INDEX prompts_delayed ON prompts (not_before) WHERE not_before IS NOT NULL;

-- What began the turn, if no prompt did. `before` is then older than the turn, and `first` was taken just after it began.
ALTER TABLE turns ADD COLUMN origin TEXT;
ALTER TABLE turns ADD COLUMN first TEXT;

-- Each session that is awake, with what the next daemon needs in order to go on with it. See `store/runs.rs`.
CREATE TABLE runs (
    session TEXT PRIMARY KEY,
    run TEXT,
    handled INTEGER NOT NULL,
    host INTEGER,
    tokens TEXT,
    state TEXT NOT NULL
) STRICT, WITHOUT ROWID;
-- JSON: the session and the turn that a fork began from.
ALTER TABLE sessions ADD COLUMN forked_from TEXT;
-- JSON: after a fork or a rewind, where the agent may copy the conversation from, and whether it has.
ALTER TABLE sessions ADD COLUMN going_back TEXT;
ALTER TABLE turns ADD COLUMN is_abandoned INTEGER NOT NULL DEFAULT 0;
-- The latest `tasks` and `quota` events, and the event at which the session's work stopped early.
ALTER TABLE sessions ADD COLUMN tasks_seq INTEGER;
ALTER TABLE sessions ADD COLUMN quota_seq INTEGER;
ALTER TABLE sessions ADD COLUMN attention_seq INTEGER;
CREATE INDEX sessions_with_attention ON sessions (attention_seq) WHERE attention_seq IS NOT NULL;
-- The upgrade itself may have cut a turn short. Failures that are more than a day old are left in peace.
UPDATE sessions SET attention_seq = active_seq WHERE NOT is_archived AND unixepoch(active_at) > unixepoch() - 86400
    AND (SELECT body ->> 'stopReason' FROM events WHERE seq = active_seq) IN ('error', 'interrupted');

-- The notifications that are yet to be delivered. `device` is null for the webhook.
CREATE TABLE deliveries (seq INTEGER NOT NULL, device TEXT) STRICT;
ALTER TABLE store ADD COLUMN notified_seq INTEGER;
-- The MCP sessions of the gateway's clients, by the id of the token that opened each. `setup` is JSON.
CREATE TABLE mcp_sessions (token TEXT NOT NULL, id TEXT NOT NULL, setup TEXT NOT NULL, PRIMARY KEY (token, id)) STRICT;

-- The tools that the gateway last listed to a session's agent, by the id of the agent's token. `tools` is JSON.
CREATE TABLE listed_tools (token TEXT PRIMARY KEY, tools TEXT NOT NULL) STRICT;

-- The setups, checks and commands that Longleash ran itself. See `store/jobs.rs`.
CREATE TABLE jobs (
    seq INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    command TEXT NOT NULL,
    turn TEXT,
    started_by TEXT NOT NULL,
    started_at TEXT NOT NULL,
    ended_at TEXT,
    state TEXT NOT NULL DEFAULT 'running',
    exit_code INTEGER,
    is_stale INTEGER NOT NULL DEFAULT 0,
    -- For a check, the checkpoint of the files that it began with.
    checkpoint TEXT,
    -- The process id of its host, and the number of that host's last report that is stored.
    host INTEGER,
    handled INTEGER NOT NULL DEFAULT 0,
    -- How many bytes of output it has had, including those that are no longer kept.
    written INTEGER NOT NULL DEFAULT 0,
    UNIQUE (session, id)
) STRICT;
CREATE INDEX jobs_running ON jobs (seq) WHERE state = 'running';
-- The end of each recent job's output, in pieces. `job` is the job's `seq`, and `start` the piece's offset in bytes.
CREATE TABLE job_output (
    session TEXT NOT NULL,
    job INTEGER NOT NULL,
    start INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (session, job, start)
) STRICT;
-- The `seq` of the latest check, and of the setup that the session's prompts are waiting for.
ALTER TABLE sessions ADD COLUMN check_seq INTEGER;
ALTER TABLE sessions ADD COLUMN setup_seq INTEGER;
-- JSON: the session's latest pull request. And when that last changed.
ALTER TABLE sessions ADD COLUMN pull_request TEXT;
ALTER TABLE sessions ADD COLUMN pull_request_at TEXT;
CREATE INDEX sessions_with_pull_request ON sessions (pull_request_at) WHERE pull_request IS NOT NULL;

-- JSON: the attempt to ship that is under way, and the latest success until the session's files change again.
ALTER TABLE sessions ADD COLUMN shipping TEXT;
ALTER TABLE sessions ADD COLUMN shipped TEXT;
-- The id of the comparison that the session is in.
ALTER TABLE sessions ADD COLUMN comparison TEXT;
CREATE INDEX sessions_in_comparisons ON sessions (comparison) WHERE comparison IS NOT NULL;
-- The sessions of a comparison that is still starting, which need not exist yet. The next daemon discards them.
CREATE TABLE starting_attempts (session TEXT PRIMARY KEY, comparison TEXT NOT NULL, project TEXT NOT NULL) STRICT;
ALTER TABLE sessions ADD COLUMN leash TEXT NOT NULL DEFAULT 'short';
-- Set from when the leash is shortened until the agent has been told so.
ALTER TABLE sessions ADD COLUMN is_shortening_untold INTEGER NOT NULL DEFAULT 0;
-- The latest things that each session's fence has blocked. See `store/leashes.rs`.
CREATE TABLE blocked (
    session TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    seq INTEGER NOT NULL,
    at TEXT NOT NULL,
    PRIMARY KEY (session, kind, subject)
) STRICT, WITHOUT ROWID;
-- The top folder of each repository in which a person's latest new session had a long leash.
CREATE TABLE long_leash_projects (root TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
-- Set while the session is open in its agent's own terminal.
ALTER TABLE sessions ADD COLUMN terminal TEXT;
-- Set from a release to the agent's own terminal until the next run has started.
ALTER TABLE sessions ADD COLUMN is_released INTEGER NOT NULL DEFAULT 0;
-- The agents and MCP servers that failed their last check, each with a hash of the settings that were checked.
CREATE TABLE failed_checks (name TEXT PRIMARY KEY, settings TEXT NOT NULL) STRICT, WITHOUT ROWID;
-- Why an approval was cancelled.
ALTER TABLE audit ADD COLUMN cause TEXT;
-- Set for an undo that brought a turn's changes back.
ALTER TABLE turns ADD COLUMN is_redo INTEGER NOT NULL DEFAULT 0;
UPDATE turns SET is_redo = coalesce((SELECT body ->> 'redo' FROM events WHERE seq = turns.seq AND json_valid(body)), 0)
    WHERE kind = 'undo';
-- How often a secret of each MCP server was set or removed.
CREATE TABLE secret_changes (server TEXT PRIMARY KEY, count INTEGER NOT NULL) STRICT, WITHOUT ROWID;
-- The ids of prompts that were removed, or replaced by an edited version. One that arrives after that is ignored.
CREATE TABLE withdrawn_prompts (session TEXT, id TEXT, PRIMARY KEY (session, id)) STRICT, WITHOUT ROWID;
