"""Adds rules, presets and folder trust to Kiro's permissions files, keeping what they hold."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hookline.core.diagnostics import ConfigError, Findings, errors_in
from hookline.kiro.homes import Homes
from hookline.kiro.permissions.files import read_permissions
from hookline.kiro.permissions.store import StoredScope, permission_file
from hookline.kiro.syntax.json_editor import rewrite, with_item, with_key
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.yaml_reader import parse_yaml


def save_folder_trust(homes: Homes) -> Path:
    """Record that the workspace is trusted, and return the file that was changed."""
    path = permission_file(homes, "workspace")
    _edit(
        homes,
        path,
        lambda text: with_key(text, path, "workspaceTrusted", True),
        lambda document: document.update(workspaceTrusted=True),
    )
    return path


def save_rule(homes: Homes, scope: StoredScope, rule: dict[str, Any]) -> Path:
    """Append a rule to a scope's permissions file, and return that file's path."""

    def append(document: Any) -> None:
        document["rules"].append(rule)
        if len(document["rules"]) == 1:
            document["rules"] = [rule]  # An empty list was `[]`, which would keep it on one line.

    path = permission_file(homes, scope)
    _edit(homes, path, lambda text: with_item(text, path, "rules", rule), append)
    return path


def save_preset(homes: Homes, scope: StoredScope, name: str) -> Path:
    """Add a preset to the `policies` of a scope's permissions file, and return that file's path."""

    def append(document: Any) -> None:
        document["policies"] = document.get("policies") or []
        document["policies"].append(name)

    path = permission_file(homes, scope)
    _edit(homes, path, lambda text: with_item(text, path, "policies", name), append)
    return path


def _edit(
    homes: Homes, path: Path, in_json: Callable[[str], str], in_yaml: Callable[[Any], None]
) -> None:
    """Change a permissions file with whichever of the two functions suits its format.

    Raises `HooklineError`, and writes nothing, if the file is malformed before or after the change.
    """
    is_json = path.suffix == ".json"

    def checked(text: str) -> str:
        findings = Findings()
        read_permissions((parse_json if is_json else parse_yaml)(text, path, findings), findings)
        if errors := errors_in(findings):
            raise ConfigError(*errors)
        return text

    def edited(text: str) -> str:
        changed = in_json(text) if is_json else _edit_yaml(checked(text), in_yaml)
        return checked(changed)

    rewrite(path, edited, homes.writer)


def _edit_yaml(text: str, change: Callable[[Any], None]) -> str:
    from ruamel.yaml import YAML

    yaml = YAML(pure=True)
    yaml.preserve_quotes = True
    yaml.width = 2**20
    yaml.allow_duplicate_keys = True
    first_item = re.search(r"^( *)- ", text, re.MULTILINE)
    margin = len(first_item[1]) if first_item else 2
    yaml.indent(sequence=margin + 2, offset=margin)
    output = io.StringIO()
    document = yaml.load(text.replace("\r\n", "\n"))
    if document is None:  # The file has only comments, which the library would drop.
        output.write("".join(f"{line}\n" for line in text.splitlines()))
        document = {}
    elif isinstance(document, list):
        document = {"rules": document}
    document["rules"] = document.get("rules") or []
    change(document)
    yaml.dump(document, output)
    return output.getvalue().replace("\n", "\r\n" if "\r\n" in text else "\n")
