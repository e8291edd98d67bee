from random import Random

import pytest

from fairmark.audit import ledger
from fairmark.reports.audit_page import render

PRICES = {"large": 1.0, "small": 0.1, "wasteful": 2.0}


def priced(agent, task):
    return {"cost_usd": PRICES[agent], "task_id": f"task-{task}"}


def drawn(rate, tasks, seed):
    luck = Random(seed)
    return "".join("." if luck.random() < rate else "x" for _ in range(tasks))


def test_the_cheap_agent_is_named_only_where_it_is_as_good(audited):
    result = audited(
        {"large": "." * 600, "small": "...x" * 150, "wasteful": "." * 600},
        fields=lambda agent, task: priced(agent, task) | {"task_type": "hard" if task % 2 else "easy"},
    )
    easy, hard = result.savings
    assert [(s.task_type, s.agent, s.moved_tasks) for s in (easy, hard)] == [
        ("easy", "small", 600),
        ("hard", "large", 300),
    ]
    assert (easy.saved_usd.value, hard.saved_usd.value) == pytest.approx((300 * 0.9 + 300 * 1.9, 300))
    assert -0.05 < easy.lead.low < 0 < easy.lead.high
    assert [(o.agent, o.unbeaten) for o in result.offers] == [("small", True), ("large", True), ("wasteful", False)]
    page = render(result)
    assert "would save $840.00" in page and page.count('class="dot unbeaten"') == 2


def test_doing_the_same_tasks_settles_what_separate_tasks_cannot(audited):
    patterns = dict.fromkeys(("large", "small"), drawn(0.6, 300, seed=1))
    assert [saving.agent for saving in audited(patterns, fields=priced).savings] == ["small"]
    assert not audited(patterns, fields=lambda agent, task: priced(agent, f"{agent}-{task}")).savings


@pytest.mark.parametrize(
    ("pattern", "fields"),
    [
        ("." * 30, priced),
        ("f" * 300, priced),
        ("x" * 300, priced),
        ("." * 300, lambda agent, task: priced(agent, task // 30)),
        ("." * 300, lambda agent, task: priced(agent, task) if agent == "large" else {}),
        ("." * 300, lambda agent, task: priced(agent, task) | {"task_type": f"work of {agent}"}),
    ],
    ids=["few tasks", "no verdicts", "no success", "few distinct tasks", "unknown cost", "unlike work"],
)
def test_nothing_is_said_where_the_log_cannot_tell(audited, pattern, fields):
    result = audited({"large": pattern, "small": pattern}, fields=fields)
    assert not result.savings and "What it would save" not in render(result)


def test_an_agent_that_got_worse_is_not_chosen_on_its_past(audited):
    assert not audited({"large": "." * 900, "small": "." * 860 + "x" * 40}, timed=False, fields=priced).savings


def test_a_free_agent_is_drawn(audited):
    result = audited({"a": "." * 200, "b": "." * 200}, fields=lambda agent, _: {"cost_usd": float(agent == "a")})
    assert result.savings[0].saved_share == 1 and 'cx="0.0%"' in render(result)


def test_a_log_too_varied_to_keep_gets_no_estimate(audited, monkeypatch):
    monkeypatch.setattr(ledger, "_MOST_CELLS", 1)
    result = audited({"large": "." * 200, "small": "." * 200}, fields=priced)
    assert not result.savings and not result.offers
