"""Reports hooks whose code reads what Kiro V3 does not send."""

from collections.abc import Iterable
from pathlib import Path

from hookline.core.diagnostics import Findings
from hookline.hooks.blind_spots import blind_spots
from hookline.kiro.hooks.reader import Hook


def check_payloads(hooks: Iterable[Hook], root: Path, findings: Findings) -> None:
    """Report each hook that reads a field which V3's payload lacks.

    For a hook in a 2.x `hooks` object this is only a note, since V3 never runs it.
    """
    for hook in hooks:
        if hook.enabled and not hook.from_ide:
            report = findings.note if hook.in_2x_object else findings.warning
            for spot in blind_spots(hook, root):
                report("hook-payload", hook.place, spot.problem, spot.fix)
