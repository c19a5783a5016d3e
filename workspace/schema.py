"""The database, as the steps from an empty file to each stored format in turn."""

import sqlite3
from collections.abc import Iterator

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
# A deletion is recorded in the commit that removes the row, and forgotten once the record's files are gone.
_FORMAT_3 = """
CREATE TABLE deletions (id TEXT NOT NULL, folder TEXT NOT NULL);
CREATE TRIGGER upload_deleted AFTER DELETE ON uploads BEGIN INSERT INTO deletions VALUES (old.id, 'uploads'); END;
CREATE TRIGGER dataset_deleted AFTER DELETE ON datasets BEGIN INSERT INTO deletions VALUES (old.id, 'datasets'); END;
CREATE TRIGGER fit_deleted AFTER DELETE ON fits BEGIN INSERT INTO deletions VALUES (old.id, 'fits'); END;
CREATE TABLE links (owner TEXT PRIMARY KEY, generation INTEGER NOT NULL, replaced_by TEXT);
CREATE TABLE logouts (browser TEXT NOT NULL, created REAL NOT NULL);
CREATE INDEX logouts_by_browser ON logouts (browser);
ALTER TABLE failed_logins ADD COLUMN browser TEXT NOT NULL DEFAULT '';
ALTER TABLE failed_logins ADD COLUMN familiar INTEGER NOT NULL DEFAULT 0;
CREATE TABLE cluster (cores INTEGER NOT NULL);
INSERT INTO cluster VALUES (1)
"""
MIGRATIONS = (_FORMAT_1, _FORMAT_2, _FORMAT_3)


def statements(script: str) -> Iterator[str]:
    """One by one, because `executescript` would commit a half-done upgrade."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
