"""Telling at a glance that AppWorld's guard has no objection to some code.

The guard parses each step twice with libcst, which takes longer than most steps take to run.
"""

import ast
import re
import unicodedata

from appworld.common.safety_guard import ALLOWED_MODULE_NAMES, DISALLOWED_FUNCTION_PATHS

# However it is aliased, the guard finds a path only in code that spells out each of its parts.
_PATHS = [frozenset(path.split(".")) - {"builtins"} for path in DISALLOWED_FUNCTION_PATHS]


def is_plainly_safe(code: str) -> bool:
    """If not, only the guard can say."""
    words = set(re.findall(r"\w+", code))
    if any(path <= words for path in _PATHS):
        return False
    if "import" not in words:
        return True
    if not unicodedata.is_normalized("NFKC", code):  # Python folds names, and the guard does not.
        return False
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except Exception:
        return False
    names = {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    names |= {node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)}
    return all("." not in name and name in ALLOWED_MODULE_NAMES for name in names)
