"""A fleet as tools of the Model Context Protocol. Only `server` needs the `mcp` extra."""
