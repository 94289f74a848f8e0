-- What each thread of a session has used, as its agent last reported it. The counts are null if it reports none.
CREATE TABLE spending (
    session_id  TEXT NOT NULL,
    agent       TEXT NOT NULL,
    thread_id   TEXT NOT NULL,
    input       INTEGER,
    output      INTEGER,
    cache_read  INTEGER,
    cache_write INTEGER,
    dollars     REAL,
    PRIMARY KEY (session_id, agent, thread_id)
) STRICT;
