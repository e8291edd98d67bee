"""Fairmark inside other tools: agent frameworks, Claude Code and MCP. Each module is imported on its own."""
