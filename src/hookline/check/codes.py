"""Lists the codes of findings, and hides the findings whose codes the user has chosen to ignore."""

from collections.abc import Iterable

from hookline.core.diagnostics import Diagnostic, Findings
from hookline.core.errors import did_you_mean
from hookline.kiro.syntax.shapes import Sourced

CODES = (
    *("bad-alias", "bad-pattern", "bad-resource", "bad-value", "bare-rule-list", "broad-allow"),
    *("comma-pattern", "dead-matcher", "dead-rule", "duplicate-key", "front-matter"),
    *("glob-as-regex", "hook-payload", "hook-shape", "hook-version", "ide-hook", "json-syntax"),
    *("key-case", "knowledge-base", "loose-front-matter", "loosened-rule", "manual-hook"),
    *("matcher-dialect", "mcp-tool-settings", "misplaced-file", "misplaced-key", "missing-key"),
    *("missing-program", "missing-prompt", "missing-reference", "missing-resource"),
    *("missing-script", "no-tasks", "no-tools", "not-an-agent", "not-strict-json", "not-utf8"),
    *("null-value", "outer-workspace", "prompt-path", "sandbox-loosened", "shadowed"),
    *("shortcut-clash", "skill-name", "symlink-loop", "task-box", "too-deep", "too-large"),
    *("too-long", "tool-not-provided", "trigger-spelling", "unknown-agent", "unknown-capability"),
    *("unknown-file", "unknown-key", "unknown-model", "unknown-preset", "unknown-server"),
    *("unknown-task", "unknown-tool", "unknown-trigger", "unofficial-key", "unread-permissions"),
    *("unreadable-file", "unset-variable", "unused-allow", "unused-key", "v2-ignores"),
    *("v2-reads-differently", "v2-skips", "v3-ignores", "v3-skips", "value-case", "wrong-type"),
    "yaml-syntax",
)


def without_codes(findings: Iterable[Diagnostic], codes: Iterable[str]) -> list[Diagnostic]:
    """Leave out the warnings and notes that have one of `codes`. An error always stays."""
    ignored = {code.lower() for code in codes}
    return [each for each in findings if each.severity == "error" or each.code not in ignored]


def check_codes(codes: Iterable[Sourced], findings: Findings) -> None:
    for code in codes:
        if code.lower() not in CODES:
            fix = did_you_mean(code, CODES).strip() or "Remove it."
            findings.warning("bad-value", code.place, f"There is no code '{code}' to ignore.", fix)
