"""Gives package managers a cache for each workspace.

The user's own caches stay read-only, since programs outside the sandbox run what they hold.
"""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hookline.kiro.homes import Homes

_SUBFOLDERS = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "CARGO_HOME": "cargo",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-mod",
}


def make_cache(folder: Path, homes: Homes, environ: Mapping[str, str]) -> Path:
    """Return the workspace's cache under `folder`, which is made if need be."""
    cache = folder / "caches" / hashlib.sha256(os.fsencode(homes.root)).hexdigest()[:16]
    with suppress(FileExistsError):  # Once commands have written here, no path in it is safe.
        cache.mkdir(parents=True)
        (cache / "cargo").mkdir()
        # Cargo keeps its settings, which may name a mirror, beside its downloads.
        users_cargo = Path(environ.get("CARGO_HOME") or homes.user / ".cargo")
        for name in ("config", "config.toml"):
            (cache / "cargo" / name).symlink_to(users_cargo / name)
    return cache


def cache_variables(cache: Path) -> dict[str, str]:
    return {name: str(cache / subfolder) for name, subfolder in _SUBFOLDERS.items()}
