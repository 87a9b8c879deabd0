"""The record of every scan, in SQLite. All SQL lives here."""
