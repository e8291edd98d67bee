"""Templates into pages, and the few files that pages load."""

import json
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, pass_context

from fairmark.audit import words
from fairmark.calls import segment
from fairmark.core.detection.measures import MEASURES
from fairmark.core.routing.levels import SUSPENDED, caveats
from fairmark.core.scoring.odds import wilson
from fairmark.model.spelling import MODES, dollars, mark, seconds, spoken, spread
from fairmark.model.terms import AGAINST
from fairmark.reports import pages
from fairmark.server.dashboard import timeline, wording, zones

_HERE = "fairmark.server.dashboard"


class Asset(NamedTuple):
    content: bytes
    media_type: str


def render(template: str, **values: object) -> str:
    return pages.visible(_environment().get_template(template).render(values))


@cache
def assets() -> dict[str, Asset]:
    static = files(_HERE) / "static"
    return {
        "fairmark.css": Asset(pages.stylesheet().encode(), "text/css"),
        "dashboard.css": Asset((static / "dashboard.css").read_bytes(), "text/css"),
        "dashboard.js": Asset((static / "dashboard.js").read_bytes(), "text/javascript"),
        "icon.svg": Asset((static / "icon.svg").read_bytes(), "image/svg+xml"),
    }


@cache
def _address(asset: str) -> str:
    """It changes with the content, so a browser may keep the file for ever."""
    return f"/assets/{asset}?v={sha256(assets()[asset].content).hexdigest()[:12]}"


@cache
def _environment() -> Environment:
    templates = pages.environment(_HERE)
    templates.globals |= {
        "against": AGAINST,
        "asset": _address,
        "caveats": caveats,
        "dollars": dollars,
        "link": wording.link,
        "measures": MEASURES,
        "modes": MODES,
        "of_rollout": timeline.of_rollout,
        "review_causes": wording.REVIEW_CAUSES,
        "seconds": seconds,
        "spread": spread,
        "suspended": SUSPENDED,
        "verdicts": wording.VERDICTS,
        "wilson": wilson,
    }
    templates.filters |= {
        "beyond": wording.beyond,
        "duration": words.duration,
        "gist": wording.gist,
        "indented": lambda data: json.dumps(data, indent=2, ensure_ascii=False, default=str),
        "localised": pass_context(lambda page, text: zones.localised(text, page["zone"])),
        "mark": mark,
        "moment": pass_context(lambda page, at: zones.moment(at, page["zone"])),
        "relative": wording.relative,
        "segment": segment,
        "shortened": wording.shortened,
        "spoken": spoken,
    }
    return templates
