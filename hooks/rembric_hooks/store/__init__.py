"""The embedded SQLite store: projects, sessions, memories and the outbox."""
