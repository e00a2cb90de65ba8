"""Adjusts decisions for the sandbox: autonomy lifts some asks, and `unsandboxed` adds one."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from hookline.core.tool import Access
from hookline.policy.decision import Reason
from hookline.policy.session import SessionTrust


def runs_autonomously(access: Access, session: SessionTrust) -> bool:
    """Tell whether `access` is a command that runs in the sandbox of an autonomous session."""
    return session.is_autonomous and access.capability == "shell" and not access.unsandboxed


def with_autonomy(reason: Reason, access: Access, session: SessionTrust, root: Path) -> Reason:
    """Lift an ask that no rule made, for a sandboxed command or an edit in the workspace.

    The file tools run outside the sandbox, so an edit counts by its path with links resolved.
    """
    if not (session.is_autonomous and reason.is_default_ask):
        return reason
    is_edit = access.capability == "fs_write" and Path(reason.resource).is_relative_to(root)
    if not (is_edit or runs_autonomously(access, session)):
        return reason
    detail = "" if reason.capability == access.capability else "the sandbox has the last word"
    return replace(reason, effect="allow", scope="session", pattern="autonomous", detail=detail)


def asks_to_leave(accesses: Sequence[Access], session: SessionTrust) -> Iterator[Reason]:
    """Yield an ask for each command that would run outside the sandbox. Only the user lifts it."""
    for access in accesses:
        if access.unsandboxed and session.is_sandboxed:
            detail = "it would run outside the sandbox, with all of your access"
            yield Reason("shell", access.resource, "ask", "session", "unsandboxed", detail=detail)
