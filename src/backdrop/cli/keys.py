"""Keys from a `.env` file. No message here quotes the file, since any part of it may be secret."""

import io
import os
import re
from difflib import get_close_matches
from pathlib import Path

from dotenv import load_dotenv
from dotenv.parser import parse_stream

from backdrop.cli.display import note
from backdrop.errors import BadInput
from backdrop.files import read_text

_LONGEST = 200_000
_PROVIDERS = ("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "MISTRAL", "OPENROUTER", "GROQ")
_KNOWN = (*(f"{name}_API_KEY" for name in _PROVIDERS), "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL")


def load_keys_near(settings_file: Path | None) -> None:
    """Load the `.env` beside the settings file, and then the one in the current folder."""
    folders = [settings_file.parent, Path()] if settings_file else [Path()]
    for folder in {each.resolve(): each for each in folders}.values():
        for remark in load_keys(folder / ".env"):
            note(remark)


def load_keys(path: Path) -> list[str]:
    """Add the file's variables to the environment, unless they are set, and give remarks."""
    # A folder of this name is somebody's virtual environment.
    disabled = os.environ.get("PYTHON_DOTENV_DISABLED", "").casefold()
    if not path.exists() or path.is_dir() or disabled in ("1", "true", "t", "yes", "y"):
        return []
    text, lines = read_text(path, _LONGEST), {}
    for name, value, original, is_broken in parse_stream(io.StringIO(text)):
        blank = original.string.removesuffix(original.string.lstrip())
        place = f"{path}, line {original.line + blank.count(chr(10))}"
        if name is None and not is_broken:
            continue
        if value is None or not re.fullmatch(r"[A-Za-z_][\w.-]*", name or "", re.ASCII):
            raise BadInput(f"{place}: this is not NAME=value. Check its = and its quotes.")
        assert name
        # An HTTP client would quote such a key in its error, and errors are stored.
        if "\0" in value or (name.endswith("_API_KEY") and not re.fullmatch(r"[!-~]*", value)):
            raise BadInput(
                f"{place}: the value holds a space, a curly quote or an unseen character. "
                "Paste it again."
            )
        try:
            os.fsencode(value)
        except UnicodeEncodeError:
            raise BadInput(
                f"{place}: this locale cannot hold the value's characters. Set PYTHONUTF8=1."
            ) from None
        lines[name] = place
    kept = len(lines.keys() & os.environ.keys())
    load_dotenv(stream=io.StringIO(text), override=False)
    remarks = [
        f"{place}: no model provider reads this name. Did you mean {close[0]}?"
        for name, place in lines.items()
        if (close := get_close_matches(name.upper(), _KNOWN, 1, 0.9)) and close[0] not in os.environ
    ]
    also = f", and {kept} left as the environment has them" if kept else ""
    return [f"Variables from {path}: {len(lines) - kept} set{also}.", *remarks] if lines else []
