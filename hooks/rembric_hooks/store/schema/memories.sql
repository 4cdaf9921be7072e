CREATE TABLE memories (
    address INTEGER PRIMARY KEY,  -- project, session and position in one number; see index.py
    id TEXT NOT NULL,
    project_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    type TEXT NOT NULL,
    status TEXT NOT NULL,
    host TEXT NOT NULL,
    session TEXT NOT NULL,
    created_at REAL NOT NULL,
    topic_key TEXT NOT NULL,
    title TEXT NOT NULL,
    tags TEXT NOT NULL,  -- JSON lists, both
    files TEXT NOT NULL,
    terms TEXT NOT NULL,  -- kept, so that an index entry can be removed however words are split by then
    content TEXT NOT NULL,
    UNIQUE (id, project_id)  -- ids that come with an import need only be unique in their project
);

CREATE INDEX memories_by_time ON memories (project_id, kind, created_at, address, host, session);
CREATE INDEX memories_by_session ON memories (session, host, project_id, kind) WHERE session != '';
CREATE INDEX memories_by_topic ON memories (topic_key, project_id) WHERE topic_key != '';
CREATE INDEX memories_by_type ON memories (type, project_id, created_at) WHERE kind = 'memory';

CREATE VIRTUAL TABLE memory_index USING fts5(
    terms, content = memories, content_rowid = address, tokenize = ascii, detail = none, columnsize = 0
);

-- How much each shelf of the index holds, which counting would take too long to tell.
CREATE TABLE shelves (
    id INTEGER PRIMARY KEY,
    memories INTEGER NOT NULL,
    saved INTEGER NOT NULL,
    told INTEGER NOT NULL,  -- turns in which the user settled something
    characters INTEGER NOT NULL  -- of their terms
);

-- One for every turn ever recorded. It holds no text and outlives the turn, which so is never added again.
CREATE TABLE turn_marks (
    digest BLOB NOT NULL,  -- of the session and the prompt
    nth INTEGER NOT NULL,  -- the same prompt may be typed again
    at REAL NOT NULL,
    in_transcript INTEGER NOT NULL,  -- whether `at` is the transcript's time rather than a hook's
    PRIMARY KEY (digest, nth)
) WITHOUT ROWID;

-- Digests of the memories, sessions and projects that were forgotten.
CREATE TABLE tombstones (
    digest BLOB PRIMARY KEY,
    at REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE pushed (
    address INTEGER NOT NULL REFERENCES memories ON DELETE CASCADE,
    server TEXT NOT NULL,
    PRIMARY KEY (address, server)
) WITHOUT ROWID;
