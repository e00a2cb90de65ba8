"""Runs the tasks in tasks/ through `harbor run` with a scripted model. See scripts/harbor-proof."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.script import Say, bash, call
from tests.support.server import ScriptedModel

KEY = "proof-key-0123456789abcdef"
PATCH = """*** Begin Patch
*** Update File: sum.sh
@@
-echo $(($1 - $2))
+echo $(($1 + $2))
*** Add File: CHANGES
+sum.sh adds.
*** End Patch"""
SOLUTIONS = {
    "server": [bash("perl server.pl", run_in_background=True), bash("sleep 1")],
    "wizard": [
        bash("bash wizard.sh", tty=True, run_in_background=True),
        call("shell_job", id=1, input="demo\n", wait=5),
        call("shell_job", id=1, input="yes\n", wait=5),
    ],
    "patch": [call("read_file", path="sum.sh"), call("apply_patch", patch=PATCH)],
}


def trial(harbor: str, jobs: Path, name: str, task: str, steps: list, *flags: str) -> dict:
    """Run one task, check what every run must leave behind, and return Harbor's result."""
    model = ScriptedModel()
    model.script(*steps)
    command = [
        *(harbor, "run", "--path", Path(__file__).with_name("tasks") / task),
        *("--agent", "benchmarks.terminal_bench.agent:Hookline"),
        *("--env", "benchmarks.terminal_bench.bubblewrap:Bubblewrap"),
        *("--model", "anthropic/claude-sonnet-5", "--jobs-dir", jobs, "--job-name", name),
        *("--quiet", "--yes", *flags),
    ]
    provider = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": model.url.removesuffix("/v1")}
    subprocess.run(command, env=os.environ | provider, stdout=subprocess.DEVNULL, check=True)
    model.close()

    (path,) = (jobs / name).glob("*/result.json")
    result = json.loads(path.read_text())
    used = result["agent_result"] or {}
    # The adapter reads these from the trajectory, once Harbor's own model has validated it.
    assert used.get("n_output_tokens") == Say.output_tokens * len(steps), path
    assert used["cost_usd"] > 0, path
    assert not model.rejections, model.rejections
    files = (file for file in (jobs / name).rglob("*") if file.is_file())
    assert not [file for file in files if KEY.encode() in file.read_bytes()]
    return result


def report(name: str, result: dict, reward: int, exception: str | None = None) -> None:
    found = (
        result["verifier_result"]["rewards"]["reward"],
        (result["exception_info"] or {}).get("exception_type"),
    )
    print(f"{name}: reward {found[0]:g}, {found[1] or 'no exception'}", flush=True)
    assert found == (reward, exception), result["trial_uri"]


def main(harbor: str, jobs: Path) -> None:
    for task, steps in SOLUTIONS.items():
        report(task, trial(harbor, jobs, task, task, [*steps, "Done."]), reward=1)
    # A model that does not do the work earns nothing, and one that runs out of time is stopped.
    steps, flags = [bash("sleep 100")], ("--agent-timeout-multiplier", "0.2")
    result = trial(harbor, jobs, "timeout", "patch", steps, *flags)
    report("timeout", result, reward=0, exception="AgentTimeoutError")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
