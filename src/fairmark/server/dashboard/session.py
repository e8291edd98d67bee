"""Staying signed in, and telling the dashboard's own forms from forged ones.

The cookie holds the token itself. So the server keeps no sessions, any node can answer, and a token that is revoked or
expires ends its sessions at once. The API never reads the cookie.
"""

import hmac
import re
import secrets
from typing import Literal

from litestar.datastructures import Cookie

from fairmark.calls import ForbiddenError
from fairmark.server.guard import Connection, header

# A visitor who has yet to sign in gets a random secret, which only the sign-in form is checked against.
Purpose = Literal["session", "visitor"]

_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


def secret_of(connection: Connection, purpose: Purpose = "session") -> str | None:
    return connection.cookies.get(_name(connection, purpose))


def visitors_secret(connection: Connection) -> str:
    kept = secret_of(connection, "visitor") or ""
    return kept if re.fullmatch("[0-9a-f]{64}", kept) else secrets.token_hex(32)


def cookie(connection: Connection, purpose: Purpose, secret: str | None) -> Cookie:
    """It lasts until the browser closes. With no secret, it is removed."""
    return Cookie(
        key=_name(connection, purpose),
        value=secret or "",
        max_age=None if secret else 0,
        httponly=True,
        samesite="lax",  # so that a link in a chat message opens its page
        secure=origin(connection).startswith("https:"),
    )


def origin(connection: Connection) -> str:
    """The server's address as the browser knows it, even through a proxy that ends TLS."""
    through_tls = (header(connection, b"x-forwarded-proto") or header(connection, b"origin") or "").startswith("https")
    return f"{'https' if through_tls else connection.scope['scheme']}://{header(connection, b'host') or 'localhost'}"


def csrf(secret: str) -> str:
    """What a form must carry. Another site can neither read it nor work it out."""
    return hmac.new(secret.encode(errors="replace"), b"fairmark form", "sha256").hexdigest()


def check_form(connection: Connection, given: str, purpose: Purpose = "session") -> None:
    secret = secret_of(connection, purpose)
    from_elsewhere = header(connection, b"sec-fetch-site") in ("cross-site", "same-site")
    if from_elsewhere or not secret or not hmac.compare_digest(given.encode(), csrf(secret).encode()):
        raise ForbiddenError(
            "the form was made for someone else who was signed in, or came from another site",
            "Allow cookies, see who is signed in, and send it again.",
        )


def own_page(address: str) -> str:
    """The address if it is on this server, or else the first page."""
    return address if _OWN_PAGE.fullmatch(address) else "/"


def _name(connection: Connection, purpose: Purpose) -> str:
    # Browsers share cookies between ports, and signing in to a demo must not sign anyone out of their real fleet.
    port = re.search(r":([0-9]{1,5})$", header(connection, b"host") or "")
    return f"fairmark-{purpose}-{port[1]}" if port else f"fairmark-{purpose}"
