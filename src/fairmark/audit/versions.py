"""Versions that did worse than the one before."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from msgspec.structs import replace

from fairmark.audit import differences
from fairmark.audit.replay import Replay
from fairmark.audit.results import Finding
from fairmark.core.comparing import pairing, sides
from fairmark.core.comparing.sides import Maker, Side
from fairmark.model.differences import Difference
from fairmark.model.evidence import Incident
from fairmark.model.inputs import Report
from fairmark.model.terms import NEVER


def with_versions(found: Iterable[Finding], replay: Replay, reports: Iterable[Report]) -> list[Finding]:
    """A fall that was traced to a worse version is told once, as that version's. `reports` are read only if needed."""
    findings, renewed = list(found), {name for name, track in replay.tracks.items() if len(track.versions) > 1}
    outages = [outage.incident for outage in replay.outages.values()]
    fair = (r for r in (reports if renewed else ()) if r.agent in renewed and not (outages and _is_amid(r, outages)))
    for maker, result in _steps(sides.gather(fair, replay.state.policy.verdicts)):
        if result.verdict == "worse":
            headline, text = differences.headline(result).removesuffix("."), " ".join(differences.sentences(result))
            new = Finding(kind="version_worse", agent=maker.agent, version=maker.version, headline=headline, text=text)
            if fall := next((f for f in findings if f.kind == "worse" and (f.agent, f.version) == maker), None):
                findings.remove(fall)
                new = replace(fall, kind=new.kind, headline=headline, text=f"{text} {fall.text}")
            findings.append(replace(new, comparison=result))
    return findings


def _is_amid(report: Report, outages: Sequence[Incident]) -> bool:
    """A version is not to blame for the outage in which it happened to run."""
    at = report.at or NEVER
    return any(report.agent in outage.agents and outage.start <= at <= (outage.end or at) for outage in outages)


def _steps(work: sides.Work) -> Iterator[tuple[Maker, Difference]]:
    lines = defaultdict(list)
    for maker in work:
        if maker.version is not None:
            lines[maker.agent].append(maker)
    for line in lines.values():
        for old, new in pairwise(line):
            with suppress(pairing.NothingInCommonError):
                yield new, pairing.compare(Side(str(old), work[old]), Side(str(new), work[new]))
