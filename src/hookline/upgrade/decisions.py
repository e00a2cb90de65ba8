"""Judges the commands that a team runs (the evidence) before and after an agent's upgrade."""

from collections.abc import Container, Iterator, Sequence

from msgspec.structs import replace

from hookline.core.text import Json
from hookline.core.tool import Access
from hookline.kiro.agents.agent import Agent
from hookline.kiro.folder import KiroFolder
from hookline.kiro.permissions.files import Permissions, RuleEntry
from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.decision import Decision
from hookline.policy.policy import Policy
from hookline.policy.rules import Effect
from hookline.policy.session import SessionTrust
from hookline.policy.sources import all_rules
from hookline.policy.text_patterns import LITERAL_STAR
from hookline.upgrade.evidence import Sample
from hookline.upgrade.report import ChangedDecision, Remedy
from hookline.upgrade.rule_list import rules_for

_MAX_REMEDY_ROUNDS = 8


class Baseline:
    """What an agent decides on each command of the evidence before it is upgraded."""

    def __init__(
        self, agent: Agent, evidence: Sequence[Sample], folder: KiroFolder, environ: Container[str]
    ) -> None:
        self._folder = folder
        self._environ = environ
        policy = self._policy(agent)
        is_affected = agent.has_legacy_trust and "execute_bash" in agent.tool_ids
        self._decisions = {s: _decide(policy, s) for s in evidence} if is_affected else {}
        reasons = (reason for decision in self._decisions.values() for reason in decision.reasons)
        self._reasons = [(reason, reason.command) for reason in reasons if reason.command]
        self.commands = tuple(dict.fromkeys(c.text for r, c in self._reasons if r.effect != "deny"))
        """The simple commands in the evidence that the agent does not deny."""

    def allowed_by(self, pattern: str) -> tuple[str, ...]:
        """Return the spellings of the simple commands that owe their allow to this 2.x pattern."""
        texts = (
            text
            for reason, command in self._reasons
            if (reason.effect, reason.pattern) == ("allow", pattern)
            for text in command.exact_texts
        )
        return tuple(sorted(set(texts)))

    def changes_in(self, upgraded: Agent) -> Iterator[ChangedDecision]:
        """Yield each command of the evidence that the upgraded agent decides differently."""
        policy = self._policy(upgraded)
        for sample, before in self._decisions.items():
            if (after := _decide(policy, sample)).effect != before.effect:
                remedies = self._remedies(upgraded, sample, before.effect, after)
                yield ChangedDecision(sample, before.effect, after.effect, remedies)

    def _policy(self, agent: Agent) -> Policy:
        rules = all_rules(agent, self._folder, trusted=True)
        return Policy(agent, rules, SessionTrust(), self._folder.homes, self._environ)

    def _remedies(
        self, agent: Agent, sample: Sample, wanted: Effect, decision: Decision
    ) -> tuple[Remedy, ...]:
        """Return rules that the policy confirms to give the `wanted` effect, or else none.

        A decision names only the first rule in a command's way, so this takes several rounds.
        """
        written = agent.permissions or Permissions()
        rules, allowed = list(written.rules), dict[Sourced, None]()
        denies = [written.rules.index(rule) for rule in rules_for(written, "shell", "deny")]
        for _ in range(_MAX_REMEDY_ROUNDS):
            for reason in decision.deciding:
                if not reason.command:
                    return ()
                text = Sourced(reason.command.exact_texts[0].replace("*", LITERAL_STAR))
                in_the_way = [n for n in denies if reason.pattern in (rules[n].match or ("*",))]
                if unspared := [n for n in in_the_way if text not in rules[n].exclude]:
                    for n in unspared:
                        rules[n] = replace(rules[n], exclude=(*rules[n].exclude, text))
                elif wanted == "allow":
                    allowed[text] = None
            allow = RuleEntry(capability=Sourced("shell"), effect="allow", match=tuple(allowed))
            added = [allow] if allowed else []
            trial = replace(agent, permissions=replace(written, rules=(*rules, *added)))
            if (decision := _decide(self._policy(trial), sample)).effect == wanted:
                pairs = zip(rules, written.rules, strict=True)
                edits = (Remedy(_as_json(new), _as_json(old)) for new, old in pairs if new != old)
                return (*edits, *(Remedy(_as_json(rule)) for rule in added))
        return ()


def _decide(policy: Policy, sample: Sample) -> Decision:
    return policy.decide("execute_bash", [Access("shell", sample.command)])


def _as_json(rule: RuleEntry) -> Json:
    patterns = {"match": rule.match, "exclude": rule.exclude}
    return {"capability": str(rule.capability), "effect": rule.effect} | {
        key: list(map(str, texts)) for key, texts in patterns.items() if texts
    }
