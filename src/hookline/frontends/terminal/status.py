"""Builds the status line under the prompt."""

from prompt_toolkit.utils import get_cwidth

from hookline.conversation.conversation import Conversation
from hookline.core.money import dollars
from hookline.core.text import one_line, plural, printable
from hookline.frontends.terminal.cells import truncated


def status_line(conversation: Conversation, width: int) -> str:
    """Return the status line. If it is too wide, the names are cut and the numbers stay."""
    used, usage = conversation.context_used, conversation.usage
    tokens = usage.total
    names = [conversation.agent.name, f"{conversation.model} {conversation.effort or ''}"]
    session = conversation.active.policy.session
    if session.is_sandboxed:
        names.insert(0, "autonomous" if session.is_autonomous else "sandbox")
    if session.trusts_all:
        names.insert(0, "trust-all")
    numbers = [] if used is None else [f"{used:.0f}% context"]
    if jobs := conversation.services.jobs.running():
        numbers.insert(0, plural(len(jobs), "job"))
    numbers.append(f"{tokens / 1000:.1f}k tokens" if tokens >= 1000 else f"{tokens} tokens")
    if usage.cache_read_tokens:
        numbers.append(f"{usage.cached_share:.0%} cached")
    if usage.cost_usd is None:
        numbers.append("cost unknown")
    elif tokens:
        numbers.append(("~" if usage.estimated else "") + dollars(usage.cost_usd))
    left, right = printable(" · ".join(map(one_line, names))), " · " + " · ".join(numbers)
    if get_cwidth(left + right) > width:
        right = right.replace(" context", "").replace(" tokens", "").replace("cost unknown", "$?")
    return truncated(left, max(2, width - len(right))) + right
