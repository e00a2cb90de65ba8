"""Decides whether a call may run: the pre-hooks first, then the rules, then the user."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

from hookline.agent.calls.validation import ValidCall, validated
from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.frontend import ApprovalRequest, Frontend
from hookline.core.text import Json
from hookline.core.tool import Change, ToolContext
from hookline.hooks.on_tools import GuardResults, ToolHooks
from hookline.policy.decision import Decision
from hookline.policy.policy import Policy


class Verdict(Struct, frozen=True):
    """What the hooks and the rules made of a call, before anybody is asked."""

    outcome: Literal["allowed", "asked", "denied", "blocked"]
    message: str
    valid: ValidCall
    """The call as the hooks left it."""
    decision: Decision | None = None
    """The rules' decision. It is None if a hook decided, since no rule can then be offered."""
    context: Sequence[str] = ()
    """What the hooks have to tell the model."""

    @property
    def is_shown(self) -> bool:
        """Whether the user sees the call's change before it is made.

        A protected file can widen the agent's rights, so it stays in view once it is granted.
        """
        reasons = self.decision.reasons if self.decision else ()
        return self.outcome == "asked" or any(reason.scope == "kiro" for reason in reasons)


class Autonomy(Protocol):
    """The part of the sandbox's switch that the gate uses."""

    async def go_autonomous(self) -> None:
        """Make the session autonomous, or raise `HooklineError`."""

    async def end_autonomy_if_unprotected(self) -> None: ...


class Gate:
    """Judges an agent's calls by its hooks and rules, and asks the user where they require it."""

    def __init__(
        self, policy: Policy, hooks: ToolHooks, frontend: Frontend, autonomy: Autonomy
    ) -> None:
        self.policy = policy
        self.hooks = hooks
        self._frontend = frontend
        self._autonomy = autonomy

    async def verdict(self, valid: ValidCall, tools: ToolContext) -> Verdict:
        """Settle all that can be settled without the user. A hook never beats a deny."""

        def validate(arguments: Json) -> Json:
            return validated(valid.call, valid.tool, arguments, tools).given

        await self._autonomy.end_autonomy_if_unprotected()
        name = valid.tool.name
        guarded = await self.hooks.guard("PreToolUse", name, valid.given, validate)
        verdict = self._apply_rules(guarded, valid, tools)
        if verdict.outcome != "asked":
            return verdict
        later = await self.hooks.guard("PermissionRequest", name, verdict.valid.given, validate)
        later.asks[:0], later.context[:0] = guarded.asks, verdict.context
        return self._apply_rules(later, verdict.valid, tools)

    def refusal(self, verdict: Verdict) -> str | None:
        """Return what the model is told if the call is refused without anybody being asked."""
        if verdict.outcome in ("denied", "blocked"):
            return verdict.message
        if verdict.outcome == "allowed" or self._frontend.can_approve:
            return None
        refusal = f"Refused: {verdict.message}. Nobody is here to approve it."
        if verdict.decision and all(reason.is_default_ask for reason in verdict.decision.deciding):
            name = verdict.valid.tool.name
            refusal += f" The user can allow it with a rule, or with --trust-tools {name}."
        return refusal

    async def confirm(self, verdict: Verdict, change: Change | None) -> str | None:
        """Ask the user if the call needs that. Return what the model is told of a refusal."""
        if verdict.outcome == "asked":
            return await self._ask(verdict, change)
        if change and verdict.is_shown:
            text = f"A protected file is changing:\n{change.short_diff}"
            self._frontend.show(Notice(text, "info"))
        return None

    def _apply_rules(self, guarded: GuardResults, valid: ValidCall, tools: ToolContext) -> Verdict:
        """Combine what the guards decided with the rules' decision on the call as they left it."""
        context = guarded.context
        if guarded.blocks:
            return Verdict("blocked", "\n\n".join(guarded.blocks), valid, None, context)
        if guarded.arguments != valid.given:
            valid = validated(valid.call, valid.tool, guarded.arguments, tools)
            context.append(f"{guarded.rewritten_by} changed your call to: {valid.title}")
        decision = self.policy.decide(valid.tool.name, valid.accesses)
        if decision.effect == "deny":
            return Verdict("denied", f"Refused: {decision.explanation}.", valid, decision, context)
        if guarded.asks:
            return Verdict("asked", "; ".join(guarded.asks), valid, None, context)
        if decision.effect == "allow" or (guarded.allowed and decision.is_answerable):
            return Verdict("allowed", decision.explanation, valid, decision, context)
        return Verdict("asked", decision.explanation, valid, decision, context)

    async def _ask(self, verdict: Verdict, change: Change | None) -> str | None:
        from hookline.policy.tiers import remember, tiers_for

        valid = verdict.valid
        decision = verdict.decision
        name = verdict.valid.tool.name
        tiers = tuple(tiers_for(self.policy, name, valid.accesses, decision)) if decision else ()
        reason = verdict.message
        if change and change.warning:
            reason += f"; {change.warning}"
        offers = self._claim_autonomy_offer(valid)
        request = ApprovalRequest(valid.call.id, name, valid.title, reason, change, tiers, offers)
        approval = await self._frontend.approve(request)
        if not approval.granted:
            return f"The user refused this. {approval.message}".strip()
        if approval.autonomous and offers:
            try:
                await self._autonomy.go_autonomous()
            except HooklineError as error:  # The yes was for a command in the sandbox.
                self._frontend.show(Notice(str(error), "error"))
                return await self._ask(verdict, change)
        if approval.tier and decision:
            try:
                remember(self.policy, approval.tier, approval.keep)
            except HooklineError as error:
                remember(self.policy, approval.tier, "session")
                self._frontend.show(Notice(f"The rule holds for this session only. {error}"))
        return None

    def _claim_autonomy_offer(self, valid: ValidCall) -> bool:
        """Tell whether this is the session's first question about a command, and note if so."""
        session = self.policy.session
        is_command = any(a.capability == "shell" and not a.unsandboxed for a in valid.accesses)
        if not is_command or session.is_autonomous or session.was_offered_autonomy:
            return False
        session.was_offered_autonomy = True
        return True
