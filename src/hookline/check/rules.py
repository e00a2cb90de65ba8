"""Reports rules that never apply, that Kiro reads differently, or that allow too much."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from hookline.core.diagnostics import Findings, Place, errors_in
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.tools_settings import PathSettings, ShellSettings, WebSettings
from hookline.kiro.homes import Homes
from hookline.kiro.syntax.shapes import Sourced
from hookline.policy.legacy import legacy_allows_count
from hookline.policy.path_patterns import PathPattern, folded
from hookline.policy.rule_set import RuleSet
from hookline.policy.rules import Pattern, Rule
from hookline.policy.sources import rules_of_agent
from hookline.policy.text_patterns import Glob, Regex, TextPattern, is_glob_style

_RUNS_ANYTHING = re.compile(
    r"\^?(?:(?:ba|z|da)?sh|python[\d.]*|node|ruby|perl|php|deno|npx|uvx?|eval|awk|sudo|xargs|env)"
    r"(?: (?:-c|-e|run))?(?: ?\.?\*|:\*|\( \.\*\)\?|\\[sb][+*]?\.\*)\$?"
)
_NOT_IN_RUST = re.compile(r"\(\?<?[=!]|\\[1-9]")


def check_agent_rules(
    agent: Agent, homes: Homes, shared: Sequence[Rule], findings: Findings
) -> None:
    """Check an agent's 2.x and V3 rules. `shared` holds the rules of the permission files."""
    for hidden in agent.hidden:  # Its denies still apply, so an unreadable one is an error.
        own = Findings()
        check_agent_rules(hidden, homes, shared, own)
        findings.extend(errors_in(own))
    for section in agent.tool_settings:
        match settings := section.settings:
            case ShellSettings():
                allows = settings.allowed_commands if legacy_allows_count(agent) else ()
                _check_legacy(allows, settings.denied_commands, findings)
            case WebSettings():
                _check_legacy(settings.trusted, settings.blocked, findings)
            case PathSettings():
                for text in settings.allowed_paths:
                    if problem := PathPattern(text, homes, wide=False).problem():
                        _report_bad(text, problem, findings, restricts=False)
    if rules := rules_of_agent(agent, homes):
        check_rules(rules, shared, findings)


def check_rules(rules: Sequence[Rule], others: Sequence[Rule], findings: Findings) -> None:
    """Report bad patterns in `rules`, and rules that a deny among them or `others` overrides."""
    # For speed, only the denies whose literal text appears in some allow are compared with them.
    patterns = (pattern for rule in rules if rule.effect != "deny" for pattern in rule.match)
    allowed = "\n".join(folded(p.text) if isinstance(p, PathPattern) else p.text for p in patterns)
    denies = RuleSet(
        rule
        for rule in chain(rules, others)
        if rule.effect == "deny" and not rule.exclude
        if not rule.match or any(pattern.needle in allowed for pattern in rule.match)
    )
    # In a rule for `all` or `builtin`, a path is not expected to fit a host or an MCP tool too.
    reads = (rule for rule in rules if rule.capability == "fs_read")
    paths = {(p.text, p.text.place) for rule in reads for p in (*rule.match, *rule.exclude)}
    for rule in rules:
        is_for_names = rule.capability in ("web_fetch", "mcp")
        for pattern in (*rule.match, *rule.exclude):
            if not (is_for_names and (pattern.text, pattern.text.place) in paths):
                _check_pattern(rule, pattern, findings)
        if rule.capability == "sandbox_network":
            _check_order(rule, findings)
    _check_overruled(rules, denies, findings)


def _report_bad(text: Sourced, problem: str, findings: Findings, *, restricts: bool) -> None:
    message = f"'{text}' is not a valid pattern: {problem}."
    fix = "Correct it. A backslash makes the next character literal."
    (findings.error if restricts else findings.warning)("bad-pattern", text.place, message, fix)


def _check_legacy(allows: Iterable[Sourced], denies: Iterable[Sourced], findings: Findings) -> None:
    globs = []
    for text, wide in (*((text, False) for text in allows), *((text, True) for text in denies)):
        if not wide and not text.strip("* "):
            message = f"'{text}' is no regex, so it is ignored here, as in Kiro."
            findings.warning("dead-rule", text.place, message, "List the tool in 'allowedTools'.")
        elif is_glob_style(text):
            globs.append(text)
        elif problem := Regex(text, wide=wide).problem():
            _report_bad(text, problem, findings, restricts=wide)
        elif _NOT_IN_RUST.search(text):
            effect = "denies every call" if wide else "ignores it"
            message = f"'{text}' works here. Kiro's regexes cannot look around, so it {effect}."
            findings.warning("v2-reads-differently", text.place, message, "Write it without them.")
        elif wide and re.fullmatch(r"\^?[\w /-]+", text):
            message = f"Here '{text}' also stops it with arguments, but in Kiro it does not."
            findings.warning("v2-reads-differently", text.place, message, f"Write '{text}( .*)?'.")
    for text in globs:
        meant = re.sub(r"[ :]\*$", "( .*)?", text.replace(".", r"\."))
        meant = re.sub(r"(?<!\( \.)\*", ".*", meant)
        message = (
            f"'{text}' is read as a glob here. Kiro 2.x takes it as a regex, which fits little."
        )
        findings.warning("glob-as-regex", text.place, message, f"For both, write '{meant}'.")


def _check_pattern(rule: Rule, pattern: Pattern, findings: Findings) -> None:
    text = pattern.text
    if isinstance(pattern, PathPattern) and (problem := pattern.problem()):
        _report_bad(text, problem, findings, restricts=pattern.wide)
    elif why := next(_why_never_matches(rule, pattern), None):
        reason, fix = why
        message = f"'{text}' can never apply: {reason}."
        findings.warning("dead-rule", text.place, message, fix, is_loss=rule.effect != "allow")
    elif rule.capability == "shell" and rule.effect == "allow" and not pattern.wide:
        if _RUNS_ANYTHING.fullmatch(text):
            message = f"'{text}' amounts to allowing everything, since it can run any code."
            findings.warning("broad-allow", text.place, message, "Name the script or the module.")
        elif isinstance(pattern, Glob) and re.search(
            r"(^|[^\[])\*.*[ ]\S*\w", text.replace("[*]", "")
        ):
            message = f"The * in the middle of '{text}' also fits options and other subcommands."
            findings.warning("broad-allow", text.place, message, "Spell that part out.")


def _why_never_matches(rule: Rule, pattern: Pattern) -> Iterator[tuple[str, str]]:
    """Yield a reason and a fix for each way in which the pattern can never match."""
    text = pattern.text
    if isinstance(pattern, PathPattern):
        if text.startswith("!"):
            yield "a list of paths has no negation", "Use 'exclude' in a V3 rule."
        if text.startswith("../") and not pattern.wide:
            yield "a relative allow stays in the workspace", "Start it with / or ~."
    if isinstance(pattern, Glob) and not rule.matches_whole_url:
        if re.search(r"^\^|\\[sbw]|\(\.\*\)|\( \.\*\)", text):
            yield "V3 patterns are globs, and this is a regex", "Use * and plain text."
        if rule.capability == "web_fetch" and "/" in text:
            yield "the pattern sees only the host", "Leave out the scheme and the path."
        if rule.capability == "sandbox_network" and not _is_host_pattern(text):
            yield "the pattern sees only the host", "Write a host or *.suffix, with no port."
        if rule.capability == "mcp" and text.startswith("@"):
            yield "the pattern sees 'server/tool'", "Leave out the @."
        if rule.capability == "mcp" and not re.search("[/*]", text):
            yield "the pattern sees 'server/tool'", f"Write '{text}/*' for a whole server."
    is_allowed_glob = isinstance(pattern, Glob) and rule.capability == "shell" and not pattern.wide
    if is_allowed_glob and re.search(r" (\|\|?|;|>>?) |; ", text) and not re.search("['\"]", text):
        yield "each command, and each redirection, is judged alone", "Allow each part."


def _is_host_pattern(text: str) -> bool:
    from hookline.core.hosts import canonical_host

    return canonical_host(text.replace("*", "a")) is not None


def _check_order(rule: Rule, findings: Findings) -> None:
    """Report each pattern of a `sandbox_network` rule that an earlier rule always answers for."""
    opposed = [each for each in rule.earlier if each.effect != rule.effect and not each.exclude]
    if not opposed:
        return
    from hookline.policy.hosts import matches_host

    for text in [pattern.text for pattern in rule.match] or [Sourced("*", rule.place)]:
        sample = text.lower().replace("*", "\0")
        if first := next((each for each in opposed if matches_host(each, sample)), None):
            message = f"'{text}' can never apply, since the rule at {first.place} matches first."
            fix = "Move this rule above that one."
            findings.warning("dead-rule", text.place, message, fix, is_loss=rule.effect != "allow")


def _check_overruled(rules: Iterable[Rule], denies: RuleSet, findings: Findings) -> None:
    """Report each pattern that a deny always overrides, in every capability that it is for."""
    winners: dict[tuple[str, Place], list[Place | None]] = {}
    for rule in rules:
        if rule.effect == "deny" or rule.capability == "sandbox_network":
            continue
        for pattern in rule.match or (None,):
            what = f"'{pattern.text}'" if pattern else f"This {rule.effect}"
            place = pattern.text.place if pattern else rule.place
            winners.setdefault((what, place), []).append(_overruled_at(rule, pattern, denies))
    for (what, place), where in winners.items():
        if all(where):
            message = f"{what} can never apply, since the deny at {where[0]} always wins."
            fix = "To make an exception, list it in that rule's 'exclude'."
            findings.warning("dead-rule", place, message, fix)


def _overruled_at(rule: Rule, pattern: Pattern | None, denies: RuleSet) -> Place | None:
    """Return the place of a deny that always overrides this pattern of the rule, if one does."""
    sample = _sample(pattern)
    for deny, guard in denies.candidates(rule.capability, "deny", sample or ""):
        fits = isinstance(guard, TextPattern) and sample and _matches_every_expansion(guard, sample)
        if deny.is_blanket or fits or (guard and pattern and guard.text == pattern.text):
            return guard.text.place if guard else deny.place
    return None


def _sample(pattern: Pattern | None) -> str | None:
    """Return a sample text that the pattern matches, with NUL in place of each wildcard.

    A regex that is more than words and `.*` is returned as it is written. A path pattern is only
    case-folded, since that is how the denies for paths are indexed.
    """
    if isinstance(pattern, PathPattern):
        return folded(pattern.text)
    if isinstance(pattern, Glob):
        return pattern.text.replace("*", "\0")
    if isinstance(pattern, Regex) and re.fullmatch(r"\^?([\w /:=-]|\.\*)+\$?", pattern.text):
        return pattern.text.strip("^$").replace(".*", "\0")
    return pattern.text if pattern else None


def _matches_every_expansion(guard: TextPattern, sample: str) -> bool:
    """Tell whether `guard` matches the sample, with one word or several for each wildcard."""
    return guard.matches(sample) and guard.matches(sample.replace("\0", "\0 \0"))
