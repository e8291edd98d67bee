"""Trust, reputation and fair penalties for fleets of AI agents."""

from fairmark.errors import ConflictError, FairmarkError, InputError, NotFoundError, RefusedError, StoreError

TYPE_CHECKING = False  # importing `typing` for this would slow every start
if TYPE_CHECKING:
    from fairmark.fleet import Fleet
    from fairmark.model.views import Assignment, Receipt, Standing

__all__ = [
    "Assignment",
    "ConflictError",
    "FairmarkError",
    "Fleet",
    "InputError",
    "NotFoundError",
    "Receipt",
    "RefusedError",
    "Standing",
    "StoreError",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load the engine only when it is asked for, so that the parts which do without it start quickly."""
        if name not in __all__:
            raise AttributeError(f"module 'fairmark' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("fairmark.fleet" if name == "Fleet" else "fairmark.model.views"), name)
