"""The share of real agents' shell commands that start unasked under `--autonomous`.

The commands are only judged, and never run. To list those that do not start:

    HOOKLINE_CORPUS=FOLDER .venv/bin/python -m benchmarks.autonomy
"""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hookline.core.tool import Access
from hookline.policy.decision import Decision
from hookline.workspace.options import Options
from hookline.workspace.permissions import policy_for, trust_from
from hookline.workspace.workspace import Workspace

DENIES = (("fs_read", ".env"), ("shell", "git push *"), ("shell", "rm -rf *"))


def decisions(corpus: Path) -> list[Decision]:
    """Judge each command in a workspace that has a `.env`, and for which `/workspace` stands."""
    with tempfile.TemporaryDirectory() as home:
        root, settings = Path(home, "project").resolve(), Path(home, ".kiro/settings")
        for folder in (root, settings):
            folder.mkdir(parents=True)
        (root / ".env").write_text("TOKEN=1\n")
        rules = [{"effect": "deny", "capability": name, "match": [text]} for name, text in DENIES]
        (settings / "permissions.yaml").write_text(json.dumps({"rules": rules}))
        workspace, trust = Workspace(root, {"HOME": home}), trust_from(Options(autonomous=True))
        policy = policy_for(workspace, workspace.agent(), trust, trusted=True)
        records = (corpus.parent / "commands/commands.jsonl").read_text().splitlines()
        lines = (json.loads(line)["command"].replace("/workspace", str(root)) for line in records)
        return [policy.decide("execute_bash", [Access("shell", line)]) for line in lines]


def measure() -> Iterator[tuple[str, str]]:
    if corpus := os.environ.get("HOOKLINE_CORPUS"):
        effects = [decision.effect for decision in decisions(Path(corpus))]
        share = effects.count("allow") / len(effects)
        yield "Real commands that start unasked with three denies, autonomous", f"{share:.1%}"


def main() -> None:
    for decision in decisions(Path(os.environ["HOOKLINE_CORPUS"])):
        if decision.effect != "allow":
            print(f"{decision.effect:<5} {decision.deciding[0]}")
    for name, result in measure():
        print(f"{name}: {result}")


if __name__ == "__main__":
    main()
