"""A user's annotations of one stack: editing them, and keeping every edit on disk."""
