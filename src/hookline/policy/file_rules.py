"""Turns an agent's policy into the file rules that the sandbox enforces.

The kernel cannot ask, so an ask closes a path as a deny does, unless the user's trust lifts it.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from hookline.core.file_rules import FileRules, Restriction
from hookline.core.git import project_root
from hookline.core.tool import Capability
from hookline.kiro.homes import Homes
from hookline.policy.decision import Reason
from hookline.policy.path_judge import PathJudge
from hookline.policy.path_patterns import PathPattern, escaped, folded
from hookline.policy.policy import Policy
from hookline.policy.rule_set import RuleSet
from hookline.policy.rules import FILE_TOOLS, RESTRICTIONS, Rule, make_rule

_RUN_FROM_HOME = (
    "~/.{bashrc,bash_profile,bash_login,bash_logout,profile,zshrc,zshenv,zprofile,zlogin}",
    "~/.{gitconfig,npmrc,vimrc,config,local,cache,cargo,rustup,npm,ssh,aws}",
)
_DEPENDENCIES = ("/node_modules/", "/site-packages/")
_LITERAL_FOLDERS = re.compile(r"(?:/(?:\\.|[^*?\[\\/])+(?=/|$))*")


def file_rules(policy: Policy) -> FileRules:
    """Return what the agent's commands may read and write at this moment."""
    homes, session = policy.homes, policy.session
    rules = [_without_git(rule) for rule in policy.rules.rules if rule.capability in FILE_TOOLS]
    # An allow of every path only means "do not ask". Following it would switch the sandbox off.
    rules = [rule for rule in rules if rule.effect != "allow" or _names_outside_path(rule, homes)]
    writable = _outside_paths((rule for rule in rules if rule.effect == "allow"), homes)
    is_home_open = any(homes.user.is_relative_to(top) for top in (str(homes.root), *writable))
    hiding = [rule for rule in rules if rule.capability == "fs_read"]
    rules += _own_rules(homes, is_home_open)
    guarded = _outside_paths((rule for rule in rules if rule.capability == "fs_read"), homes)
    if (project := project_root(homes.root)) != homes.root and (
        hiding or policy.paths().any_restriction("fs_read", "")
    ):
        guarded += (str(project),)

    frozen = copy(policy)  # A job outlives its call, and is held to the trust that it started with.
    frozen.session = replace(
        session,
        trusted=set(session.trusted),
        untrusted=set(session.untrusted),
        protected_files=set(session.protected_files),
    )
    trust = [(session.trusts(tool), session.distrusts(tool)) for tool in FILE_TOOLS.values()]
    rule_set = RuleSet(rules)
    return FileRules(
        key=(*map(_identity, rules), *trust, *guarded, *sorted(session.protected_files)),
        load=lambda: _PathRules(frozen, rule_set),
        writable=writable,
        guarded=guarded,
        always_readable=tuple(map(str, policy.always_readable)),
        hidden_globs=_denied_globs(rules, "fs_read", homes),
        protected_globs=_denied_globs(rules, "fs_write", homes),
    )


class _PathRules:
    """Judges paths as the file tools' calls are judged, without resolving any link."""

    def __init__(self, policy: Policy, rules: RuleSet) -> None:
        self._policy = policy
        self._rules = rules
        self._judge = PathJudge(rules, policy.homes, ())
        self._has_exclusions = any(rule.exclude for rule in rules.rules)

    def restrictions_in(self, folder: str, names: Sequence[str]) -> dict[str, Restriction]:
        text = folded("/".join((folder, *names)))
        may_hide = self._judge.may_restrict_reading(folder, names)
        may_protect = any(self._rules.candidates("fs_write", e, text) for e in RESTRICTIONS)
        found = {}
        for name in names if may_hide or may_protect else ():
            path = os.path.join(folder, name)
            hidden = self._reason("fs_read", path) if may_hide else None
            protected = self._reason("fs_write", path) if may_protect else None
            if hidden or protected:
                is_anchored = any(map(self._is_anchored, filter(None, (hidden, protected))))
                found[name] = Restriction(bool(hidden), bool(protected), is_anchored)
        return found

    def allows_writing(self, path: str) -> bool:
        return (
            bool(self._rules.candidates("fs_write", "allow", folded(path)))
            and self._judge.judge("fs_write", Path(path), "fs_write").scope is not None
        )

    def _reason(self, capability: Capability, path: str) -> Reason | None:
        reason = self._judge.restriction(capability, path)
        if not reason or reason.effect == "deny":
            return reason
        if reason.scope == "kiro" and any(name in path for name in _DEPENDENCIES):
            return None  # Packages ship their own `.vscode` and `mcp.json`, which nothing reads.
        return reason if self._policy.still_restricts(reason, FILE_TOOLS[capability]) else None

    def _is_anchored(self, reason: Reason) -> bool:
        """Tell whether the rule depends on more than the path's last name."""
        is_ignored = reason.place and reason.place.file.name.endswith("kiroignore")
        has_folders = "/" in (reason.pattern or "").removeprefix("**/").removesuffix("/**")
        return bool(is_ignored) or has_folders or (self._has_exclusions and reason.scope != "kiro")


@cache
def _own_rules(homes: Homes, is_home_open: bool) -> list[Rule]:
    """Return the rules that only the sandbox has, since it runs commands that nobody has read."""
    secret = ["~/.ssh", "~/.aws", escaped(homes.hookline)]
    rules = [make_rule("fs_read", "deny", "kiro", homes, secret)]
    if is_home_open:
        rules.append(make_rule("fs_write", "deny", "kiro", homes, _RUN_FROM_HOME))
    return rules


def _without_git(rule: Rule) -> Rule:
    """Drop the protection of all of `.git`. The sandbox protects only the parts that git runs."""
    if rule.scope != "kiro":
        return rule
    kept = tuple(pattern for pattern in rule.match if pattern.text != ".git")
    return replace(rule, match=kept or rule.match)


def _names_outside_path(rule: Rule, homes: Homes) -> bool:
    """Tell whether a rule for writing names a path outside the workspace."""
    return rule.capability == "fs_write" and bool(_outside_paths([rule], homes))


def _identity(rule: Rule) -> tuple[object, ...]:
    match, exclude = (tuple(str(p.text) for p in each) for each in (rule.match, rule.exclude))
    return rule.capability, rule.effect, rule.scope, match, exclude, rule.tools


def _forms(rules: Iterable[Rule]) -> Iterator[str]:
    for rule in rules:
        for pattern in rule.match:
            if isinstance(pattern, PathPattern) and not pattern.problem():
                yield from pattern.forms


def _outside_paths(rules: Iterable[Rule], homes: Homes) -> tuple[str, ...]:
    """Return the paths outside the workspace at which the rules' patterns start."""
    starts = (_LITERAL_FOLDERS.match(form) for form in _forms(rules))
    places = {re.sub(r"\\(.)", r"\1", start[0]) for start in starts if start and start[0]}
    outside = (place for place in places if not f"{place}/".startswith(f"{homes.root}/"))
    return tuple(sorted(outside))


def _denied_globs(rules: Iterable[Rule], capability: Capability, homes: Homes) -> tuple[str, ...]:
    denies = (
        r for r in rules if (r.capability, r.effect) == (capability, "deny") and not r.exclude
    )
    root = escaped(homes.root)
    return tuple(_absolute_glob(form, root) for form in _forms(denies))


def _absolute_glob(form: str, root: str) -> str:
    if form.startswith("/"):
        return form
    return root + form[1:] if form.startswith("./") else f"{root}/**/{form}"
