CREATE TABLE threads (
    session_id        TEXT NOT NULL,
    agent             TEXT NOT NULL,
    thread_id         TEXT NOT NULL,
    is_stored         INTEGER NOT NULL,
    cursor            INTEGER,
    synced_at         INTEGER NOT NULL,
    has_outside_turns INTEGER NOT NULL,
    name              TEXT,
    PRIMARY KEY (session_id, agent),
    UNIQUE (agent, thread_id)
) STRICT;

INSERT INTO threads
SELECT dsh_session_id, 'claude', claude_session_id, has_history, iif(hands_over, 0, NULL), synced_at, is_behind, NULL
FROM links;

DROP TABLE links;

-- A session can now wait for several of its sources.
ALTER TABLE updates RENAME TO old_updates;

CREATE TABLE updates (
    session_id TEXT NOT NULL,
    key        TEXT NOT NULL,
    is_written INTEGER NOT NULL,
    PRIMARY KEY (session_id, key)
) STRICT;

INSERT INTO updates SELECT * FROM old_updates;

DROP TABLE old_updates;

-- One row, for as long as `autoImport` is on.
CREATE TABLE auto_import (
    since INTEGER NOT NULL
) STRICT;
