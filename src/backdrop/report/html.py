"""What the page and the viewer share: templates that escape every value, and one theme."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from backdrop.report.text.escape import escape_controls


def _visible(value: object) -> object:
    """Marks that reorder a line would mislead in a browser as they do in a terminal."""
    return (
        escape_controls(value)
        if isinstance(value, str) and not isinstance(value, Markup)
        else value
    )


def templates(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    return environment


def stylesheet(package: str, *more: str) -> str:
    """The theme, and then a package's own style.css and its `more` sheets."""
    own = (files(package) / name for name in ("style.css", *more))
    sheets = files("backdrop.report") / "theme.css", *own
    return "\n".join(sheet.read_text("utf-8") for sheet in sheets)
