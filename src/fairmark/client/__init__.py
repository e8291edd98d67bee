"""Use a fleet through its server. This needs only the standard library."""

from fairmark.calls import ForbiddenError, UnauthenticatedError
from fairmark.client.client import Client
from fairmark.client.results import Result

__all__ = ["Client", "ForbiddenError", "Result", "UnauthenticatedError"]
