CREATE TABLE imports (
    session_id        TEXT PRIMARY KEY,
    key               TEXT NOT NULL,
    agent             TEXT NOT NULL,
    copy              INTEGER NOT NULL,
    cwd               TEXT NOT NULL,
    created_at        INTEGER NOT NULL,
    source_updated_at INTEGER NOT NULL,
    source_revision   TEXT NOT NULL,
    stage             TEXT NOT NULL,
    UNIQUE (key, agent, copy)
) STRICT;

CREATE TABLE links (
    dsh_session_id    TEXT PRIMARY KEY,
    claude_session_id TEXT NOT NULL UNIQUE,
    has_history       INTEGER NOT NULL,
    hands_over        INTEGER NOT NULL,
    synced_at         INTEGER NOT NULL,
    is_behind         INTEGER NOT NULL
) STRICT;

CREATE TABLE updates (
    session_id TEXT PRIMARY KEY,
    key        TEXT NOT NULL,
    is_written INTEGER NOT NULL
) STRICT;
