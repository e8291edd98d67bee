"""The templates' environment, and pages that stand alone as one file."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairmark.audit import words
from fairmark.model.spelling import counted
from fairmark.reports import charts

# Escaping leaves these alone, yet they can turn the rest of a sentence around or hide a part of it.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def environment(*packages: str) -> Environment:
    """A new environment, with the templates of `packages` as well as the shared ones."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "fairmark.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["charts"] = charts
    templates.filters |= {
        "count": "{:,}".format,
        "counted": counted,
        "dollars": words.dollars,
        "level": words.level,
        "moment": words.moment,
        "percent": words.percent,
    }
    return templates


@cache
def stylesheet() -> str:
    return (files("fairmark.reports") / "static" / "fairmark.css").read_text(encoding="utf-8")


def standalone(template: str, **values: object) -> str:
    """A page that holds its own styles, and whose content policy lets it load and run nothing else."""
    digest = b64encode(sha256(stylesheet().encode()).digest()).decode()
    page = environment().get_template(template).render(styles=Markup(stylesheet()), styles_digest=digest, **values)
    return visible(page)


def visible(page: str) -> str:
    """The page with each character that could hide or reorder its text written as an escape."""
    return _UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), page)
