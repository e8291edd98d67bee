"""The HTTP API: its routes, streams and description, and the receiver of traces."""
