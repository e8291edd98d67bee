"""Who may use a served fleet. Each set holds the roles that may do at least what its name says."""

from typing import Literal

Role = Literal["agent", "reporter", "reviewer", "operator"]

OPERATORS: frozenset[Role] = frozenset({"operator"})
REVIEWERS: frozenset[Role] = OPERATORS | {"reviewer"}
REPORTERS: frozenset[Role] = OPERATORS | {"reporter"}
STAFF = REVIEWERS | REPORTERS
EVERYONE: frozenset[Role] = STAFF | {"agent"}
