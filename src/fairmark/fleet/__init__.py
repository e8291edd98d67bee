"""The one public door. Its calls are grouped by who makes them, one file each.

What only Fairmark's own edges need is not on `Fleet`, but in `plumbing`.
"""

from fairmark.fleet.admission import Admitting
from fairmark.fleet.corrections import Corrections
from fairmark.fleet.discipline import Discipline
from fairmark.fleet.importing import Importing
from fairmark.fleet.incidents import Incidents
from fairmark.fleet.notes import Notes
from fairmark.fleet.overview import Overseeing
from fairmark.fleet.reads import Reads
from fairmark.fleet.rehabilitation import Rehabilitation
from fairmark.fleet.rollouts import Rollouts
from fairmark.fleet.tokens import Tokens
from fairmark.fleet.upkeep import Upkeep
from fairmark.fleet.webhooks import Webhooks
from fairmark.fleet.work import Work


class Fleet(
    Work,
    Admitting,
    Notes,
    Corrections,
    Incidents,
    Importing,
    Tokens,
    Reads,
    Discipline,
    Rehabilitation,
    Rollouts,
    Overseeing,
    Webhooks,
    Upkeep,
):
    """A fleet of agents on one store. It is safe across threads, and any number of processes may share the store.

    A call that writes returns once its commit is on disk. Every expected error is a `FairmarkError`, and a call that
    raises one has changed nothing.
    """
