"""Converts 2.x path patterns to V3.

In a 2.x deny, `*` also matches `/`, so some denies need extra patterns to cover the same paths.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import product
from os.path import normpath

from hookline.core.globs import expand_braces
from hookline.policy.path_patterns import is_anchored
from hookline.upgrade.proof.automata import Language, Union
from hookline.upgrade.proof.languages import matching
from hookline.upgrade.proof.syntax import UndecidedError
from hookline.upgrade.report import Converted, Globs

_MAX_CROSSINGS = 4
_SET = r"\[!?\]?[^\]]*\]"
_TOKEN_IN_V2 = re.compile(rf"(?<![^/])\*\*(?![^/])|\*+|{_SET}|.", re.DOTALL)
_TOKEN_IN_GIT = re.compile(rf"(?<![^/])\*\*(?:/|$)|\\.|{_SET}|.", re.DOTALL)
_IN_GIT = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def without_variable(text: str) -> str:
    """Return the pattern with `~` in place of a leading `$HOME`."""
    return re.sub(r"(?<![^{,])(\$HOME|\$\{HOME\})(?=[/,}]|$)", "~", text.strip())


@cache
def denied_paths(text: str) -> Converted:
    """Convert a 2.x denied path to V3 patterns that deny at least the same paths."""
    text = without_variable(text)
    match = [text]
    try:
        for form in _forms(text):
            for candidate in _crossings(form):
                if missed_by(match, covered_by([candidate]) & denied_in_v2(form)) is not None:
                    match.append(candidate)
        if missed_by(match, denied_in_v2(text)) is not None:
            raise UndecidedError("it has too many wildcards")
        extra = missed_by([text], covered_by(match) - denied_in_v2(text))
    except UndecidedError as why:
        starts = map(_around, _forms(text))
        return Converted(
            "stricter", (Globs(tuple(dict.fromkeys((text, *starts)))),), reason=str(why)
        )
    return Converted("exact" if extra is None else "stricter", (Globs(tuple(match)),), extra)


def _around(form: str) -> str:
    """Return a broad pattern that covers `form`, made from its literal prefix or suffix."""
    pieces = re.split(r"[*?\[\]\\]", form.removeprefix("./"))
    return f"{pieces[0]}*" if pieces[0] else f"*{pieces[-1].rpartition('/')[2]}"


def missed_by(patterns: Iterable[str], paths: Language) -> str | None:
    """Return a path in `paths` that none of the patterns covers, or None if all are covered."""
    name = r"(?:[^/.]|\.[^/.]|\.\.[^/])[^/]*"
    normal = matching(rf"(?:/|(?:\.\./)*){name}(?:/{name})*")
    return ((paths & normal) - covered_by(patterns)).example()


def covered_by(patterns: Iterable[str]) -> Language:
    """Return the paths that V3 deny patterns match, relative to the workspace or absolute."""
    languages = []
    for form in (form for pattern in patterns for form in _forms(pattern)):
        tokens = _TOKEN_IN_GIT.findall(form.removeprefix("./").removesuffix("/**"))
        body = "".join(_IN_GIT.get(t) or _regex(t.removeprefix("\\"), "/") for t in tokens)
        if "/" not in form or form.startswith("**/"):
            languages.append(matching(f"(?:.*/)?{body}(?:/.*)?"))
        else:
            languages.append(_from_its_folder(form, body))
    return Union(languages)


def denied_in_v2(text: str) -> Language:
    """Return the paths that a deny matches in Kiro 2.x, where wildcards also match `/`."""
    wild = {"*": ".*", "?": "."}
    languages = []
    for form in _forms(without_variable(text)):
        tokens = _TOKEN_IN_V2.findall(form.removeprefix("./"))
        body = "".join(wild.get(t[0]) or _regex(t) for t in tokens)
        languages.append(_from_its_folder(form, body))
    return Union(languages)


def _from_its_folder(form: str, regex: str) -> Language:
    """Return the paths that `regex` matches and those under them, for a form that is anchored.

    A wildcard at the start of a relative form does not reach the root, the home or a folder above.
    """
    paths = matching(".*" if form == "./." else f"{regex}(?:/.*)?")
    if start := re.match(r"(?:\./)?((?:\.\./)*)(?:\.?[*?\[]|\.$)", form):
        return paths - matching(rf"{re.escape(start[1])}(?:\.\.|~)?/.*")
    return paths


def _forms(text: str) -> list[str]:
    forms = []
    for form in expand_braces(text.strip()):
        anchored = is_anchored(form)
        form = re.sub(r"(?<![^/])\.\.$", "../**", normpath(form))
        forms.append(f"./{form}" if anchored and "/" not in form else form)
    return forms


def _regex(token: str, never: str = "") -> str:
    if len(token) < 3:
        return re.escape(token or "\\")
    members = re.sub(r"[\\\[\]^]", r"\\\g<0>", token[1:-1].removeprefix("!"))
    return f"[^{never}{members}]" if token[1] == "!" else f"[{members}]"


def _crossings(form: str) -> list[str]:
    """Return variants of `form` in which some wildcards span folders, the closest first."""
    tokens = _TOKEN_IN_V2.findall(form)
    choices = []
    for index, token in enumerate(tokens):
        before, after = "".join(tokens[:index])[-1:], "".join(tokens[index + 1 :])[:1]
        if token == "**" and before in ("", "/") and after in ("", "/"):
            choices.append([token])
        elif token.startswith("*") and after:
            across = ("*/" if before not in ("", "/") else "") + "**/*"
            choices.append(["*", across])
        elif token == "?" or token.startswith("[!"):
            choices.append([token, "/"])
        else:
            choices.append([token.replace("\\", "\\\\")])
    if sum(len(options) > 1 for options in choices) > _MAX_CROSSINGS:
        return []
    texts = map("".join, product(*choices))
    return [
        text for text in texts if "//" not in text and text.startswith("/") == form.startswith("/")
    ]
