CREATE TABLE head (
    revision INTEGER, last_identity INTEGER, end_s REAL, deleted_at INTEGER, lost_event INTEGER, last_event INTEGER,
    event_count INTEGER, embedder TEXT, retention_hours REAL
);
INSERT INTO head VALUES (0, 0, 0, 0, 0, 0, 0, NULL, NULL);
CREATE TABLE commits (revision INTEGER PRIMARY KEY, token TEXT);
CREATE TABLE audit (number INTEGER PRIMARY KEY, data TEXT);

-- A recording whose expiry has begun has no digest and no data.
CREATE TABLE recordings (run TEXT PRIMARY KEY, digest TEXT, written_s REAL, data BLOB);

CREATE TABLE aliases (merged INTEGER PRIMARY KEY, kept INTEGER, written_s REAL);
CREATE INDEX aliases_by_heir ON aliases (kept);
CREATE INDEX aliases_by_age ON aliases (written_s);

-- The owner is the tracklet's identity after all merges. The camera is in one spelling.
CREATE TABLE tracklets (
    id INTEGER PRIMARY KEY, name TEXT UNIQUE, revision INTEGER, written_s REAL, owner INTEGER, start_s REAL, end_s REAL,
    camera TEXT
);
CREATE INDEX tracklets_by_revision ON tracklets (revision);
CREATE INDEX tracklets_by_age ON tracklets (written_s);
CREATE INDEX tracklets_by_owner ON tracklets (owner, end_s, name);
CREATE INDEX tracklets_by_camera ON tracklets (owner, camera);

-- SQLite leaves copies of a row's first page behind when it rebalances a table, even with secure_delete.
-- The padding pushes the data onto overflow pages, which are never copied.
CREATE TABLE contents (id INTEGER PRIMARY KEY, padding BLOB, data BLOB);

-- The identities that tracklets with no owner were once given.
CREATE TABLE answers (id INTEGER, identity INTEGER, PRIMARY KEY (id, identity)) WITHOUT ROWID;
CREATE INDEX answers_by_identity ON answers (identity);

CREATE TABLE identities (identity INTEGER PRIMARY KEY, count INTEGER);

CREATE TRIGGER tracklet_added AFTER INSERT ON tracklets WHEN new.owner IS NOT NULL BEGIN
    INSERT INTO identities VALUES (new.owner, 1) ON CONFLICT (identity) DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER tracklet_moved AFTER UPDATE OF owner ON tracklets WHEN new.owner IS NOT old.owner BEGIN
    UPDATE identities SET count = count - 1 WHERE identity = old.owner;
    INSERT INTO identities SELECT new.owner, 1 WHERE new.owner IS NOT NULL
        ON CONFLICT (identity) DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER tracklet_deleted AFTER DELETE ON tracklets BEGIN
    UPDATE identities SET count = count - 1 WHERE identity = old.owner;
    DELETE FROM contents WHERE id = old.id;
    DELETE FROM answers WHERE id = old.id;
END;
CREATE TRIGGER identity_emptied AFTER UPDATE ON identities WHEN new.count = 0 BEGIN
    DELETE FROM identities WHERE identity = new.identity;
END;

CREATE TABLE events (
    number INTEGER PRIMARY KEY, written_s REAL, identity INTEGER, previous INTEGER, tracklet TEXT, data TEXT
);
CREATE INDEX events_by_identity ON events (identity);
CREATE INDEX events_by_previous ON events (previous) WHERE previous IS NOT NULL;
CREATE INDEX events_by_tracklet ON events (tracklet);

CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
    UPDATE head SET event_count = event_count + 1, last_event = max(last_event, new.number);
END;
CREATE TRIGGER event_deleted AFTER DELETE ON events BEGIN
    UPDATE head SET event_count = event_count - 1;
END;

-- How far each webhook has got in the events, and whose turn it is to send them.
CREATE TABLE cursors (name TEXT PRIMARY KEY, number INTEGER, holder TEXT, until_s REAL);
