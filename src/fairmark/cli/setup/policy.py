"""`fairmark policy`: the numbers that the rules use, and whether they are enforced."""

from collections.abc import Iterator, Mapping
from json import dumps
from typing import Annotated

from cyclopts import App, Parameter

from fairmark.cli.judging.policy_compare import compare
from fairmark.cli.shared import output, phrases
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import CHANGE, TARGET, Change, Json, Reason, Target
from fairmark.model.policy import Policy
from fairmark.model.terms import Mode
from fairmark.policy_files import load_policy, to_toml

app = App(name="policy", help="Show, check or change the policy and the mode.\n\nExample: fairmark policy mode enforce")
app.command(compare)

Source = Annotated[str, Parameter(help="A TOML file, or a preset: default or classic.")]


@app.command
def show(policy: str | None = None, *, target: Target = TARGET, json: Json = False) -> None:
    """Print the whole policy as TOML, ready to edit.

    Example: fairmark policy show classic

    Args:
        policy: A TOML file or a preset, to show in place of the store's policy.
    """
    whole: Mapping[str, object]
    if policy is not None:
        chosen = load_policy(policy)
        about, whole = "Not read from a store.", {"policy": chosen}
    else:
        with open_fleet(target) as fleet:
            settings = fleet.settings()
        chosen = settings.policy
        about, whole = f"Version {settings.policy_version}, in {settings.mode} mode.", output.fields(settings)
    if json:
        output.json(whole)
    else:
        output.document(f"# {about}\n{to_toml(chosen)}")


@app.command
def check(policy: Source, *, json: Json = False) -> None:
    """Check a policy, and list how it differs from its preset.

    Example: fairmark policy check policy.toml
    """
    checked = load_policy(policy)
    changes = _changes(load_policy(checked.preset), checked)
    if json:
        output.json({"ok": True, "preset": checked.preset, "changes": changes})
        return
    output.say(f"{policy} is valid, and {'differs from' if changes else 'equals'} the {checked.preset} preset.")
    _show_changes(changes)


@app.command(name="set")
def set_(policy: Source, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Replace the policy, for every user of the store.

    It holds from now on. Past decisions stand.

    Example: fairmark policy set policy.toml --reason "Longer leases"
    """
    wanted = load_policy(policy)
    with open_fleet(change, create=True) as fleet:
        before = fleet.settings()
        after = fleet.configure(policy=wanted, reason=reason, actor=change.actor)
    changes = _changes(before.policy, after.policy)
    if json:
        output.json(output.fields(after) | {"changes": changes})
        return
    output.say(f"The policy is now version {after.policy_version}." if changes else "That policy is already in force.")
    _show_changes(changes)


@app.command
def mode(mode: Mode | None = None, *, reason: Reason = None, change: Change = CHANGE, json: Json = False) -> None:
    """Show the mode, or change it.

    Example: fairmark policy mode enforce

    Args:
        mode: The mode to change to.
    """
    with open_fleet(change, create=mode is not None) as fleet:
        settings = fleet.configure(mode=mode, reason=reason, actor=change.actor) if mode else fleet.settings()
    output.answer({"mode": settings.mode}, f"{change} is in {phrases.mode(settings.mode)}.", as_json=json)


def _changes(before: Policy, after: Policy) -> dict[str, dict[str, object]]:
    old = dict(_flattened(output.fields(before)))
    new = _flattened(output.fields(after))
    return {name: {"from": old.get(name), "to": value} for name, value in new if value != old.get(name)}


def _flattened(document: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in document.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _show_changes(changes: Mapping[str, Mapping[str, object]]) -> None:
    output.facts({name: f"{dumps(change['from'])} -> {dumps(change['to'])}" for name, change in changes.items()})
