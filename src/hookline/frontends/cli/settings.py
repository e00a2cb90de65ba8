"""Defines `hookline settings`, which shows and changes settings."""

import json
from typing import Any

import click

from hookline.core.errors import HooklineError
from hookline.core.files import make_private_folder, short_path, write_atomically
from hookline.frontends.output import print_err, print_out


@click.command(context_settings={"ignore_unknown_options": True})  # A value may be negative.
@click.argument("key", metavar="[list|open|KEY]", default="list")
@click.argument("value", required=False)
@click.option("-d", "--delete", is_flag=True, help="Remove KEY.")
@click.option("--workspace/--global", "in_workspace", default=None, help="Which file to use.")
@click.option("--all", "with_defaults", is_flag=True, help="List the defaults too.")
@click.option("-f", "--format", "style", type=click.Choice(["plain", "json", "json-pretty"]))
def settings(
    key: str,
    value: str | None,
    delete: bool,
    in_workspace: bool | None,
    with_defaults: bool,
    style: str | None,
) -> None:
    """Show or change settings."""
    from hookline.frontends.editor import open_in_editor
    from hookline.workspace.settings import SettingsEditor
    from hookline.workspace.workspace import Workspace

    workspace = Workspace()
    editor = SettingsEditor(workspace, in_workspace=bool(in_workspace))
    if key == "open":
        if not editor.path.exists():
            make_private_folder(editor.path.parent)
            write_atomically(editor.path, b"{}\n", new_mode=0o600)
        open_in_editor(editor.path)
    elif delete:
        print_err(f"Removed {key} from {' and '.join(map(short_path, editor.delete(key)))}.")
    elif value is not None:
        print_err(f"Saved in {short_path(editor.set(key, value))}.")
    else:
        values = editor.values(only_mine=in_workspace is not None)
        for finding in workspace.settings_findings:
            print_err(f"{finding.severity}: {finding}")
        defaults = {name: (default, "default") for name, default in editor.defaults().items()}
        if key in ("list", "all"):
            _print_all(defaults | values if with_defaults else values, style)
            return
        found, scope = (defaults | values).get(key, (None, ""))
        if found is None:
            editor.require_known(key)
            raise HooklineError(f"'{key}' is not set.")
        print_out(_as_json(found, style) or f"{_plain(found)} ({scope})")


def _print_all(values: dict[str, tuple[Any, str]], style: str | None) -> None:
    flat = {key: values[key][0] for key in sorted(values)}
    lines = (f"{key} = {_plain(value)} ({values[key][1]})" for key, value in flat.items())
    print_out(
        _as_json(flat, style) or "\n".join(lines) or "Nothing is set. Add --all for the defaults."
    )


def _as_json(value: Any, style: str | None) -> str | None:
    indent = 2 if style == "json-pretty" else None
    return json.dumps(value, indent=indent) if style in ("json", "json-pretty") else None


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
