"""Checks JSON, YAML and TOML. A template that produces one of them is not judged."""

import re
from pathlib import Path

from hookline.core.diagnostics import ConfigError, Findings
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import MAX_DEPTH
from hookline.tools.syntax import Fault

_PLACEHOLDER = re.compile(r"(?<!\$)\{\{|\{%|<%")
_QUOTED = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'")
_TOML_1_1 = re.compile(r"\{[^}]*$|,\s*\}|\\[ex]|(?<![:\d])\d\d:\d\d(?![:\d])")
_MOST_KEY_PARTS = 1000


def json_faults(text: str) -> list[Fault]:
    """Return the first syntax error in JSON, if any. Comments and trailing commas are accepted."""
    try:
        parse_json(text.removeprefix("\ufeff"), Path(), Findings())
    except ConfigError as error:
        found = error.diagnostics[0]
        if found.code != "too-deep":
            return _unless_templated(text, Fault(found.place.line or 1, found.message))
    return []


def yaml_faults(text: str) -> list[Fault]:
    """Return the first syntax error in YAML, if there is one.

    Nothing is built from the text, so any tag is accepted and aliases cost nothing.
    """
    import yaml

    depth = 0
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                break
    except yaml.MarkedYAMLError as error:
        # The scanner notices an open quote or a missing colon only after the line that has it.
        start = error.context_mark if isinstance(error, yaml.scanner.ScannerError) else None
        is_late = start and error.problem_mark and error.problem_mark.column == 0
        mark = start if is_late else error.problem_mark
        return _unless_templated(text, Fault(mark.line + 1 if mark else 1, str(error.problem)))
    except yaml.YAMLError:  # It has a control character, which some readers accept.
        pass
    return []


def toml_faults(text: str) -> list[Fault]:
    import tomllib

    lines = text.split("\n")
    if any(line.partition("=")[0].count(".") > _MOST_KEY_PARTS for line in lines):
        return []  # The parser's memory grows with the square of a key's parts.
    try:
        tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        message, _, place = str(error).rpartition(" (at ")
        line = int(number[0]) if (number := re.search(r"\d+", place)) else len(lines)
        # `tomllib` may know only TOML 1.0.
        if not (_TOML_1_1.search(lines[line - 1]) and text.count("{") == text.count("}")):
            return _unless_templated(text, Fault(line, message))
    except (ValueError, RecursionError):  # A number is too long, or it is nested too deeply.
        pass
    return []


def _unless_templated(text: str, fault: Fault) -> list[Fault]:
    line = "".join(text.split("\n")[fault.line - 1 : fault.line])
    is_template = _PLACEHOLDER.search(_QUOTED.sub("", text)) or _PLACEHOLDER.search(line)
    return [] if is_template or "${" in _QUOTED.sub("", line).replace("${{", "") else [fault]
