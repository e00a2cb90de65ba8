"""Chooses the tool names in a hook's payload.

Kiro's engines name tools differently, and a script usually understands only one set of names.
"""

import re
from pathlib import Path

from hookline.hooks.dialects.translator import Translator
from hookline.hooks.dialects.v2 import SHORT_NAMES
from hookline.hooks.dialects.v3 import SUBAGENT_PREFIX
from hookline.hooks.matchers import matches_tool
from hookline.hooks.scripts import code_of
from hookline.kiro.hooks.reader import Dialect, Hook
from hookline.kiro.settings.files import ToolNames


def _comparison(names: str) -> re.Pattern[str]:
    """Build a regex for code that compares with one of the names, rather than just mentions it."""
    return re.compile(
        rf"""["'`](?:{names})\\?["'`]                     # a string of its own
        | (?:\s!?=|==|\bgrep(?:\ -\w+)*)\ +(?:{names})(?![\w.(/-])  # a bare word in a test
        | (?:^|[|(^"'/]|\bin\ |;;|\?:)[ \t]*(?:{names})[ \t]*[|)]   # a case, or an alternative
        | [|^](?:{names})[$"'/]                           # the end of a regex
        """,
        re.VERBOSE | re.MULTILINE,
    )


_SHORT = "|".join(SHORT_NAMES.values())
# A prefix or a wildcard counts too, since it would miss the short names.
_LONG = r"\*?(?:fs_(?:read|write)?|execute_(?:bash)?|use_subagent)\*?"
_PART_OF_A_LONG_NAME = re.compile(
    r"""\b(?:fs|execute)_(?:\(|\.[*+]|\\w)                 # the start of a regex
    | \*_?bash\b | \b(?:fs|execute)\*                      # a wildcard
    | ["']_?bash["']\ +(?:not\ +)?in\b                      # a test for a substring
    | (?i:includes|contains|(?:starts|ends)_?with)\(["'](?:_?bash|fs|execute)["']
    """,
    re.VERBOSE,
)
# A short name that is only stored or printed says nothing about what the script expects.
_MENTION = re.compile(
    rf"""(?: \w= | ["']\ *:\ * | \b(?:echo|printf|print|log)[ (]+ )["'](?:{_SHORT})["']""",
    re.VERBOSE,
)
_KEY_OF_A_TABLE = re.compile(rf"[{{,]\s*({_SHORT})\s*:")


def translator_for(hook: Hook, dialect: Dialect, setting: ToolNames, root: Path) -> Translator:
    """Return the translator that writes tool calls for this hook. This may read its scripts."""
    if dialect == "v3":
        return Translator(dialect, subagent_names=_expects_subagent_names(hook, root))
    if dialect == "v2" and setting == "auto":
        return Translator(dialect, short_names=expects_short_names(_code(hook, root)))
    return Translator(dialect, short_names=dialect == "v2" and setting == "short")


def expects_short_names(code: str) -> bool:
    """Tell whether the code recognises tools only by V2's short names."""
    if "tool_name" not in code.lower() or "tool_tags" in code or _PART_OF_A_LONG_NAME.search(code):
        return False
    if _comparison(_LONG).search(code):
        return False
    # One such key is more likely an option, as in `spawn(command, {shell: true})`.
    has_table = len(set(_KEY_OF_A_TABLE.findall(code))) > 1
    return has_table or compares_with(code, _SHORT)


def compares_with(code: str, names: str) -> bool:
    """Tell whether the code compares something with one of `names`, which is a regex."""
    return bool(_comparison(names).search(_MENTION.sub("", code)))


def _expects_subagent_names(hook: Hook, root: Path) -> bool:
    if not matches_tool(hook, "v3", "invoke_sub_agent"):
        return True  # Only a matcher on `subagent_<agent>` can bring it such a call.
    code = _code(hook, root)
    has_prefix = re.search(rf"""(?:["'`^#/|(]|=\ |^[ \t]*|\bin\ ){SUBAGENT_PREFIX}""", code, re.M)
    return bool(has_prefix) and "tool_name" in code and "invoke_sub_agent" not in code


def _code(hook: Hook, root: Path) -> str:
    return code_of(str(hook.command or ""), root)
