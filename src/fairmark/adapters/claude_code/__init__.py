"""Claude Code's subagents as a fleet: the hook, and what installs it. `fairmark hook` is the way in."""
