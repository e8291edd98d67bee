"""Evidence in plain words."""

from fairmark.core.detection import measures
from fairmark.model.evidence import Case, Finding
from fairmark.model.spelling import counted


def of_case(agent: str, case: Case) -> str:
    said = [of_finding(agent if index == 0 else "It", finding) for index, finding in enumerate(case.findings)]
    said.append(_of_peers(case.findings[0]))
    if case.circumstances.version_since and case.circumstances.version:
        said.append(f"It had recently changed to version {case.circumstances.version}.")
    return " ".join(filter(None, said))


def of_finding(subject: str, finding: Finding) -> str:
    measure, tasks = measures.of(finding), finding.tasks
    said, of = f"{subject} {measure.deed}", counted(tasks, measure.noun)
    if measure.monitor:
        return f"{said} {of} running."
    if measure.is_score:
        seen = f"{said} {1 - finding.observed:.2f} on its last {of}"
        return f"{seen}; {1 - finding.expected:.2f} was expected {_source(finding)}."
    seen = f"{said} {round(finding.observed * tasks)} of its last {of}"
    if finding.basis == "threshold":
        return f"{seen}, over the limit of {finding.expected:.0%}."
    expected = round(finding.expected * tasks)
    amount = "less than 1 was" if expected == 0 else f"about {expected} {'was' if expected == 1 else 'were'}"
    return f"{seen}; {amount} expected {_source(finding)}."


def _source(finding: Finding) -> str:
    if finding.basis == "peers":
        return "from its peers on the same kinds of work"
    return f"from its {finding.earlier_tasks:,} earlier ones" if finding.earlier_tasks else "from its baseline"


def _of_peers(finding: Finding) -> str:
    if finding.basis != "own_past" or not finding.peers:
        return ""
    if finding.peers_failing:
        return f"{finding.peers_failing} of its {counted(finding.peers, 'peer')} also showed trouble."
    return "Its one peer was steady." if finding.peers == 1 else f"Its {finding.peers:,} peers were steady."
