"""Changes one top-level key of a JSON file, leaving comments, order and layout as they are."""

import codecs
import json
import re
from collections.abc import Callable
from pathlib import Path

from hookline.core.diagnostics import ConfigError, Findings, config_error, errors_in
from hookline.core.errors import HooklineError
from hookline.core.file_writer import FileWriter
from hookline.core.files import locked_folder, make_private_folder, short_path
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import Node, read_source

_ON_ONE_LINE = 70
_STRING_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\])*+"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_COMMA_AHEAD = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*+,", re.DOTALL)


def rewrite(path: Path, edit: Callable[[str], str], writer: FileWriter) -> None:
    """Apply `edit` to a file's text under a lock, so that concurrent edits are both kept."""
    try:
        make_private_folder(path.parent)
        # The folder is locked rather than the file, because the file may be replaced.
        with locked_folder(path.parent, wait=True):
            text = read_source(path) if path.exists() else ""
            has_bom = bool(text) and path.read_bytes().startswith(codecs.BOM_UTF8)
            data = edit(text).encode("utf-8-sig" if has_bom else "utf-8", errors="replace")
            writer.write(path, data, new_mode=0o600)
    except OSError as error:
        raise HooklineError(f"Cannot write {short_path(path)}: {error.strerror}.") from None


def comments_in(text: str) -> list[str]:
    return list(filter(None, _STRING_OR_COMMENT.findall(text)))


def with_key(text: str, path: Path, key: str, value: object) -> str:
    """Return the text with `key` set to `value`, which is written on one line."""
    return _with_member(text, path, key, json.dumps(value, ensure_ascii=False))


def with_block(text: str, path: Path, key: str, value: object) -> str:
    """Return the text with `key` set to `value`, over several lines indented like the rest."""
    members = _parse_object(text, path).members
    margins = (text[: node.key_start].rpartition("\n")[2] for node in members.values())
    indent = next(filter(str.isspace, margins), "")
    was_one_line = key in members and "\n" not in text[slice(*members[key].span)]
    if not indent or (was_one_line and _is_flat(value)):
        return with_key(text, path, key, value)
    newline = _newline_of(text)
    return _with_member(text, path, key, _laid_out(value, indent, newline + indent))


def _is_flat(value: object) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return not any(isinstance(item, dict | list) for item in items)


def _laid_out(value: object, indent: str, new_line: str) -> str:
    """Format a value as JSON, keeping short lists and objects on one line."""
    text, inner = json.dumps(value, ensure_ascii=False), new_line + indent
    if not isinstance(value, dict | list) or (_is_flat(value) and len(text) <= _ON_ONE_LINE):
        return text
    if isinstance(value, dict):
        items = [f"{_laid_out(k, '', '')}: {_laid_out(v, indent, inner)}" for k, v in value.items()]
    else:
        items = [_laid_out(item, indent, inner) for item in value]
    if len(items) > 20 and all(len(item) < 16 for item in items):
        items = [", ".join(items[start : start + 7]) for start in range(0, len(items), 7)]
    return f"{text[0]}{inner}{f',{inner}'.join(items)}{new_line}{text[-1]}"


def _with_member(text: str, path: Path, key: str, encoded: str) -> str:
    document = _parse_object(text, path)
    newline = _newline_of(text)
    if node := document.members.get(key):
        return text[: node.span[0]] + encoded + text[node.span[1] :]
    if document.span == (0, 0):
        return _with_member(f"{text}{newline if text else ''}{{}}{newline}", path, key, encoded)

    closer = document.span[1] - 1
    inside, indent = text[:closer].rstrip(), "  "
    if document.members:
        last = list(document.members.values())[-1]
        margin = text[: last.key_start].rpartition("\n")[2]
        indent = margin if margin.isspace() else indent
        if not _COMMA_AHEAD.match(text, last.span[1]):
            inside = f"{inside[: last.span[1]]},{inside[last.span[1] :]}"
    member = f"{json.dumps(key, ensure_ascii=False)}: {encoded}"
    return f"{inside}{newline}{indent}{member}{newline}{text[closer:]}"


def with_item(text: str, path: Path, key: str, value: object) -> str:
    """Return the text with `value` appended to the list under `key`."""
    node = _parse_object(text, path).members.get(key)
    if not node or not isinstance(node.value, list):
        return with_key(text, path, key, [value])
    end = node.items[-1].span[1] if node.items else node.span[0] + 1
    newline = _newline_of(text)
    separator = f",{newline}    " if node.items else ""
    return f"{text[:end]}{separator}{json.dumps(value, ensure_ascii=False)}{text[end:]}"


def without_key(text: str, path: Path, key: str) -> str:
    """Return the text with `key`, its value and its comma removed."""
    members = _parse_object(text, path).members
    if not (node := members.get(key)):
        return text
    before, after = text[: node.key_start], text[node.span[1] :]
    if comma := _COMMA_AHEAD.match(after):
        after = comma[0][:-1] + after[comma.end() :]
    elif len(members) > 1 and (comma := _COMMA_AHEAD.match(text, [*members.values()][-2].span[1])):
        before = before[: comma.end() - 1] + before[comma.end() :]
    if (line_end := re.match(r"[ \t]*\r?\n", after)) and before.rstrip(" \t").endswith("\n"):
        return before.rstrip(" \t") + after[line_end.end() :]
    return before + after


def _newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _parse_object(text: str, path: Path) -> Node:
    findings = Findings()
    document = parse_json(text, path, findings)
    if errors := errors_in(findings):
        raise ConfigError(*errors)
    if not isinstance(document.value, dict):
        fix = 'Write it as {"key": value}.'
        raise config_error("wrong-type", document.place, "The file is not a JSON object.", fix)
    return document
