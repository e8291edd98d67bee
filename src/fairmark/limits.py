"""Bounds on what Fairmark accepts. They keep memory and the time of one call predictable."""

NAME_CHARS = 200
TEXT_CHARS = 4_000
LINE_BYTES = 1_000_000
REQUEST_BYTES = 10_000_000
BATCH_ITEMS = 10_000
NESTING_DEPTH = 64
FLEET_AGENTS = 100_000  # not counting the retired
FLEET_TASK_TYPES = 10_000  # not counting those that have fallen out of use
NEARLY = 0.9  # of either, from which there is an alert
FLEET_SOURCES = 100  # of verdicts
EARLY_VERDICTS = 1_000  # that wait for one agent's tasks
FLEET_WEBHOOKS = 50
PAGE_ITEMS = 1_000
MINUTES_AHEAD = 5  # of an outcome's time, since clocks differ

# Far from the ends of datetime's range, so that adding a lease or a penalty's length cannot overflow.
FIRST_YEAR = 1970
LAST_YEAR = 2999
