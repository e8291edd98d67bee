"""`init`: make a store."""

from fairmark.cli.shared import output, phrases
from fairmark.cli.shared.opening import open_fleet
from fairmark.cli.shared.options import TARGET, Json, Target
from fairmark.errors import ConflictError, NotFoundError
from fairmark.model.terms import Mode
from fairmark.policy_files import load_policy


def init(*, mode: Mode | None = None, policy: str | None = None, target: Target = TARGET, json: Json = False) -> None:
    """Make a store, in shadow mode unless told otherwise.

    A fleet that already exists is left as it is.

    Example: fairmark init --store fleet.db

    Args:
        mode: Whether automatic penalties restrict agents. By default, shadow.
        policy: A TOML file, or a preset: default or classic.
    """
    try:
        with open_fleet(target) as fleet:
            settings, created = fleet.settings(), False
    except NotFoundError:
        with open_fleet(target, create=True, mode=mode or "shadow", policy=policy) as fleet:
            settings, created = fleet.settings(), True
    if not created and (mode not in (None, settings.mode) or (policy and load_policy(policy) != settings.policy)):
        raise ConflictError(
            f"{target} already exists, with another mode or policy",
            "Change them with `fairmark policy mode` and `fairmark policy set`.",
        )
    if json:
        output.json({"store": target.shown_store, "fleet": target.fleet, "mode": settings.mode, "created": created})
        return
    output.say(f"{f'Created {target}' if created else f'{target} already exists,'} in {phrases.mode(settings.mode)}.")
    if settings.mode == "shadow":
        output.say("When you trust its judgement, run `fairmark policy mode enforce`.")
