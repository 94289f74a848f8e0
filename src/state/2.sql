CREATE TABLE threads (
    session_id        TEXT NOT NULL,
    agent             TEXT NOT NULL,
    thread_id         TEXT NOT NULL,
    is_stored         INTEGER NOT NULL,
    cursor            INTEGER,
    synced_at         INTEGER NOT NULL,
    has_outside_turns INTEGER NOT NULL,
    PRIMARY KEY (session_id, agent),
    UNIQUE (agent, thread_id)
) STRICT;

INSERT INTO threads
SELECT dsh_session_id, 'claude', claude_session_id, has_history, iif(hands_over, 0, NULL), synced_at, is_behind
FROM links;

DROP TABLE links;
