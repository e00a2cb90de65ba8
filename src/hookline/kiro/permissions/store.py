"""Finds and reads the files in which Kiro keeps permissions and folder trust."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Literal, get_args

from hookline.core.diagnostics import Findings
from hookline.kiro.homes import Homes
from hookline.kiro.permissions.files import Permissions, read_permission_file

StoredScope = Literal["administration", "user", "workspace"]
STORED_SCOPES: tuple[StoredScope, ...] = get_args(StoredScope)


def permission_file(homes: Homes, scope: StoredScope) -> Path:
    """Return the path of a scope's permissions file, which need not exist."""
    if scope == "administration":
        return homes.managed / "managed-settings.json"
    key = sha256(os.fsencode(homes.root)).hexdigest()[:16]
    folder = homes.kiro / ("settings" if scope == "user" else f"workspace-roots/{key}")
    yaml, json = folder / "permissions.yaml", folder / "permissions.json"
    return json if os.path.lexists(json) and not os.path.lexists(yaml) else yaml


def load_permissions(homes: Homes, findings: Findings) -> dict[StoredScope, Permissions]:
    found: dict[StoredScope, Permissions] = {}
    for scope in STORED_SCOPES:
        with findings.catching():
            if os.path.lexists(path := permission_file(homes, scope)):
                found[scope] = read_permission_file(path, findings, scope == "administration")
    return found
