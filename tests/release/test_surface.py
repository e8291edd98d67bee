import ast
import re
from pathlib import Path
from typing import get_args

import msgspec
import pytest

from fairmark import Fleet, types
from fairmark.cli.app import COMMANDS
from fairmark.fleet.upkeep import Upkeep
from fairmark.model.events import KINDS
from release import public, reference, surface

ROOT = Path(__file__).parents[2]


def without(name, table):
    return {key: value for key, value in table.items() if key != name}


@pytest.fixture(scope="module")
def today():
    return surface.current()


def test_nothing_that_was_released_is_gone_or_changed(today):
    broken = surface.breaks(surface.recorded(), today)
    assert not broken, "\n".join(["Programs rely on these. Keep the old form working beside the new one.", *broken])


def test_what_is_new_is_recorded(today):
    recorded = surface.recorded()
    new = [subject for subject, items in today.items() if subject not in recorded or set(items) - {*recorded[subject]}]
    assert not new, f"The surface has grown, in {new}. If that is to be kept for good, run `make reference`."


def test_changes_to_the_code_are_noticed(today, monkeypatch):
    def retire(self, agent, when, *, reason="none given", actor=None, quietly=False) -> types.Standing: ...

    monkeypatch.setattr(Upkeep, "retire", retire)
    # Nothing is deleted, since putting it back would change the order that the generated pages follow.
    monkeypatch.setattr(Upkeep, "backup", None)
    monkeypatch.setitem(COMMANDS, "Look after the store", without("verify", COMMANDS["Look after the store"]))
    monkeypatch.setattr(surface, "KINDS", without("improved", KINDS))
    assert surface.breaks(today, surface.current()) == [
        "call fairmark.Fleet.backup is gone",
        "command verify is gone",
        "event improved is gone",
        "call fairmark.Fleet.retire has lost or changed reason=None",
        "call fairmark.Fleet.retire now needs when",
    ]


def test_adding_and_asking_less_break_nothing():
    old = {"call f": ["a@1"], "needs call f": ["a"]}
    assert surface.breaks(old, {"call f": ["a@1", "a=0", "b=1"], "call g": ["c@1"], "needs call g": ["c"]}) == []


def test_every_type_that_a_call_takes_or_gives_has_a_public_name():
    found = set()

    def gather(kind):
        if isinstance(kind, type) and kind.__module__.startswith("fairmark.") and kind not in found:
            found.add(kind)
            is_opaque = kind is types.Policy or not issubclass(kind, msgspec.Struct)
            for field in () if is_opaque else public.fields(kind).values():
                gather(field)
        for part in get_args(kind):
            gather(part)

    for member in public.members(Fleet).values():
        call = getattr(member, "fget", member)
        for kind in (public.returned(call), *(parameter.annotation for parameter in public.parameters(call))):
            gather(kind)
    assert found | {types.Run} == {kind for kind in public.exports("fairmark.types").values() if isinstance(kind, type)}


def test_the_manual_and_the_examples_import_only_what_is_public():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.py")]
    statements = {
        statement
        for page in pages
        for statement in re.findall(r"^ *(from fairmark\S* import (?:\([^)]*\)|.*))", page.read_text("utf-8"), re.M)
    }
    assert statements
    for statement in statements:
        [parsed] = ast.parse(statement).body
        assert parsed.module in public.MODULES, statement
        assert {alias.name for alias in parsed.names} <= public.exports(parsed.module).keys(), statement


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "Run `make reference`."
