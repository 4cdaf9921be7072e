CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused: an item may be replaced while it is being sent
    destination TEXT NOT NULL,
    stream TEXT NOT NULL,
    kind TEXT NOT NULL,
    project TEXT NOT NULL,
    folder TEXT NOT NULL,
    queued_at REAL NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,  -- that may be this item's own fault
    strikes INTEGER NOT NULL DEFAULT 0,  -- those of them while the destination took other items
    refusal TEXT NOT NULL DEFAULT '',  -- why it will never be sent
    size INTEGER NOT NULL,
    body TEXT NOT NULL
);

CREATE INDEX outbox_in_order ON outbox (destination, refusal, id, stream, project);
CREATE INDEX outbox_by_stream ON outbox (stream, kind);

-- What is waiting to be tried again. The subject is '', 'project:KEY' or 'stream:NAME'.
CREATE TABLE outbox_holds (
    destination TEXT NOT NULL,
    subject TEXT NOT NULL,
    failures INTEGER NOT NULL,
    until REAL NOT NULL,
    demanded INTEGER NOT NULL,  -- the server set the time, so even a flush keeps to it
    overtaken INTEGER NOT NULL,  -- the destination has taken another item since
    reason TEXT NOT NULL,
    PRIMARY KEY (destination, subject)
) WITHOUT ROWID;

CREATE TABLE outbox_size (bytes INTEGER NOT NULL);
INSERT INTO outbox_size VALUES (0);

CREATE TRIGGER outbox_grew AFTER INSERT ON outbox BEGIN
    UPDATE outbox_size SET bytes = bytes + new.size;
END;

CREATE TRIGGER outbox_shrank AFTER DELETE ON outbox BEGIN
    UPDATE outbox_size SET bytes = bytes - old.size;
END;
