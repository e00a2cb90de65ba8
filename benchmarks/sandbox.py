"""The cost of a shell step in the sandbox, in a small workspace and in a large one."""

from collections.abc import Iterator
from statistics import median

from benchmarks.harness import run

_SANDBOX = {"../.kiro/settings/sandbox.json": '{"enabled": true}'}
_REPOSITORY = dict.fromkeys((".git/HEAD", ".git/config", ".git/hooks/pre-commit.sample"), "")
_DENY = {
    "../.kiro/settings/permissions.yaml": (
        "rules: [{capability: fs_read, effect: deny, match: ['**/.env']}]"
    ),
    ".env": "",
}


def measure() -> Iterator[tuple[str, str]]:
    run(1, _SANDBOX)  # Compiles the bytecode.
    files = _SANDBOX | _REPOSITORY | _DENY
    tree = {f"src/{n // 1000}/{n // 10}/{n}.py": "" for n in range(100_000)}
    for name, workspace in (("a small repository", files), ("100,000 files", files | tree)):
        first, *later = run(50, workspace).steps_ms
        yield f"The first sandboxed step, {name}", f"{first:.0f} ms"
        yield f"A later sandboxed step, {name}", f"{median(later):.1f} ms"
