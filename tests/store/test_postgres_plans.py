"""However little PostgreSQL knows about the log, a look-up reads about as many rows as it gives."""

from contextlib import closing

import pytest

from fairmark.store import open_store
from fairmark.store.base import Search
from services import sql

ENTRIES = 30_000

# One agent does all of the early work and then stops. Every 100th entry is a decision.
_FILL = """
    INSERT INTO fairmark_entries
    SELECT id, n, 'recorded', CASE WHEN n < %s / 2 THEN 'early' ELSE 'agent-' || mod(n, 7) END,
           'run-' || n, 'task-' || n, mod(n, 100) = 0, repeat('x', 250), ''
    FROM generate_series(1, %s) AS n, fairmark_fleets WHERE name = %s
"""
_ROWS_READ = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'fairmark_entries'"

SEARCHES = [
    Search(),
    Search(after=ENTRIES - 5),
    Search(after=700, before=702),
    Search(notable_only=True),
    Search(task="task-77"),
    Search(task="task-77", agent="early"),
    *(
        Search(agent=agent, notable_only=notable_only, after=after)
        for agent in ("early", "agent-3", "nobody")
        for notable_only in (False, True)
        for after in (0, 14_990)
    ),
]


@pytest.mark.parametrize("statistics", ["none", "from before the fleet", "fresh"])
def test_no_look_up_scans_the_log(postgres, statistics):
    open_store(postgres, "older", create=True).close()
    with closing(open_store(postgres, "young", create=True)) as store:
        sql(postgres, "ALTER TABLE fairmark_entries SET (autovacuum_enabled = off)")
        if statistics == "from before the fleet":
            sql(postgres, _FILL, ENTRIES, ENTRIES, "older")
            sql(postgres, "ANALYZE")
        sql(postgres, _FILL, ENTRIES, ENTRIES, "young")
        if statistics == "fresh":
            sql(postgres, "ANALYZE")

        def rows_wasted(look_up, wanted):
            [(before,)], found, [(after,)] = store.reading(
                lambda: (store._run(_ROWS_READ), look_up(wanted), store._run(_ROWS_READ))
            )
            return after - before - len(found)

        for search in SEARCHES:
            for newest_first in (False, True):
                assert rows_wasted(store.search, search._replace(newest_first=newest_first, limit=100)) < 10, search
        assert rows_wasted(store.by_keys, ["run-29000", "run-unknown"]) < 10
