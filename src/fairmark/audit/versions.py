"""Versions that did worse than the one before."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from msgspec.structs import replace

from fairmark.audit import differences
from fairmark.audit.results import Finding
from fairmark.core.comparing import pairing, sides
from fairmark.core.comparing.sides import Maker, Side
from fairmark.model.differences import Difference


def with_versions(found: Sequence[Finding], work: sides.Work) -> list[Finding]:
    """A fall that was traced to a worse version is told once, as that version's."""
    findings = list(found)
    for maker, result in _steps(work):
        if result.verdict == "worse":
            headline, text = differences.headline(result).removesuffix("."), " ".join(differences.sentences(result))
            new = Finding(kind="version_worse", agent=maker.agent, version=maker.version, headline=headline, text=text)
            if fall := next((f for f in findings if f.kind == "worse" and (f.agent, f.version) == maker), None):
                findings.remove(fall)
                new = replace(fall, kind=new.kind, headline=headline, text=f"{text} {fall.text}")
            findings.append(replace(new, comparison=result))
    return findings


def _steps(work: sides.Work) -> Iterator[tuple[Maker, Difference]]:
    lines = defaultdict(list)
    for maker in work:
        if maker.version is not None:
            lines[maker.agent].append(maker)
    for line in lines.values():
        for old, new in pairwise(line):
            with suppress(pairing.NothingInCommonError):
                yield new, pairing.compare(Side(str(old), work[old]), Side(str(new), work[new]))
