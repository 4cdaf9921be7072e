-- How far `rembric-memory import-sessions` has read each past session.
CREATE TABLE imported_sessions (
    source BLOB PRIMARY KEY,  -- a digest of the session and its file
    since REAL NOT NULL,  -- earlier turns were left out
    read_to INTEGER NOT NULL,
    finished TEXT NOT NULL  -- the session's size and date when it had been read to its end, else empty
) WITHOUT ROWID;

-- The session in which each dated turn was first read, since a fork's transcript repeats its parent's.
CREATE TABLE imported_turns (
    turn BLOB PRIMARY KEY,  -- digests, both
    session BLOB NOT NULL
) WITHOUT ROWID;
