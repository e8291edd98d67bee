"""Trust, reputation and fair penalties for fleets of AI agents.

Public are this module, `fairmark.types`, `fairmark.client`, and what else docs/reference.md lists. The rest may change.
"""

from fairmark.errors import ConflictError, FairmarkError, InputError, NotFoundError, RefusedError, StoreError

TYPE_CHECKING = False  # importing `typing` for this would slow every start
if TYPE_CHECKING:
    from fairmark.fleet import Fleet

__all__ = ["ConflictError", "FairmarkError", "Fleet", "InputError", "NotFoundError", "RefusedError", "StoreError"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load the engine only when it is asked for, so that the parts which do without it start quickly."""
        if name != "Fleet":
            raise AttributeError(f"module 'fairmark' has no attribute {name!r}")
        from fairmark.fleet import Fleet

        return Fleet
