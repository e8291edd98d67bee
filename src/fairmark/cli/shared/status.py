"""Exit statuses. A command that returns nothing is done."""

DONE = 0
FAILED = 1  # or refused
MISUSED = 2
GATE_FAILED = 3  # --fail-on found what it names

# What a shell reports for a process ended by SIGINT and by SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141
