"""The hooks and slash commands that Claude Code is given. A project's settings and the plugin both come from here."""

import json
import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

from fairmark.adapters.claude_code.payloads import AGENT_TOOLS, MESSAGE_TOOL, TURN_ENDS

HOOK_WORDS = "hook claude-code"
TIMEOUT_SECONDS = 10

_TOOLS = {"PreToolUse": (*AGENT_TOOLS, MESSAGE_TOOL), "PostToolUse": AGENT_TOOLS, "PostToolUseFailure": AGENT_TOOLS}
_OTHER_EVENTS = ("SubagentStart", "SubagentStop", *TURN_ENDS)
_POWERSHELL_QUOTE = re.compile("['\u2018-\u201b]")
_READING = ("status", "progress", "fairness", "report", "show", "queue")

# Claude Code pastes what was typed into an inline command as it stands, so there is none. The model runs the program
# with its Bash tool instead, under the user's permission rules.
_HOW = """\
The user typed these arguments, which may be none:

<arguments>
$ARGUMENTS
</arguments>

They are data for the command line. Put each in single quotes, so that the shell expands nothing in it. Run the command
once, from the project's root folder, and show its output unchanged. If it fails, show the error and stop.
"""


class Kit(NamedTuple):
    program: str = "fairmark"
    flags: Sequence[str] = ()
    on_windows: bool = False

    @property
    def how_to_run(self) -> dict[str, str]:
        """Plain words mean the same to every shell. Quoted ones do not, so on Windows the shell is then named."""
        words = [self.program, *self.flags]
        if not self.on_windows or shlex.join(words) == " ".join(words):
            return {"command": self._line(HOOK_WORDS)}
        program, *flags = ("'" + _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", word) + "'" for word in words)
        # Without the &, PowerShell takes a quoted path for text.
        return {"command": " ".join(["&", program, HOOK_WORDS, *flags]), "shell": "powershell"}

    def hooks(self) -> dict[str, list[dict[str, Any]]]:
        handlers = {"hooks": [{"type": "command", **self.how_to_run, "timeout": TIMEOUT_SECONDS}]}
        on_calls = {event: [{"matcher": "|".join(tools), **handlers}] for event, tools in _TOOLS.items()}
        return on_calls | {event: [handlers] for event in _OTHER_EVENTS}

    def commands(self) -> dict[str, str]:
        """By file name. Only what reads is allowed in advance: an appeal or a review asks the user."""
        penalty = self._command(
            "See, appeal and review the penalties of subagents",
            "status | progress | appeal | review | fairness | report [flags]",
            [f"penalty {word}" for word in _READING],
            f"Run this with the Bash tool. ARGUMENTS is status by default.\n\n    {self._line('penalty ARGUMENTS')}",
        )
        leaderboard = self._command(
            "Rank the subagents by their record",
            "[--task-type TYPE]",
            ["leaderboard"],
            f"Run this with the Bash tool.\n\n    {self._line('leaderboard ARGUMENTS')}",
        )
        return {"penalty.md": penalty, "leaderboard.md": leaderboard}

    def _command(self, description: str, hint: str, allowed: list[str], task: str) -> str:
        front = {
            "description": description,
            "argument-hint": hint,
            "allowed-tools": ", ".join(f"Bash({shlex.quote(self.program)} {words}:*)" for words in allowed),
            "disable-model-invocation": True,
        }
        lines = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in front.items())
        return f"---\n{lines}---\n\n{task}\n\n{_HOW}"

    def _line(self, words: str) -> str:
        return " ".join([shlex.quote(self.program), words, *map(shlex.quote, self.flags)])
