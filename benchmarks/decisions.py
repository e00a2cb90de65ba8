"""The time of one permission decision among 1,000 rules."""

import json
import tempfile
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from hookline.core.tool import Access
from hookline.workspace.options import Options
from hookline.workspace.permissions import policy_for, trust_from
from hookline.workspace.workspace import Workspace


def measure() -> Iterator[tuple[str, str]]:
    patterns = {"shell": "git task{} *", "fs_write": "src/part{}/**"}
    rules = [
        {"capability": capability, "effect": effect, "match": [pattern.format(f"{effect}{number}")]}
        for capability, pattern in patterns.items()
        for effect in ("deny", "allow")
        for number in range(250)
    ]
    with tempfile.TemporaryDirectory() as home:
        root = Path(home, "project").resolve()
        (root / ".kiro/agents").mkdir(parents=True)
        agent = {"tools": ["*"], "permissions": {"rules": rules}}
        (root / ".kiro/agents/many.json").write_text(json.dumps(agent))
        workspace = Workspace(root, {"HOME": home})
        policy = policy_for(workspace, workspace.agent("many"), trust_from(Options()), trusted=True)
        line = "cd api && git taskallow249 -q 2>&1 | git taskallow248"
        calls = {
            "a line of three commands": ("execute_bash", Access("shell", line)),
            "a path": ("fs_write", Access("fs_write", f"{root}/src/partallow249/a.py")),
        }
        for name, (tool, access) in calls.items():
            decide = partial(policy.decide, tool, [access])
            assert decide().effect == "allow"
            seconds = median(timeit.repeat(decide, number=1, repeat=500))
            yield f"A decision among 1,000 rules, on {name}", f"{1000 * seconds:.2f} ms"
