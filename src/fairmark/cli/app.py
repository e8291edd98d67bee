"""The tree of commands. Each is imported only when it is run, or when help lists it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from cyclopts import App, Group, Parameter

from fairmark.cli.shared import output

# Section of the help -> command -> `module:name` within this package. The name is a function, or an `App` of several.
COMMANDS: Mapping[str, Mapping[str, str]] = {
    "Judge a log": {
        "audit": "judging.audit:audit",
        "compare": "judging.compare:compare",
        "demo": "judging.demo:demo",
        "simulate": "judging.simulate:simulate",
    },
    "Set up a fleet": {
        "init": "setup.init:init",
        "register": "setup.roster:register",
        "retire": "setup.roster:retire",
        "rollout": "setup.rollout:app",
        "import": "setup.importing:import_",
        "policy": "setup.policy:app",
    },
    "Give out work and record it": {
        "assign": "work.outcomes:assign",
        "admit": "work.admit:admit",
        "record": "work.outcomes:record",
        "grade": "work.outcomes:grade",
        "amend": "work.outcomes:amend",
        "note": "work.circumstances:note",
        "incident": "work.circumstances:incident",
        "conditions": "work.circumstances:conditions",
        "hook": "work.hook:app",
    },
    "See where agents stand": {
        "overview": "standings.figures:overview",
        "leaderboard": "standings.figures:leaderboard",
        "agent": "standings.agent:app",
        "explain": "standings.figures:explain",
        "predict": "standings.figures:predict",
        "ledger": "standings.figures:ledger",
    },
    "Discipline, and the way back": {
        "penalty": "discipline.penalty:app",
        "course": "discipline.course:app",
        "brief": "discipline.course:brief",
        "notices": "discipline.messages:notices",
        "alerts": "discipline.messages:alerts",
    },
    "Run the service": {
        "serve": "service.serve:serve",
        "mcp": "service.mcp:mcp",
        "token": "service.token:app",
        "webhook": "service.webhook:app",
        "dead-letters": "service.dead_letters:app",
        "forget-broker": "service.broker:forget_broker",
    },
    "Look after the store": {
        "log": "store.log:log",
        "export": "store.export:export",
        "verify": "store.upkeep:verify",
        "backup": "store.copies:backup",
        "restore": "store.copies:restore",
        "copy": "store.copies:copy",
        "redact": "store.upkeep:redact",
        "prune": "store.retention:prune",
        "forget": "store.retention:forget",
    },
}


def build(arguments: Sequence[str] = ()) -> App:
    """If `arguments` name a command, no other is imported. Otherwise all are, for help to read their summaries."""
    app = App(
        name="fairmark",
        help="Trust, reputation and fair penalties for fleets of AI agents.\n\nExample: fairmark audit outcomes.csv",
        help_format="plaintext",
        version_flags=(),  # cyclopts would claim the flag in every command, where it means an agent's version
        default_parameter=Parameter(negative=()),
        result_action="return_int_as_exit_code_else_zero",
        suppress_keyboard_interrupt=False,
    )
    for place, (title, commands) in enumerate(COMMANDS.items()):
        section = Group(title, sort_key=place)
        for order, (name, target) in enumerate(commands.items()):
            app.command(f"fairmark.cli.{target}", name=name, group=section, sort_key=order)
    last = Group("This program", sort_key=len(COMMANDS))
    app.command(completion, group=last)
    app.command(version, name="--version", group=last)
    app["--help"].group = last
    if not arguments or arguments[0] in app.help_flags:
        for name in app:
            app[name]  # looking a command up imports it
    return app


def completion(shell: Literal["bash", "zsh", "fish", "powershell"], /) -> None:
    """Print a script that completes commands and flags.

    Save it where your shell looks for completions, or source it from your shell's start-up file.

    Example: fairmark completion bash

    Args:
        shell: The shell to write it for.
    """
    output.document(build().generate_completion(shell=shell))


def version() -> None:
    """Print the version."""
    from importlib import metadata

    output.say(f"fairmark {metadata.version('fairmark')}")
