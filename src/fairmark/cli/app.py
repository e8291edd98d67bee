"""The tree of commands. Each is imported only when it is run, or when help lists it."""

from collections.abc import Mapping

from cyclopts import App, Group, Parameter

# Section of the help -> command -> `module:name` within this package. The name is a function, or an `App` of several.
COMMANDS: Mapping[str, Mapping[str, str]] = {
    "Judge a log": {"audit": "audit:audit", "demo": "demo:demo"},
}


def build() -> App:
    app = App(
        name="fairmark",
        help="Trust, reputation and fair penalties for fleets of AI agents.",
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_int_as_exit_code_else_zero",
        suppress_keyboard_interrupt=False,
    )
    for place, (title, commands) in enumerate(COMMANDS.items()):
        section = Group(title, sort_key=place)
        for order, (name, target) in enumerate(commands.items()):
            app.command(f"fairmark.cli.{target}", name=name, group=section, sort_key=order)
    return app


def _version() -> str:
    from importlib.metadata import version

    return f"fairmark {version('fairmark')}"
