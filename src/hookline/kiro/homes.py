"""Locates the folders that hold configuration and state."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookline.core.file_writer import FileWriter
from hookline.core.files import real_path

Scope = Literal["workspace", "global", "built-in"]


class Homes(Struct, frozen=True):
    """The workspace, the user's home, and the folders in which Kiro and Hookline keep files."""

    root: Path
    """The workspace's folder."""
    user: Path
    kiro: Path
    hookline: Path
    agent_folder: Path | None = None
    """The folder that KIRO_AGENT_CONFIG_DIR names. It replaces the usual folders of agents."""
    managed: Path = Path(
        "/Library/Application Support/Kiro" if sys.platform == "darwin" else "/etc/kiro"
    )
    """The folder of an administrator's settings.

    No variable moves it, as any user could set one.
    """

    @classmethod
    def find(cls, root: Path, environ: Mapping[str, str]) -> "Homes":
        """Locate the folders for the workspace `root`, following the variables in `environ`."""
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
        """Return the workspace's and then the global folder of this name, each with its scope."""
        if real_path(self.workspace_kiro) == self.kiro:
            return [("global", self.kiro / name)]
        return [("workspace", self.workspace_kiro / name), ("global", self.kiro / name)]

    @property
    def recovery(self) -> Path:
        """The folder of the journal from which an edit that was cut short is undone."""
        return self.hookline / "recovery"

    @property
    def writer(self) -> FileWriter:
        return FileWriter(self.recovery)

    @property
    def workspace_kiro(self) -> Path:
        return self.root / ".kiro"
