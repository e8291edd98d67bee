"""Evidence in plain words."""

from fairmark.core.detection import measures
from fairmark.core.detection.measures import MEASURES
from fairmark.model.evidence import Case, Doubt, Finding
from fairmark.model.spelling import counted, moment
from fairmark.model.terms import GRADE, RECORD, RUN

NOTICEABLE_CAUTION = 1.2


def of_case(agent: str, case: Case) -> str:
    said = [of_finding(agent if index == 0 else "It", finding) for index, finding in enumerate(case.findings)]
    first = case.findings[0]
    said += [of_errors(first), _of_peers(first)]
    if first.caution >= NOTICEABLE_CAUTION:
        said.append(f"That is in spite of a bar {_raised(first)}.")
    if case.circumstances.version_since and case.circumstances.version:
        said.append(f"It had recently changed to version {case.circumstances.version}.")
    return " ".join(filter(None, said))


def of_finding(subject: str, finding: Finding) -> str:
    measure, tasks = measures.of(finding), finding.tasks
    said, of = f"{subject} {measure.deed}", _work(finding, measure.noun)
    if finding.drifting:
        measure = MEASURES[finding.drifting]
        said += f" {measure.deed}"
    if measure.amount:
        seen, expected = measure.amount(finding.observed), measure.amount(finding.expected)
        return f"{said} {seen} on its last {of}; {expected} was expected {_basis(finding)}."
    if measure.monitor:
        return f"{said} {of} running."
    if measure.is_score:
        seen = f"{said} {1 - finding.observed:.2f} on its last {of}"
        return f"{seen}; {1 - finding.expected:.2f} was expected {_basis(finding)}."
    if measure.of_grade and finding.source == RUN:
        said = f"{subject} crashed or timed out on"
    seen = f"{said} {round(finding.observed * tasks):,} of its last {of}"
    if finding.basis == "threshold":
        return f"{seen}, over the limit of {finding.expected:.0%}."
    count = round(finding.expected * tasks)
    amount = "less than 1 was" if count == 0 else f"about {count:,} {'was' if count == 1 else 'were'}"
    return f"{seen}; {amount} expected {_basis(finding)}."


def of_doubt(doubt: Doubt) -> str:
    """Why an agent was not blamed."""
    because = {
        "runs": f"The bar was {_raised(doubt.finding)}, and this did not reach it.",
        "waiting": "Fairmark waited to see whether other agents were failing too.",
        "shared": "Other agents were failing at the same time, so that was taken for an outage.",
    }
    return f"At {moment(doubt.at)} UTC {of_finding('it had', doubt.finding)} {because[doubt.why]}"


def _raised(finding: Finding) -> str:
    return f"raised {finding.caution:.1f} times, because hard tasks may come in runs in this fleet"


def _work(finding: Finding, noun: str) -> str:
    part = finding.part
    said = counted(finding.tasks, f"{' and '.join(part.task_types)} {noun}" if part and part.task_types else noun)
    if part and part.version:
        said += f" on version {part.version}"
    return said if finding.source in (None, RUN, RECORD, GRADE) else f"{said}, by the verdicts of {finding.source}"


def _basis(finding: Finding) -> str:
    if finding.basis == "peers":
        return "from its peers on the same kinds of work"
    return f"from its {finding.earlier_tasks:,} earlier ones" if finding.earlier_tasks else "from its baseline"


def of_errors(finding: Finding) -> str:
    said = [f"The commonest error was {finding.error_class}."] if finding.error_class else []
    return " ".join([*said, f"Traces: {', '.join(finding.trace_ids)}."] if finding.trace_ids else said)


def _of_peers(finding: Finding) -> str:
    if finding.basis != "own_past" or not finding.peers:
        return ""
    if finding.peers_failing:
        return f"{finding.peers_failing} of its {counted(finding.peers, 'peer')} also showed trouble."
    return "Its one peer was steady." if finding.peers == 1 else f"Its {finding.peers:,} peers were steady."
