"""The two places that reach into another library. Each test fails once its patch misses, or is no longer needed."""

import struct

import pytest
from hypothesis import given, strategies
from hypothesis.internal.conjecture import providers
from pamqp import decode
from pamqp.header import ContentHeader

from fairmark.broker import pamqp_patch


def test_hypothesis_still_asks_the_patched_function_for_constants(monkeypatch):
    asked = []
    monkeypatch.setattr(providers, "_get_local_constants", lambda: asked.append(True) or providers.Constants())

    given(strategies.integers())(lambda number: None)()

    assert asked


@pytest.mark.parametrize(
    ("name", "flag", "original", "data", "read"),
    [
        ("message_id", 0x0080, decode.short_str, b"\x02\xff\xfe", r"\xff\xfe"),
        ("timestamp", 0x0040, decode.timestamp, struct.pack(">Q", 2**63), None),
        ("headers", 0x2000, decode.field_table, b"\x00\x00\x00\x03\x01k?", {}),
    ],
)
def test_pamqp_reads_a_bad_property_only_thanks_to_the_patch(name, flag, original, data, read):
    with pytest.raises((ValueError, OverflowError, OSError)):
        original(data)

    pamqp_patch.install()
    header = ContentHeader()
    header.unmarshal(struct.pack(">HHQH", 60, 0, 0, flag) + data)

    assert getattr(header.properties, name) == read
