"""Runs the client scenarios and the reference servers. `scripts/mcp-conformance` starts this."""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.mcp_conformance.servers import CHECKS

Case = Callable[[], tuple[bool, str]]
"""Runs one scenario, and returns whether it passed, with its log."""

SUITES = {
    "stable": ("conformance-stable", None),
    "next": ("conformance-next", "2026-07-28"),
    "legacy": ("conformance-next", "2025-03-26"),
}
"""Each suite's installed package, and the version of the protocol that it is limited to."""

REFUSED = {
    "stable/auth/2025-03-26-oauth-metadata-backcompat": "refused, since its issuer is wrong",
    "next/json-schema-2020-12-preservation": "refused, since providers reject such a schema",
}
"""The scenarios that Hookline fails on purpose. docs/mcp.md gives the reasons in full."""


def scenarios(peers: Path, suite: str) -> dict[str, Case | None]:
    """Return the suite's client scenarios by name. An extension has None, since it is not run."""
    package, version = SUITES[suite]
    program = ["node", str(peers / "node_modules" / package / "dist/index.js")]
    listing = subprocess.check_output([*program, "list", "--client"], text=True)
    command = [*program, "client", "--timeout", "120000"]
    command += ["--command", f"{sys.executable} -m benchmarks.mcp_conformance.client"]
    command += ["--spec-version", version] if version else []
    return {
        name: None if tags == "extension" else partial(_scenario, [*command, "--scenario", name])
        for name, tags in re.findall(r"- (\S+) \[(.*)\]", listing)
        if not version or version in tags
    }


def _scenario(command: list[str]) -> tuple[bool, str]:
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return run.returncode == 0 and "OVERALL: PASSED" in run.stdout, run.stdout


def _server(peers: Path, name: str) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory() as home:
        problems = CHECKS[name](peers, Path(home).resolve())
    return not problems, "\n".join(problems)


def run_group(group: str, cases: dict[str, Case | None], logs: Path) -> bool:
    """Print each case's verdict and a total. Return whether every verdict is the expected one."""
    passes, is_as_expected = 0, True
    with ThreadPoolExecutor(4) as pool:
        runs = {name: case and pool.submit(case) for name, case in cases.items()}
        for name, run in runs.items():
            if not run:
                print(f"{group}/{name}: not run, as it is an extension")
                continue
            has_passed, output = run.result()
            log = logs / group / f"{name}.log"
            log.parent.mkdir(parents=True, exist_ok=True)
            log.write_text(output)
            refusal = REFUSED.get(f"{group}/{name}")
            verdict = "passed" if has_passed else refusal or "FAILED"
            if has_passed == bool(refusal):
                verdict, is_as_expected = f"{verdict}, which is unexpected; see {log}", False
            print(f"{group}/{name}: {verdict}", flush=True)
            passes += has_passed
    print(f"{group}: {passes} of {len(cases)} passed\n")
    return is_as_expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="the folder of the installed suites and servers")
    parser.add_argument("pattern", nargs="?", default="", help="runs the names that it matches")
    options = parser.parse_args()
    groups = {suite: scenarios(options.peers, suite) for suite in SUITES}
    groups["servers"] = {name: partial(_server, options.peers, name) for name in CHECKS}
    outcomes = []
    for group, cases in groups.items():
        chosen = {n: cases[n] for n in cases if re.search(options.pattern, f"{group}/{n}")}
        if chosen:
            outcomes.append(run_group(group, chosen, options.peers / "logs"))
    if not outcomes:
        parser.error(f"no scenario matches {options.pattern}")
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
