-- The sessions that a person's imports have made or restored, each in its latest batch.
CREATE TABLE batches (
    session_id     TEXT PRIMARY KEY,
    batch          TEXT NOT NULL,
    added_at       INTEGER NOT NULL,
    -- The folder whose Workspace was made for it.
    made_workspace TEXT,
    standing       TEXT NOT NULL CHECK (standing IN ('present', 'to-undo', 'undone', 'kept', 'to-restore'))
) STRICT;

CREATE INDEX batches_by_name ON batches (batch);

-- The sessions that others have taken the place of: after a move, or an import of what another plugin had linked.
CREATE TABLE replacements (
    replaced_id TEXT PRIMARY KEY,
    session_id  TEXT NOT NULL,
    cwd         TEXT NOT NULL,
    -- DSH Web has filed the one, and archived the other.
    is_done     INTEGER NOT NULL
) STRICT;
