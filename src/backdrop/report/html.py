"""What the page and the viewer share: templates that escape every value, and one theme."""

import re
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from backdrop.report.terms import list_terms
from backdrop.report.text.escape import escape_controls


def _visible(value: object) -> object:
    """Marks that reorder a line would mislead in a browser as they do in a terminal."""
    return (
        escape_controls(value)
        if isinstance(value, str) and not isinstance(value, Markup)
        else value
    )


def _find_terms(page: str) -> list[tuple[str, str]]:
    """The terms that a page uses, with their meanings. Other people's text has no bare quotes."""
    used = set(re.findall(r'popovertarget="term-([^"]+)"', page))
    return sorted(each for each in list_terms().items() if each[0].replace(" ", "_") in used)


def templates(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("backdrop.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.globals |= {"list_terms": list_terms, "find_terms": _find_terms}
    return environment


def stylesheet(*sheets: str) -> str:
    """The theme, and then `sheets`, which are paths within this package."""
    folder = files(__package__)
    return "\n".join((folder / name).read_text("utf-8") for name in ("theme.css", *sheets))
