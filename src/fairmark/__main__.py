"""The `fairmark` command. Whatever this file imports at its top is paid for by every run."""

import os
import sys


def main() -> int:
    arguments = sys.argv[1:]
    if _is_for_the_hook(arguments):
        from fairmark.adapters.claude_code import process

        # An ordinary exit could wait on work that the hook has given up on. What it printed is already flushed.
        os._exit(process.main(arguments))

    from fairmark.cli.run import run

    return run(arguments)


def _is_for_the_hook(arguments: list[str]) -> bool:
    """Even mistyped: the usual parser is slow to load, and its status for misuse makes Claude Code block the action."""
    match arguments:
        case ["hook"] | ["hook", "install" | "uninstall", *_]:
            return False
        case [first, *_] if first == "hook" or (first.startswith("-") and "hook" in arguments):
            return not {"--help", "-h"} & set(arguments)
    return False


if __name__ == "__main__":
    sys.exit(main())
