"""The road's permission step: decide, ask if need be, and remember what the user trusted."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from hookline.core.errors import HooklineError
from hookline.core.events import ApprovalRequest, Frontend, Notice
from hookline.core.messages import ToolCall
from hookline.core.tool import Access, AnyTool, Arguments, Change
from hookline.policy.decision import Decision
from hookline.policy.policy import Policy
from hookline.policy.tiers import remember, tiers_for


class ValidCall(Struct, frozen=True):
    call: ToolCall
    tool: AnyTool
    args: Arguments
    accesses: Sequence[Access]


class Gate:
    def __init__(self, policy: Policy, frontend: Frontend) -> None:
        self.policy = policy
        self._frontend = frontend

    async def refusal(self, valid: ValidCall, preview: Callable[[], Change | None]) -> str | None:
        """What the model is told if the call may not run."""
        decision = self.policy.decide(valid.tool.name, valid.accesses)
        if decision.effect == "deny":
            return f"Refused: {decision.explanation}."
        if decision.effect == "ask":
            return await self._ask(valid, decision, preview)
        # A file that was granted for the session can widen the agent's rights, so it stays in view.
        if any(reason.scope == "kiro" for reason in decision.reasons) and (change := preview()):
            self._frontend.show(Notice(f"A protected file is changing:\n{change.diff}", "info"))
        return None

    async def _ask(
        self, valid: ValidCall, decision: Decision, preview: Callable[[], Change | None]
    ) -> str | None:
        name = valid.tool.name
        if not self._frontend.can_ask:
            refusal = f"Refused: {decision.explanation}. Nobody is here to approve it."
            if all(reason.is_unruled for reason in decision.deciding):
                refusal += f" The user can allow it with a rule, or with --trust-tools {name}."
            return refusal
        tiers = tuple(tiers_for(self.policy, name, valid.accesses, decision))
        title = valid.tool.title(valid.args)
        request = ApprovalRequest(
            valid.call.id, name, title, decision.explanation, preview(), tiers
        )
        approval = await self._frontend.approve(request)
        if not approval.granted:
            return f"The user refused this. {approval.message}".strip()
        if approval.tier:
            try:
                remember(self.policy, approval.tier, approval.keep, decision)
            except HooklineError as error:
                remember(self.policy, approval.tier, "session", decision)
                self._frontend.show(Notice(f"The rule holds for this session only. {error}"))
        return None
