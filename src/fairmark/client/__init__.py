"""Use a fleet through its server. This needs only the standard library."""

from fairmark.calls import ForbiddenError, UnauthenticatedError
from fairmark.client.awaiting import AsyncClient, AsyncFleet
from fairmark.client.client import Client
from fairmark.client.results import Result
from fairmark.client.spool import Parcel

__all__ = ["AsyncClient", "AsyncFleet", "Client", "ForbiddenError", "Parcel", "Result", "UnauthenticatedError"]
