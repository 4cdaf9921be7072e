-- What the Rembric backend remembers: each session's digest, and answers from servers.
CREATE TABLE rembric_facts (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    at REAL NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (kind, key)
);
