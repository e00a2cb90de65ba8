"""Reads hooks of every shape into one kind of value. A guard that cannot be read is an error."""

import math
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.diagnostics import Findings, Place
from hookline.core.errors import closest
from hookline.core.manual import manual_page
from hookline.kiro.hooks.shapes import (
    DEFAULT_MAX_OUTPUT,
    Confirm,
    HookEntry,
    HookFile,
    IdeHook,
    LegacyHook,
)
from hookline.kiro.hooks.triggers import (
    GUARDS,
    LEGACY_NAMES,
    SPELLINGS,
    TOOL_TRIGGERS,
    Trigger,
    trigger_named,
)
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.keywords import correct_spelling
from hookline.kiro.syntax.nodes import Node, read_source
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.kiro.syntax.shapes import Sourced
from hookline.kiro.tool_names import exact_spelling

Dialect = Literal["v1", "v2", "v3"]

_V1_EXAMPLE = '{"version": "v1", "hooks": [{"name", "trigger", "action"}]}'


class Hook(Struct, frozen=True, kw_only=True):
    """One hook, in the same form whichever format it was written in."""

    name: str
    trigger: Trigger
    place: Place
    dialect: Dialect
    command: Sourced | None = None
    prompt: Sourced | None = None
    """The text that an agent action gives to the model. Such a hook has no command."""
    matchers: tuple[Sourced, ...] = ()
    """The patterns for tools or paths. If there are any, the hook fires only when one matches."""
    timeout: float | None = None
    """The time limit in seconds, or None for the dialect's default."""
    max_output: int = DEFAULT_MAX_OUTPUT
    cache_seconds: int = 0
    enabled: bool = True
    confirm: Confirm | None = None
    in_2x_object: bool = False
    """Whether it stands in the `hooks` object of a 2.x agent, which Kiro V3 does not read."""
    from_ide: bool = False
    """Whether it is in the IDE's older format, which Kiro CLI never runs and which uses globs."""


def read_hooks(node: Node, findings: Findings) -> list[Hook]:
    """Read the value of a `hooks` key, which is either the 2.x object or a list."""
    if isinstance(node.value, dict):
        return [hook for key in node.members for hook in _legacy_hooks(key, node, findings)]
    if not isinstance(node.value, list):
        message, fix = "'hooks' must be a list or an object.", "Write a list of hooks."
        findings.error("wrong-type", node.place, message, fix)
    entries = (_entry(item, index, findings) for index, item in enumerate(node.items))
    return [hook for hook in entries if hook]


def read_hook_file(path: Path, findings: Findings, *, ide_hooks: bool = False) -> list[Hook]:
    """Read the hooks of one file, in any format.

    `ide_hooks` says whether files in the IDE's format run. If they do not, errors in one are only
    warnings, since no guard is lost.
    """
    own, hooks = Findings(), []
    from_ide = path.name.lower().endswith(".kiro.hook")
    with own.catching():
        document = parse_json(read_source(path), path, own)
        if {"when", "then"} <= set(map(str.lower, document.members)):
            from_ide, hooks = True, _ide_hook(document, own)
        else:
            hooks = _standalone_hooks(document, own)
    for found in own:
        is_harmless = found.severity == "error" and from_ide and not ide_hooks
        findings.append(replace(found, severity="warning") if is_harmless else found)
    return [replace(hook, from_ide=from_ide) for hook in hooks]


def _standalone_hooks(document: Node, findings: Findings) -> list[Hook]:
    members = {key.lower(): member for key, member in document.members.items()}
    if "hooks" in members:
        _check_envelope(document, members["hooks"], findings)
        return read_hooks(members["hooks"], findings)
    if members and all(map(trigger_named, members)):
        _check_envelope(None, document, findings)
        return read_hooks(document, findings)
    shape = "one bare hook" if "trigger" in members else "neither 'hooks' nor 'when' and 'then'"
    _unknown_shape(document, f"The file has {shape}", findings)
    return []


def _check_envelope(document: Node | None, hooks: Node, findings: Findings) -> None:
    if isinstance(hooks.value, dict):
        message = "This is the 2.x object shape, which Kiro reads only inside an agent."
        findings.warning("hook-shape", hooks.place, message, f"Write {_V1_EXAMPLE}.")
    elif document:
        read_shape(HookFile, document, findings)
        version = document.members.get("version", document)
        if version.value != "v1":
            message = "Kiro drops a hook file whose 'version' is not \"v1\"."
            findings.warning("hook-version", version.place, message, 'Write "version": "v1".')


def _unknown_shape(node: Node, what: str, findings: Findings) -> None:
    if (trigger := node.members.get("trigger")) and trigger.members:
        what += ", and its 'trigger' is an object"
    report = findings.error if _mentions_a_guard(node) else findings.warning
    message = f"{what}. That is no documented shape, so it never runs."
    report("hook-shape", node.place, message, f"Write {_V1_EXAMPLE}.")


def _mentions_a_guard(node: Node) -> bool:
    """Tell whether a `trigger` key, even a misspelled one, names a trigger that guards tools."""
    return any(map(_mentions_a_guard, node.items)) or any(
        closest(key, ["trigger"]) and _is_guard(member.value)
        for key, member in node.members.items()
    )


def _is_guard(name: object) -> bool:
    return isinstance(name, str) and SPELLINGS.get(closest(name, SPELLINGS) or "") in GUARDS


def _trigger(name: str, place: Place, findings: Findings) -> Trigger | None:
    trigger = trigger_named(name)
    if trigger is None:
        meant = closest(name, SPELLINGS)
        fix = f"Did you mean '{meant}'?" if meant else f"See {manual_page('hooks')} for the list."
        may_guard = name.lower().startswith(("pre", "before"))
        report = findings.error if _is_guard(name) else partial(findings.warning, is_loss=may_guard)
        report("unknown-trigger", place, f"There is no trigger '{name}', so this never runs.", fix)
    elif name not in SPELLINGS:
        message = f"'{name}' is read as {trigger}, but Kiro does not accept this spelling."
        findings.warning("trigger-spelling", place, message, f"Write '{closest(name, SPELLINGS)}'.")
    return trigger


def _legacy_hooks(key: str, parent: Node, findings: Findings) -> list[Hook]:
    node = parent.members[key]
    if node.value is None or not (trigger := _trigger(key, node.place, findings)):
        return []
    if key in SPELLINGS and key not in LEGACY_NAMES.values():
        legacy = LEGACY_NAMES.get(trigger)
        fix = f"Write '{legacy}'." if legacy else "Use the array form, or a file in .kiro/hooks/."
        message = f"Kiro 2.x rejects a file that has '{key}' in this form."
        findings.warning("trigger-spelling", node.place, message, fix)
    if not isinstance(node.value, list):
        message = f"'{key}' must be a list of hooks; Kiro rejects the file."
        findings.warning("wrong-type", node.place, message, "Put it in square brackets.")
    hooks = []
    for index, item in enumerate(node.items if isinstance(node.value, list) else [node]):
        label = f"hooks.{key}[{index}]"
        entry = read_shape(LegacyHook, item, findings, label=label, restricts=trigger in GUARDS)
        if entry:
            hook = Hook(
                name=f"{key}-{index}",
                trigger=trigger,
                place=entry.place,
                dialect="v2",
                in_2x_object=True,
                command=entry.command,
                matchers=_matchers([entry.matcher], trigger, findings),
                timeout=entry.timeout_ms / 1000 or None,
                max_output=entry.max_output_size,
                cache_seconds=entry.cache_ttl_seconds,
            )
            hooks += _keep_if_runnable(hook, "command", findings)
    return hooks


def _entry(node: Node, index: int, findings: Findings) -> Hook | None:
    named = next((m for key, m in node.members.items() if key.lower() == "trigger"), None)
    if not named or not isinstance(named.value, str):
        _unknown_shape(node, f"Hook {index + 1} has no named 'trigger'", findings)
        return None
    if not (trigger := _trigger(named.value, named.place, findings)):
        return None
    label = f"hooks[{index}]"
    entry = read_shape(HookEntry, node, findings, label=label, restricts=trigger in GUARDS)
    if not entry:
        return None
    action, spelt = entry.action, entry.trigger
    if not entry.name:
        message = "Kiro V3 rejects a hook that has no 'name'."
        findings.warning("missing-key", node.place, message, "Give it one.")
    if action.timeout is not None:
        message = "'timeout' is followed here, but Kiro ignores it inside 'action'."
        place = action.written["timeout"].place
        findings.warning("unofficial-key", place, message, "Move it up, beside 'action'.")
    converted = spelt in LEGACY_NAMES.values() and re.fullmatch(rf"{spelt}-\d+", entry.name or "")
    hook = Hook(
        name=str(entry.name or f"{trigger}-{index}"),
        trigger=trigger,
        place=node.place,
        dialect="v2" if converted else "v3",
        command=action.command if action.type == "command" else None,
        prompt=action.prompt if action.type == "agent" else None,
        matchers=_matchers([entry.matcher], trigger, findings),
        timeout=_timeout_seconds(action.timeout if entry.timeout is None else entry.timeout),
        max_output=entry.max_output_size,
        cache_seconds=entry.cache_ttl_seconds,
        enabled=entry.enabled,
        confirm=entry.confirm,
    )
    needed = "command" if action.type == "command" else "prompt"
    return next(iter(_keep_if_runnable(hook, needed, findings)), None)


def _ide_hook(document: Node, findings: Findings) -> list[Hook]:
    when = document.members.get("when", document).members.get("type", document)
    entry = read_shape(IdeHook, document, findings, restricts=_is_guard(when.value))
    if not entry or not (trigger := _trigger(entry.when.type, entry.when.type.place, findings)):
        return []
    runs = entry.then.type == "runCommand"
    matchers = entry.when.patterns if trigger.startswith("PostFile") else entry.when.tool_types
    hook = Hook(
        name=str(entry.name or document.place.file.name.partition(".")[0]),
        trigger=trigger,
        place=document.place,
        dialect="v3",
        command=entry.then.command if runs else None,
        prompt=None if runs else entry.then.prompt,
        matchers=_matchers(matchers, trigger, findings),
        timeout=_timeout_seconds(entry.then.timeout),
        enabled=entry.enabled,
    )
    return _keep_if_runnable(hook, "command" if runs else "prompt", findings)


def _matchers(
    written: Iterable[Sourced | None], trigger: Trigger, findings: Findings
) -> tuple[Sourced, ...]:
    matchers = tuple(filter(None, written))
    if trigger not in TOOL_TRIGGERS:
        return matchers
    return tuple(
        correct_spelling(matcher, exact_spelling(matcher), findings) for matcher in matchers
    )


def _timeout_seconds(seconds: float | None) -> float | None:
    """Convert a written timeout, in which 0 means no limit, to seconds."""
    return math.inf if seconds == 0 else seconds


def _keep_if_runnable(hook: Hook, needed: str, findings: Findings) -> list[Hook]:
    """Return the hook in a list, or report that it has no action and return an empty list."""
    text = hook.command or hook.prompt or ""
    if text.strip() and "\0" not in text:
        return [hook]
    report = findings.error if hook.trigger in GUARDS and hook.enabled else findings.warning
    message = f"The hook '{hook.name}' has no usable '{needed}', so it never runs."
    report("missing-key", hook.place, message, "Add one, or remove the hook.")
    return []
