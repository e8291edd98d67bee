"""The store in memory shares no code with the others, so it is held to SQLite's answers."""

from contextlib import closing, suppress
from itertools import product
from random import Random

import pytest

from fairmark.store import open_store
from fairmark.store.base import Search

AGENTS, TASKS, KINDS = [None, "a", "b"], [None, "t", "u"], ["recorded", "noted", "retired"]
SEARCHES = [
    Search(*fields)
    for fields in product(
        [0, 9],
        [None, 0, 25],
        AGENTS,
        TASKS[:2],
        [(), KINDS[:2]],
        [False, True],
        [None, "TEXT", "É"],
        [False, True],
        [3],
    )
]


def write(store, luck):
    def work():
        for _ in range(luck.randrange(4)):
            seq = store.head().seq + 1
            key, body = luck.choice([None, f"key-{seq}"]), luck.choice(["Text", "é", "É"])
            filed = luck.choice(KINDS), luck.choice(AGENTS), key, luck.choice(TASKS), luck.random() < 0.3
            store.append([(seq, *filed, body, luck.randbytes(4))])
        if store.head().seq and luck.random() < 0.2:
            [row] = store.search(Search.at(luck.randint(store.search(Search())[0].seq, store.head().seq)))
            store.rewrite([row._replace(body="rewritten", agent=luck.choice(AGENTS), key=None)])
        if len(rows := store.search(Search())) > 9 and luck.random() < 0.1:
            store.drop(range(rows[0].seq, rows[2].seq))
        store.put_record(luck.choice("xy"), luck.choice("klm"), str(luck.random()))
        store.delete_record(luck.choice("xy"), luck.choice("klm"))
        if luck.random() < 0.3:
            raise InterruptedError

    with suppress(InterruptedError):
        store.writing(work)


def answers(location, seed):
    with closing(open_store(location, "fleet", create=True)) as store:
        luck = Random(seed)
        for _ in range(40):
            write(store, luck)
        records = {kind: store.records(kind) for kind in store.record_kinds()}
        keyed = sorted(store.by_keys([f"key-{seq // 2}" for seq in range(120)]))
        return store.head(), store.search(Search()), records, keyed, [store.search(search) for search in SEARCHES]


@pytest.mark.parametrize("seed", range(3))
def test_after_any_commits_and_rollbacks_it_answers_as_sqlite_does(path, seed):
    in_memory = answers(":memory:", seed)
    assert in_memory == answers(str(path), seed)
    assert in_memory[0].seq > 25
