"""The application with only the routes that a test asks for, and what an HTTP client needs to reach it.

Litestar takes far longer to set up the dashboard's routes, and those of the calls, than most tests take to run.
"""

import ssl
from unittest.mock import patch

from fairmark.server import app
from fairmark.server.api import routes as calls
from fairmark.server.dashboard import routes as dashboard

# Loading the system's certificates for each client would take most of the tests' time.
LOCAL = {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "trust_env": False}


def api_app(fleet, **options):
    """All but the dashboard."""
    return _app_without([dashboard.routes], fleet, **options)


def intake_app(fleet, **options):
    """All but the dashboard and the calls: traces, streams, health and metrics."""
    return _app_without([dashboard.routes, calls.routes], fleet, **options)


def _app_without(left_out, fleet, **options):
    with patch.object(app, "PARTS", [part for part in app.PARTS if part not in left_out]):
        return app.create_app(fleet, **options)
