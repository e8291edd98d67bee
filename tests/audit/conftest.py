from datetime import timedelta
from itertools import count

import pytest

from fairmark.audit import NamedPolicy, audit
from fairmark.intake import Options, read_history, write_reports
from fairmark.model.inputs import Report
from fairmark.policy_files import load_policy
from scenario import OUTCOMES, START

NOW = START + timedelta(days=365)


@pytest.fixture
def saved(tmp_path):
    """Saves each agent's pattern of outcomes, the agents taking turns a minute apart. Gives the file."""
    numbers = count()

    def save(patterns, *, timed=True, fields=lambda agent, task: {}):
        reports = [
            Report(
                agent=agent,
                outcome=OUTCOMES[pattern[task]],
                **{"at": START + timedelta(minutes=task) if timed else None} | fields(agent, task),
            )
            for task in range(max(map(len, patterns.values())))
            for agent, pattern in patterns.items()
            if task < len(pattern)
        ]
        path = tmp_path / f"outcomes-{next(numbers)}.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            write_reports(reports, file, "csv")
        return path

    return save


@pytest.fixture
def audited(saved):
    def run(patterns, *, policy="default", **how):
        with read_history([saved(patterns, **how)], Options(derive_ids=False), now=NOW) as history:
            return audit(history, NamedPolicy("tried", load_policy(policy)), now=NOW)

    return run
