"""What the proxy's YAML names: `callbacks: fairmark.adapters.litellm.proxy.plugin`."""

import os

from fairmark import Fleet
from fairmark.adapters.litellm import Fairmark
from fairmark.addresses import is_server
from fairmark.client import Client

_store = os.environ.get("FAIRMARK_STORE") or "fairmark.db"
plugin = Fairmark(Client(_store) if is_server(_store) else Fleet(_store))
