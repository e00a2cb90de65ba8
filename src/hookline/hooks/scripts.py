"""Reads the code that a hook runs, without running it: its command and the scripts named there."""

import re
from contextlib import suppress
from pathlib import Path

from hookline.core.files import absolute_path, open_regular

_MAX_SCRIPTS = 20
_MAX_SCRIPT_BYTES = 2**20
_JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".rb", ".pl", ".jq", *_JAVASCRIPT)

_HOME = re.compile(r"""\$(?:HOME\b|\{HOME\})["']?""")
_QUOTED = re.compile(r""""([^"\n]+)"|'([^'\n]+)'""")
_WORD = re.compile(r"[\w.~/@+-]+")
_LOADS_A_SCRIPT = re.compile(
    r"""(?:^|[;&|])[ \t]*(?:source|\.|exec|bash|sh|python3?|node|bun)[ \t].*"""
    r"""|(?:^|[;&|]|\$\()[ \t]*"?(?:\$|\./).*\.(?:sh|py)\b"""
    r"""|\b(?:from|require)[ (]+["']\..*""",
    re.MULTILINE,
)
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +([\w., ]*)", re.MULTILINE)

# Strings are matched too, and kept, since what looks like a comment inside of one is none.
_STRING = r"""(?P<string>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
_HASH_COMMENTS = re.compile(rf"{_STRING}|(?<!\S)#.*")
_SLASH_COMMENTS = re.compile(rf"{_STRING}|(?<![:\\])//.*|/\*[\s\S]*?(?:\*/|\Z)")
_PYTHON_COMMENTS = re.compile(
    rf"""^[ \t]*r?(?P<quotes>"{{3}}|'{{3}})[\s\S]*?(?P=quotes)|{_STRING}|#.*""", re.MULTILINE
)


def code_of(command: str, root: Path) -> str:
    """Return the command, the scripts that it runs and those that they load, without comments."""
    return "\n".join(sources_of(command, root).values())


def sources_of(command: str, root: Path) -> dict[Path | None, str]:
    """Return the same code by script. The command itself is under None."""
    sources: dict[Path | None, str] = {None: _without(_HASH_COMMENTS, command)}
    waiting = _paths_in(sources[None], [root])
    seen: set[Path] = set()
    while waiting and len(sources) <= _MAX_SCRIPTS:
        path = waiting.pop(0)
        if path not in seen and (code := _script(path)):
            sources[path] = code
            waiting += _paths_in("\n".join(_LOADS_A_SCRIPT.findall(code)), [path.parent, root])
            waiting += _python_modules_in(code, [path.parent, root])
        seen.add(path)
    return sources


def _paths_in(code: str, folders: list[Path]) -> list[Path]:
    """Return every path that a word of the code could stand for."""
    code = _HOME.sub("~", code)
    # What follows a variable or `$(dirname "$0")` is tried as a path from each folder.
    code = re.sub(r"""(?:\$\w+|[})])["']?/""", " ", code)
    quoted = [(double or single).strip() for double, single in _QUOTED.findall(code)]
    words = dict.fromkeys([*_WORD.findall(code), *quoted])
    entered = [absolute_path(name, folders[-1]) for name in re.findall(r"\bcd +([\w.~/-]+)", code)]
    return [absolute_path(word, folder) for word in words for folder in (*folders, *entered)]


def _python_modules_in(code: str, folders: list[Path]) -> list[Path]:
    """Return every file that an import statement in the code could load from these folders."""
    modules = []
    for package, names in _PYTHON_IMPORT.findall(code):
        modules += [package, *(f"{package}.{name}" for name in re.findall(r"[\w.]+", names))]
    stems = [module.strip(".").replace(".", "/") for module in modules if module.strip(".")]
    endings = (".py", "/__init__.py")
    return [folder / (stem + ending) for stem in stems for folder in folders for ending in endings]


def _script(path: Path) -> str:
    """Return a script's code without comments, or "" for any other file, such as a log."""
    with suppress(OSError, ValueError), open_regular(path) as file:
        first_line = file.readline(200)
        interpreter = first_line if first_line.startswith(b"#!") else b""
        if interpreter or path.suffix in _SUFFIXES:
            text = (first_line + file.read(_MAX_SCRIPT_BYTES)).decode("utf-8-sig", "replace")
            if path.suffix in _JAVASCRIPT or re.search(rb"\b(node|bun|deno)\b", interpreter):
                return _without(_SLASH_COMMENTS, text)
            is_python = path.suffix == ".py" or b"python" in interpreter
            return _without(_PYTHON_COMMENTS if is_python else _HASH_COMMENTS, text)
    return ""


def _without(comments: re.Pattern[str], code: str) -> str:
    return comments.sub(lambda match: match["string"] or "", code)
