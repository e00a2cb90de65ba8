"""Reads Kiro's `sandbox.json` files, and merges them so that a project can only tighten."""

import os
from pathlib import Path
from typing import Annotated, ClassVar, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.diagnostics import Findings, errors_in
from hookline.core.file_writer import FileWriter
from hookline.core.text import caseless
from hookline.kiro.homes import Homes, Scope
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import read_source
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.kiro.syntax.shapes import RESTRICTS, Shape

NetworkAccess = Literal["DEFAULT_BLOCKED", "COMMON_DEPENDENCIES", "DEFAULT_ALLOWED"]
NETWORK_MODES: tuple[NetworkAccess, ...] = get_args(NetworkAccess)
"""The modes, from the tightest to the loosest."""
_MEANWHILE = "Until then the sandbox is on, with no network."


class SandboxFile(Shape, kw_only=True):
    """The keys of one `sandbox.json`."""

    extensible: ClassVar[bool] = True
    any_case: ClassVar[bool] = True

    enabled: Annotated[bool, RESTRICTS]
    network_access: Annotated[NetworkAccess | None, RESTRICTS] = None
    mcp_sandboxing: Annotated[bool, RESTRICTS] = False


class SandboxSettings(Struct, frozen=True, kw_only=True):
    """What the user's and the project's files ask for together."""

    enabled: bool = False
    network: NetworkAccess = "DEFAULT_BLOCKED"
    mcp_sandboxing: bool = False
    is_projects_network: bool = False
    """Whether the project opened the network, which it can do if the user has chosen no mode."""


NO_SANDBOX = SandboxSettings()


def sandbox_files(homes: Homes) -> dict[Scope, Path]:
    return {scope: folder / "sandbox.json" for scope, folder in homes.folders("settings")}


def load_sandbox(homes: Homes, findings: Findings) -> SandboxSettings:
    """Read and merge the files. Whatever either of them switches on is on."""
    files = {
        scope: read_sandbox_file(path, findings) for scope, path in sandbox_files(homes).items()
    }
    users, projects = files["global"], files.get("workspace") or SandboxFile(enabled=False)
    chosen = users.network_access or ("DEFAULT_BLOCKED" if users.enabled else None)
    wanted = projects.network_access
    modes = (mode for mode in NETWORK_MODES if mode in (chosen, wanted))
    network = next(modes, NETWORK_MODES[0])
    if wanted and wanted != network:
        message = f"A project cannot loosen the sandbox, so the network stays {network}."
        fix = "Use /sandbox network to change your own setting."
        findings.warning("sandbox-loosened", projects.written["network_access"].place, message, fix)
    return SandboxSettings(
        enabled=users.enabled or projects.enabled,
        network=network,
        mcp_sandboxing=users.mcp_sandboxing or projects.mcp_sandboxing,
        is_projects_network=not chosen and network != "DEFAULT_BLOCKED",
    )


def read_sandbox_file(path: Path, findings: Findings) -> SandboxFile:
    """Read one file. If it has errors, its meaning is unknown, so the strictest settings apply."""
    if not os.path.lexists(path):
        return SandboxFile(enabled=False)
    problems, file = Findings(), None
    with problems.catching():
        document = parse_json(read_source(path), path, problems)
        file = read_shape(SandboxFile, document, problems, restricts=True)
    findings.extend(
        replace(found, fix=f"{found.fix} {_MEANWHILE}") if found.severity == "error" else found
        for found in problems
    )
    if file is None or errors_in(problems):
        return SandboxFile(enabled=True, network_access="DEFAULT_BLOCKED", mcp_sandboxing=True)
    return file


def save_sandbox(path: Path, key: str, value: bool | NetworkAccess, writer: FileWriter) -> None:
    """Set one key of a file, and keep the rest as it is written. Raises `HooklineError`."""
    from hookline.kiro.syntax.json_editor import rewrite, with_key

    def edit(text: str) -> str:
        if not text.strip():  # Kiro requires this key.
            text = with_key(text, path, "enabled", False)
        keys = parse_json(text, path, Findings()).members
        same_word = (written for written in keys if caseless(written) == caseless(key))
        return with_key(text, path, key if key in keys else next(same_word, key), value)

    rewrite(path, edit, writer)
