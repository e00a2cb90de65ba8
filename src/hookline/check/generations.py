"""Reports where an agent's V3 `permissions` are looser than the 2.x rules in the same file."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from hookline.core.diagnostics import Findings
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.tools_settings import PathSettings, ShellSettings
from hookline.kiro.syntax.shapes import Sourced
from hookline.kiro.tool_names import granted_by
from hookline.policy.text_patterns import TextPattern, legacy_patterns
from hookline.upgrade.paths import covered_by, denied_in_v2, missed_by, without_variable
from hookline.upgrade.proof.automata import Union
from hookline.upgrade.proof.languages import (
    allowed_by,
    denied_by,
    fitting,
    language_of,
    plain_commands,
)
from hookline.upgrade.proof.syntax import UndecidedError
from hookline.upgrade.rule_list import rules_for

_FIX = "Remove 'permissions' and run 'hookline agent upgrade', or correct it by hand."
_ADD_IT = "Run 'hookline agent upgrade' to add what is missing."


def check_generations(agent: Agent, findings: Findings) -> None:
    """Report what the 2.x rules deny and V3's do not, and what only V3's rules allow."""
    if agent.permissions is None or not agent.has_legacy_trust or agent.errors:
        return
    shells = [s.settings for s in agent.tool_settings if isinstance(s.settings, ShellSettings)]
    with suppress(UndecidedError):
        _check_commands(agent, shells, findings)
    for section in agent.tool_settings:
        if isinstance(section.settings, PathSettings):
            capability = "fs_write" if "fs_write" in granted_by(section.tool) else "fs_read"
            rules = rules_for(agent.permissions, capability, "deny")
            patterns = [text for rule in rules if not rule.exclude for text in rule.match or ["**"]]
            for text in section.settings.denied_paths:
                with suppress(UndecidedError, ValueError):
                    denied = Union((denied_in_v2(text), covered_by([without_variable(text)])))
                    _report_deny(text, missed_by(patterns, denied), findings)


def _check_commands(agent: Agent, shells: list[ShellSettings], findings: Findings) -> None:
    rules = rules_for(agent.permissions, "shell", "deny")
    denied = Union(denied_by(rule.match or ["*"], rule.exclude) for rule in rules)
    denied_texts = [text for shell in shells for text in shell.denied_commands]
    for pattern in _patterns_of(denied_texts, wide=True):
        with suppress(UndecidedError):
            no_longer_denied = (language_of(pattern) & plain_commands()) - denied
            _report_deny(pattern.text, no_longer_denied.example(), findings)

    texts = [text for shell in shells for text in shell.allowed_commands]
    trusts_the_shell = any("execute_bash" in granted_by(name) for name in agent.allowed_tools)
    allowed = Union(map(language_of, _patterns_of(texts, wide=False)))
    if trusts_the_shell and not texts:
        return
    for rule in rules_for(agent.permissions, "shell", "allow"):
        for glob in rule.match or ([] if trusts_the_shell else [Sourced("*", rule.place)]):
            gained = (allowed_by([glob], rule.exclude) & plain_commands()) - allowed - denied
            with suppress(UndecidedError):
                if not (example := gained.example()):
                    continue
                example = (gained & fitting("rm .*")).example() or example
                # A command without its arguments is seldom a danger.
                with_arguments = gained - allowed_by([glob.removesuffix(" *")])
                is_bare = with_arguments.example() is None and glob.endswith(" *")
                message = f"'{glob}' allows `{example}`, which allowedCommands does not."
                report = findings.note if is_bare else findings.warning
                report("loosened-rule", glob.place, message, _FIX)


def _patterns_of(texts: Iterable[Sourced], *, wide: bool) -> Iterator[TextPattern]:
    return (pattern for text in texts for pattern in legacy_patterns(text, wide=wide))


def _report_deny(text: Sourced, example: str | None, findings: Findings) -> None:
    if example and not any(
        f.place == text.place and f"'{text}' denies" in f.message for f in findings
    ):
        message = f"'{text}' denies `{example}`, but in Kiro V3 'permissions' does not."
        findings.warning("loosened-rule", text.place, message, _ADD_IT)
