"""Builds the status line under the prompt."""

from collections.abc import Iterator
from pathlib import Path

from prompt_toolkit.utils import get_cwidth

from hookline.conversation.conversation import Conversation
from hookline.core.git import current_branch, detached_commit, repository_of
from hookline.core.money import dollars
from hookline.core.text import one_line, plural, printable
from hookline.frontends.terminal.cells import truncated

_SHORT_NAME_COLUMNS = 20


def status_line(conversation: Conversation, width: int) -> str:
    """Return the status line. If it is too wide, its least important parts are cut or dropped."""
    parts = {name: printable(one_line(text)) for name, text in _parts(conversation).items()}
    for name, shorter in _cuts(parts):
        if get_cwidth(_joined(parts)) <= width:
            break
        parts[name] = shorter
    return truncated(_joined(parts), width)


def _parts(conversation: Conversation) -> dict[str, str]:
    """Return the parts in the order in which they are shown. One that does not apply is empty."""
    session, usage = conversation.active.policy.session, conversation.usage
    homes, jobs = conversation.workspace.homes, conversation.services.jobs.running()
    sandbox = "autonomous" if session.is_autonomous else "sandbox"
    tangent = conversation.log.header.tangent
    cost = "" if usage.cost_usd is None else dollars(usage.cost_usd)
    return {
        "trust": "trust-all" if session.trusts_all else "",
        "sandbox": sandbox if session.is_sandboxed else "",
        "tangent": f"tangent {tangent}" if tangent else "",
        "agent": conversation.agent.name,
        "model": f"{conversation.model} {conversation.effort or ''}",
        "folder": _folder(homes.root, homes.user),
        "branch": _branch(homes.root),
        "jobs": plural(len(jobs), "job") if jobs else "",
        "context": _context(conversation),
        "cached": f"{usage.cached_share:.0%} cached" if usage.cache_read_tokens else "",
        "cost": ("~" if usage.estimated else "") + cost if cost and usage.total else "",
        "no cost": "" if cost else "cost unknown",
    }


def _cuts(parts: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield a part's name and its shorter text, starting with the cut that loses least."""
    yield "folder", Path(parts["folder"]).name or parts["folder"]
    yield "cached", ""
    yield "no cost", ""
    if parts["agent"] == "kiro_default":
        yield "agent", ""
    yield "model", parts["model"].split(":", 1)[-1].rpartition("/")[2]
    for name in ("folder", "branch", "agent", "model", "tangent"):
        yield name, truncated(parts[name], _SHORT_NAME_COLUMNS)
    for name in ("folder", "branch", "cost", "agent", "model", "jobs", "context"):
        yield name, ""


def _joined(parts: dict[str, str]) -> str:
    return " · ".join(filter(None, parts.values()))


def _folder(root: Path, home: Path) -> str:
    return str("~" / root.relative_to(home) if root.is_relative_to(home) else root)


def _branch(folder: Path) -> str:
    """Return the branch, or the start of the commit's id if HEAD is detached."""
    if not (repository := repository_of(folder)):
        return ""
    return current_branch(repository) or (detached_commit(repository) or "")[:7]


def _context(conversation: Conversation) -> str:
    """Return how full the window is, or the context's size if the window's is not known."""
    if (percent := conversation.context_used) is not None:
        return f"{percent:.0f}% context"
    return f"{conversation.active.meter.used(conversation.history) / 1000:.1f}k context"
