import json
import random

from hookline.core.diagnostics import errors_in
from hookline.workspace.check import check
from hookline.workspace.workspace import Workspace

BROKEN = {
    "superman.json": "json-syntax",
    "project-agent.json": "json-syntax",
    "GTT-Community+gtt-bootstrap": "unknown-key",
    "lipeslt+cidade-inteligente": "wrong-type",
}


def test_every_real_file_loads_or_names_its_fault(project, corpus):
    files = sorted(corpus.glob("*/*/*"))
    findings = check(Workspace(project.root, project.environ), files)
    faults = {
        path.parent.name if path.suffix == ".yaml" else path.name: error.code
        for error in errors_in(findings)
        if (path := error.place.file)
    }
    assert len(files) == 286
    assert faults == BROKEN
    assert "unknown-file" not in {finding.code for finding in findings}


def mutated(value, rng):
    if rng.random() < 0.08:
        return rng.choice([None, 1, -1.5, True, "", "\0(*[", [], [None], [[]], {}, {"": {}}])
    if isinstance(value, dict):
        return {key: mutated(item, rng) for key, item in value.items()}
    return [mutated(item, rng) for item in value] if isinstance(value, list) else value


def test_no_damage_to_a_real_file_crashes_the_check(project, corpus):
    rng, damaged = random.Random(5), []
    for number, path in enumerate(sorted(corpus.glob("*/*/*"))):
        try:
            text = json.dumps(mutated(json.loads(path.read_bytes()), rng))
        except ValueError:
            text = "".join(c for c in path.read_text() if rng.random() > 0.02)
        damaged.append(project.write(f"{number}/{path.parts[-3]}/{path.name}", text))
    findings = check(Workspace(project.root, project.environ), damaged)
    assert errors_in(findings)
    assert all(finding.message and finding.fix for finding in findings)
