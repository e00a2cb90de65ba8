"""The share of real agents' shell commands that the rules allow without a question.

The commands are only judged, and never run. To list the commonest reasons for asking too:

    HOOKLINE_CORPUS=FOLDER .venv/bin/python -m benchmarks.questions
"""

import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from hookline.core.tool import Access
from hookline.policy.decision import Decision
from hookline.workspace.options import Options
from hookline.workspace.permissions import policy_for, trust_from
from hookline.workspace.workspace import Workspace

PRESETS = ("dev-shell", "edit-workspace")


def commands_file(corpus: Path) -> Path:
    return corpus.parent / "commands/commands.jsonl"


def decisions(commands: Path, presets: Sequence[str] = PRESETS) -> list[Decision]:
    """Judge each command in a new, empty git repository, for which `/workspace` stands."""
    with tempfile.TemporaryDirectory() as home:
        root, environ = Path(home, "project").resolve(), {"HOME": home, "PATH": os.environ["PATH"]}
        subprocess.run(["git", "init", "-q", root], env=environ, check=True)
        (root / ".kiro/agents").mkdir(parents=True)
        agent = {"tools": ["*"], "permissions": {"rules": [], "policies": presets}}
        (root / ".kiro/agents/presets.json").write_text(json.dumps(agent))
        workspace = Workspace(root, environ)
        trust = trust_from(Options())
        policy = policy_for(workspace, workspace.agent("presets"), trust, trusted=True)
        lines = (json.loads(line)["command"] for line in commands.read_text().splitlines())
        return [
            policy.decide("execute_bash", [Access("shell", line.replace("/workspace", str(root)))])
            for line in lines
        ]


def share_allowed(judged: Sequence[Decision]) -> float:
    return sum(decision.effect == "allow" for decision in judged) / len(judged)


def measure() -> Iterator[tuple[str, str]]:
    if corpus := os.environ.get("HOOKLINE_CORPUS"):
        for presets in (PRESETS, ("read-only-shell",)):
            share = share_allowed(decisions(commands_file(Path(corpus)), presets))
            yield f"Real commands allowed by {' and '.join(presets)}", f"{share:.1%}"


def main() -> None:
    for name, result in measure():
        print(f"{name}: {result}")
    causes = Counter[str]()
    for decision in decisions(commands_file(Path(os.environ["HOOKLINE_CORPUS"]))):
        if decision.effect != "allow":
            names = {r.command.program if r.command else r.capability for r in decision.deciding}
            causes[", ".join(sorted(names))] += 1
    for cause, count in causes.most_common(15):
        print(f"{count:5} ask because of {cause}")


if __name__ == "__main__":
    main()
