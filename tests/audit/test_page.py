import re
from base64 import b64encode
from hashlib import sha256
from html.parser import HTMLParser

import pytest

from fairmark.reports.audit_page import render

HOSTILE = "</title></svg><script>alert(1)</script>\" onload='x' {{7*7}}"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_hostile_names_stay_text_and_the_page_loads_and_runs_nothing(audited):
    patterns = {HOSTILE: "." * 200 + "x" * 50, "turned\u202eround": "." * 250}
    source = render(audited(patterns, fields=lambda *_: {"task_type": HOSTILE}))
    page = Page(source)
    assert f"{HOSTILE} got worse" in page.text and "turned\\u202eround" in page.text
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert not page.attributes & {"style", "src", "href", "onload"}
    styles = re.search("<style>(.*)</style>", source, re.DOTALL)[1]
    assert f"style-src 'sha256-{b64encode(sha256(styles.encode()).digest()).decode()}'" in source


def test_many_agents_below_their_peers_share_one_card(audited):
    result = audited(
        {f"good-{n}": "." * 80 for n in range(20)} | {f"poor-{n}": "xx." * 26 for n in range(5)}, timed=False
    )
    source = render(result)
    assert len(result.findings) == 5
    assert source.count('class="finding ') == 1 and "5 agents were below their peers" in source


@pytest.mark.parametrize("patterns", [{"a": "."}, {"a": "x"}, {"a": "e"}, {"a": "eee", "b": "f"}, {"a": "x", "b": "x"}])
def test_the_thinnest_histories_still_make_a_page(audited, patterns):
    text = Page(render(audited(patterns, fields=lambda *_: {"task_type": "t", "cost_usd": 0}))).text
    assert "would have restricted nobody" in text and "None" not in text


def test_a_task_type_that_nobody_solved_has_no_winner_and_no_colour(audited):
    source = render(audited({"a": "x" * 20, "b": "x" * 20}, fields=lambda *_: {"task_type": "impossible"}))
    assert "no agent ever succeeded" in source and source.count('<td class="even"') == 2
