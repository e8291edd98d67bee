"""The write path: catch up on the log, decide, append, apply."""
