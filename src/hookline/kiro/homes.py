"""Where configuration and state live."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookline.core.files import real_path

Scope = Literal["workspace", "global", "built-in"]


class Homes(Struct, frozen=True):
    root: Path
    """The workspace."""
    user: Path
    kiro: Path
    hookline: Path
    agent_folder: Path | None = None
    """KIRO_AGENT_CONFIG_DIR, which replaces the usual places for agents."""
    managed: Path = Path(
        "/Library/Application Support/Kiro" if sys.platform == "darwin" else "/etc/kiro"
    )
    """An administrator's settings. No variable moves them, or anybody could."""

    @classmethod
    def find(cls, root: Path, environ: Mapping[str, str]) -> "Homes":
        user = real_path(Path(environ.get("HOME") or os.path.expanduser("~")))
        kiro = Path(environ.get("KIRO_HOME", ""))
        # As in Kiro, a value that would make the whole home folder configuration is ignored.
        if not kiro.is_absolute() or user.is_relative_to(real_path(kiro)):
            kiro = user / ".kiro"
        hookline = Path(os.path.expanduser(environ.get("HOOKLINE_HOME") or user / ".hookline"))
        agents = environ.get("KIRO_AGENT_CONFIG_DIR")
        agent_folder = real_path(Path(agents)) if agents else None
        return cls(real_path(root), user, real_path(kiro), real_path(hookline), agent_folder)

    def folders(self, name: str) -> list[tuple[Scope, Path]]:
        """Where one kind of file lives, the strongest place first."""
        if real_path(self.workspace_kiro) == self.kiro:
            return [("global", self.kiro / name)]
        return [("workspace", self.workspace_kiro / name), ("global", self.kiro / name)]

    @property
    def workspace_kiro(self) -> Path:
        return self.root / ".kiro"
