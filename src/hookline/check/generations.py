"""Reports where an agent's V3 `permissions` are looser than the 2.x rules in the same file."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from hookline.core.diagnostics import Findings, Place
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.tools_settings import PathSettings, ShellSettings
from hookline.kiro.syntax.shapes import Sourced
from hookline.kiro.tool_names import granted_by
from hookline.policy.text_patterns import legacy_patterns
from hookline.upgrade.paths import covered_by, denied_in_v2, missed_by, without_variable
from hookline.upgrade.proof.automata import Union
from hookline.upgrade.proof.languages import (
    allowed_by,
    denied_by,
    language_of,
    matching,
    plain_commands,
)
from hookline.upgrade.proof.syntax import UndecidedError
from hookline.upgrade.rule_list import rules_for

_FIX = "Remove 'permissions' and run 'hookline agent upgrade', or correct it by hand."
_ADD_IT = "Run 'hookline agent upgrade' to add what is missing."
_Denies = tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]
"""The `match` and `exclude` globs of each V3 rule that denies commands."""


def check_generations(agent: Agent, findings: Findings) -> None:
    """Report the 2.x denies that `permissions` lacks, and the commands that it newly allows."""
    if not _has_both_generations(agent):
        return
    reported: set[tuple[Place, str]] = set()
    for text, example in (*_missed_commands(agent), *_missed_paths(agent)):
        if example and (text.place, text) not in reported:
            reported.add((text.place, text))
            message = f"'{text}' denies `{example}`, but in Kiro V3 'permissions' does not."
            findings.warning("loosened-rule", text.place, message, _ADD_IT)
    findings.extend(loosened_allows(agent))


def loosened_allows(agent: Agent) -> Findings:
    """Return a finding for each V3 pattern that allows a command which the 2.x rules do not."""
    findings = Findings()
    if _has_both_generations(agent):
        with suppress(UndecidedError):
            _check_allows(agent, findings)
    return findings


def _has_both_generations(agent: Agent) -> bool:
    return agent.permissions is not None and agent.has_legacy_trust and not agent.errors


def _shell_settings(agent: Agent) -> list[ShellSettings]:
    return [s.settings for s in agent.tool_settings if isinstance(s.settings, ShellSettings)]


def _shell_denies(agent: Agent) -> _Denies:
    rules = rules_for(agent.permissions, "shell", "deny")
    return tuple((tuple(rule.match or ["*"]), tuple(rule.exclude)) for rule in rules)


def _denied_commands(denies: _Denies) -> Union:
    return Union(denied_by(match, exclude) for match, exclude in denies)


def _missed_commands(agent: Agent) -> Iterator[tuple[Sourced, str | None]]:
    """Yield each 2.x command deny, with a command that only it stops, if there is one."""
    texts = tuple(text for shell in _shell_settings(agent) for text in shell.denied_commands)
    for index, example in _missed_examples(texts, _shell_denies(agent)):
        yield texts[index], example


# A team's agents often share their patterns, so each comparison of automata is made once.
@lru_cache(maxsize=256)
def _missed_examples(texts: tuple[Sourced, ...], denies: _Denies) -> list[tuple[int, str | None]]:
    examples = []
    with suppress(UndecidedError):
        denied = _denied_commands(denies)
        for index, text in enumerate(texts):
            for pattern in legacy_patterns(text, wide=True):
                with suppress(UndecidedError):
                    missed = (language_of(pattern) & plain_commands()) - denied
                    examples.append((index, missed.example()))
    return examples


def _missed_paths(agent: Agent) -> Iterator[tuple[Sourced, str | None]]:
    """Yield each 2.x path deny, with a path that only it stops, if there is one."""
    for section in agent.tool_settings:
        if isinstance(section.settings, PathSettings):
            capability = "fs_write" if "fs_write" in granted_by(section.tool) else "fs_read"
            rules = rules_for(agent.permissions, capability, "deny")
            patterns = [text for rule in rules if not rule.exclude for text in rule.match or ["**"]]
            for text in section.settings.denied_paths:
                with suppress(UndecidedError, ValueError):
                    denied = Union((denied_in_v2(text), covered_by([without_variable(text)])))
                    yield text, missed_by(patterns, denied)


def _check_allows(agent: Agent, findings: Findings) -> None:
    texts = tuple(text for shell in _shell_settings(agent) for text in shell.allowed_commands)
    trusts_the_shell = any("execute_bash" in granted_by(name) for name in agent.allowed_tools)
    if trusts_the_shell and not texts:
        return
    for rule in rules_for(agent.permissions, "shell", "allow"):
        globs = tuple(rule.match or ([] if trusts_the_shell else [Sourced("*", rule.place)]))
        gains = _gains(globs, tuple(rule.exclude), texts, _shell_denies(agent))
        for index, example, is_bare in gains:
            message = f"'{globs[index]}' allows `{example}`, which allowedCommands does not."
            report = findings.note if is_bare else findings.warning
            report("loosened-rule", globs[index].place, message, _FIX)


@lru_cache(maxsize=256)
def _gains(
    globs: tuple[str, ...], exclude: tuple[str, ...], texts: tuple[Sourced, ...], denies: _Denies
) -> list[tuple[int, str, bool]]:
    """Return the index of each glob that allows more than `texts`, with an example.

    The third value tells whether the glob gains only its command without arguments, which is
    seldom a danger.
    """
    patterns = (pattern for text in texts for pattern in legacy_patterns(text, wide=False))
    allowed = Union(map(language_of, patterns))
    denied, gains = _denied_commands(denies), []
    for index, glob in enumerate(globs):
        gained = (allowed_by([glob], exclude) & plain_commands()) - allowed - denied
        with suppress(UndecidedError):
            if example := gained.example():
                example = (gained & matching("rm .*")).example() or example
                with_arguments = gained - allowed_by([glob.removesuffix(" *")])
                is_bare = with_arguments.example() is None and glob.endswith(" *")
                gains.append((index, example, is_bare))
    return gains
