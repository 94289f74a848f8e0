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
