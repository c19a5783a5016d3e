"""The database, as the steps from an empty file to each stored format in turn."""

_FORMAT_1 = """
CREATE TABLE uploads (id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL,
    simulated INTEGER NOT NULL, files INTEGER NOT NULL);
CREATE TABLE datasets (id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL,
    upload TEXT NOT NULL REFERENCES uploads, summary TEXT NOT NULL);
CREATE TABLE fits (id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL,
    dataset TEXT NOT NULL REFERENCES datasets ON DELETE CASCADE);
CREATE TABLE jobs (id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL,
    kind TEXT NOT NULL, arguments TEXT NOT NULL, key TEXT NOT NULL,
    upload TEXT REFERENCES uploads ON DELETE CASCADE, dataset TEXT REFERENCES datasets ON DELETE CASCADE,
    fit TEXT REFERENCES fits ON DELETE CASCADE,
    status TEXT NOT NULL DEFAULT 'queued', attempts INTEGER NOT NULL DEFAULT 0, message TEXT NOT NULL DEFAULT '',
    share REAL, revision INTEGER NOT NULL DEFAULT 0, result TEXT);
CREATE INDEX jobs_by_status ON jobs (status);
CREATE INDEX jobs_by_key ON jobs (key)
"""
_FORMAT_2 = """
CREATE TABLE new_fits (id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL,
    dataset TEXT REFERENCES datasets ON DELETE CASCADE);
INSERT INTO new_fits SELECT * FROM fits;
DROP TABLE fits;
ALTER TABLE new_fits RENAME TO fits;
CREATE TABLE scenarios (id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL,
    fit TEXT REFERENCES fits ON DELETE CASCADE, settings TEXT NOT NULL);
CREATE TABLE shares (id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL,
    fit TEXT NOT NULL REFERENCES fits ON DELETE CASCADE);
CREATE TABLE failed_logins (address TEXT NOT NULL, created REAL NOT NULL);
CREATE INDEX jobs_by_owner ON jobs (owner)
"""
MIGRATIONS = (_FORMAT_1, _FORMAT_2)
