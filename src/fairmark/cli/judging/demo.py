"""`fairmark demo`: audit a generated example, or serve a simulated fleet."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from fairmark.audit import audit
from fairmark.cli.judging.audit import show_findings
from fairmark.cli.judging.pages import write_page
from fairmark.cli.judging.replays import named_policy
from fairmark.cli.shared import output
from fairmark.cli.shared.options import Flag
from fairmark.errors import InputError
from fairmark.intake import Options, read_history, write_reports
from fairmark.reports import audit_page
from fairmark.simulation import example

_CAPTION = "This is a generated example: no real agent did this work."

Port = Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))]


def demo(*, serve: Flag = False, port: Port = 0, folder: Path = Path("fairmark-demo"), seed: int = 0) -> None:
    """Audit a generated example, with regressions, an outage, a rise in cost and specialists.

    Example: fairmark demo

    Args:
        serve: Open the dashboard instead, on a simulated fleet that is at work.
        port: The port for --serve. 0 takes a free one.
        folder: Where to put the example and its report.
        seed: Another number gives the same story with other luck.
    """
    if serve:
        from fairmark.cli.judging.live_demo import serve_demo

        serve_demo(port, seed)
    else:
        _audit_example(folder, seed)


def _audit_example(folder: Path, seed: int) -> None:
    outcomes, report = folder / "generated-example.csv", folder / "report.html"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with outcomes.open("w", encoding="utf-8", newline="") as file:
            write_reports(example.generate(seed), file, "csv")
    except OSError as error:
        cause = f"the example could not be written ({error.strerror})"
        raise InputError(cause, "Give --folder a folder where you may write.", place=str(folder)) from None
    now = datetime.now(UTC)
    with read_history([outcomes], Options(derive_ids=False), now=now) as history:
        result = audit(history, named_policy("default"), now=now)
    write_page(report, audit_page.render(result, caption=_CAPTION))

    output.say(_CAPTION)
    show_findings(result)
    output.say()
    output.say(f"The example: {outcomes.resolve()}")
    output.say(f"The full report: {report.resolve()}", "bold")
    output.say("For your own agents: fairmark audit outcomes.csv --html report.html", "dim")
