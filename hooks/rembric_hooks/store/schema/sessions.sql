CREATE TABLE projects (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,  -- the newest of its keys
    name TEXT NOT NULL
);

-- A project keeps its earlier keys, so that it survives `git init` and `git remote add`.
CREATE TABLE project_keys (
    key TEXT PRIMARY KEY,
    project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE
) WITHOUT ROWID;

-- The repositories whose `.rembric` may name a project.
CREATE TABLE project_members (
    project_id INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
    repository TEXT NOT NULL,
    PRIMARY KEY (project_id, repository)
) WITHOUT ROWID;

-- Where a backend keeps a project's notes, whatever becomes of the key that the folder was named after.
CREATE TABLE project_folders (
    project_id INTEGER PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE sessions (
    host TEXT NOT NULL,
    id TEXT NOT NULL,
    project_id INTEGER NOT NULL,
    folder TEXT NOT NULL,
    host_pid INTEGER NOT NULL,
    started_at REAL NOT NULL,
    seen_at REAL NOT NULL,
    ended_at REAL,
    state TEXT NOT NULL,
    extras TEXT NOT NULL,
    PRIMARY KEY (host, id)
);

CREATE INDEX sessions_by_project ON sessions (project_id);

CREATE TABLE injections (
    id INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    session_id TEXT NOT NULL,
    at REAL NOT NULL,
    event TEXT NOT NULL,
    note_id TEXT NOT NULL,
    text TEXT NOT NULL,
    why TEXT NOT NULL
);

CREATE INDEX injections_by_note ON injections (note_id);

-- Events applied lately, with what they printed, so that a repeat changes nothing and prints the same.
CREATE TABLE applied_events (
    id TEXT PRIMARY KEY,
    output TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE events_seen (
    host TEXT NOT NULL,
    event TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (host, event)
) WITHOUT ROWID;

CREATE TABLE transcripts (
    host TEXT NOT NULL,
    session_id TEXT NOT NULL,
    path TEXT NOT NULL,
    environ TEXT NOT NULL,  -- the few variables that decide the project
    read_to INTEGER NOT NULL DEFAULT 0,
    due REAL NOT NULL,  -- it is read until this time has passed; 0 after that
    PRIMARY KEY (host, session_id)
) WITHOUT ROWID;

CREATE INDEX transcripts_due ON transcripts (due) WHERE due > 0;
