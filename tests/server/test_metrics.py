import re
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from fairmark.fleet.plumbing import Plumbing
from fairmark.server.monitoring import fleet_metrics
from scenario import work

ROOT = Path(__file__).parents[2]


class Scrape:
    """A reply, as Prometheus's own parser reads it."""

    def __init__(self, reply):
        assert reply.status_code == 200, reply.text
        self.families = list(text_string_to_metric_families(reply.text))
        self.samples = [sample for family in self.families for sample in family.samples]
        assert len({(s.name, frozenset(s.labels.items())) for s in self.samples}) == len(self.samples)

    def value(self, name, **labels):
        [value] = [s.value for s in self.samples if (s.name, s.labels) == (f"fairmark_{name}", labels)]
        return value

    def labels(self, name, label):
        return {s.labels[label] for s in self.samples if s.name == f"fairmark_{name}"}


@pytest.fixture
def scrape(http, sign):
    headers = sign("reviewer")
    return lambda: Scrape(http.get("/metrics", headers=headers))


@pytest.fixture
def troubled(fleet, clock):
    """A fleet with something to say in most metrics."""
    fleet.configure(policy="classic")
    for number in range(10):
        fleet.register(f"agent-{number}", provider=f"provider-{number % 2}", group=f"group-{number % 2}")
    work(fleet, clock, "agent-0 agent-1 agent-2", "." * 20)
    work(fleet, clock, "agent-0", "x." * 10)
    fleet.appeal(fleet.penalize("agent-1", 6).id, reason="Unfair")
    fleet.set_trust("agent-2", 15)
    for _ in range(10):  # enough cases for the fairness audit to judge
        fleet.lift(fleet.penalize("agent-3", 1).id)
    Plumbing(fleet).follow("archive", after=0)
    clock.advance(minutes=1)


def test_a_real_server_is_scraped_with_a_reviewers_token(server):
    with server.client("reporter") as reporter, server.client("reviewer") as reviewer:
        reporter.post(
            "/v1/outcomes", json={"agent": "coder", "outcome": "success", "priority": "P1"}
        ).raise_for_status()
        assert reporter.get("/metrics").status_code == 403
        reply = reviewer.get("/metrics")
    assert reply.headers["content-type"].startswith("text/plain; version=0.0.4")
    scraped = Scrape(reply)
    assert scraped.value("agent_trust", agent="coder") == 53
    assert scraped.value("requests_total", method="POST", route="/v1/outcomes", status="200") == 1
    assert scraped.value("commits_total") >= 1


def test_the_figures_are_the_fleets(fleet, troubled, scrape):
    scraped = scrape()
    assert scraped.value("mode", mode="enforce") == scraped.value("penalties", level="6") == 1
    assert scraped.value("agent_level", agent="agent-1") == 6
    assert scraped.value("agent_tasks", agent="agent-0") == 40
    assert scraped.value("agent_success_ratio", agent="agent-0") == 0.75
    assert scraped.value("appeals_pending") == fleet.statistics().appeals_pending >= 1
    assert scraped.value("alerts", severity="warning", kind="probation") == 1
    assert scraped.value("follower_lag_seconds", follower="archive") == 460


def test_a_figure_with_no_data_is_left_out(fleet, scrape):
    fleet.register("coder")
    assert scrape().labels("agent_trust", "agent") == {"coder"}
    assert scrape().labels("agent_success_ratio", "agent") == set()


def test_names_stay_labels(fleet, scrape):
    names = {'a"} 1\nfairmark_forged 1\n#', "back\\", "back\\n", "{a=b},", "Zoë 🤖", "# EOF", "a\u2028b"}
    for name in names:
        fleet.register(name, provider=name, group=name)
        Plumbing(fleet).follow(name)
    scraped = scrape()
    assert scraped.labels("agent_trust", "agent") == scraped.labels("follower_failures", "follower") == names
    assert "fairmark_forged" not in {sample.name for sample in scraped.samples}


def test_users_cannot_multiply_the_series(fleet, http, scrape, sign):
    headers = sign("operator")

    def grow(numbers):
        fleet.record_many({"agent": f"a{n}", "outcome": "success", "provider": f"p{n}"} for n in numbers)
        for n in numbers[:10]:
            http.get(f"/v1/agents/a{n}", headers=headers)
            http.get(f"/nowhere/{n}")
            http.request(f"VERB{n}", "/healthz")
        scrape()
        return scrape()

    some, more = grow(range(300)), grow(range(300, 900))
    assert len(more.samples) == len(some.samples)
    assert more.value("agents_omitted") == 900 - fleet_metrics.MOST_AGENTS
    fleet.penalize("a899", 1)
    assert "a899" in scrape().labels("agent_level", "agent")


def test_the_example_rules_use_only_metrics_and_labels_that_exist(troubled, scrape):
    scrape()
    labels = {}
    for sample in scrape().samples:
        labels.setdefault(sample.name, {"job", "instance"}).update(sample.labels)
    groups = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"]
    rules = [rule for group in groups for rule in group["rules"] if rule["alert"] != "FairmarkDown"]
    assert rules
    for rule in rules:
        metrics = re.findall(r"fairmark_\w+", rule["expr"])
        assert metrics and set(metrics) <= labels.keys(), rule["alert"]
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", rule["expr"])))
        matched = re.findall(r'(\w+)=~?"', rule["expr"])
        quoted = re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"])
        assert all({*grouped, *matched, *quoted} <= labels[metric] for metric in metrics), rule["alert"]


def test_the_manual_lists_every_metric(troubled, scrape):
    scrape()
    page = (ROOT / "docs/tables.md").read_text(encoding="utf-8")
    names = {family.name.removeprefix("fairmark_") for family in scrape().families}
    assert {name for name in names if not re.search(rf"`{name}(_total)?`", page)} == set()


def test_a_success_ratio_waits_for_verdicts_and_comes_with_what_it_rests_on(fleet, http, sign, scrape):
    headers = sign("reporter")
    for task in ("t1", "t2"):
        http.post("/v1/outcomes", json={"agent": "coder", "outcome": "finished", "task_id": task}, headers=headers)
    assert not scrape().labels("agent_success_ratio", "agent")
    for task, source, score in [("t1", "judge", 0.9), ("t1", "user", 0.8), ("t9", "judge", 0.1)]:
        verdict = {"agent": "coder", "source": source, "quality": score}
        assert http.post(f"/v1/outcomes/{task}/grade", json=verdict, headers=headers).is_success
    now = scrape()
    assert [now.value(f"agent_{name}", agent="coder") for name in ("graded_tasks", "tasks", "ran_ratio")] == [1, 2, 1]
    assert now.value("verdicts", source="judge", result="pass") == now.value("verdicts_waiting") == 1
    assert now.value("source_agreement_ratio", source="judge", other="user") == 1
