"""Where configuration and state live."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from hookline.core.files import real_path


class Homes(Struct, frozen=True):
    root: Path
    """The workspace."""
    user: Path
    kiro: Path
    hookline: Path

    @classmethod
    def find(cls, root: Path, environ: Mapping[str, str]) -> "Homes":
        user = real_path(Path(environ.get("HOME") or os.path.expanduser("~")))
        kiro = Path(environ.get("KIRO_HOME", ""))
        # As in Kiro, a value that would make the whole home folder configuration is ignored.
        if not kiro.is_absolute() or user.is_relative_to(real_path(kiro)):
            kiro = user / ".kiro"
        hookline = Path(os.path.expanduser(environ.get("HOOKLINE_HOME") or user / ".hookline"))
        return cls(real_path(root), user, kiro, real_path(hookline))

    @property
    def workspace_kiro(self) -> Path:
        return self.root / ".kiro"
