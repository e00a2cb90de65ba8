"""Hookline: a terminal coding agent that runs a `.kiro/` folder on any model.

Only what `__all__` names is public. Each is imported when it is first used.
"""

TYPE_CHECKING = False  # Even importing `typing` would slow every start.
if TYPE_CHECKING:
    from hookline.core.diagnostics import Diagnostic
    from hookline.core.errors import HooklineError
    from hookline.core.events import (
        Compacted,
        HookRun,
        Notice,
        Outcome,
        ReasoningDelta,
        TextDelta,
        ToolFinished,
        ToolRequested,
    )
    from hookline.core.frontend import Approval, ApprovalRequest
    from hookline.core.restored import Restored
    from hookline.policy.decision import Decision
    from hookline.sdk import Session, diagnose, open_session, why

__version__ = "0.1.0"

__all__ = [
    "Approval",
    "ApprovalRequest",
    "Compacted",
    "Decision",
    "Diagnostic",
    "HookRun",
    "HooklineError",
    "Notice",
    "Outcome",
    "ReasoningDelta",
    "Restored",
    "Session",
    "TextDelta",
    "ToolFinished",
    "ToolRequested",
    "__version__",
    "diagnose",
    "open_session",
    "why",
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    homes = (
        "core.errors",
        "core.diagnostics",
        "core.events",
        "core.frontend",
        "policy.decision",
        "sdk",
    )
    for home in homes if name in __all__ else ():
        if hasattr(module := import_module(f"hookline.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'hookline' has no attribute '{name}'")
