"""Bounds on what Fairmark accepts. They keep memory and the time of one call predictable."""

NAME_CHARS = 200  # of an agent, a task type, an id and the like
TEXT_CHARS = 4_000  # of free text, such as a lesson
LINE_BYTES = 1_000_000  # of a file's line, cell or JSON object; a known tool's records may be of any size
REQUEST_BYTES = 10_000_000  # of a body, as sent or once decompressed
BATCH_ITEMS = 10_000  # outcomes in one request or record_many
OTLP_VALUES = 2_000_000  # in one export of traces or logs
NESTING_DEPTH = 64  # of JSON and XML
FLEET_AGENTS = 100_000  # not counting the retired
FLEET_TASK_TYPES = 10_000  # not counting those that have fallen out of use
FLEET_SOURCES = 100  # of verdicts, not counting those that have been silent for SOURCE_IDLE_DAYS
SOURCE_IDLE_DAYS = 90
EARLY_VERDICTS = 1_000  # that wait for one agent's tasks
FLEET_WEBHOOKS = 50
NEARLY = 0.9  # of any of those five, from which there is a warning
PAGE_ITEMS = 1_000  # of the log or of notices
MINUTES_AHEAD = 5  # of an outcome's time, since clocks differ

# Far from the ends of datetime's range, so that adding a lease or a penalty's length cannot overflow.
FIRST_YEAR = 1970
LAST_YEAR = 2999
