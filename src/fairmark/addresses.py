"""The address of a store, a server or a broker: telling which it is, and showing it without its password."""

import re

# Up to the last @, since a password that was not percent-encoded may hold an @, a slash or a question mark.
_IN_AUTHORITY = re.compile(r"(://[^:]*):.*@", re.DOTALL)
_AS_PARAMETER = re.compile(r"(password\s*=).*", re.DOTALL | re.IGNORECASE)
_ADDRESS = re.compile(r"(?i:://|password=)\S*[^\s'\"\].,:]")  # less the punctuation that follows it


def is_server(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def without_password(address: str) -> str:
    return _IN_AUTHORITY.sub(r"\1:***@", _AS_PARAMETER.sub(r"\1***", address))


def without_passwords(text: str) -> str:
    """For a message that may quote an address, perhaps one that was typed where something else belongs."""
    return _ADDRESS.sub(lambda address: without_password(address[0]), text)
